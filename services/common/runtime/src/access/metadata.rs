//! OAuth protected-resource metadata (RFC 9728), from which an MCP client learns the issuer.

use std::sync::Arc;

use axum::{Router, extract::State, routing::get};
use http::request::Parts;
use serde_json::{Value, json};
use url::Url;

use super::Gate;
use crate::http::{Json, Problem};

const PATH: &str = "/.well-known/oauth-protected-resource";

pub(crate) fn routes(gate: Arc<Gate>) -> Router {
    Router::new()
        .route(PATH, get(describe))
        .route(&format!("{PATH}/{{*resource}}"), get(describe))
        .with_state(gate)
}

/// Where the metadata of the resource that `request` is for can be read, if it has any.
pub(super) fn url_for(gate: &Gate, request: &Parts) -> Option<Url> {
    issuers(gate, request).first()?;
    let path = request.uri.path();
    let resource = if path.starts_with("/mcp") { path } else { "" };
    Url::parse(&format!("{}{PATH}{resource}", gate.address.own(&request.headers))).ok()
}

async fn describe(State(gate): State<Arc<Gate>>, request: Parts) -> Result<Json<Value>, Problem> {
    let (issuers, address, headers) = (issuers(&gate, &request), &gate.address, &request.headers);
    if issuers.is_empty() {
        return Err(Problem::not_found("This service takes no tokens from an OAuth issuer."));
    }
    let path = request.uri.path().strip_prefix(PATH).unwrap_or_default();
    Ok(Json(json!({
        "resource": format!("{}{path}", address.own(headers)),
        "resource_name": "Toolyard",
        "authorization_servers": issuers,
        "scopes_supported": gate.config.scopes.0,
        "bearer_methods_supported": ["header"],
        // For `toolyard login`, which is given one address and needs both.
        "toolyard": {"backend": address.page(headers), "gateway": address.gateway(headers)},
    })))
}

/// A client takes the first. That is Toolyard, unless people can sign in only at the other one.
fn issuers(gate: &Gate, request: &Parts) -> Vec<String> {
    let oidc = gate.config.oidc.as_ref();
    let has_own = gate.has_people() && oidc.is_none_or(|oidc| oidc.client_id.is_some());
    let own = has_own.then(|| gate.address.gateway(&request.headers));
    let other = oidc.filter(|oidc| !oidc.audiences.is_empty()).map(|oidc| oidc.issuer.clone());
    own.into_iter().chain(other).collect()
}
