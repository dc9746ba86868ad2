//! A language model as a [`Model`]. Every provider is reached through genai.

mod failure;
mod messages;
mod provider;
mod salvage;
mod telemetry;
mod tools;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use futures::StreamExt;
use genai::{
    Client, ModelIden, ServiceTarget,
    chat::{ChatOptions, ChatRequest, ChatStreamEvent, MessageContent, StopReason, Usage},
    resolver::{AuthData, Endpoint},
};
use secrecy::ExposeSecret;
use toolyard_base::outbound::{self, Redirects};
use toolyard_runtime::Host;
use toolyard_tools::ToolError;
use tracing::{Dispatch, Instrument, instrument::WithSubscriber};

pub(crate) use self::provider::{ApiKey, LlmConfig, Provider};
use self::{failure::Failure, telemetry::Observer};
use crate::model::{Model, Prompt, Step, TextSink};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_BYTES_PER_TOKEN: usize = 256;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);

pub(crate) struct LanguageModel {
    config: LlmConfig,
    /// The most bytes of one tool result that the model is shown.
    result_limit: usize,
    client: Client,
    options: ChatOptions,
    observer: Observer,
}

/// One reply of the provider, whether it came whole or as a stream.
struct Completion {
    content: MessageContent,
    reasoning: Option<String>,
    stop: Option<StopReason>,
    usage: Usage,
}

impl LanguageModel {
    pub(crate) fn new(host: &Host, config: LlmConfig, result_limit: usize) -> anyhow::Result<Self> {
        // A redirect to another host would take the key's header with it.
        let http = outbound::builder(Redirects::Never).connect_timeout(CONNECT_TIMEOUT).build()?;
        let client = Client::builder().with_reqwest(http).build()?;
        let observer = Observer::new(host, &config);
        Ok(Self { options: options(&config), config, result_limit, client, observer })
    }

    /// Names everything, so that genai neither reads the environment nor guesses a provider.
    fn target(&self) -> ServiceTarget {
        let LlmConfig { provider, model, base_url, key, .. } = &self.config;
        // genai insists on a key, and a server that needs none ignores it.
        let key = key.as_ref().map_or("none", |key| key.secret.expose_secret());
        ServiceTarget {
            endpoint: Endpoint::from_owned(provider.endpoint(base_url).as_str()),
            auth: AuthData::from_single(key),
            model: ModelIden::new(provider.adapter(), model.as_str()),
        }
    }

    async fn attempt(&self, prompt: Prompt<'_>, text: TextSink<'_>) -> Result<Step, Failure> {
        let request = messages::request(prompt, &self.config, self.result_limit);
        let asking = async {
            match text {
                Some(text) => self.stream(request, text).await,
                None => self.complete(request).await,
            }
        };
        let observation = self.observer.begin(&self.config, prompt);
        // genai logs providers' error bodies, and some of those quote the key.
        let reply = asking.with_subscriber(Dispatch::none()).instrument(observation.span()).await;
        let outcome = reply.and_then(|completion| {
            observation.count_tokens(&completion);
            self.step(completion, prompt, text)
        });
        observation.end(&outcome);
        outcome
    }

    fn step(
        &self,
        completion: Completion,
        prompt: Prompt<'_>,
        text: TextSink<'_>,
    ) -> Result<Step, Failure> {
        let stop = completion.stop.clone();
        let mut step = messages::step(completion, prompt.tools, &self.config);
        let is_blank = step.text.trim().is_empty();
        match stop {
            // A call that was cut short must not run.
            Some(StopReason::MaxTokens(_)) if is_blank || !step.calls.is_empty() => {
                return Err(Failure::OutOfTokens);
            }
            Some(StopReason::MaxTokens(_)) => {
                let limit = self.config.max_tokens;
                let notice = format!("\n\n[The answer was cut at MAX_TOKENS, {limit} tokens.]");
                text.inspect(|text| text(&notice));
                step.text.push_str(&notice);
            }
            _ if is_blank && step.calls.is_empty() => return Err(Failure::NoAnswer(stop)),
            _ => {}
        }
        Ok(step)
    }

