//! Makes the calls of one step. Neighbouring reads run together, and a write runs alone.

use futures::{StreamExt, stream};
use toolyard_tools::{ErrorKind, ToolError, ToolOutput, admission::Admission};
use tracing::Instrument;

use super::{
    journal::Entry,
    run::{MOST_REPLY_BYTES, Run},
};
use crate::{
    approvals::{Fate, Form, Held},
    checkpoint::{Grant, Request},
    results::KEPT_RESULT,
    sandbox::Call,
};

const MOST_READS_AT_ONCE: usize = 8;

/// A call that may go out now.
struct Ready<'a> {
    place: usize,
    call: Call,
    writes: bool,
    approved: Option<&'a Held>,
}

impl<'a> Run<'a> {
    /// Makes the last step's open calls, but for those that need approval. It returns those.
    pub(super) async fn take_step(&mut self) -> Result<Vec<Held>, ToolError> {
        let (mut ready, mut held) = (Vec::new(), Vec::new());
        let mut approved = std::mem::take(&mut self.approved).iter();
        let open = self.step().iter().enumerate().filter(|(_, entry)| entry.outcome.is_none());
        for (place, call) in Vec::from_iter(open.map(|(place, entry)| (place, entry.call.clone())))
        {
            let approved = approved.next();
            match self.judge(&call, approved).await {
                Ok((writes, waits)) => {
                    self.step()[place].writes = writes;
                    match waits {
                        Some(waits) => held.push(waits),
                        None => ready.push(Ready { place, call, writes, approved }),
                    }
                }
                Err(refusal) => self.step()[place].end(Err(refusal)),
            }
        }
        for group in Vec::from_iter(ready.chunk_by(|a, b| !a.writes && !b.writes)) {
            match group {
                [write] if write.writes => self.write(write).await?,
                reads => self.read(reads).await?,
            }
        }
        Ok(held)
    }

    /// Whether the call writes, and what to hold if it must wait. Nobody is asked to approve what cannot run.
    async fn judge(
        &self,
        call: &Call,
        approved: Option<&Held>,
    ) -> Result<(bool, Option<Held>), ToolError> {
        if call.tool == KEPT_RESULT {
            return Ok((false, None));
        }
        let target = self.checkpoint.judge(self.request(call, approved), &self.context).await;
        let target = match target {
            Ok(target) => target,
            // A refusal belongs in the audit trail, like that of any call.
            Err(refusal) => {
                let entry =
                    self.checkpoint.audit.begin_call(&call.tool, &call.arguments, &self.context);
                return entry.end(Err(refusal));
            }
        };
        if self.journal.entries().any(|earlier| earlier.misleads() && earlier.call == *call) {
            return Err(ToolError::conflict(
                "It was not sent, as the same write has gone out already.",
            ));
        }
        if target.admission == Admission::Run || approved.is_some() {
            return Ok((target.writes, None));
        }
        target.check(call.arguments.clone(), &self.context).await?;
        Ok((target.writes, Some(Held::new(Form::Call, &target, &self.context))))
    }

    async fn read(&mut self, reads: &[Ready<'_>]) -> Result<(), ToolError> {
        let (mut ended, mut bytes) = (Vec::new(), self.journal.reply_bytes());
        let sending = Vec::from_iter(reads.iter().map(|read| self.send(read)));
        let mut outcomes = stream::iter(sending).buffered(MOST_READS_AT_ONCE);
        for read in reads {
            let Some(outcome) = outcomes.next().await else { break };
            let mut entry = Entry::new(read.call.clone());
            entry.end(outcome);
            bytes += entry.outcome.as_ref().map_or(0, |it| it.get().len());
            require_room(bytes)?;
            ended.push((read.place, entry));
        }
        drop(outcomes);
        ended.into_iter().for_each(|(place, entry)| self.step()[place] = entry);
        Ok(())
    }

    /// The approval has the write as unknown before it goes out, so no crash can hide it.
    async fn write(&mut self, write: &Ready<'_>) -> Result<(), ToolError> {
        self.step()[write.place].fate = Fate::Unknown;
        if let Err(error) = self.note_writes().await {
            self.step()[write.place].fate = Fate::NotSent;
            return Err(error);
        }
        let outcome = self.send(write).await;
        self.step()[write.place].end(outcome);
        // Should this fail, the approval still has the write as unknown.
        let _ = self.note_writes().await;
        require_room(self.journal.reply_bytes())
    }

    async fn note_writes(&self) -> Result<(), ToolError> {
        let Some(id) = self.approval else { return Ok(()) };
        self.checkpoint.approvals.note(id, &self.trail()).await
    }

    async fn send(&self, ready: &Ready<'_>) -> Result<ToolOutput, ToolError> {
        let Call { tool, arguments } = &ready.call;
        let span = tracing::debug_span!(
            "tool",
            otel.name = format!("execute_tool {tool:.128}"),
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = format!("{tool:.128}"),
        );
        // What was judged a read must not turn into a write on its way.
        let mut context = self.context.clone();
        context.only_reads |= !ready.writes;
        let request = self.request(&ready.call, ready.approved);
        self.checkpoint
            .run_within_script(request, arguments.clone(), &context)
            .instrument(span)
            .await
    }

    fn request<'b>(&'b self, call: &'b Call, held: Option<&'b Held>) -> Request<'b> {
        Request {
            approval: self.approval.map(|id| Grant { id, held }),
            ..Request::call(&call.tool)
        }
    }

    fn step(&mut self) -> &mut [Entry] {
        self.journal.steps.last_mut().map_or(&mut [], |step| &mut step.calls)
    }
}

fn require_room(bytes: usize) -> Result<(), ToolError> {
    if bytes <= MOST_REPLY_BYTES {
        return Ok(());
    }
    let message =
        format!("The script passed its limit of {} MiB of replies.", MOST_REPLY_BYTES >> 20);
    Err(ToolError::new(ErrorKind::TooLarge, message))
}
