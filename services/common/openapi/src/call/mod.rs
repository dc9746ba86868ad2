//! From valid arguments to an HTTP exchange, and from its reply to a tool's result.

mod body;
mod reply;
mod request;
mod routes;
mod style;

use std::time::Duration;

use reqwest::{Request, Response, StatusCode};
use toolyard_base::{outbound::asked_delay, telemetry};
use toolyard_tools::{CallContext, CredentialFault, ErrorKind, ToolError, ToolOutput};
use tracing::{Instrument, Span, field::Empty};

pub(crate) use self::{request::request, routes::refuse_detour};
use super::{ApiClient, model::Operation};

/// The wait before each further try of a safe request.
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
/// A server that asks for a longer wait has its answer passed on instead.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(crate) async fn send(
    client: &ApiClient,
    operation: &Operation,
    mut request: Request,
    context: &CallContext,
    status: &mut Option<StatusCode>,
) -> Result<ToolOutput, ToolError> {
    let label = operation.label();
    // The URL holds arguments, so only its template is recorded.
    let span = tracing::debug_span!(
        "api_request",
        otel.name = label,
        otel.kind = "client",
        http.request.method = operation.method,
        url.template = operation.path,
        server.address = request.url().host_str(),
        http.response.status_code = Empty,
    );
    let exchange = async {
        telemetry::inject(request.headers_mut());
        let pauses: &[_] = if operation.annotations().read_only { &PAUSES } else { &[] };
        let origin = request.url().origin();
        let response = send_with_retries(client, request, pauses, context).await?;
        *status = Some(response.status());
        Span::current().record("http.response.status_code", i64::from(response.status().as_u16()));
        // No credential follows a redirect to another origin.
        let is_refusal =
            response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == origin;
        let outcome = reply::read(operation, response, client.limits.result, context).await;
        outcome.map_err(|error| match is_refusal && error.effect.is_none() {
            true => error.with_credential(CredentialFault::Refused),
            false => error,
        })
    };
    let outcome = context.bound(exchange).instrument(span.clone()).await;
    outcome.inspect_err(|error| telemetry::record_failure(&span, format!("{:?}", error.kind)))
}

async fn send_with_retries(
    client: &ApiClient,
    request: Request,
    pauses: &[Duration],
    context: &CallContext,
) -> Result<Response, ToolError> {
    for &usual in pauses {
        let Some(attempt) = request.try_clone() else { break };
        let outcome = client.outbound.send(attempt).await;
        match pause_after(&outcome, usual).filter(|&pause| pause * 2 < context.time_left()) {
            Some(pause) => tokio::time::sleep(pause).await,
            None => return outcome,
        }
    }
    client.outbound.send(request).await
}

/// `None` if another try would not help soon.
fn pause_after(outcome: &Result<Response, ToolError>, usual: Duration) -> Option<Duration> {
    match outcome {
        Ok(response) if matches!(response.status().as_u16(), 429 | 502..=504) => {
            let asked = asked_delay(response.headers()).unwrap_or_default();
            (asked <= LONGEST_PAUSE).then(|| asked.max(usual))
        }
        Err(error) if error.kind == ErrorKind::Unavailable => Some(usual),
        _ => None,
    }
}
