//! Toolyard as the authorization server of its MCP clients: OAuth 2.1, as the MCP spec profiles it.
//!
//! `authorize` checks a client's request and sends the browser to the web page, which signs the
//! person in and answers at `consent`. The client takes the code to `token`.

mod authorize;
mod clients;
mod consent;
mod documents;
mod failure;
mod redirects;
mod token;

use std::{sync::Arc, time::Duration};

use axum::{
    extract::State,
    http::{HeaderMap, header::CACHE_CONTROL},
    middleware::map_response,
    response::Response,
    routing::{get, post},
};
use serde_json::{Value, json};
use toolyard_runtime::{http::Json, people::PublicAddress};
use toolyard_tools::Scope;
use utoipa_axum::router::OpenApiRouter;

pub(crate) use self::documents::Documents;
use super::callers::Callers;
use crate::store::vault::Vault;

const METADATA: &str = "/.well-known/oauth-authorization-server";
pub(crate) const OPEN: &[&str] =
    &[METADATA, "/oauth/register", "/oauth/authorize", "/oauth/token", "/oauth/revoke"];
pub(crate) const FOR_PEOPLE: &[&str] = &["/oauth/consent"];
/// The most that an MCP client gets. No model may approve a call or run the gateway.
const CLIENT_SCOPES: [Scope; 2] = [Scope::Read, Scope::Write];
/// Of a request's body, and of a client's metadata document.
const LARGEST_MESSAGE: usize = 16 << 10;

pub(crate) struct Authority {
    pub(crate) callers: Callers,
    pub(crate) address: PublicAddress,
    pub(crate) vault: Vault,
    /// `None` for a gateway that cannot reach the internet. Clients then register.
    pub(crate) documents: Option<Documents>,
    pub(crate) token_life: Duration,
}

/// These routes speak OAuth's formats, so its RFCs describe them and `/openapi.json` does not.
pub(crate) fn routes(authority: Authority) -> OpenApiRouter {
    OpenApiRouter::new()
        .route(METADATA, get(describe))
        .route("/oauth/register", post(clients::register))
        .route("/oauth/authorize", get(authorize::authorize))
        .route("/oauth/consent", get(consent::show).post(consent::decide))
        .route("/oauth/token", post(token::issue))
        .route("/oauth/revoke", post(token::revoke))
        .layer(map_response(async |response: Response| ([(CACHE_CONTROL, "no-store")], response)))
        .with_state(Arc::new(authority))
}

/// RFC 8414.
async fn describe(State(authority): State<Arc<Authority>>, request: HeaderMap) -> Json<Value> {
    let issuer = authority.address.gateway(&request);
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/oauth/authorize"),
        "token_endpoint": format!("{issuer}/oauth/token"),
        "registration_endpoint": format!("{issuer}/oauth/register"),
        "revocation_endpoint": format!("{issuer}/oauth/revoke"),
        "scopes_supported": CLIENT_SCOPES,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": clients::AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": clients::AUTH_METHODS,
        "client_id_metadata_document_supported": authority.documents.is_some(),
        "authorization_response_iss_parameter_supported": true,
    }))
}
