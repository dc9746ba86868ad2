//! What a library adds to a trace. Where the spans go is for the program to say.

use http::{HeaderMap, StatusCode};
use opentelemetry::{
    propagation::TextMapPropagator,
    trace::{Status, TraceContextExt},
};
use opentelemetry_http::HeaderInjector;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::{Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use url::{Position, Url};

/// The id of the trace that the current span belongs to, in hex.
pub fn trace_id() -> String {
    Span::current().context().span().span_context().trace_id().to_string()
}

/// Adds the current span's `traceparent` to an outgoing request.
pub fn inject(headers: &mut HeaderMap) {
    let context = Span::current().context();
    TraceContextPropagator::new().inject_context(&context, &mut HeaderInjector(headers));
}

/// Marks a span as failed. `kind` is a class of error, never a message, which may quote input.
pub fn record_failure(span: &Span, kind: impl Into<String>) {
    span.set_attribute("error.type", kind.into());
    span.set_status(Status::error(""));
}

/// Sends a request to an outside system in a span, which records no query and no credentials.
pub async fn send(request: reqwest::RequestBuilder) -> reqwest::Result<reqwest::Response> {
    let (client, request) = request.build_split();
    let request = request?;
    let (method, url): (_, &Url) = (request.method().as_str(), request.url());
    let span = tracing::debug_span!(
        "request",
        otel.name = method,
        otel.kind = "client",
        http.request.method = method,
        server.address = url.host_str(),
        server.port = url.port_or_known_default().map(i64::from),
        url.full =
            url.origin().ascii_serialization() + &url[Position::BeforePath..Position::AfterPath],
    );
    let outcome = client.execute(request).instrument(span.clone()).await;
    match &outcome {
        Ok(response) => record_status(&span, response.status()),
        Err(error) => {
            record_failure(&span, if error.is_timeout() { "timeout" } else { "connection" })
        }
    }
    outcome
}

fn record_status(span: &Span, status: StatusCode) {
    span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
    if status.is_client_error() || status.is_server_error() {
        record_failure(span, status.as_str());
    }
}
