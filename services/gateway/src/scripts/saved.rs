//! Scripts that an admin has saved as tools.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;
use toolyard_tools::{
    Annotations, ArgumentValidator, CallContext, JsonObject, RUN_SCRIPT, ToolError, ToolList,
    ToolOutput, ToolSpec, Toolset,
};
use utoipa::ToSchema;

use super::{LONGEST_CODE, Script};
use crate::{secrets::hash, source::SourceTools};

/// Starts the names of their tools.
pub(crate) const SOURCE: &str = "script";
/// With the source's name, a tool's is then at most 64 characters.
const LONGEST_NAME: usize = 56;

/// A script as a tool, named `script__{name}`. It runs with the rights of whoever calls it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedScript {
    /// Up to 56 letters, digits, hyphens and underscores.
    #[schema(value_type = String)]
    pub(crate) name: ScriptName,
    pub(crate) description: String,
    /// The JSON Schema of its arguments, which the code finds in `args`.
    #[serde(default)]
    #[schema(value_type = Object)]
    input_schema: InputSchema,
    /// The body of an async JavaScript function.
    #[schema(value_type = String)]
    pub(crate) code: Code,
    /// It can then call only tools that are read-only, and is one itself.
    #[serde(default)]
    pub(crate) read_only: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub(crate) struct ScriptName(pub(crate) String);

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub(crate) struct Code(pub(crate) String);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Option<JsonObject>")]
struct InputSchema {
    written: Arc<JsonObject>,
    validator: Arc<ArgumentValidator>,
}

/// The saved scripts as a source, and `run_script`, which is in no list of the catalogue's.
#[derive(Default)]
pub(crate) struct ScriptTools(pub(crate) BTreeMap<String, Arc<SavedScript>>);

impl SavedScript {
    pub(crate) fn tool(&self) -> String {
        format!("{SOURCE}__{}", self.name.0)
    }

    fn spec(&self) -> ToolSpec {
        let annotations =
            if self.read_only { Annotations::READ_ONLY } else { Annotations::DESTRUCTIVE };
        ToolSpec {
            name: self.tool(),
            description: self.description.clone(),
            input_schema: self.input_schema.written.clone(),
            output_schema: None,
            annotations: Annotations { open_world: true, ..annotations },
        }
    }
}

impl Script {
    pub(super) fn check(&self, arguments: &JsonObject) -> Result<(), ToolError> {
        match self {
            Self::Saved(script) => {
                script.input_schema.validator.check(&script.tool(), &arguments.clone().into())
            }
            Self::Given => match arguments.get("code").and_then(|code| code.as_str()) {
                Some(code) if arguments.len() == 1 && code.len() <= LONGEST_CODE => Ok(()),
                _ => Err(ToolError::invalid(format!(
                    "{RUN_SCRIPT} takes one argument, `code`: JavaScript of up to 128 KiB, as a string."
                ))),
            },
        }
    }
}

#[async_trait]
impl Toolset for ScriptTools {
    async fn list(&self, _: &CallContext) -> Result<ToolList, ToolError> {
        Ok(self.specs())
    }

    async fn call(&self, _: &str, _: JsonObject, _: &CallContext) -> Result<ToolOutput, ToolError> {
        Err(ToolError::internal("a script was called past the checkpoint, which alone can run it"))
    }
}

#[async_trait]
impl SourceTools for ScriptTools {
    fn specs(&self) -> ToolList {
        self.0.values().map(|script| script.spec()).collect()
    }

    /// So an approval does not outlast a change of the code.
    fn identity(&self, tool: &str) -> Option<String> {
        match self.script(tool)? {
            Script::Saved(script) => {
                Some(hash(&json!([script.code, script.read_only]).to_string()))
            }
            Script::Given => None,
        }
    }

    fn address(&self, _: &str) -> String {
        String::new()
    }

    async fn check(
        &self,
        tool: &str,
        arguments: &JsonObject,
        _: &CallContext,
    ) -> Result<(), ToolError> {
        self.script(tool).map_or(Ok(()), |script| script.check(arguments))
    }

    /// Each of its writes is judged by itself.
    fn may_harm(&self, _: &ToolSpec) -> bool {
        false
    }

    fn script(&self, tool: &str) -> Option<Script> {
        match tool.split_once("__") {
            Some((_, name)) => self.0.get(name).cloned().map(Script::Saved),
            None => (tool == RUN_SCRIPT).then_some(Script::Given),
        }
    }
}

impl TryFrom<String> for ScriptName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if is_plain && (1..=LONGEST_NAME).contains(&name.len()) {
            return Ok(Self(name));
        }
        Err(format!("expected 1 to {LONGEST_NAME} letters, digits, hyphens and underscores"))
    }
}

impl TryFrom<String> for Code {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        let is_fit = !code.trim().is_empty() && code.len() <= LONGEST_CODE;
        is_fit.then_some(Self(code)).ok_or("expected JavaScript, of up to 128 KiB")
    }
}

impl TryFrom<Option<JsonObject>> for InputSchema {
    type Error = String;

    fn try_from(schema: Option<JsonObject>) -> Result<Self, String> {
        let mut schema = schema.unwrap_or_default();
        if schema.entry("type").or_insert("object".into()) != "object" {
            return Err("a tool's arguments are an object, so its `type` must be \"object\"".into());
        }
        let validator = ArgumentValidator::new(&schema)
            .map_err(|error| format!("it is not a JSON Schema: {error}"))?;
        Ok(Self { written: Arc::new(schema), validator: Arc::new(validator) })
    }
}

impl Default for InputSchema {
    fn default() -> Self {
        Self::try_from(None).expect("a schema with only a type compiles")
    }
}

impl PartialEq for InputSchema {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Serialize for InputSchema {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(to)
    }
}
