//! The span and metrics of a call to a model, as OpenTelemetry's GenAI conventions name them.

use std::time::Instant;

use serde_json::{Value, json};
use toolyard_runtime::{
    Host, ModelMetrics,
    telemetry::{ContentRecorder, record_failure},
};
use tracing::{Span, field::Empty};

use super::{
    LlmConfig, Provider,
    draft::{Cut, Usage},
    failure::Failure,
};
use crate::model::{Entry, Prompt, Step};

pub(super) struct Observer {
    metrics: ModelMetrics,
    content: ContentRecorder,
}

/// One request to the provider. A retry is another.
pub(super) struct Observation<'a> {
    observer: &'a Observer,
    span: Span,
    began: Instant,
}

impl Observer {
    pub(super) fn new(host: &Host, config: &LlmConfig) -> Self {
        Self { metrics: host.model_metrics(&config.model), content: host.content_recorder() }
    }

    pub(super) fn begin(&self, config: &LlmConfig, prompt: Prompt<'_>) -> Observation<'_> {
        let provider = match config.provider {
            Provider::Gemini => "gcp.gemini".to_owned(),
            provider => provider.to_string(),
        };
        let span = tracing::debug_span!(
            "model",
            otel.name = format!("chat {}", config.model),
            otel.kind = "client",
            gen_ai.operation.name = "chat",
            gen_ai.provider.name = provider,
            gen_ai.request.model = config.model,
            gen_ai.request.max_tokens = i64::from(config.max_tokens),
            gen_ai.request.temperature = config.temperature,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            server.address = config.base_url.host_str(),
            server.port = config.base_url.port_or_known_default().map(i64::from),
        );
        self.content.record(&span, "gen_ai.input.messages", || {
            prompt.transcript.iter().map(message).collect::<Vec<_>>()
        });
        Observation { observer: self, span, began: Instant::now() }
    }
}

impl Observation<'_> {
    pub(super) fn span(&self) -> Span {
        self.span.clone()
    }

    /// Tokens are paid for even if the reply turns out to be of no use.
    pub(super) fn count_tokens(&self, Usage { input, output }: Usage) {
        // A span takes only signed numbers as numbers.
        let signed = |tokens: Option<u64>| tokens.and_then(|count| i64::try_from(count).ok());
        self.span.record("gen_ai.usage.input_tokens", signed(input));
        self.span.record("gen_ai.usage.output_tokens", signed(output));
        self.observer.metrics.count_tokens(input.unwrap_or(0), output.unwrap_or(0));
    }

    pub(super) fn end(self, outcome: &Result<Step, Failure>) {
        let Observer { metrics, content } = self.observer;
        metrics.record_call(self.began.elapsed(), outcome.is_err());
        match outcome {
            Ok(step) => content.record(&self.span, "gen_ai.output.messages", || {
                let mut answer = assistant(step);
                answer["finish_reason"] =
                    json!(if step.calls.is_empty() { "stop" } else { "tool_call" });
                [answer]
            }),
            Err(failure) => record_failure(&self.span, class(failure)),
        }
    }
}

fn class(failure: &Failure) -> &str {
    match failure {
        Failure::Refused { status, .. } => status.as_str(),
        Failure::Interrupted(_) | Failure::BrokeOff => "interrupted",
        Failure::Unreachable(_) => "connection",
        Failure::Unreadable => "unreadable",
        Failure::TooLarge(_) => "too_large",
        Failure::Cut(Cut::MaxTokens | Cut::Context) => "out_of_tokens",
        Failure::Cut(Cut::Filter(_)) => "content_filter",
        Failure::NoAnswer => "no_answer",
    }
}

fn message(entry: &Entry) -> Value {
    match entry {
        Entry::User(text) => json!({"role": "user", "parts": [{"type": "text", "content": text}]}),
        Entry::Assistant(step) => assistant(step),
        Entry::Results(results) => {
            let parts = results.iter().map(|result| {
                let response = result.clone().unwrap_or_else(Value::String);
                json!({"type": "tool_call_response", "response": response})
            });
            json!({"role": "tool", "parts": parts.collect::<Vec<_>>()})
        }
    }
}

fn assistant(step: &Step) -> Value {
    let text = (!step.text.is_empty()).then(|| json!({"type": "text", "content": step.text}));
    let calls = step.calls.iter().map(|call| {
        json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments})
    });
    json!({"role": "assistant", "parts": text.into_iter().chain(calls).collect::<Vec<_>>()})
}
