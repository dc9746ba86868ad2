//! `/scripts`.

use std::time::Duration;

use serde::Serialize;
use toolyard_tools::{CallContext, ToolError};
use utoipa::ToSchema;

use super::{Admin, entries::Entry};
use crate::{
    catalogue::{Kind, Snapshot},
    registry::Write,
    scripts::SavedScript,
};

#[derive(Serialize, ToSchema)]
pub(super) struct ScriptView {
    #[serde(flatten)]
    script: SavedScript,
    /// The name by which it is called.
    tool: String,
}

impl Entry for ScriptView {
    const NOUN: &str = "script";
    const PLURAL: &str = "scripts";
    const DERIVED: &[&str] = &["tool"];
    const KIND: Kind = Kind::Script;
    type Definition = SavedScript;

    fn keys(snapshot: &Snapshot) -> Vec<&str> {
        snapshot.contents.scripts.keys().map(String::as_str).collect()
    }

    async fn show(snapshot: &Snapshot, name: &str) -> Option<Self> {
        let script = snapshot.contents.scripts.get(name)?;
        Some(Self { tool: script.tool(), script: SavedScript::clone(script) })
    }

    async fn put(admin: &Admin, script: SavedScript, write: Write) -> Result<String, ToolError> {
        admin
            .checkpoint
            .sandbox
            .check_script(&script.code.0, &CallContext::new(Duration::ZERO))
            .await?;
        admin.registry.put_script(&script, write).await.map(|()| script.name.0)
    }
}
