//! `/oauth/consent`: what the consent page shows, and the person's answer.

use std::{sync::Arc, time::Duration};

use axum::extract::{Query, State, rejection::QueryRejection};
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{JsonObject, Scope, ToolError};
use url::Url;

use super::{Authority, authorize::Asked};
use crate::{access::grants::Terms, secrets};

/// Long enough to carry to another machine by hand.
const LONGEST_CODE_LIFE: Duration = Duration::from_secs(5 * 60);

#[derive(Deserialize)]
pub(super) struct Showing {
    request: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Answer {
    request: String,
    allow: bool,
    #[serde(default)]
    read_only: bool,
}

pub(super) async fn show(
    State(authority): State<Arc<Authority>>,
    by: Identity,
    query: Result<Query<Showing>, QueryRejection>,
) -> Result<Json<Value>, Problem> {
    let Asked { terms, way_back, .. } = authority.asked_of(&by, &query?.request)?;
    let document = Url::parse(&terms.client_id).ok();
    Ok(Json(json!({
        "client_name": terms.client_name,
        "client_host": document.as_ref().and_then(Url::host_str),
        "redirect_uri": way_back.url,
        "stays_on_device": way_back.url.scheme() == "http",
        "scopes": terms.scopes,
        "is_whole_account": terms.audience.is_none(),
    })))
}

pub(super) async fn decide(
    State(authority): State<Arc<Authority>>,
    by: Identity,
    Json(Answer { request, allow, read_only }): Json<Answer>,
) -> Result<Json<Value>, Problem> {
    let Asked { mut terms, way_back, .. } = authority.asked_of(&by, &request)?;
    if !allow {
        return Ok(Json(json!({"redirect_to": way_back.with(&[("error", "access_denied")])})));
    }
    terms.scopes.retain(|&scope| !read_only || scope == Scope::Read);
    let granted = JsonObject::from_iter([
        ("client".to_owned(), json!(terms.client_name)),
        ("redirect_uri".to_owned(), json!(terms.redirect_uri)),
        ("scopes".to_owned(), json!(terms.scopes)),
    ]);
    let (callers, life) = (&authority.callers, authority.token_life.min(LONGEST_CODE_LIFE));
    let entry = callers.audit.begin("consent", &by).with_arguments(&granted).before_write().await?;
    let code = callers.grants.offer(by.owner(), &Terms::Client(terms), secrets::CODE, life).await;
    Ok(Json(json!({"redirect_to": way_back.with(&[("code", &entry.end(code)?)])})))
}

impl Authority {
    /// The request, less the scopes that this caller cannot give.
    fn asked_of(&self, by: &Identity, sealed: &str) -> Result<Asked, ToolError> {
        if by.caller().is_none_or(|caller| caller.person().is_none() || caller.is_limited()) {
            return Err(ToolError::denied(
                "A client acts for a person, and this key is no person's, or is limited. \
                 Sign out, and sign in as yourself.",
            ));
        }
        let mut asked = self.open_request(sealed)?;
        asked.terms.scopes.retain(|&scope| by.has(scope));
        Ok(asked)
    }
}
