//! API keys. Only a key's hash is stored; with 256 random bits, a fast one is enough.

use std::time::Duration;

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use sqlx::AnyPool;
use tonic::{Request, Response, Status};
use toolyard_proto::current::{CheckKeyRequest, CheckKeyResponse, key_service_server::KeyService};
use toolyard_runtime::KeyCheck;
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Caller, ErrorKind, Scope, ToolError};
use utoipa::ToSchema;

use crate::{
    catalogue::no_such,
    definitions::Name,
    policy::ToolPattern,
    store::{self, show_time, storable},
};

/// Lets secret scanners, and the audit trail, tell a key when they see one.
pub(crate) const KEY_PREFIX: &str = "tyk_";
const CALLER_PREFIX: &str = "key:";
const USUAL_LIFE: Duration = Duration::from_secs(90 * 24 * 60 * 60);
const LONGEST_LIFE: Duration = Duration::from_secs(3653 * 24 * 60 * 60);
/// A caller travels in a gRPC header.
const LARGEST_CALLER: usize = 4096;

#[derive(Clone)]
pub(crate) struct Keys(pub(crate) AnyPool);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyDefinition {
    /// Who or what the key is for.
    #[schema(value_type = String)]
    name: Name,
    /// Any of `read`, `write`, `approve` and `admin`; by default `read`.
    #[schema(value_type = Option<Vec<String>>)]
    scopes: Option<Vec<Scope>>,
    /// Limits the key to these agents' tools.
    #[serde(default)]
    pub(crate) agents: Vec<String>,
    /// Limits the key to the tools that match one of these globs.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    tools: Vec<ToolPattern>,
    /// A time such as `12h` or `30d`; by default 90 days.
    expires_in: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct KeyView {
    id: String,
    /// The key itself, in the reply to its creation and never again.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    name: String,
    #[schema(value_type = Vec<String>)]
    scopes: Vec<Scope>,
    agents: Vec<String>,
    tools: Vec<String>,
    /// `active`, `expired` or `revoked`.
    status: &'static str,
    created_at: String,
    expires_at: String,
}

/// The id, the caller, and when it was created, expires and was revoked.
type Row = (String, String, i64, i64, Option<i64>);

macro_rules! select {
    ($rest:literal) => {
        sqlx::query_as(concat!(
            "SELECT id, caller, created_at, expires_at, revoked_at FROM keys ",
            $rest
        ))
    };
}

impl Keys {
    pub(crate) async fn create(&self, definition: KeyDefinition) -> Result<KeyView, ToolError> {
        let (id, created_at) = (hex::encode(rand::random::<[u8; 6]>()), store::now());
        let expires_at = created_at + store::millis(definition.life()?);
        let caller = definition.into_caller(&id, expires_at)?;
        let key = format!("{KEY_PREFIX}{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
        sqlx::query("INSERT INTO keys (id, hash, caller, created_at, expires_at) VALUES ($1, $2, $3, $4, $5)")
            .bind(&id)
            .bind(hash(&key))
            .bind(&caller)
            .bind(created_at)
            .bind(expires_at)
            .execute(&self.0)
            .await
            .map_err(store_error)?;
        Ok(KeyView { key: Some(key), ..show((id, caller, created_at, expires_at, None))? })
    }

    pub(crate) async fn list(&self) -> Result<Vec<KeyView>, ToolError> {
        let rows = select!("ORDER BY created_at DESC, id").fetch_all(&self.0).await;
        rows.map_err(read_error)?.into_iter().map(show).collect()
    }

    pub(crate) async fn read(&self, id: &str) -> Result<KeyView, ToolError> {
        show(self.row(id).await?.ok_or_else(|| no_such_key(id))?)
    }

    /// The key stays listed, so that the audit trail's callers can still be looked up.
    pub(crate) async fn revoke(&self, id: &str) -> Result<(), ToolError> {
        let revoke =
            sqlx::query("UPDATE keys SET revoked_at = COALESCE(revoked_at, $1) WHERE id = $2");
        let done = revoke.bind(store::now()).bind(storable(id)).execute(&self.0).await;
        (done.map_err(store_error)?.rows_affected() == 1)
            .then_some(())
            .ok_or_else(|| no_such_key(id))
    }

    /// For a call that comes long after its caller's key was checked: in a chat turn, or approved.
    pub(crate) async fn require_active(&self, caller: Option<&Caller>) -> Result<(), ToolError> {
        match caller.and_then(|caller| caller.id.strip_prefix(CALLER_PREFIX)) {
            Some(id) => caller_of(self.row(id).await?).map(drop),
            None => Ok(()),
        }
    }

    async fn row(&self, id: &str) -> Result<Option<Row>, ToolError> {
        select!("WHERE id = $1")
            .bind(storable(id))
            .fetch_optional(&self.0)
            .await
            .map_err(read_error)
    }
}

#[async_trait]
impl KeyCheck for Keys {
    async fn check_key(&self, key: &str) -> Result<Caller, ToolError> {
        let row = select!("WHERE hash = $1").bind(hash(key)).fetch_optional(&self.0).await;
        caller_of(row.map_err(read_error)?)
    }
}

#[async_trait]
impl KeyService for Keys {
    async fn check_key(
        &self,
        request: Request<CheckKeyRequest>,
    ) -> Result<Response<CheckKeyResponse>, Status> {
        match KeyCheck::check_key(self, &request.get_ref().key).await {
            Ok(caller) => {
                Ok(CheckKeyResponse { caller_json: json!(caller).to_string().into() }.into())
            }
            Err(error) if error.kind == ErrorKind::Denied => {
                Err(Status::permission_denied(error.message))
            }
            Err(error) => Err(Status::unavailable(error.message)),
        }
    }
}

impl KeyDefinition {
    fn life(&self) -> Result<Duration, ToolError> {
        let life = self.expires_in.as_deref().map_or(Ok(USUAL_LIFE), humantime::parse_duration);
        life.ok().filter(|life| (Duration::from_secs(1)..=LONGEST_LIFE).contains(life)).ok_or_else(
            || {
                ToolError::invalid(
                    "`expires_in` must be a time such as 12h or 30d, from 1s to 10 years.",
                )
            },
        )
    }

