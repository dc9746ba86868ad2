//! Replies that are kept for a second selection, on any replica, by their caller alone.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use sqlx::AnyPool;
use toolyard_sql::read_error;
use toolyard_tools::{Annotations, CallContext, JsonObject, ToolError, ToolOutput, ToolSpec};
use uuid::Uuid;

use super::Whole;
use crate::{
    checkpoint::{Checkpoint, Request},
    store::{millis, now, storable, vault::Vault},
};

pub(crate) const KEPT_RESULT: &str = "kept_result";
const LIFE: Duration = Duration::from_secs(10 * 60);
const MOST_BYTES: i64 = 256 << 20;
const MOST_BYTES_OF_A_CALLER: i64 = 64 << 20;
const MOST_KEPT: i64 = 1024;

#[derive(Clone)]
pub(crate) struct KeptResults {
    pub(crate) pool: AnyPool,
    pub(crate) vault: Vault,
}

/// It answers to its name like a tool, but is in no list.
pub(crate) fn kept_result_spec() -> ToolSpec {
    let schema =
        json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]});
    ToolSpec {
        name: KEPT_RESULT.to_owned(),
        description: "Gives a reply that was too large to show, for `select` to take a part of."
            .to_owned(),
        input_schema: Arc::new(schema.as_object().cloned().unwrap_or_default()),
        output_schema: None,
        annotations: Annotations::READ_ONLY,
    }
}

impl KeptResults {
    /// Returns its id. The oldest go when there are too many.
    pub(super) async fn keep(
        &self,
        whole: &Whole,
        context: &CallContext,
    ) -> Result<String, ToolError> {
        let (id, owner) = (Uuid::now_v7().to_string(), owner_of(context));
        let reply = self.vault.encrypt_as_text(
            &purpose(&id, &owner),
            &(&whole.tools, &whole.reply, &whole.headers),
        )?;
        sqlx::query("INSERT INTO kept_results (id, owner, size, expires_at, reply) VALUES ($1, $2, $3, $4, $5)")
            .bind(&id)
            .bind(&owner)
                .bind(reply.len() as i64)
            .bind(now() + millis(LIFE))
            .bind(reply)
            .execute(&self.pool)
            .await
            .map_err(read_error)?;
        self.prune().await.map(|()| id).map_err(read_error)
    }

    pub(crate) async fn keep_pruning(self) {
        loop {
            tokio::time::sleep(LIFE / 10).await;
            // The next round makes up for one that fails.
            let _ = self.prune().await;
        }
    }

    async fn prune(&self) -> sqlx::Result<()> {
        let prune = sqlx::query(
            "DELETE FROM kept_results WHERE id IN (SELECT id FROM (SELECT id, expires_at, \
             ROW_NUMBER() OVER (ORDER BY id DESC) AS place, SUM(size) OVER (ORDER BY id DESC) - size AS newer, \
             SUM(size) OVER (PARTITION BY owner ORDER BY id DESC) - size AS newer_own FROM kept_results) AS kept \
             WHERE expires_at <= $1 OR place > $2 OR newer > $3 OR newer_own > $4)",
        );
        let prune = prune.bind(now()).bind(MOST_KEPT).bind(MOST_BYTES).bind(MOST_BYTES_OF_A_CALLER);
        prune.execute(&self.pool).await.map(drop)
    }

    async fn read(&self, id: &str, context: &CallContext) -> Result<Whole, ToolError> {
        let owner = owner_of(context);
        let select = sqlx::query_scalar(
            "SELECT reply FROM kept_results WHERE id = $1 AND owner = $2 AND expires_at > $3",
        );
        let row =
            select.bind(storable(id)).bind(&owner).bind(now()).fetch_optional(&self.pool).await;
        let opened = row.map_err(read_error)?.and_then(|reply: String| {
            let (tools, reply, headers) = self.vault.decrypt_text(&purpose(id, &owner), &reply)?;
            Some(Whole { tools, reply, headers, id: Some(id.to_owned()) })
        });
        opened.ok_or_else(|| {
            ToolError::not_found(
                "No result of yours is kept under this id. One is kept for up to 10 minutes.",
            )
        })
    }
}

impl Checkpoint {
    /// Only for a caller who may still use every tool that it came from.
    pub(crate) async fn read_kept(
        &self,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let id = arguments.get("id").and_then(Value::as_str);
        let id = id
            .ok_or_else(|| ToolError::invalid(format!("{KEPT_RESULT} needs the result's `id`.")))?;
        let whole = self.kept.read(id, context).await?;
        let mut judged = context.clone();
        (judged.only_reads, judged.script) = (false, None);
        for tool in &whole.tools {
            self.judge(Request::call(tool), &judged).await?;
        }
        if context.whole_result.is_some() {
            return ToolOutput::json(whole.reply);
        }
        self.show(whole, context).await
    }
}

/// A person's other keys may have fewer rights, so a result is kept for one credential.
fn owner_of(context: &CallContext) -> String {
    storable(context.caller.as_ref().map_or("", |caller| caller.credential()))
}

fn purpose(id: &str, owner: &str) -> String {
    format!("result {id} {owner}")
}
