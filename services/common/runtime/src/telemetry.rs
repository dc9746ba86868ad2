//! Logs, spans, and the trace context that travels between services.
//!
//! The span of a request that comes in is at `INFO`, as it carries the trace id. The spans within it
//! are at `DEBUG`, and cost nothing unless there is a collector.

mod export;
mod ids;
mod logs;
mod sql;

use std::time::Duration;

use opentelemetry::{
    propagation::{Extractor, TextMapPropagator},
    trace::{TraceContextExt, TracerProvider},
};
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::SdkTracerProvider};
use serde::Serialize;
pub use toolyard_base::telemetry::{inject, record_failure, send, trace_id};
use tracing::{Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{Layer, filter::filter_fn, layer::SubscriberExt, util::SubscriberInitExt};

use crate::Settings;

/// The most that a dead collector adds to an exit.
const LONGEST_FLUSH: Duration = Duration::from_millis(500);
const LONGEST_CONTENT: usize = 16 << 10;
const CONTENT_SETTING: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

/// Makes `span` a child of the caller's, if `carrier` names one.
pub(crate) fn continue_trace(span: &Span, carrier: &dyn Extractor) {
    let caller = TraceContextPropagator::new().extract_with_context(&Default::default(), carrier);
    if caller.span().span_context().is_valid() {
        // This fails only where no tracing layer is installed, as in a program that embeds us.
        let _ = span.set_parent(caller);
    }
}

/// Puts prompts, arguments and results into spans, if the operator has asked for that.
#[derive(Clone, Copy, Debug)]
pub struct ContentRecorder {
    is_on: bool,
}

impl ContentRecorder {
    pub(crate) fn read(settings: &Settings) -> Self {
        let is_on = match settings.text(CONTENT_SETTING).map(str::to_ascii_uppercase).as_deref() {
            Some("SPAN_ONLY" | "SPAN_AND_EVENT") => true,
            Some("NO_CONTENT" | "EVENT_ONLY") => false,
            _ => settings.flag(CONTENT_SETTING),
        };
        Self { is_on }
    }

    /// Records the start of `content`, as JSON. It never reaches the log.
    pub fn record<T: Serialize>(self, span: &Span, key: &'static str, content: impl FnOnce() -> T) {
        if self.is_on
            && let Ok(json) = serde_json::to_string(&content())
        {
            span.set_attribute(key, json[..json.floor_char_boundary(LONGEST_CONTENT)].to_owned());
        }
    }
}

/// A process's log and trace output. Dropping it flushes the spans.
pub(crate) struct Telemetry(SdkTracerProvider);

impl Telemetry {
    pub(crate) fn install(service: &'static str, settings: &Settings) -> anyhow::Result<Self> {
        let exporting = export::exporting(service, settings)?;
        let is_exporting = exporting.is_some();
        let provider = exporting.unwrap_or_else(export::silent);
        let tracer = provider.tracer("toolyard");
        let finest_span = if is_exporting { Level::DEBUG } else { Level::INFO };
        let own_spans = filter_fn(move |site| {
            ["toolyard", "mcp_"].iter().any(|own| site.target().starts_with(own))
                && *site.level() <= if site.is_span() { finest_span } else { Level::INFO }
        });
        let spans = tracing_opentelemetry::layer()
            .with_tracer(tracer.clone())
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_filter(own_spans.with_max_level_hint(finest_span));
        let mut layers = vec![spans.boxed(), logs::layer(settings).boxed()];
        layers.extend(is_exporting.then(|| sql::layer(tracer).boxed()));
        tracing_subscriber::registry().with(layers).try_init()?;
        Ok(Self(provider))
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        // A dead collector must not hold up the exit, and there is nobody left to tell.
        let _ = self.0.shutdown_with_timeout(LONGEST_FLUSH);
    }
}
