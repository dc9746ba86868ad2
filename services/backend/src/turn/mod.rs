//! The tool loop: asks the model for a step, runs its calls, and repeats until it answers.

mod calls;
mod check;
mod offer;
mod progress;
mod repeats;
#[cfg(test)]
mod tests;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use async_trait::async_trait;
pub(crate) use toolyard_proto::current::ToolBudget;
use toolyard_tools::{CallContext, Effect, ErrorKind, ToolError, Toolset};
use tracing::Instrument;

pub(crate) use self::progress::{OpenTurn, Progress};
use self::{calls::Calls, offer::Offer};
use crate::{
    gateway::Gateway,
    model::{Entry, Model, Prompt, Step, TextSink, citations::distinct_passages},
    reply::{Event, EventSink, Passage},
    usage::{Account, Meter, Usage},
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct TurnLimits {
    /// How often the model is asked.
    pub(crate) steps: usize,
    pub(crate) time: Duration,
    pub(crate) call_time: Duration,
    /// Set for a language model. The planner has no context to fill.
    pub(crate) tools: Option<ToolBudget>,
    /// The most bytes of a result that a language model is shown.
    pub(crate) room: Option<usize>,
}

/// Which of the catalogue's tools a turn may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    All,
    ReadOnly,
}

pub(crate) struct Turn<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) tools: &'a dyn Toolset,
    /// `None` if the tools are those of `MCP_SERVER_URL`.
    pub(crate) gateway: Option<&'a Gateway>,
    pub(crate) access: Access,
    pub(crate) limits: TurnLimits,
    pub(crate) events: EventSink<'a>,
    /// `None` counts nothing.
    pub(crate) account: Option<&'a Account<'a>>,
}

/// Keeps a turn around each of its writes, so that no crash can make it forget one.
#[async_trait]
pub(crate) trait Journal: Send {
    async fn save(&mut self, turn: &OpenTurn) -> Result<(), ToolError>;
}

#[derive(Debug)]
pub(crate) enum Outcome {
    Answer {
        text: String,
        sources: Vec<Passage>,
    },
    /// A call needs approval.
    Waits,
}

/// The outcome of a write, from just before it is sent until its answer comes.
pub(crate) fn unanswered() -> ToolError {
    ToolError::unavailable("No answer to the call came.").with_effect(Effect::Unknown)
}

impl Turn<'_> {
    /// Takes `turn` on from where it stands. After an error it stands where another try can go on.
    ///
    /// Stop it by the context's cancellation: dropping the future would lose a write's outcome.
    pub(crate) async fn run(
        &self,
        turn: &mut OpenTurn,
        journal: &mut dyn Journal,
        context: &CallContext,
    ) -> Result<Outcome, ToolError> {
        let context = context.within(self.limits.time);
        for index in std::mem::take(&mut turn.progress.unshown) {
            self.announce(turn.progress.tool_calls()[index].events(index));
        }
        let outcome = self.take_steps(turn, journal, &context).await;
        self.spend(turn.progress.uncounted(), &mut turn.progress, false).await;
        let mut answer = match outcome {
            Ok(Some(answer)) => answer,
            Ok(None) => return Ok(Outcome::Waits),
            Err(error) => return Err(turn.progress.explain(self.name_cause(error, &context))),
        };
        let sources = match answer.sources.take() {
            Some(cited) => distinct_passages(&cited),
            None => {
                let calls = turn.progress.tool_calls().iter();
                // A model cites by number, so the passages that it was shown come first.
                let shown = calls.clone().map(|it| it.outline.as_ref().unwrap_or(&it.result));
                let results = shown.chain(calls.map(|it| &it.result));
                distinct_passages(results.filter_map(|it| it["passages"].as_array()).flatten())
            }
        };
        // A model may pass over a doubt, or claim success.
        let doubts = turn.progress.doubts();
        let text = answer.text.clone() + &doubts;
        self.announce((!doubts.is_empty()).then_some(Event::Text { text: doubts }));
        turn.transcript.push(Entry::Assistant(answer));
        Ok(Outcome::Answer { text, sources })
    }

    /// The answer, or `None` if a call is held.
    async fn take_steps(
        &self,
        turn: &mut OpenTurn,
        journal: &mut dyn Journal,
        context: &CallContext,
    ) -> Result<Option<Step>, ToolError> {
        let listing = context.within(self.limits.call_time);
        let mut offer = listing.bound(self.offer(&turn.transcript, &listing)).await?;
        if !turn.instructions.is_empty() {
            offer.instructions = format!("{}\n\n{}", offer.instructions, turn.instructions);
        }
        let calls = Calls::new(self, offer, context);
        loop {
            calls.run(turn, journal).await?;
            let OpenTurn { transcript, progress, .. } = turn;
            if progress.approval().is_some() {
                return Ok(None);
            }
            transcript.extend(progress.step_entries());
            progress.step = None;

            let number = progress.number + 1;
            let span = tracing::debug_span!("model step", model = self.model.name(), number);
            let Offer { tools, instructions, .. } = &calls.offer;
            let has_budget = match self.account {
                Some(account) => account.require_room().await?,
                None => false,
            };
            let meter = Meter::default();
            let asking = self.ask(Prompt { transcript, tools, instructions, meter: &meter });
            let step = context.bound(asking.instrument(span)).await;
            self.spend(meter.total(), progress, has_budget).await;
            let step = step?;
            if step.calls.is_empty() {
                return Ok(Some(step));
            }
            // No step would be left to read what the last one's calls return.
            if number >= self.limits.steps {
                break;
            }
            (progress.step, progress.number) = (Some(step), number);
            progress.first_call = progress.ledger.records.len();
        }
        let notice = format!(
            "I stopped at the limit of {} steps (TOOLYARD_CHAT_MAX_STEPS) without an answer.",
            self.limits.steps
        );
        self.emit(|| Event::Text { text: notice.clone() });
        Ok(Some(Step::answer(notice)))
    }

    async fn spend(&self, usage: Usage, progress: &mut Progress, at_once: bool) {
        progress.usage += usage;
        if let Some(account) = self.account {
            account.spend(usage, at_once).await;
        }
    }

    async fn ask(&self, prompt: Prompt<'_>) -> Result<Step, ToolError> {
        let has_streamed = AtomicBool::new(false);
        let stream = |piece: &str| {
            has_streamed.store(true, Ordering::Relaxed);
            self.emit(|| Event::Text { text: piece.to_owned() });
        };
        let sink: TextSink<'_> = if self.events.is_some() { Some(&stream) } else { None };
        let step = self.model.next_step(prompt, sink).await?;
        if !has_streamed.load(Ordering::Relaxed) && !step.text.is_empty() {
            stream(&step.text);
        }
        Ok(step)
    }

    fn announce(&self, events: impl IntoIterator<Item = Event>) {
        events.into_iter().for_each(|event| self.emit(|| event));
    }

    pub(crate) fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = self.events {
            events(event());
        }
    }

    fn name_cause(&self, mut error: ToolError, context: &CallContext) -> ToolError {
        match error.kind {
            ErrorKind::Cancelled => "The turn was stopped.".clone_into(&mut error.message),
            ErrorKind::Timeout if context.time_left().is_zero() => {
                error.message = format!(
                    "The turn passed its time limit of {:?} (TOOLYARD_CHAT_TIMEOUT).",
                    self.limits.time
                );
            }
            _ => {}
        }
        error
    }
}