    /// As JSON.
    fn into_caller(self, id: &str, expires_at: i64) -> Result<String, ToolError> {
        let mut scopes = self.scopes.unwrap_or_else(|| vec![Scope::Read]);
        scopes.sort();
        scopes.dedup();
        let mut caller = Caller::new(format!("{CALLER_PREFIX}{id}"), self.name.to_string(), scopes);
        (caller.agents, caller.expires_at) = (self.agents, Some(expires_at / 1000));
        caller.tools = self.tools.into_iter().map(String::from).collect();
        let json = json!(caller).to_string();
        Err(ToolError::invalid(if caller.scopes.is_empty() {
            "`scopes` is empty, so the key could do nothing."
        } else if caller.has(Scope::Admin) && caller.is_limited() {
            "An admin's key cannot be limited to agents or tools, as it could create another."
        } else if json.len() > LARGEST_CALLER {
            "`agents` and `tools` pass the limit of 4 KiB. Use globs, or an agent."
        } else {
            return Ok(json);
        }))
    }
}

fn no_such_key(id: &str) -> ToolError {
    let hint = "A key goes by its id, which `toolyard key list` shows.";
    ToolError::not_found(format!("{} {hint}", no_such("key", id)))
}

fn hash(key: &str) -> String {
    hex::encode(Sha256::digest(key))
}

fn status(&(.., expires_at, revoked_at): &Row) -> &'static str {
    match revoked_at {
        Some(_) => "revoked",
        None if expires_at <= store::now() => "expired",
        None => "active",
    }
}

fn caller_of(row: Option<Row>) -> Result<Caller, ToolError> {
    match row.as_ref().map(|row| (status(row), &row.1)) {
        Some(("active", caller)) => store::parse(caller),
        other => {
            let status = other.map_or("unknown", |(status, _)| status);
            Err(ToolError::new(ErrorKind::Denied, format!("The key is {status}.")))
        }
    }
}

fn show(row: Row) -> Result<KeyView, ToolError> {
    let (status, (id, caller, created_at, expires_at, _)) = (status(&row), row);
    let Caller { name, scopes, agents, tools, .. } = store::parse(&caller)?;
    let (created_at, expires_at) = (show_time(created_at), show_time(expires_at));
    Ok(KeyView { id, key: None, name, scopes, agents, tools, status, created_at, expires_at })
}
