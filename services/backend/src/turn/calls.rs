//! Runs the tool calls of a turn, and keeps their record.

use std::time::Duration;

use futures::{StreamExt, future::join_all, stream};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use toolyard_tools::{CallContext, Effect, ErrorKind, Origin, ToolError, ToolOutput};
use tracing::Instrument;

use super::{
    Access, Journal, OpenTurn, Turn, TurnLimits, check::Checked, offer::Offer, repeats, unanswered,
};
use crate::reply::{Approval, CallRecord, Event, milliseconds_since};

const MOST_CALLS_AT_ONCE: usize = 8;
/// How long a write that has gone out may take to end after its turn was stopped.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Calls<'a> {
    pub(super) turn: &'a Turn<'a>,
    pub(super) offer: Offer,
    pub(super) context: CallContext,
}

impl<'a> Calls<'a> {
    pub(super) fn new(turn: &'a Turn<'a>, offer: Offer, context: &CallContext) -> Self {
        let mut context = context.clone();
        context.origin = Origin::Chat;
        // The progress of several calls would not add up to that of the turn.
        context.progress = Default::default();
        Self { turn, offer, context }
    }

    /// Runs those calls of the step under way that have no record yet. Neighbouring read-only calls
    /// run together; any other call runs alone, in its place. None runs after one that is held.
    pub(super) async fn run(
        &self,
        turn: &mut OpenTurn,
        journal: &mut dyn Journal,
    ) -> Result<(), ToolError> {
        let Some(step) = &turn.progress.step else { return Ok(()) };
        let ended = turn.progress.ledger.records.len() - turn.progress.first_call;
        let left = step.calls.iter().enumerate().skip(ended);
        let checked = join_all(left.map(|(place, call)| self.check(place, call))).await;
        for group in checked.chunk_by(|a, b| a.is_harmless && b.is_harmless) {
            if turn.progress.approval().is_some() {
                break;
            }
            self.require_going()?;
            match group {
                [write] if !write.is_harmless => self.write(write, turn, journal).await?,
                reads => self.read(reads, turn).await?,
            }
        }
        Ok(())
    }

    async fn read(&self, reads: &[Checked], turn: &mut OpenTurn) -> Result<(), ToolError> {
        let ledger = &mut turn.progress.ledger;
        let first = ledger.records.len();
        let running: Vec<_> =
            (first..).zip(reads).map(|(at, call)| self.run_one(at, call, &self.context)).collect();
        let ended: Vec<_> = stream::iter(running).buffered(MOST_CALLS_AT_ONCE).collect().await;
        for (record, approval) in ended {
            ledger.waiting.extend(approval.map(|it| (ledger.records.len(), it)));
            ledger.records.push(record);
        }
        if !ledger.waiting.is_empty() {
            return Ok(());
        }
        self.require_going().inspect_err(|_| {
            ledger.redo_from =
                (first..ledger.records.len()).find(|&at| ledger.records[at].is_error);
        })
    }

    /// The journal has the write as unknown before it goes out.
    async fn write(
        &self,
        call: &Checked,
        turn: &mut OpenTurn,
        journal: &mut dyn Journal,
    ) -> Result<(), ToolError> {
        let (index, mut record) = (turn.progress.ledger.records.len(), call.record());
        if let Some(stand_in) = repeats::stand_in(&turn.progress, &record) {
            self.turn.announce(stand_in.events(index));
            turn.progress.ledger.records.push(stand_in);
            return Ok(());
        }
        let name = &call.shown.0;
        record.end(Err(unanswered()), 0);
        turn.progress.ledger.records.push(record);
        turn.progress.ledger.writes.push(name.clone());
        let saved = journal.save(turn).await;
        let ledger = &mut turn.progress.ledger;
        ledger.records.pop();
        ledger.writes.pop();
        saved.map_err(|mut error| {
            error.message = format!("{name} was not sent, as its turn could not be saved. {error}");
            error
        })?;
        self.require_going()?;

        let mut context = self.context.clone();
        context.cancellation = CancellationToken::new();
        let cut_after_grace = async {
            self.context.cancellation.cancelled().await;
            sleep(GRACE).await;
            context.cancellation.cancel();
            std::future::pending().await
        };
        let (record, approval) = tokio::select! {
            ended = self.run_one(index, call, &context) => ended,
            never = cut_after_grace => never,
        };
        ledger.writes.extend(record.may_have_acted().then(|| name.clone()));
        ledger.records.push(record);
        match approval {
            Some(approval) => ledger.waiting.push_back((index, approval)),
            // Should this fail, the journal still has the write as unknown.
            None => drop(journal.save(turn).await),
        }
        Ok(())
    }

    fn require_going(&self) -> Result<(), ToolError> {
        if self.context.cancellation.is_cancelled() {
            return Err(ToolError::new(ErrorKind::Cancelled, "The turn was stopped."));
        }
        if self.context.time_left().is_zero() {
            return Err(ToolError::new(ErrorKind::Timeout, "The turn passed its time limit."));
        }
        Ok(())
    }

    async fn run_one(
        &self,
        index: usize,
        call: &Checked,
        context: &CallContext,
    ) -> (CallRecord, Option<Approval>) {
        let mut record = call.record();
        self.turn.emit(|| {
            let (name, arguments) = call.shown.clone();
            Event::ToolCall { index, name, arguments }
        });
        let started = Instant::now();
        // The gateway's tools keep their own limits.
        let TurnLimits { time, call_time, room, .. } = self.turn.limits;
        let mut context =
            context.within(if self.turn.gateway.is_some() { time } else { call_time });
        (context.select, context.room) = (call.select.clone(), room);
        let outcome = context
            .bound(async {
                let (tool, arguments) = call.permit.clone()?;
                self.turn.tools.call(&tool, arguments, &context).await
            })
            .instrument(tracing::debug_span!("chat tool call", tool = record.name))
            .await
            .map_err(
                |error| if call.is_harmless { error.with_effect(Effect::None) } else { error },
            );
        // A read-only turn keeps nothing, so it cannot wait.
        let can_wait = self.turn.access == Access::All;
        let approval = outcome.as_ref().err().filter(|_| can_wait).and_then(Approval::of);
        record.end(outcome.map(ToolOutput::into_json), milliseconds_since(started));
        record.pending = approval.is_some();
        self.turn.emit(|| Event::ToolResult { index, call: record.clone().into() });
        (record, approval)
    }
}
