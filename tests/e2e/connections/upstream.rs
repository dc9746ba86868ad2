//! An API that says what it was sent, with an authorization server that is strict about reuse.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard},
};

use aws_lc_rs::digest::{SHA256, digest};
use axum::{
    Form, Json, Router,
    extract::{Query, RawQuery, State},
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Redirect, Response},
    routing::{any, get, post},
};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use reqwest::Url;
use serde_json::{Value, json};

use crate::harness::serve_mock;

pub(super) const CLIENT_SECRET: &str = "the-clients-secret";

pub(super) struct Upstream {
    pub(super) url: String,
    facts: Shared,
}

#[derive(Default)]
pub(super) struct Facts {
    /// The credentials of the last call: its `Authorization`, its `X-Key` and its query.
    pub(super) last_seen: [String; 3],
    /// The credential of each write that was done.
    pub(super) writes: Vec<String>,
    /// Each `Authorization` that is answered with 401.
    pub(super) revoked: HashSet<String>,
    /// Answered after a write has been done.
    pub(super) write_status: Option<StatusCode>,
    pub(super) token_status: Option<StatusCode>,
    pub(super) token_life: Option<u64>,
    /// The type of each request for a token.
    pub(super) grants: Vec<String>,
    /// Each unspent code and refresh token, with its account and its PKCE challenge.
    pub(super) tickets: HashMap<String, (String, String)>,
}

type Shared = Arc<Mutex<Facts>>;
type Fields = HashMap<String, String>;

impl Upstream {
    pub(super) fn start() -> Self {
        let facts = Shared::default();
        let routes = Router::new()
            .route("/notes", any(notes))
            .route("/openapi.json", get(describe))
            .route("/authorize", get(authorize))
            .route("/token", post(token));
        Self { url: serve_mock(routes.with_state(facts.clone())), facts }
    }

    pub(super) fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap()
    }

    pub(super) fn api(&self, name: &str, auth: Value) -> Value {
        json!({"name": name, "spec": document(), "base_url": self.url, "auth": auth})
    }

    pub(super) fn oauth(&self, per_person: bool) -> Value {
        json!({
            "type": "oauth",
            "authorization_url": format!("{}/authorize", self.url),
            "token_url": format!("{}/token", self.url),
            "client_id": "toolyard",
            "secret": CLIENT_SECRET,
            "per_person": per_person,
        })
    }

    pub(super) fn revoke_last_seen(&self) {
        let mut facts = self.facts();
        let credential = facts.last_seen[0].clone();
        facts.revoked.insert(credential);
    }
}

fn document() -> Value {
    let parameters = [("key", "query"), ("X-Key", "header"), ("page", "query")]
        .map(|(name, place)| json!({"name": name, "in": place, "schema": {"type": "string"}}));
    let flow = json!({"authorizationUrl": "/authorize", "tokenUrl": "/token", "scopes": {}});
    json!({
        "openapi": "3.0.3",
        "paths": {"/notes": {
            "get": {"operationId": "listNotes", "summary": "List the notes", "parameters": parameters},
            "post": {"operationId": "addNote"},
        }},
        "components": {"securitySchemes": {
            "key": {"type": "apiKey", "in": "query", "name": "key"},
            "token": {"type": "http", "scheme": "Bearer"},
            "people": {"type": "oauth2", "flows": {"authorizationCode": flow}},
            "certificate": {"type": "mutualTLS"},
        }},
    })
}

async fn describe(RawQuery(query): RawQuery) -> Response {
    match query.as_deref() {
        Some("token=for-the-document") => Json(document()).into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn notes(
    State(facts): State<Shared>,
    method: Method,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Response {
    let header = |name| headers.get(name).map_or("", |it| it.to_str().unwrap()).to_owned();
    let mut facts = facts.lock().unwrap();
    facts.last_seen = [header("authorization"), header("x-key"), query.unwrap_or_default()];
    let mut status = StatusCode::OK;
    if facts.revoked.contains(&header("authorization")) {
        status = StatusCode::UNAUTHORIZED;
    } else if method == Method::POST {
        facts.writes.push(header("authorization"));
        status = facts.write_status.unwrap_or(status);
    }
    (status, Json(json!({"seen": facts.last_seen}))).into_response()
}

async fn authorize(State(facts): State<Shared>, Query(asked): Query<Fields>) -> Redirect {
    let code = uuid::Uuid::new_v4().to_string();
    let ticket = (asked["account"].clone(), asked["code_challenge"].clone());
    facts.lock().unwrap().tickets.insert(code.clone(), ticket);
    let answer = [("code", &code), ("state", &asked["state"])];
    Redirect::to(Url::parse_with_params(&asked["redirect_uri"], answer).unwrap().as_str())
}

async fn token(
    State(facts): State<Shared>,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> Response {
    let mut facts = facts.lock().unwrap();
    facts.grants.push(form["grant_type"].clone());
    let refuse = |error| (StatusCode::BAD_REQUEST, Json(json!({"error": error}))).into_response();
    if let Some(status) = facts.token_status {
        return status.into_response();
    }
    let client = format!("Basic {}", STANDARD.encode(format!("toolyard:{CLIENT_SECRET}")));
    if headers["authorization"] != client {
        return refuse("invalid_client");
    }
    let proven =
        form.get("code_verifier").map(|it| URL_SAFE_NO_PAD.encode(digest(&SHA256, it.as_bytes())));
    let account =
        match form.get("code").or(form.get("refresh_token")).map(|it| facts.tickets.remove(it)) {
            None => "program".to_owned(),
            Some(Some((account, challenge))) if challenge == proven.unwrap_or_default() => account,
            Some(_) => return refuse("invalid_grant"),
        };
    let number = facts.grants.len();
    facts.tickets.insert(format!("refresh-{number}"), (account.clone(), String::new()));
    Json(json!({
        "access_token": format!("{account}-token-{number}"),
        "refresh_token": format!("refresh-{number}"),
        "token_type": "Bearer",
        "expires_in": facts.token_life.take().unwrap_or(3600),
    }))
    .into_response()
}
