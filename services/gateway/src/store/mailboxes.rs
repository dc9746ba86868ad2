//! The boxes through which replicas pass a user's answer, and the result of the call that asked.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use sqlx::AnyPool;
use toolyard_runtime::relay::{Found, Mailboxes};
use toolyard_sql::read_error;
use toolyard_tools::ToolError;

use super::{millis, now, storable, vault::Vault};

const LETTER_LIFE: Duration = Duration::from_secs(10 * 60);

pub(crate) struct StoredMailboxes {
    pub(crate) pool: AnyPool,
    pub(crate) vault: Vault,
}

#[async_trait]
impl Mailboxes for StoredMailboxes {
    async fn open(&self, key: &str, lease: Duration) -> Result<(), ToolError> {
        let prune = sqlx::query("DELETE FROM mailboxes WHERE expires_at <= $1").bind(now());
        prune.execute(&self.pool).await.map_err(read_error)?;
        let open = sqlx::query("INSERT INTO mailboxes (id, expires_at) VALUES ($1, $2)");
        let open = open.bind(key).bind(now() + millis(lease));
        open.execute(&self.pool).await.map(drop).map_err(read_error)
    }

    async fn renew(&self, key: &str, lease: Duration) -> Result<(), ToolError> {
        let renew =
            sqlx::query("UPDATE mailboxes SET expires_at = $1 WHERE id = $2 AND letter IS NULL");
        let renew = renew.bind(now() + millis(lease)).bind(key);
        renew.execute(&self.pool).await.map(drop).map_err(read_error)
    }

    async fn post(&self, key: &str, letter: &Value) -> Result<(), ToolError> {
        sqlx::query(
            "UPDATE mailboxes SET letter = $1, expires_at = $2 WHERE id = $3 AND letter IS NULL",
        )
        .bind(self.vault.encrypt_as_text(&purpose(key), letter)?)
        .bind(now() + millis(LETTER_LIFE))
        .bind(storable(key))
        .execute(&self.pool)
        .await
        .map(drop)
        .map_err(read_error)
    }

    async fn take(&self, key: &str) -> Result<Found, ToolError> {
        let look =
            sqlx::query_scalar("SELECT letter FROM mailboxes WHERE id = $1 AND expires_at > $2");
        let look = look.bind(key).bind(now()).fetch_optional(&self.pool);
        let letter: String = match look.await.map_err(read_error)? {
            Some(Some(letter)) => letter,
            Some(None) => return Ok(Found::Empty),
            None => return Ok(Found::Closed),
        };
        let close = sqlx::query("DELETE FROM mailboxes WHERE id = $1").bind(key);
        close.execute(&self.pool).await.map_err(read_error)?;
        Ok(self.vault.decrypt_text(&purpose(key), &letter).map_or(Found::Closed, Found::Letter))
    }
}

fn purpose(key: &str) -> String {
    format!("mailbox {key}")
}
