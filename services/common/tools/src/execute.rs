use serde_json::Value;

use crate::{JsonObject, ToolError};

pub const EXECUTE: &str = "execute";
pub const READ: &str = "read";
pub const RUN_SCRIPT: &str = "run_script";

/// Takes `select` out of the arguments of `execute` or `read`. Models send an empty one for none.
pub fn take_filter(given: &mut JsonObject) -> Result<Option<String>, ToolError> {
    match given.shift_remove("select") {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(filter)) => Ok(Some(filter).filter(|it| !it.trim().is_empty())),
        Some(_) => Err(ToolError::invalid("`select` must be a jq filter, as a string.")),
    }
}

/// The tool and the arguments that a call of the gateway's `execute(name, params)` stands for.
pub fn execute_arguments(mut given: JsonObject) -> Result<(String, JsonObject), ToolError> {
    let invalid =
        |problem: &str| ToolError::invalid(format!("Invalid arguments for execute: {problem}."));
    let Some(Value::String(name)) = given.shift_remove("name") else {
        return Err(invalid("`name` must be a tool's name"));
    };
    let params = match given.shift_remove("params") {
        None | Some(Value::Null) => Some(JsonObject::new()),
        Some(Value::Object(params)) => Some(params),
        // Models often write an object whose fields no schema names as JSON text.
        Some(Value::String(text)) => serde_json::from_str(&text).ok(),
        Some(_) => None,
    };
    if let Some(other) = given.keys().next() {
        return Err(invalid(&format!(
            "there is no argument `{other:.64}`; the tool's own arguments go inside `params`"
        )));
    }
    Ok((name, params.ok_or_else(|| invalid("`params` must be an object"))?))
}
