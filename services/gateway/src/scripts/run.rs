//! One run of a script: from its start, or from its journal, to its end or its next pause.

use std::time::Duration;

use serde_json::{Value, json};
use toolyard_tools::{
    CallContext, Effect, ErrorKind, JsonObject, Progress, RUN_SCRIPT, ToolError, ToolOutput,
};
use uuid::Uuid;

use super::{
    Script,
    journal::{Entry, Journal, Step},
};
use crate::{
    approvals::{Form, Held, Trail},
    audit,
    catalogue::Target,
    checkpoint::{Checkpoint, Grant},
    sandbox::{Call, Order},
    store::now,
};

const MOST_CALLS: usize = 256;
/// Of all its calls' replies together.
pub(super) const MOST_REPLY_BYTES: usize = 32 << 20;
const LARGEST_JOURNAL: usize = 8 << 20;
const LOGS_IN_AN_ERROR: usize = 10;
/// A script ends this long before its door would cut it off, so that it can say what it has written.
const TIME_TO_ANSWER: Duration = Duration::from_millis(500);

pub(super) struct Run<'a> {
    pub(super) checkpoint: &'a Checkpoint,
    pub(super) journal: Journal,
    /// For its calls.
    pub(super) context: CallContext,
    /// The approval under which it runs.
    pub(super) approval: Option<&'a str>,
    /// The held calls that this approval is for, in their order. They serve for one step.
    pub(super) approved: &'a [Held],
    logs: Vec<String>,
}

enum Ending {
    Returned(Value),
    Paused(Vec<Held>),
}

impl Checkpoint {
    pub(crate) async fn run_script(
        &self,
        (script, target): (Script, &Target),
        grant: Option<Grant<'_>>,
        arguments: JsonObject,
        entry: &mut audit::Entry,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let (approval, approved) =
            (grant.map(|it| it.id), grant.and_then(|it| it.held).map_or(&[][..], Held::steps));
        let journal = match approval.filter(|_| !approved.is_empty()) {
            Some(id) => self.approvals.journal(id).await?,
            None => Journal::begin(&script, target.own_arguments(arguments)?)?,
        };
        entry.within_script(&journal.id);
        let time = self.script_time.min(context.time_left().saturating_sub(TIME_TO_ANSWER));
        let mut inner = target.for_admitted(context).within(time);
        (inner.script, inner.whole_result) =
            (Some(journal.id.as_str().into()), Some(self.limits.whole));
        (inner.select, inner.room, inner.progress) = Default::default();
        inner.only_reads |= matches!(script, Script::Saved(saved) if saved.read_only);

        let bound = inner.clone();
        let mut run =
            Run { checkpoint: self, journal, context: inner, approval, approved, logs: Vec::new() };
        let ending = bound.bound(run.go(context)).await.map_err(|error| match error.kind {
            ErrorKind::Timeout if bound.time_left().is_zero() => {
                let limit = format!("{:.0} s (TOOLYARD_SCRIPT_TIMEOUT)", time.as_secs_f64());
                ToolError::new(error.kind, format!("The script passed its time limit of {limit}."))
            }
            _ => error,
        });
        let error = match ending {
            Ok(Ending::Returned(result)) => {
                return ToolOutput::json(
                    json!({"result": result, "logs": run.logs, "calls": run.journal.summary()}),
                );
            }
            Ok(Ending::Paused(steps)) => {
                run.pause(Held::new(Form::Call, target, context).with_steps(steps)).await
            }
            Err(error) => error,
        };
        Err(if error.approval.is_some() { error } else { run.explain(error) })
    }
}

impl Journal {
    fn begin(script: &Script, arguments: JsonObject) -> Result<Self, ToolError> {
        script.check(&arguments)?;
        let (code, args) = match script {
            Script::Saved(saved) => (saved.code.0.clone(), arguments),
            Script::Given => {
                (arguments["code"].as_str().unwrap_or_default().to_owned(), JsonObject::new())
            }
        };
        Ok(Self {
            id: Uuid::now_v7().to_string(),
            code,
            args,
            seed: rand::random(),
            began: now(),
            steps: Vec::new(),
        })
    }
}

