//! API keys.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::AnyPool;
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Caller, ErrorKind, Scope, ToolError, person_of};
use utoipa::ToSchema;

use super::people::add_alias;
use crate::{
    catalogue::no_such,
    definitions::{Name, life, policy::ToolPattern},
    secrets::{self, hash},
    store::{self, show_time, storable},
};

pub(crate) const CALLER_PREFIX: &str = "key:";
const USUAL_LIFE: Duration = Duration::from_secs(90 * 24 * 60 * 60);
const LONGEST_LIFE: Duration = Duration::from_secs(3653 * 24 * 60 * 60);
/// A caller travels in a gRPC header.
const LARGEST_CALLER: usize = 4096;
const MOST_ACTIVE_FOR_A_PERSON: i64 = 100;
/// Past this, a person's oldest keys that have ended are forgotten.
const MOST_ENDED_FOR_A_PERSON: i64 = 1000;

#[derive(Clone)]
pub(crate) struct Keys(pub(crate) AnyPool);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyDefinition {
    /// Who or what the key is for.
    #[schema(value_type = String)]
    name: Name,
    /// The id of the person whom it acts for; by default the caller's. An admin's null means nobody.
    pub(crate) person: Option<String>,
    /// Any of `read`, `write`, `approve` and `admin`; by default `read`.
    #[schema(value_type = Option<Vec<String>>)]
    pub(crate) scopes: Option<Vec<Scope>>,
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

pub(crate) struct Key {
    id: String,
    /// Empty if it is no person's.
    pub(crate) owner: String,
    /// As the key alone makes it.
    pub(crate) caller: Caller,
    created_at: i64,
    expires_at: i64,
    is_revoked: bool,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct KeyView {
    id: String,
    /// The key itself, in the reply to its creation or rotation and never again.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    name: String,
    /// The id of the person whom it acts for.
    person: Option<String>,
    #[schema(value_type = Vec<String>)]
    scopes: Vec<Scope>,
    agents: Vec<String>,
    tools: Vec<String>,
    /// `active`, `expired` or `revoked`.
    status: &'static str,
    created_at: String,
    expires_at: String,
}

/// The id, the owner, the caller, and when it was created, expires and was revoked.
type Row = (String, String, String, i64, i64, Option<i64>);

macro_rules! select {
    ($rest:literal) => {
        sqlx::query_as(concat!(
            "SELECT id, owner, caller, created_at, expires_at, revoked_at FROM keys ",
            $rest
        ))
    };
}

impl Keys {
    pub(crate) async fn create(
        &self,
        definition: KeyDefinition,
        owner: &str,
    ) -> Result<KeyView, ToolError> {
        let (id, created_at) = (secrets::new_id(), store::now());
        let life = life(definition.expires_in.as_deref(), USUAL_LIFE, (LONGEST_LIFE, "10 years"))?;
        let expires_at = created_at + store::millis(life);
        let (caller, secret) = (definition.into_caller(&id)?, secrets::generate(secrets::KEY));
        let forget = sqlx::query(
            "DELETE FROM keys WHERE owner = $1 AND owner <> '' \
             AND (revoked_at IS NOT NULL OR expires_at <= $2) AND id NOT IN \
             (SELECT id FROM keys WHERE owner = $1 ORDER BY created_at DESC LIMIT $3)",
        );
        let forget = forget.bind(owner).bind(created_at).bind(MOST_ENDED_FOR_A_PERSON);
        forget.execute(&self.0).await.map_err(store_error)?;
        let insert = sqlx::query(
            "INSERT INTO keys (id, owner, hash, caller, created_at, expires_at) \
             SELECT $1, $2, $3, $4, $5, $6 WHERE $2 = '' OR $7 > (SELECT COUNT(*) FROM keys \
             WHERE owner = $2 AND revoked_at IS NULL AND expires_at > $5)",
        )
        .bind(&id)
        .bind(owner)
        .bind(hash(&secret))
        .bind(&caller)
        .bind(created_at)
        .bind(expires_at)
        .bind(MOST_ACTIVE_FOR_A_PERSON);
        if insert.execute(&self.0).await.map_err(store_error)?.rows_affected() == 0 {
            let full =
                format!("A person has at most {MOST_ACTIVE_FOR_A_PERSON} keys. Revoke one first.");
            return Err(ToolError::new(ErrorKind::TooLarge, full));
        }
        let created = key((id, owner.to_owned(), caller, created_at, expires_at, None))?;
        Ok(KeyView { key: Some(secret), ..created.view() })
    }

    /// One owner's, or all.
    pub(crate) async fn list(&self, owner: Option<&str>) -> Result<Vec<Key>, ToolError> {
        let rows = match owner {
            Some(owner) => select!("WHERE owner = $1 ORDER BY created_at DESC, id").bind(owner),
            None => select!("ORDER BY created_at DESC, id"),
        };
        rows.fetch_all(&self.0).await.map_err(read_error)?.into_iter().map(key).collect()
    }

