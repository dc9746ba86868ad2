//! `GET /oauth/authorize`: checks what a client asks for, and hands it to the consent page.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{Query, State, rejection::QueryRejection},
    http::{HeaderMap, header::ACCEPT},
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use toolyard_runtime::{http::Problem, people::scope_named};
use toolyard_tools::{Scope, ToolError};
use url::Url;

use super::{Authority, CLIENT_SCOPES, clients::COMMAND_LINE, failure::Failure, redirects};
use crate::{
    access::grants::ClientTerms,
    secrets,
    store::{millis, now},
};

/// Long enough to sign in first.
const TIME_TO_CONSENT: Duration = Duration::from_secs(30 * 60);
const LONGEST_STATE: usize = 2048;
const LONGEST_RESOURCE: usize = 512;
/// No source's name has a space, so this opens nothing else in the vault.
const PURPOSE: &str = "authorization request";

#[derive(Deserialize)]
pub(super) struct Parameters {
    client_id: String,
    redirect_uri: Option<String>,
    response_type: Option<String>,
    code_challenge: Option<String>,
    code_challenge_method: Option<String>,
    scope: Option<String>,
    resource: Option<String>,
    state: Option<String>,
}

/// A request that has been checked. It travels through the browser sealed, so that a stranger's
/// request stores nothing.
#[derive(Serialize, Deserialize)]
pub(super) struct Asked {
    pub(super) terms: ClientTerms,
    pub(super) way_back: WayBack,
    expires_at: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WayBack {
    pub(super) url: Url,
    state: Option<String>,
    issuer: String,
}

pub(super) async fn authorize(
    State(authority): State<Arc<Authority>>,
    request: HeaderMap,
    parameters: Result<Query<Parameters>, QueryRejection>,
) -> Response {
    let next =
        async { authority.next_address(parameters.map_err(Problem::from)?.0, &request).await };
    let is_browser = request.get(ACCEPT).is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
    match next.await {
        Ok(address) => Redirect::to(&address).into_response(),
        Err(Failure { status, code, description }) if is_browser => {
            (status, format!("Toolyard cannot connect this client ({code}).\n\n{description}\n"))
                .into_response()
        }
        Err(failure) => failure.into_response(),
    }
}

impl Authority {
    async fn next_address(
        &self,
        asked: Parameters,
        request: &HeaderMap,
    ) -> Result<String, Failure> {
        let client = self.client(&asked.client_id).await?;
        let redirect_uri = match (&asked.redirect_uri, client.redirect_uris.as_slice()) {
            (None, [only]) => only,
            (Some(uri), known) if known.iter().any(|it| redirects::matches(it, uri)) => uri,
            _ => {
                return Err(Failure::request(
                    "redirect_uri is not one that the client has registered.",
                ));
            }
        };
        if asked.state.as_ref().is_some_and(|state| state.len() > LONGEST_STATE) {
            return Err(Failure::request(format!("state is over {LONGEST_STATE} bytes.")));
        }
        let url = redirects::check(redirect_uri).map_err(Failure::request)?;
        let way_back =
            WayBack { url, state: asked.state.clone(), issuer: self.address.gateway(request) };
        match self.terms(&asked, (client.name.clone(), redirect_uri.clone()), request) {
            Ok(terms) => {
                let asked = Asked { terms, way_back, expires_at: now() + millis(TIME_TO_CONSENT) };
                let sealed = URL_SAFE_NO_PAD.encode(self.vault.encrypt(PURPOSE, &asked)?);
                Ok(format!("{}/#/consent/{sealed}", self.address.page(request)))
            }
            // Anyone may register, so nobody is sent to another site before they have seen its name.
            Err(Failure { code, description, .. }) if redirects::is_loopback(&way_back.url) => {
                Ok(way_back.with(&[("error", code), ("error_description", &description)]))
            }
            Err(failure) => Err(failure),
        }
    }

    fn terms(
        &self,
        asked: &Parameters,
        (client_name, redirect_uri): (String, String),
        request: &HeaderMap,
    ) -> Result<ClientTerms, Failure> {
        if asked.response_type.as_deref() != Some("code") {
            return Err(Failure::new("unsupported_response_type", "response_type must be code."));
        }
        let code_challenge = asked.code_challenge.clone().filter(|challenge| {
            asked.code_challenge_method.as_deref() == Some("S256")
                && challenge.len() == secrets::LENGTH
        });
        let needs_pkce =
            "PKCE is required: send a code_challenge, with the code_challenge_method S256.";
        let code_challenge = code_challenge.ok_or_else(|| Failure::request(needs_pkce))?;
        let (scopes, audience) = if asked.client_id == COMMAND_LINE {
            (Scope::ALL.to_vec(), None)
        } else {
            let audience = self.audience(asked.resource.as_deref(), request)?;
            (scopes_within(asked.scope.as_deref(), &CLIENT_SCOPES), Some(audience))
        };
        let client_id = asked.client_id.clone();
        Ok(ClientTerms { client_id, client_name, redirect_uri, code_challenge, scopes, audience })
    }

    /// The routes that a `resource` stands for (RFC 8707). Without a path it is the gateway's `/mcp`.
    pub(super) fn audience(
        &self,
        resource: Option<&str>,
        request: &HeaderMap,
    ) -> Result<String, Failure> {
        let gateway = self.address.gateway(request);
        let foreign = || {
            Failure::new("invalid_target", format!("resource must be {gateway}/mcp, or under it."))
        };
        let url = Url::parse(resource.unwrap_or(&gateway)).ok();
        let url =
            url.filter(|url| url.fragment().is_none() && url.as_str().len() <= LONGEST_RESOURCE);
        let url = url.ok_or_else(foreign)?;
        let is_at = |origin: &str| Url::parse(origin).is_ok_and(|own| own.origin() == url.origin());
        let services = [("gateway", &gateway), ("backend", &self.address.page(request))];
        let (service, _) =
            services.into_iter().find(|(_, origin)| is_at(origin)).ok_or_else(foreign)?;
        match url.path().trim_end_matches('/') {
            "" | "/mcp" => Ok(format!("{service}/mcp")),
            path if path.starts_with("/mcp/") => Ok(format!("{service}{path}")),
            _ => Err(foreign()),
        }
    }

    pub(super) fn open_request(&self, sealed: &str) -> Result<Asked, ToolError> {
        let bytes = URL_SAFE_NO_PAD.decode(sealed).unwrap_or_default();
        let asked = self.vault.decrypt(PURPOSE, bytes).filter(|it: &Asked| it.expires_at > now());
        asked.ok_or_else(|| {
            ToolError::invalid(
                "This request has expired, or its link is not whole. Start again from your client.",
            )
        })
    }
}

impl WayBack {
    /// With `iss`, a client can tell which server has answered (RFC 9207).
    pub(super) fn with(mut self, answer: &[(&str, &str)]) -> String {
        let state = self.state.iter().map(|state| ("state", state));
        self.url
            .query_pairs_mut()
            .extend_pairs(answer)
            .extend_pairs(state)
            .append_pair("iss", &self.issuer);
        self.url.into()
    }
}

/// Clients add scopes of their own, such as `offline_access`. One that names none of ours gets all.
pub(super) fn scopes_within(asked: Option<&str>, most: &[Scope]) -> Vec<Scope> {
    let asked: Vec<Scope> = asked.unwrap_or_default().split(' ').filter_map(scope_named).collect();
    most.iter().copied().filter(|scope| asked.is_empty() || scope.is_given_by(&asked)).collect()
}
