//! `/api/connections`. The gateway answers each, and describes their bodies in full.

use axum::{
    extract::{RawQuery, Request, State},
    http::header::{ACCEPT, CACHE_CONTROL},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde_json::Value;
use toolyard_runtime::{Identity, http::Problem};
use toolyard_tools::ToolError;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Failures,
    relay::{Relay, relayed},
};

pub(crate) const CALLBACK: &str = "/api/connections/oauth/callback";
pub(crate) const FOR_PEOPLE: &[&str] =
    &["/api/connections", "/api/connections/{source}", "/api/connections/{source}/authorize"];

pub(crate) fn routes(relay: Relay) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(list_connections))
        .routes(routes!(read_connection, put_connection, end_connection))
        .routes(routes!(begin_authorization, finish_authorization))
        .route(CALLBACK, get(come_back))
        .with_state(relay)
}

relayed! {
    /// List the sources that take an account of yours, and whether you have connected one
    #[utoipa::path(get, path = "/api/connections", tag = "connections",
        params(("limit" = Option<usize>, Query), ("cursor" = Option<String>, Query)),
        responses((status = 200, description = "A page", body = Object), Failures))]
    list_connections
}

relayed! {
    /// Read one of your connections
    #[utoipa::path(get, path = "/api/connections/{source}", tag = "connections",
        params(("source" = String, Path),
            ("tag" = Option<String>, Query, description = "The last part of the link that led here")),
        responses((status = 200, description = "The connection", body = Object), Failures))]
    read_connection
}

relayed! {
    /// Connect with a `secret`
    #[utoipa::path(put, path = "/api/connections/{source}", tag = "connections",
        params(("source" = String, Path)), request_body = Object,
        responses((status = 200, description = "The connection", body = Object), Failures))]
    put_connection
}

relayed! {
    /// End a connection
    #[utoipa::path(delete, path = "/api/connections/{source}", tag = "connections",
        params(("source" = String, Path)),
        responses((status = 204, description = "It is gone"), Failures))]
    end_connection
}

relayed! {
    /// Finish OAuth with what the callback was given
    #[utoipa::path(post, path = "/api/connections/{source}/authorize", tag = "connections",
        params(("source" = String, Path)), request_body = Object,
        responses((status = 200, description = "The connection", body = Object), Failures))]
    finish_authorization
}

/// Start OAuth
#[utoipa::path(get, path = "/api/connections/{source}/authorize", tag = "connections",
    params(("source" = String, Path)),
    responses(
        (status = 303, description = "To the authorization server's page"),
        (status = 200, description = "Its `url`, for a request that accepts JSON", body = Object),
        Failures,
    ))]
async fn begin_authorization(
    State(relay): State<Relay>,
    caller: Identity,
    request: Request,
) -> Result<Response, Problem> {
    let accepted = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok());
    let wants_json = accepted.is_some_and(|types| types.contains("application/json"));
    let reply = relay.pass_on("/api", &caller, request).await?;
    if wants_json || !reply.status().is_success() {
        return Ok(reply);
    }
    // The gateway's reply is in memory already.
    let body =
        axum::body::to_bytes(reply.into_body(), usize::MAX).await.map_err(ToolError::internal)?;
    let body: Value = serde_json::from_slice(&body).map_err(ToolError::internal)?;
    let url =
        body["url"].as_str().ok_or_else(|| ToolError::internal("the gateway named no URL"))?;
    Ok(([(CACHE_CONTROL, "no-store")], Redirect::to(url)).into_response())
}

/// The page hands the answer in as whoever is signed in, which this request may not show: a key is
/// in no cookie.
async fn come_back(RawQuery(answer): RawQuery) -> impl IntoResponse {
    let answer: String =
        url::form_urlencoded::byte_serialize(answer.unwrap_or_default().as_bytes()).collect();
    ([(CACHE_CONTROL, "no-store")], Redirect::to(&format!("/#/authorized/{answer}")))
}
