//! What a user writes to add something, in the admin API and in the config file alike.
//!
//! Each rule is kept by a type, so a definition that has been read is well formed.

mod fields;
pub(crate) mod policy;

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use toolyard_tools::{JsonObject, ToolError};
use utoipa::ToSchema;

pub(crate) use self::fields::{Group, Headers, HttpUrl, Name, SourceName, TimeLimit};
use crate::connections::GivenAuth;

/// A REST API. Give `spec_url` or `spec`.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ApiDefinition {
    /// Starts its tools' names: up to 32 letters, digits and hyphens.
    #[schema(value_type = String)]
    pub(crate) name: SourceName,
    /// Where its Swagger or OpenAPI document is.
    #[schema(value_type = Option<String>)]
    pub(crate) spec_url: Option<HttpUrl>,
    /// The document itself: an object, or JSON or YAML text.
    pub(crate) spec: Option<Value>,
    /// Replaces the document's servers.
    #[schema(value_type = Option<String>)]
    pub(crate) base_url: Option<HttpUrl>,
    /// Sent with every call, and never shown again. An update without them keeps them.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub(crate) headers: Option<Headers>,
    /// A `type`, its fields, and a `secret` that is never shown again. An update without it keeps it.
    #[schema(value_type = Option<Object>)]
    pub(crate) auth: Option<GivenAuth>,
    /// How long a call may take, such as `2m`. By default `TOOLYARD_TOOL_TIMEOUT`.
    #[schema(value_type = Option<String>)]
    pub(crate) timeout: Option<TimeLimit>,
    /// Take only the operations with one of these tags. An update without them keeps them.
    pub(crate) tags: Option<Vec<String>>,
    /// The same by id, path, or method and path. `*` is any text, and `!` at the start leaves out.
    pub(crate) operations: Option<Vec<String>>,
}

/// An MCP server that speaks Streamable HTTP, or the older HTTP+SSE.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerDefinition {
    /// Starts its tools' names: up to 32 letters, digits and hyphens.
    #[schema(value_type = String)]
    pub(crate) name: SourceName,
    #[schema(value_type = String)]
    pub(crate) url: HttpUrl,
    /// Sent with every request, and never shown again. An update without them keeps them.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub(crate) headers: Option<Headers>,
    /// As for an API. Without it, a server that asks for OAuth gets that, for each person.
    #[schema(value_type = Option<Object>)]
    pub(crate) auth: Option<GivenAuth>,
    /// Believe the server when it calls a tool read-only. Otherwise all its tools count as writes.
    #[serde(default)]
    pub(crate) trust_annotations: bool,
    /// How long a call may go without reporting progress, such as `2m`.
    #[schema(value_type = Option<String>)]
    pub(crate) timeout: Option<TimeLimit>,
    /// Withhold a new or changed tool until an admin accepts it.
    #[serde(default)]
    pub(crate) pin: bool,
}

/// An MCP server that the gateway runs. Only the config file can declare one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommandDefinition {
    pub(crate) name: SourceName,
    pub(crate) command: String,
    #[serde(default)]
    pub(crate) args: Vec<String>,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) trust_annotations: bool,
    pub(crate) timeout: Option<TimeLimit>,
    /// How long the program may go unused before it is stopped.
    pub(crate) idle_timeout: Option<TimeLimit>,
    #[serde(default)]
    pub(crate) pin: bool,
}

/// Some tools, and a prompt that says how to use them.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Skill {
    #[schema(value_type = String)]
    pub(crate) name: Name,
    #[serde(default)]
    pub(crate) description: String,
    #[serde(default)]
    pub(crate) prompt: String,
    /// Tool names. One that ends in `*` stands for every tool that starts so.
    #[serde(default)]
    pub(crate) tools: Vec<String>,
}

/// A set of skills, to which a chat turn or an MCP endpoint can be limited.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Agent {
    /// By default the name in lower case, with hyphens between its words.
    #[schema(value_type = Option<String>)]
    pub(crate) id: Option<Name>,
    #[schema(value_type = String)]
    pub(crate) name: Name,
    #[serde(default)]
    pub(crate) description: String,
    /// An agent with none has every skill and every tool.
    #[serde(default)]
    pub(crate) skills: Vec<String>,
}

/// Reads a definition. The error names the wrong field.
pub(crate) fn read<T: DeserializeOwned>(fields: JsonObject) -> Result<T, String> {
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        match error.path().iter().next() {
            Some(_) => format!("`{}`: {}", error.path(), error.inner()),
            None => error.inner().to_string(),
        }
    })
}

impl Agent {
    pub(crate) fn has_skill(&self, name: &str) -> bool {
        self.skills.is_empty() || self.skills.iter().any(|own| own == name)
    }

    pub(crate) fn id(&self) -> String {
        if let Some(id) = &self.id {
            return id.to_string();
        }
        Some(slug(&self.name)).filter(|id| !id.is_empty()).unwrap_or(self.name.to_lowercase())
    }
}

/// Reads an `expires_in`.
pub(crate) fn life(
    given: Option<&str>,
    usual: Duration,
    (longest, in_words): (Duration, &str),
) -> Result<Duration, ToolError> {
    let life = given.map_or(Ok(usual), humantime::parse_duration).ok();
    life.filter(|life| (Duration::from_secs(1)..=longest).contains(life)).ok_or_else(|| {
        ToolError::invalid(format!(
            "`expires_in` must be a time such as 12h or 30d, from 1s to {in_words}."
        ))
    })
}

/// A name in lower case, with hyphens between its words.
pub(crate) fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
