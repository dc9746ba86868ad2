//! What an MCP server has beside its tools: resources, prompts and their completions.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CallContext, Changes, JsonObject, ToolError};

/// Entries, parameters and results are MCP's own JSON, so that nothing is lost on the way.
#[async_trait]
pub trait Relay: Send + Sync {
    async fn browse(
        &self,
        shelf: Shelf,
        cursor: Option<String>,
        context: &CallContext,
    ) -> Result<Entries, ToolError>;

    async fn fetch(
        &self,
        errand: Errand,
        params: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError>;

    /// Told when the list of prompts may have changed.
    fn prompt_changes(&self) -> Option<Changes> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shelf {
    Resources,
    Templates,
    Prompts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    ReadResource,
    GetPrompt,
    Complete,
}

#[derive(Clone, Debug, Default)]
pub struct Entries {
    /// `None` if the server has no such shelf at all.
    pub items: Option<Vec<Value>>,
    pub next_cursor: Option<String>,
}

impl Shelf {
    pub const ALL: [Self; 3] = [Self::Resources, Self::Templates, Self::Prompts];

    pub fn method(self) -> &'static str {
        match self {
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
            Self::Prompts => "prompts/list",
        }
    }

    /// The field that tells one entry from another.
    pub fn key(self) -> &'static str {
        match self {
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
            Self::Prompts => "name",
        }
    }
}

impl Errand {
    pub fn method(self) -> &'static str {
        match self {
            Self::ReadResource => "resources/read",
            Self::GetPrompt => "prompts/get",
            Self::Complete => "completion/complete",
        }
    }
}
