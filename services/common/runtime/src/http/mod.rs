//! A service's HTTP side, and what its own routes need from it.

mod body;
mod connections;
mod guard;
mod holding;
mod operations;
mod problem;
mod rest;
mod router;
mod span;
mod unread;

pub(crate) use body::read_json_body;
pub use body::{Json, read_body, read_json};
pub(crate) use connections::serve;
pub(crate) use guard::Guard;
pub use problem::Problem;
pub(crate) use router::router;
pub(crate) use span::RequestSpan;

/// The routes that machines ask every few seconds.
pub(crate) const PROBES: [&str; 3] = ["/health", "/health/live", "/metrics"];

/// Whether the request's `Accept` header names server-sent events.
pub fn accepts_event_stream(headers: &http::HeaderMap) -> bool {
    let mut accepted = headers.get_all(http::header::ACCEPT).iter();
    accepted.any(|value| value.to_str().is_ok_and(|text| text.contains("text/event-stream")))
}
