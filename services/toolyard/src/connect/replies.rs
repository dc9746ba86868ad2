//! Reads the messages of an HTTP reply, whether it is JSON or an event stream.

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::StreamExt;
use reqwest::{Response, header::CONTENT_TYPE};
use serde_json::Value;
use sse_stream::SseStream;
use toolyard_base::outbound::read_within;

use super::{LARGEST_MESSAGE, Output, failure::Failure};

/// The answer to `request`. Whatever comes before it, such as progress, goes to `output`.
pub(super) async fn answer(
    mut response: Response,
    request: &Value,
    output: &Output,
) -> Result<Value, Failure> {
    let status = response.status();
    let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes());
    if status.is_success() && kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
        return relay(response, output).await?.ok_or_else(broken);
    }
    let body = read_within(&mut response, LARGEST_MESSAGE).await.map_err(|_| broken())?;
    let body = body.ok_or_else(|| {
        Failure::cut(format!("The answer is over {} MiB.", LARGEST_MESSAGE >> 20))
    })?;
    let mut message: Value = serde_json::from_slice(&body).unwrap_or_default();
    if is_answer(&message) {
        // A refusal that comes before the body is read has no id.
        message["id"] = request["id"].clone();
        return Ok(message);
    }
    let cause = match message["detail"].as_str() {
        Some(detail) => format!("Toolyard answered {status}: {detail:.1000}"),
        None => format!(
            "The address answered {status}, and not with MCP. Check it, and that Toolyard is up."
        ),
    };
    Err(if status.is_client_error() { Failure::unsent(cause) } else { Failure::cut(cause) })
}

/// Passes a stream's messages to `output`, up to its end or an answer, which is returned.
pub(super) async fn relay(response: Response, output: &Output) -> Result<Option<Value>, Failure> {
    let unfinished = AtomicUsize::new(0);
    let bytes = response.bytes_stream().map(|chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        match unfinished.fetch_add(chunk.len(), Relaxed) > LARGEST_MESSAGE {
            true => Err(io::Error::from(io::ErrorKind::FileTooLarge)),
            false => Ok(chunk),
        }
    });
    let mut events = std::pin::pin!(SseStream::from_bytes_stream(bytes));
    while let Some(event) = events.next().await {
        unfinished.store(0, Relaxed);
        let data = event.map_err(|_| broken())?.data.unwrap_or_default();
        match serde_json::from_str::<Value>(&data) {
            Ok(message) if is_answer(&message) => return Ok(Some(message)),
            Ok(message) if message["method"].is_string() => drop(output.send(message).await),
            _ => {}
        }
    }
    Ok(None)
}

fn is_answer(message: &Value) -> bool {
    message["jsonrpc"] == "2.0" && message.get("result").or(message.get("error")).is_some()
}

fn broken() -> Failure {
    Failure::cut("The connection to Toolyard broke before the answer came.")
}