    async fn complete(&self, request: ChatRequest) -> Result<Completion, Failure> {
        let reply = match self.client.exec_chat(self.target(), request, Some(&self.options)).await {
            Err(genai::Error::ChatResponseGeneration { response_body, .. }) => {
                return salvage::garbled_calls(*response_body).ok_or(Failure::Unreadable);
            }
            reply => reply?,
        };
        Ok(Completion {
            content: reply.content,
            reasoning: reply.reasoning_content,
            stop: reply.stop_reason,
            usage: reply.usage,
        })
    }

    async fn stream(
        &self,
        request: ChatRequest,
        text: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Completion, Failure> {
        let mut reply =
            self.client.exec_chat_stream(self.target(), request, Some(&self.options)).await?;
        // These two have no closing event: only a stop reason tells a whole reply from half of one.
        let needs_stop = matches!(self.config.provider, Provider::Gemini | Provider::Ollama);
        // A server that ignores the token limit must not write without end.
        let mut room = (self.config.max_tokens as usize).saturating_mul(MOST_BYTES_PER_TOKEN);
        while let Some(event) = reply.stream.next().await {
            let event = event?;
            if let ChatStreamEvent::Chunk(chunk) | ChatStreamEvent::ReasoningChunk(chunk) = &event {
                room = room.checked_sub(chunk.content.len()).ok_or(Failure::OutOfTokens)?;
            }
            match event {
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => text(&chunk.content),
                ChatStreamEvent::End(end) if end.captured_stop_reason.is_some() || !needs_stop => {
                    return Ok(Completion {
                        content: end.captured_content.unwrap_or_default(),
                        reasoning: end.captured_reasoning_content,
                        stop: end.captured_stop_reason,
                        usage: end.captured_usage.unwrap_or_default(),
                    });
                }
                _ => {}
            }
        }
        Err(Failure::BrokeOff)
    }
}

#[async_trait]
impl Model for LanguageModel {
    fn name(&self) -> &str {
        &self.config.model
    }

    async fn next_step(&self, prompt: Prompt<'_>, text: TextSink<'_>) -> Result<Step, ToolError> {
        // Text that the caller has seen cannot be taken back, so it ends the retries.
        let has_written = AtomicBool::new(false);
        let write = |piece: &str| {
            has_written.store(true, Ordering::Relaxed);
            text.inspect(|text| text(piece));
        };
        let sink: TextSink<'_> = if text.is_some() { Some(&write) } else { None };
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_RETRY_DELAY)
            .with_max_times(self.config.retries)
            .with_jitter();
        (|| self.attempt(prompt, sink))
            .retry(backoff)
            .when(|failure| failure.may_pass() && !has_written.load(Ordering::Relaxed))
            .adjust(|failure, delay| delay.map(|delay| delay.max(failure.asked_delay())))
            .notify(|failure, delay| {
                tracing::warn!(?delay, "retrying: {}", failure.explain(&self.config));
            })
            .await
            .map_err(|failure| failure.explain(&self.config))
    }
}

fn options(config: &LlmConfig) -> ChatOptions {
    let mut options = ChatOptions::default()
        .with_max_tokens(config.max_tokens)
        .with_capture_raw_body(true)
        .with_capture_content(true)
        .with_capture_usage(true)
        .with_capture_tool_calls(true)
        // For Gemini this would ask for summaries of its thoughts; its signatures come regardless.
        .with_capture_reasoning_content(config.provider != Provider::Gemini);
    options.temperature = config.temperature;
    match (&config.key, config.provider) {
        // genai sends Ollama no key, but its cloud and proxies in front of it take one.
        (Some(key), Provider::Ollama) => {
            let bearer = format!("Bearer {}", key.secret.expose_secret());
            options.with_extra_headers(("Authorization".to_owned(), bearer))
        }
        _ => options,
    }
}