    pub(crate) async fn read(&self, id: &str) -> Result<Option<Key>, ToolError> {
        let row = select!("WHERE id = $1").bind(storable(id)).fetch_optional(&self.0).await;
        row.map_err(read_error)?.map(key).transpose()
    }

    pub(crate) async fn by_secret(&self, secret: &str) -> Result<Option<Key>, ToolError> {
        let row = select!("WHERE hash = $1").bind(hash(secret)).fetch_optional(&self.0).await;
        row.map_err(read_error)?.map(key).transpose()
    }

    /// The key stays listed, so that the audit trail's callers can still be looked up.
    pub(crate) async fn revoke(&self, key: &Key) -> Result<(), ToolError> {
        let revoke =
            sqlx::query("UPDATE keys SET revoked_at = COALESCE(revoked_at, $1) WHERE id = $2");
        revoke
            .bind(store::now())
            .bind(&key.id)
            .execute(&self.0)
            .await
            .map(drop)
            .map_err(store_error)
    }

    /// Gives the key a new secret, and its whole life again. It stays the same caller.
    pub(crate) async fn rotate(&self, mut key: Key) -> Result<KeyView, ToolError> {
        let (secret, now) = (secrets::generate(secrets::KEY), store::now());
        (key.created_at, key.expires_at) = (now, now + key.expires_at - key.created_at);
        let rotate = sqlx::query(
            "UPDATE keys SET hash = $1, created_at = $2, expires_at = $3 \
             WHERE id = $4 AND revoked_at IS NULL",
        );
        let rotate = rotate.bind(hash(&secret)).bind(now).bind(key.expires_at).bind(&key.id);
        match rotate.execute(&self.0).await.map_err(store_error)?.rows_affected() {
            0 => Err(ToolError::conflict("The key is revoked. Create another.")),
            _ => Ok(KeyView { key: Some(secret), ..key.view() }),
        }
    }

    /// Its conversations and approvals go with it, so a key never passes from one person to another.
    pub(crate) async fn attach(&self, mut key: Key, owner: &str) -> Result<KeyView, ToolError> {
        let attaching = async {
            let mut transaction = self.0.begin().await?;
            let attach =
                sqlx::query("UPDATE keys SET owner = $1 WHERE id = $2 AND owner IN ('', $1)");
            let attach = attach.bind(owner).bind(&key.id).execute(&mut *transaction);
            if attach.await?.rows_affected() == 0 {
                return Ok(false);
            }
            add_alias(&mut transaction, (&key.caller.id, ""), owner).await?;
            transaction.commit().await.map(|()| true)
        };
        if !attaching.await.map_err(store_error)? {
            return Err(ToolError::conflict("The key is another person's. Create a new one."));
        }
        owner.clone_into(&mut key.owner);
        Ok(key.view())
    }
}

impl Key {
    /// Fails as `Denied` if the key is unknown, revoked or expired.
    pub(crate) fn active(key: Option<Self>) -> Result<Self, ToolError> {
        let status = key.as_ref().map_or("unknown", Self::status);
        key.filter(|_| status == "active")
            .ok_or_else(|| ToolError::denied(format!("The key is {status}.")))
    }

    pub(crate) fn view(&self) -> KeyView {
        let Caller { name, scopes, agents, tools, .. } = self.caller.clone();
        KeyView {
            id: self.id.clone(),
            key: None,
            name,
            person: person_of(&self.owner).map(str::to_owned),
            scopes,
            agents,
            tools,
            status: self.status(),
            created_at: show_time(self.created_at),
            expires_at: show_time(self.expires_at),
        }
    }

    fn status(&self) -> &'static str {
        match self.is_revoked {
            true => "revoked",
            false if self.expires_at <= store::now() => "expired",
            false => "active",
        }
    }
}

impl KeyDefinition {
    /// As JSON.
    fn into_caller(self, id: &str) -> Result<String, ToolError> {
        let mut scopes = self.scopes.unwrap_or_else(|| vec![Scope::Read]);
        scopes.sort();
        scopes.dedup();
        let mut caller = Caller::new(format!("{CALLER_PREFIX}{id}"), self.name.to_string(), scopes);
        caller.agents = self.agents;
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

pub(crate) fn no_such_key(id: &str) -> ToolError {
    let hint = "A key goes by its id, which `toolyard key list` shows.";
    ToolError::not_found(format!("{} {hint}", no_such("key", id)))
}

fn key((id, owner, caller, created_at, expires_at, revoked_at): Row) -> Result<Key, ToolError> {
    let mut caller: Caller = store::parse(&caller)?;
    caller.expires_at = Some(expires_at / 1000);
    Ok(Key { id, owner, caller, created_at, expires_at, is_revoked: revoked_at.is_some() })
}
