//! Who a client is, and dynamic registration (RFC 7591).

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_runtime::http::{Json, read_body};
use toolyard_sql::{read_error, store_error};
use toolyard_tools::ToolError;
use uuid::Uuid;

use super::{Authority, LARGEST_MESSAGE, failure::Failure, redirects};
use crate::{
    secrets,
    store::{self, now, storable},
};

pub(super) const AUTH_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];
/// The client of `toolyard login`. It alone can get all of a person's rights, on every route.
pub(super) const COMMAND_LINE: &str = "toolyard-cli";
const MOST_REDIRECTS: usize = 10;
const LONGEST_NAME: usize = 80;
const MOST_IN_A_MINUTE: i64 = 120;
/// Of those that never got a token, and again of those that did, so a flood pushes out none in use.
const MOST_KEPT: i64 = 5000;

/// It is stored in this form, so it may only grow.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub(super) name: String,
    pub(super) redirect_uris: Vec<String>,
    pub(super) secret_hash: Option<String>,
}

/// What a client says of itself. The fields that are not here are ignored.
#[derive(Deserialize)]
pub(super) struct Metadata {
    client_name: Option<String>,
    #[serde(default)]
    redirect_uris: Vec<String>,
    grant_types: Option<Vec<String>>,
    pub(super) token_endpoint_auth_method: Option<String>,
}

impl Metadata {
    pub(super) fn into_client(self) -> Result<Client, Failure> {
        if self.grant_types.is_some_and(|types| !types.iter().any(|it| it == "authorization_code"))
        {
            return Err(invalid(
                "Only the grant type authorization_code is offered. A program with no person behind it takes a key.",
            ));
        }
        let bad_redirect = |problem| Failure::new("invalid_redirect_uri", problem);
        if !(1..=MOST_REDIRECTS).contains(&self.redirect_uris.len()) {
            return Err(bad_redirect(format!(
                "redirect_uris must list 1 to {MOST_REDIRECTS} URIs."
            )));
        }
        for uri in &self.redirect_uris {
            redirects::check(uri).map_err(bad_redirect)?;
        }
        // A person reads the name, so nothing in it may hide or turn the text around it.
        let is_plain = |c: &char| c.is_alphanumeric() || c.is_ascii_graphic() || *c == ' ';
        let name = self.client_name.unwrap_or_default();
        let name: String = name.chars().filter(is_plain).take(LONGEST_NAME).collect();
        let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("An unnamed client");
        Ok(Client { name: name.to_owned(), redirect_uris: self.redirect_uris, secret_hash: None })
    }
}

impl Authority {
    pub(super) async fn client(&self, id: &str) -> Result<Client, Failure> {
        if id == COMMAND_LINE {
            let name = "The Toolyard command line".to_owned();
            let redirect_uris = vec!["http://127.0.0.1/callback".to_owned()];
            return Ok(Client { name, redirect_uris, secret_hash: None });
        }
        match self.documents.as_ref().filter(|_| has_document(id)) {
            Some(documents) => documents.client(id).await,
            None => self.registered(id).await,
        }
    }

    pub(super) async fn registered(&self, id: &str) -> Result<Client, Failure> {
        let record =
            sqlx::query_scalar("SELECT record FROM clients WHERE id = $1").bind(storable(id));
        let record: Option<String> =
            record.fetch_optional(&self.callers.grants.0).await.map_err(read_error)?;
        let unknown = "The client is not registered here. Clear its sign-in, and connect it again.";
        Ok(store::parse(&record.ok_or_else(|| Failure::new("invalid_client", unknown))?)?)
    }

    pub(super) async fn note_use(&self, client_id: &str) -> Result<(), ToolError> {
        let note = sqlx::query("UPDATE clients SET is_used = 1, seen_at = $1 WHERE id = $2");
        let note = note.bind(now()).bind(client_id).execute(&self.callers.grants.0);
        note.await.map(drop).map_err(store_error)
    }

    /// False if too many have registered in the last minute, on all replicas together.
    async fn keep(&self, id: &str, client: &Client) -> sqlx::Result<bool> {
        let pool = &self.callers.grants.0;
        let insert = sqlx::query(
            "INSERT INTO clients (id, record, is_used, seen_at) SELECT $1, $2, 0, $3 WHERE $4 > \
             (SELECT COUNT(*) FROM clients WHERE is_used = 0 AND seen_at > $3 - 60000)",
        );
        let insert =
            insert.bind(id).bind(json!(client).to_string()).bind(now()).bind(MOST_IN_A_MINUTE);
        if insert.execute(pool).await?.rows_affected() == 0 {
            return Ok(false);
        }
        for is_used in [0_i64, 1] {
            let make_room = sqlx::query(
                "DELETE FROM clients WHERE is_used = $1 AND seen_at <= (SELECT seen_at FROM clients \
                 WHERE is_used = $1 ORDER BY seen_at DESC LIMIT 1 OFFSET $2)",
            );
            make_room.bind(is_used).bind(MOST_KEPT).execute(pool).await?;
        }
        Ok(true)
    }
}

pub(super) fn has_document(client_id: &str) -> bool {
    client_id.contains("://")
}

pub(super) async fn register(
    State(authority): State<Arc<Authority>>,
    request: Request,
) -> Result<(StatusCode, Json<Value>), Failure> {
    let body = read_body(request, LARGEST_MESSAGE, "a client's metadata").await?;
    let Json::<Metadata>(metadata) = Json::parse(&body).map_err(|it| invalid(&it.to_string()))?;
    let method = metadata.token_endpoint_auth_method.clone().unwrap_or_else(|| "none".to_owned());
    if !AUTH_METHODS.contains(&method.as_str()) {
        let listed = AUTH_METHODS.join(", ");
        return Err(invalid(&format!("token_endpoint_auth_method must be one of {listed}.")));
    }
    let secret = (method != "none").then(|| secrets::generate(secrets::CLIENT_SECRET));
    let client =
        Client { secret_hash: secret.as_deref().map(secrets::hash), ..metadata.into_client()? };
    let id = Uuid::new_v4().to_string();
    if !authority.keep(&id, &client).await.map_err(store_error)? {
        let busy = format!(
            "At most {MOST_IN_A_MINUTE} clients may register in a minute. Try again shortly."
        );
        return Err(Failure::new("temporarily_unavailable", busy)
            .with_status(StatusCode::TOO_MANY_REQUESTS));
    }
    let mut reply = json!({
        "client_id": id,
        "client_id_issued_at": now() / 1000,
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if let Some(secret) = secret {
        (reply["client_secret"], reply["client_secret_expires_at"]) = (secret.into(), 0.into());
    }
    Ok((StatusCode::CREATED, Json(reply)))
}

fn invalid(description: &str) -> Failure {
    Failure::new("invalid_client_metadata", description)
}
