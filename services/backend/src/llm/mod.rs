//! A language model as a [`Model`].
//!
//! A prompt becomes a [`Dialogue`], a [`wire::Wire`] writes that in its provider's format and reads
//! the reply into a [`Draft`], and the draft becomes the step.

mod charge;
mod dialogue;
mod draft;
mod failure;
mod framing;
mod habits;
mod limits;
mod provider;
mod telemetry;
mod think_tags;
mod thinking;
mod tools;
mod transport;
mod wire;

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use parking_lot::Mutex;
use toolyard_runtime::Host;
use toolyard_tools::ToolError;
use tracing::Instrument;

pub(crate) use self::provider::{ApiKey, LlmConfig, Provider};
use self::{
    charge::Charge,
    dialogue::Dialogue,
    draft::{Draft, Ending},
    failure::Failure,
    habits::Habits,
    telemetry::Observer,
    transport::Transport,
    wire::Ask,
};
use crate::model::{Model, Prompt, Step, TextSink};

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);

pub(crate) struct LanguageModel {
    config: LlmConfig,
    /// The most bytes of one tool result that the model is shown.
    result_limit: usize,
    transport: Transport,
    habits: Mutex<Habits>,
    observer: Observer,
}

impl LanguageModel {
    pub(crate) fn new(host: &Host, config: LlmConfig, result_limit: usize) -> anyhow::Result<Self> {
        Ok(Self {
            transport: Transport::new()?,
            habits: Mutex::new(Habits::of(&config)),
            observer: Observer::new(host, &config),
            config,
            result_limit,
        })
    }

    async fn attempt(
        &self,
        prompt: Prompt<'_>,
        dialogue: &Dialogue<'_>,
        (text, written): (TextSink<'_>, &AtomicUsize),
    ) -> Result<Step, Failure> {
        let charge = Charge::new(prompt, dialogue, written);
        let observation = self.observer.begin(&self.config, prompt);
        let ask = Ask { dialogue, config: &self.config, stream: text.is_some() };
        let mut draft = Draft::new(text, &self.config);
        let ending = self.exchange(ask, &mut draft).instrument(observation.span()).await;
        let usage = draft.usage;
        observation.count_tokens(usage);
        let outcome = ending.and_then(|ending| draft.into_step(ending, &dialogue.tools));
        observation.end(&outcome);
        charge.settle(usage, &outcome);
        outcome
    }

    /// Asks again for as long as the server's objections teach something new.
    async fn exchange(&self, ask: Ask<'_>, draft: &mut Draft<'_>) -> Result<Ending, Failure> {
        let mut habits = self.habits.lock().clone();
        let (wire, response) = loop {
            let wire = wire::of(self.config.provider, &habits);
            let request = wire.request(ask, &mut habits, draft);
            let failure = match self.transport.send(request, &self.config).await {
                Ok(response) => break (wire, response),
                Err(failure) => failure,
            };
            match failure.objection().and_then(|objection| wire.lesson(objection)) {
                Some(lesson) if habits.learn(lesson) => tracing::debug!(?lesson, "asking again"),
                _ => return Err(failure),
            }
        };
        self.habits.lock().keep(&habits);
        let ending = transport::read(response, wire, draft).await?;
        if let (Some(tags), Ending::Whole) = (&draft.tags, &ending) {
            self.habits.lock().thinks_unopened = tags.had_unopened_block();
        }
        Ok(ending)
    }
}

#[async_trait]
impl Model for LanguageModel {
    fn name(&self) -> &str {
        &self.config.model
    }

    async fn next_step(&self, prompt: Prompt<'_>, text: TextSink<'_>) -> Result<Step, ToolError> {
        // Text that the caller has seen cannot be taken back, so it ends the retries.
        let written = AtomicUsize::new(0);
        let write = |piece: &str| {
            written.fetch_add(piece.len(), Ordering::Relaxed);
            text.inspect(|text| text(piece));
        };
        let sink: TextSink<'_> = if text.is_some() { Some(&write) } else { None };
        let dialogue = Dialogue::new(prompt, &self.config, self.result_limit);
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_RETRY_DELAY)
            .with_max_times(self.config.retries)
            .with_jitter();
        (|| self.attempt(prompt, &dialogue, (sink, &written)))
            .retry(backoff)
            .when(|failure| failure.may_pass() && written.load(Ordering::Relaxed) == 0)
            .adjust(|failure, delay| delay.map(|delay| delay.max(failure.asked_delay())))
            .notify(|failure, delay| {
                tracing::warn!(?delay, "retrying: {}", failure.explain(&self.config));
            })
            .await
            .map_err(|failure| failure.explain(&self.config))
    }
}