impl Run<'_> {
    async fn go(&mut self, outer: &CallContext) -> Result<Ending, ToolError> {
        let mut worker = self.checkpoint.sandbox.worker(&self.context).await?;
        let Journal { code, args, seed, began, .. } = &self.journal;
        let mut order =
            Order::Start { code: code.clone(), args: args.clone(), seed: *seed, now: *began };
        for number in 0.. {
            let report = worker.send("script", &order).await?;
            self.logs.extend(report.logs);
            if report.calls.is_empty() {
                worker.release();
                return match report.failure {
                    Some(failure) => Err(ToolError::invalid(failure)),
                    None if number < self.journal.steps.len() => Err(diverged()),
                    None => Ok(Ending::Returned(report.result)),
                };
            }
            self.enter(number, report.calls)?;
            if self.journal.steps[number].ended.is_none() {
                let held = self.take_step().await?;
                if !held.is_empty() {
                    return Ok(Ending::Paused(held));
                }
                let done = self.journal.entries().count() as f64;
                outer.progress.report(Progress { done, total: None, message: None });
            }
            let step = &mut self.journal.steps[number];
            let outcomes = step.calls.iter().filter_map(|entry| entry.outcome.clone()).collect();
            order = Order::Resume { outcomes, now: *step.ended.get_or_insert_with(now) };
        }
        Err(diverged())
    }

    /// A step that is in the journal already must be asked for in just the same way.
    fn enter(&mut self, number: usize, calls: Vec<Call>) -> Result<(), ToolError> {
        if let Some(recorded) = self.journal.steps.get(number) {
            return recorded
                .calls
                .iter()
                .map(|entry| &entry.call)
                .eq(&calls)
                .then_some(())
                .ok_or_else(diverged);
        }
        if self.journal.entries().count() + calls.len() > MOST_CALLS {
            let message = format!("The script passed its limit of {MOST_CALLS} calls.");
            return Err(ToolError::new(ErrorKind::TooLarge, message));
        }
        self.journal
            .steps
            .push(Step { calls: calls.into_iter().map(Entry::new).collect(), ended: None });
        Ok(())
    }

    /// Returns the error that tells the caller so.
    async fn pause(&self, held: Held) -> ToolError {
        if self.journal.reply_bytes() > LARGEST_JOURNAL {
            let message = "The script cannot wait for approval, as the replies that it has read are over \
                           the limit of 8 MiB for that.";
            return ToolError::new(ErrorKind::TooLarge, message);
        }
        let waiting = self.journal.entries().filter(|entry| entry.outcome.is_none());
        let mut shown = JsonObject::new();
        shown.insert("writes".into(), waiting.map(|entry| json!(entry.call)).collect());
        let made = self.trail().made();
        shown.extend(made.map(|made| ("already".to_owned(), made.into())));
        shown.extend(
            (held.name != RUN_SCRIPT).then(|| ("script".to_owned(), held.name.as_str().into())),
        );
        shown.insert("code".into(), self.journal.code.as_str().into());
        shown.extend(
            (!self.journal.args.is_empty()).then(|| ("args".to_owned(), json!(self.journal.args))),
        );
        self.checkpoint.approvals.hold_script(held, shown, &self.journal).await
    }

    pub(super) fn trail(&self) -> Trail {
        Trail { writes: self.journal.writes(), next: None }
    }

    /// Adds the last logs and the writes, which running the script again would repeat.
    fn explain(&self, mut error: ToolError) -> ToolError {
        let trail = self.trail();
        let logs = &self.logs[self.logs.len().saturating_sub(LOGS_IN_AN_ERROR)..];
        if !logs.is_empty() {
            error.message += &format!("\nIts last logs: {:.1000}", json!(logs).to_string());
        }
        error.message +=
            &format!("\n{}", trail.made().as_deref().unwrap_or("It has written nothing."));
        error.effect = trail.effect();
        error
    }
}

fn diverged() -> ToolError {
    ToolError::conflict(
        "The script did not do in its replay what it had done before, so it was stopped.",
    )
    .with_effect(Effect::None)
}
