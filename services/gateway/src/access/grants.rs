//! What a person has granted to a browser or a client.
//!
//! A grant has one *ticket* at a time, which can be spent once: an invitation, an authorization code
//! or a refresh token. Spending it gives a token, and for a client the next ticket. All refresh
//! tokens of a grant start with the same secret, so that a spent one is known without being kept.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::AnyPool;
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Scope, ToolError};

use crate::{
    secrets::{self, hash},
    store::{self, millis, now, storable},
};

pub(crate) const CALLER_PREFIX: &str = "grant:";
/// Past this, a person's grant that would end soonest is dropped.
const MOST_FOR_A_PERSON: i64 = 200;
/// Requests that are under way at a refresh still carry the token before it.
const LIVE_TOKENS: i64 = 3;

#[derive(Clone)]
pub(crate) struct Grants(pub(crate) AnyPool);

/// It is stored in this form, so it may only grow.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Terms {
    /// Its session is renewed by use, as the person has no other way to sign in.
    InvitedBrowser,
    Browser,
    Client(ClientTerms),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientTerms {
    pub(crate) client_id: String,
    pub(crate) client_name: String,
    pub(crate) redirect_uri: String,
    pub(crate) code_challenge: String,
    pub(crate) scopes: Vec<Scope>,
    /// As [`Caller::audience`](toolyard_tools::Caller).
    pub(crate) audience: Option<String>,
}

pub(crate) struct Grant {
    pub(crate) id: String,
    pub(crate) owner: String,
    pub(crate) terms: Terms,
    pub(crate) created_at: i64,
    pub(crate) used_at: i64,
    pub(crate) expires_at: i64,
}

/// What a ticket is spent on.
pub(crate) struct Issue<'a> {
    /// How the token starts.
    pub(crate) prefix: &'a str,
    pub(crate) scopes: &'a [Scope],
    pub(crate) token_life: Duration,
    pub(crate) grant_life: Duration,
}

pub(crate) struct Issued {
    pub(crate) token: String,
    pub(crate) refresh_token: String,
}

type Row = (String, String, String, i64, i64, i64);

macro_rules! select {
    ($rest:literal) => {
        sqlx::query_as(concat!(
            "SELECT id, owner, terms, created_at, used_at, expires_at FROM grants ",
            "WHERE expires_at > $1 AND ",
            $rest
        ))
        .bind(now())
    };
}

impl Grants {
    /// Returns the first ticket, which starts with `prefix` and lasts for `life`.
    pub(crate) async fn offer(
        &self,
        owner: &str,
        terms: &Terms,
        prefix: &str,
        life: Duration,
    ) -> Result<String, ToolError> {
        let ticket = secrets::generate(prefix);
        let offering = async {
            let mut transaction = self.0.begin().await?;
            let prune = sqlx::query("DELETE FROM grants WHERE expires_at <= $1").bind(now());
            prune.execute(&mut *transaction).await?;
            let make_room = sqlx::query(
                "DELETE FROM grants WHERE owner = $1 AND id NOT IN \
                 (SELECT id FROM grants WHERE owner = $1 ORDER BY expires_at DESC LIMIT $2)",
            );
            make_room.bind(owner).bind(MOST_FOR_A_PERSON - 1).execute(&mut *transaction).await?;
            sqlx::query(
                "INSERT INTO grants (id, owner, terms, opener, ticket, created_at, used_at, expires_at) \
                 VALUES ($1, $2, $3, $4, $4, $5, 0, $6)",
            )
            .bind(secrets::new_id())
            .bind(owner)
            .bind(json!(terms).to_string())
            .bind(hash(&ticket))
            .bind(now())
            .bind(now() + millis(life))
            .execute(&mut *transaction)
            .await?;
            transaction.commit().await
        };
        offering.await.map_err(store_error)?;
        Ok(ticket)
    }

    /// The living grant of a ticket that starts with `prefix`, whether or not that is spent.
    pub(crate) async fn of_ticket(
        &self,
        prefix: &str,
        ticket: &str,
    ) -> Result<Option<Grant>, ToolError> {
        let row = match family_of(ticket) {
            _ if !ticket.starts_with(prefix) => return Ok(None),
            Some(family) => select!("family = $2").bind(hash(family)),
            None => select!("opener = $2").bind(hash(ticket)),
        };
        let row = row.fetch_optional(&self.0).await;
        row.map_err(read_error)?.map(grant).transpose()
    }

