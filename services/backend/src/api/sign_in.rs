//! How a browser gets a session, and ends it.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{Query, State, rejection::QueryRejection},
    http::{HeaderMap, StatusCode, header::CACHE_CONTROL},
    middleware::map_response,
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_proto::current::sign_in_request::Proof;
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
    people::{PrivateCookie, PublicAddress},
};
use toolyard_tools::Scope;
use url::Url;
use utoipa_axum::router::OpenApiRouter;

use crate::{
    access::issuer::{Attempt, Issuer},
    gateway::Gateway,
};

const CALLBACK: &str = "/api/sign-in/callback";
pub(crate) const OPEN: &[&str] =
    &["/api/sign-in", "/api/sign-in/issuer", CALLBACK, "/api/sign-in/invitation"];
pub(crate) const SIGN_OUT: &str = "/api/sign-out";
/// The longest that a browser keeps a cookie. The gateway decides when the session ends.
const COOKIE_LIFE: Duration = Duration::from_secs(400 * 24 * 60 * 60);
const ATTEMPT_LIFE: Duration = Duration::from_secs(30 * 60);
const FAILURE_LIFE: Duration = Duration::from_secs(60);

pub(crate) struct Door {
    pub(crate) gateway: Gateway,
    pub(crate) address: PublicAddress,
    pub(crate) issuer: Option<Issuer>,
}

#[derive(Deserialize)]
struct Invitation {
    invitation: String,
}

#[derive(Deserialize)]
struct IssuersAnswer {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

/// These routes are the web page's own, so `/openapi.json` does not describe them.
pub(crate) fn routes(door: Door) -> OpenApiRouter {
    OpenApiRouter::new()
        .route("/api/sign-in", get(describe))
        .route("/api/sign-in/issuer", post(set_out))
        .route(CALLBACK, get(come_back))
        .route("/api/sign-in/invitation", post(accept))
        .route(SIGN_OUT, post(sign_out))
        .layer(map_response(async |response: Response| ([(CACHE_CONTROL, "no-store")], response)))
        .with_state(Arc::new(door))
}

/// With this the page asks for a sign-in without first being refused.
async fn describe(
    State(door): State<Arc<Door>>,
    by: Identity,
    request: HeaderMap,
) -> impl IntoResponse {
    let failure = door.failure(&request);
    let why = failure.value().and_then(|it| String::from_utf8(hex::decode(it).ok()?).ok());
    let state = json!({
        "signed_in": by.has(Scope::Read),
        "has_issuer": door.issuer.is_some(),
        "failure": why,
        "address": door.address.public().map(|_| door.address.page(&request)),
    });
    (why.map(|_| [failure.clear()]), Json(state))
}

async fn set_out(
    State(door): State<Arc<Door>>,
    request: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let (url, attempt) = door.issuer()?.begin(door.callback(&request)?).await.map_err(failed)?;
    let kept = [attempt.state, attempt.nonce, attempt.verifier].join(".");
    Ok(([door.attempt(&request).set(&kept, ATTEMPT_LIFE)], Json::<Value>(json!({"url": url}))))
}

/// Either way the browser goes on to the page. A failure travels in a cookie, as anyone could put
/// their own words in a link.
async fn come_back(
    State(door): State<Arc<Door>>,
    request: HeaderMap,
    answer: Result<Query<IssuersAnswer>, QueryRejection>,
) -> impl IntoResponse {
    let signing_in = async { door.session_for(answer?.0, &request).await };
    let outcome = match signing_in.await {
        Ok(session) => PrivateCookie::session(&door.address, &request).set(&session, COOKIE_LIFE),
        Err(problem) => {
            let why = problem.to_string();
            let why = hex::encode(&why[..why.floor_char_boundary(1024)]);
            door.failure(&request).set(&why, FAILURE_LIFE)
        }
    };
    (AppendHeaders([door.attempt(&request).clear(), outcome]), Redirect::to("/"))
}

async fn accept(
    State(door): State<Arc<Door>>,
    by: Identity,
    request: HeaderMap,
    Json(Invitation { invitation }): Json<Invitation>,
) -> Result<impl IntoResponse, Problem> {
    let session = door.gateway.sign_in(Proof::Invitation(invitation)).await?;
    if by.caller().is_some() {
        // The invitation is spent, so a failure to end the session before must not cost this one.
        let _ = door.gateway.sign_out(&by).await;
    }
    let cookie = PrivateCookie::session(&door.address, &request).set(&session, COOKIE_LIFE);
    Ok((StatusCode::NO_CONTENT, [cookie]))
}

async fn sign_out(
    State(door): State<Arc<Door>>,
    by: Identity,
    request: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    door.gateway.sign_out(&by).await?;
    Ok((StatusCode::NO_CONTENT, [PrivateCookie::session(&door.address, &request).clear()]))
}

impl Door {
    async fn session_for(
        &self,
        answer: IssuersAnswer,
        request: &HeaderMap,
    ) -> Result<String, Problem> {
        let kept = self.attempt(request).value().unwrap_or_default();
        let parts: Vec<_> = kept.split('.').map(str::to_owned).collect();
        let attempt = match <[String; 3]>::try_from(parts) {
            Ok([state, nonce, verifier]) if answer.state.as_ref() == Some(&state) => {
                Attempt { state, nonce, verifier }
            }
            _ => {
                return Err(Problem::bad_request(
                    "That sign-in took too long, or began in another browser or tab. Try again.",
                ));
            }
        };
        let Some(code) = answer.code else {
            let error = answer.error.unwrap_or_default();
            return Err(Problem::bad_request(format!(
                "Your identity provider did not sign you in ({error:.80})."
            )));
        };
        let profile = self.issuer()?.finish(code, attempt, self.callback(request)?).await;
        Ok(self.gateway.sign_in(Proof::Profile(profile.map_err(failed)?)).await?)
    }

    fn issuer(&self) -> Result<&Issuer, Problem> {
        self.issuer
            .as_ref()
            .ok_or_else(|| Problem::not_found("TOOLYARD_OIDC_CLIENT_ID is not set."))
    }

    fn callback(&self, request: &HeaderMap) -> Result<Url, Problem> {
        Url::parse(&(self.address.page(request) + CALLBACK))
            .map_err(|_| Problem::bad_request("The request's host cannot be part of a URL."))
    }

    fn attempt<'a>(&self, request: &'a HeaderMap) -> PrivateCookie<'a> {
        PrivateCookie::new("toolyard_sign_in", &self.address, request)
    }

    fn failure<'a>(&self, request: &'a HeaderMap) -> PrivateCookie<'a> {
        PrivateCookie::new("toolyard_sign_in_failure", &self.address, request)
    }
}

fn failed(cause: anyhow::Error) -> Problem {
    tracing::warn!("a sign-in at TOOLYARD_OIDC_ISSUER failed: {cause:#}");
    Problem::new(
        StatusCode::BAD_GATEWAY,
        format!("Signing in at your identity provider failed: {cause:#}"),
    )
}
