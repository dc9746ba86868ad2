//! `GET /api/me`, and the gateway's routes under `/api/gateway`.

use axum::{
    extract::{Request, State},
    response::Response,
    routing::any,
};
use serde::Serialize;
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::Scope;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Failures, relay::Relay};

const RELAY_ROOT: &str = "/api/gateway";
pub(super) const RELAY_ROUTE: &str = "/api/gateway/{*path}";

#[derive(Serialize, ToSchema)]
struct Me {
    /// `none` or `required`.
    auth: &'static str,
    /// The caller's name; null where callers are not authenticated.
    caller: Option<String>,
    /// With those that others include.
    #[schema(value_type = Vec<String>)]
    scopes: Vec<Scope>,
    /// The id of the person, if the caller is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    groups: Option<Vec<String>>,
}

pub(crate) fn routes(door: Relay) -> OpenApiRouter {
    OpenApiRouter::new().routes(routes!(get_me)).route(RELAY_ROUTE, any(relay)).with_state(door)
}

/// Say who you are, and what you may do
#[utoipa::path(get, path = "/api/me", tag = "access", responses(
    (status = 200, description = "The caller", body = Me),
    Failures,
))]
async fn get_me(identity: Identity) -> Json<Me> {
    Json(Me {
        auth: if identity.caller().is_some() { "required" } else { "none" },
        caller: identity.caller().map(|caller| caller.name.clone()),
        scopes: Scope::ALL.iter().copied().filter(|&scope| identity.has(scope)).collect(),
        person: identity.caller().and_then(|caller| caller.person()).map(str::to_owned),
        groups: (identity.caller())
            .filter(|caller| caller.person().is_some() || !caller.groups.is_empty())
            .map(|caller| caller.groups.clone()),
    })
}

/// The web page has one origin, so it reaches the gateway through here.
async fn relay(
    State(door): State<Relay>,
    caller: Identity,
    request: Request,
) -> Result<Response, Problem> {
    door.pass_on(RELAY_ROOT, &caller, request).await
}
