//! Who the backend's callers are. The gateway knows, and the backend hands a person what their
//! keys and subjects owned before.

use async_trait::async_trait;
use sqlx::AnyPool;
use toolyard_proto::current::{CheckKeyResponse, Refusal};
use toolyard_runtime::{KeyCheck, people::Doorkeeper};
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Caller, ToolError};

use crate::{gateway::Gateway, usage};

pub(crate) struct Callers {
    pub(crate) gateway: Gateway,
    pub(crate) pool: AnyPool,
    /// False under `MCP_SERVER_URL`, where an issuer's tokens must work with no gateway at all.
    pub(crate) asks_about_subjects: bool,
}

impl Callers {
    /// Asked each time, as a replica that has not heard the news may still file under the old owner.
    async fn settle_in(&self, described: CheckKeyResponse) -> Result<Caller, ToolError> {
        let caller: Caller =
            serde_json::from_slice(&described.caller_json).map_err(ToolError::internal)?;
        for former in &described.former_owners {
            let any = sqlx::query(
                "SELECT 1 FROM conversations WHERE owner = $1 \
                 UNION ALL SELECT 1 FROM open_turns WHERE owner = $1 AND waits_until > 0 \
                 UNION ALL SELECT 1 FROM usage WHERE owner = $1 LIMIT 1",
            );
            if any.bind(former).fetch_optional(&self.pool).await.map_err(read_error)?.is_some() {
                self.hand_over(former, &caller).await.map_err(store_error)?;
            }
        }
        Ok(caller)
    }

    async fn hand_over(&self, former: &str, person: &Caller) -> sqlx::Result<()> {
        let mut transaction = self.pool.begin().await?;
        for statement in [
            "UPDATE conversations SET owner = $2 WHERE owner = $1",
            "UPDATE open_turns SET owner = $2 WHERE owner = $1",
        ] {
            sqlx::query(statement).bind(former).bind(&person.id).execute(&mut *transaction).await?;
        }
        usage::hand_over(&mut transaction, former, person).await?;
        transaction.commit().await
    }
}

#[async_trait]
impl KeyCheck for Callers {
    async fn check_key(&self, key: &str) -> Result<Caller, ToolError> {
        self.settle_in(self.gateway.check_key(key).await?).await
    }
}

#[async_trait]
impl Doorkeeper for Callers {
    async fn recognise(&self, subject: Caller) -> Result<Caller, ToolError> {
        if !self.asks_about_subjects {
            return Ok(subject);
        }
        self.settle_in(self.gateway.recognise(&subject).await?).await
    }

    async fn record_refusals(&self, refusals: Vec<Refusal>) {
        if let Err(error) = self.gateway.record_refusals(refusals).await {
            tracing::debug!("refusals did not reach the audit trail: {error}");
        }
    }
}
