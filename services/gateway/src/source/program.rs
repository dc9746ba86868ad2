//! What lets a server's program rest: it is stopped when idle, and its lists are remembered.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::AnyPool;
use toolyard_sql::store_error;
use toolyard_tools::{CallContext, Relay, Shelf, ToolError, ToolList};

use crate::store::vault::Vault;

pub(crate) struct Program {
    pub(crate) source: String,
    /// All of its definition. Lists that another definition gave are not used.
    pub(crate) definition: String,
    pub(crate) idle_time: Duration,
    pub(crate) pool: AnyPool,
    pub(crate) vault: Vault,
    pub(crate) lists: ArcSwapOption<Lists>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Lists {
    pub(super) tools: ToolList,
    pub(super) shelves: BTreeMap<Shelf, Vec<Value>>,
}

impl Program {
    /// `None` if the program must run to be listed.
    pub(super) async fn recall(&self) -> Option<Arc<Lists>> {
        let select = sqlx::query_scalar("SELECT lists FROM program_lists WHERE source = $1");
        let stored: String = select.bind(&self.source).fetch_optional(&self.pool).await.ok()??;
        self.lists.store(Some(Arc::new(self.vault.decrypt_text(&self.definition, &stored)?)));
        self.lists.load_full()
    }

    pub(super) async fn remember(
        &self,
        tools: ToolList,
        server: &dyn Relay,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let mut shelves = BTreeMap::new();
        for shelf in Shelf::ALL {
            // A list that fails must not keep the program from resting.
            let entries = server.browse(shelf, None, context).await.unwrap_or_default();
            shelves.extend(entries.items.map(|items| (shelf, items)));
        }
        let lists = Arc::new(Lists { tools, shelves });
        if self.lists.swap(Some(lists.clone())).as_ref() == Some(&lists) {
            return Ok(());
        }
        sqlx::query(
            "INSERT INTO program_lists (source, lists) VALUES ($1, $2) \
             ON CONFLICT (source) DO UPDATE SET lists = excluded.lists",
        )
        .bind(&self.source)
        .bind(self.vault.encrypt_as_text(&self.definition, &lists)?)
        .execute(&self.pool)
        .await
        .map(drop)
        .map_err(store_error)
    }
}
