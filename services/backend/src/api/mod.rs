//! The backend's HTTP routes.

pub(crate) mod about;
pub(crate) mod access;
pub(crate) mod chat;
pub(crate) mod collections;
pub(crate) mod connections;
pub(crate) mod conversations;
pub(crate) mod documents;
pub(crate) mod markdown;
pub(crate) mod openai;
pub(crate) mod page;
pub(crate) mod relay;
pub(crate) mod sign_in;
pub(crate) mod status;
pub(crate) mod upload;
mod upload_body;
pub(crate) mod usage;

use std::{collections::BTreeMap, convert::Infallible};

use axum::response::{
    IntoResponse, Response,
    sse::{Event, KeepAlive, Sse},
};
use futures::{Stream, StreamExt};
use serde::Serialize;
use serde_json::json;
use utoipa::openapi::{self, Content, Ref, RefOr, ResponseBuilder};

/// The routes for every caller. What each may do there is decided call by call.
pub(crate) const FOR_CALLERS: &[&str] = &[
    "/mcp",
    "/chat",
    "/api/chat",
    "/api/approvals/{id}",
    "/api/collections",
    "/api/collections/{name}",
    "/api/collections/{name}/sync",
    "/api/conversations",
    "/api/conversations/{id}",
    "/api/documents",
    "/api/documents/{id}",
    "/api/documents/{id}/{*rest}",
    "/api/me",
    "/api/about",
    "/api/markdown",
    "/api/usage",
    "/api/budgets",
    "/v1/models",
    "/v1/models/{*id}",
    "/v1/chat/completions",
    sign_in::SIGN_OUT,
    access::RELAY_ROUTE,
];

/// In a route's description: any failure is a problem document.
struct Failures;

impl utoipa::IntoResponses for Failures {
    fn responses() -> BTreeMap<String, RefOr<openapi::Response>> {
        let problem = Content::new(Some(Ref::from_schema_name("Problem")));
        let response = ResponseBuilder::new()
            .description("The request failed")
            .content("application/problem+json", problem);
        BTreeMap::from([("default".to_owned(), response.build().into())])
    }
}

fn event(name: &str, data: impl Serialize) -> Event {
    Event::default().event(name).data(json!(data).to_string())
}

fn event_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let stream = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Without this, nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], stream).into_response()
}