    /// Of all who spend a ticket, on any replica, one gets something for it.
    pub(crate) async fn spend(
        &self,
        grant: &Grant,
        ticket: &str,
        issue: Issue<'_>,
    ) -> Result<Option<Issued>, ToolError> {
        let family = family_of(ticket).map_or_else(|| secrets::generate(""), str::to_owned);
        let refresh_token = secrets::generate(&format!("{}{family}", secrets::REFRESH_TOKEN));
        let token = secrets::generate(issue.prefix);
        let spending = async {
            let mut transaction = self.0.begin().await?;
            let spend = sqlx::query(
                "UPDATE grants SET ticket = $1, used_at = $2, expires_at = $3, family = $6 \
                 WHERE id = $4 AND ticket = $5 AND expires_at > $2",
            )
            .bind(hash(&refresh_token))
            .bind(now())
            .bind(now() + millis(issue.grant_life.max(issue.token_life)))
            .bind(&grant.id)
            .bind(hash(ticket))
            .bind(hash(&family));
            if spend.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
            let make_room = sqlx::query(
                "DELETE FROM grant_tokens WHERE grant_id = $1 AND hash NOT IN (SELECT hash \
                 FROM grant_tokens WHERE grant_id = $1 ORDER BY expires_at DESC LIMIT $2)",
            );
            make_room.bind(&grant.id).bind(LIVE_TOKENS - 1).execute(&mut *transaction).await?;
            let add = "INSERT INTO grant_tokens (hash, grant_id, scopes, expires_at) VALUES ($1, $2, $3, $4)";
            sqlx::query(add)
                .bind(hash(&token))
                .bind(&grant.id)
                .bind(json!(issue.scopes).to_string())
                .bind(now() + millis(issue.token_life))
                .execute(&mut *transaction)
                .await?;
            transaction.commit().await.map(|()| true)
        };
        Ok(spending.await.map_err(store_error)?.then_some(Issued { token, refresh_token }))
    }

    /// A token's grant, its scopes, and when it expires, which may be past.
    pub(crate) async fn of_token(
        &self,
        token: &str,
    ) -> Result<Option<(Grant, Vec<Scope>, i64)>, ToolError> {
        let row = "SELECT grant_id, scopes, expires_at FROM grant_tokens WHERE hash = $1";
        let row = sqlx::query_as(row).bind(hash(token)).fetch_optional(&self.0).await;
        let row: Option<(String, String, i64)> = row.map_err(read_error)?;
        let Some((id, scopes, expires_at)) = row else { return Ok(None) };
        let scopes = store::parse(&scopes)?;
        Ok(self.read(&id).await?.map(|grant| (grant, scopes, expires_at)))
    }

    pub(crate) async fn renew(&self, grant: &Grant, life: Duration) -> Result<(), ToolError> {
        for statement in [
            "UPDATE grants SET expires_at = $1 WHERE id = $2",
            "UPDATE grant_tokens SET expires_at = $1 WHERE grant_id = $2",
        ] {
            let renew = sqlx::query(statement).bind(now() + millis(life)).bind(&grant.id);
            renew.execute(&self.0).await.map_err(store_error)?;
        }
        Ok(())
    }

    pub(crate) async fn read(&self, id: &str) -> Result<Option<Grant>, ToolError> {
        let row = select!("id = $2").bind(storable(id)).fetch_optional(&self.0).await;
        row.map_err(read_error)?.map(grant).transpose()
    }

    /// The newest first.
    pub(crate) async fn list(&self, owner: &str) -> Result<Vec<Grant>, ToolError> {
        let rows = select!("owner = $2 ORDER BY created_at DESC, id").bind(owner);
        rows.fetch_all(&self.0).await.map_err(read_error)?.into_iter().map(grant).collect()
    }

    /// Ends its ticket and all its tokens.
    pub(crate) async fn revoke(&self, id: &str) -> Result<(), ToolError> {
        let revoke = sqlx::query("DELETE FROM grants WHERE id = $1").bind(storable(id));
        revoke.execute(&self.0).await.map(drop).map_err(store_error)
    }
}

fn family_of(ticket: &str) -> Option<&str> {
    ticket.strip_prefix(secrets::REFRESH_TOKEN)?.get(..secrets::LENGTH)
}

fn grant((id, owner, terms, created_at, used_at, expires_at): Row) -> Result<Grant, ToolError> {
    Ok(Grant { id, owner, terms: store::parse(&terms)?, created_at, used_at, expires_at })
}
