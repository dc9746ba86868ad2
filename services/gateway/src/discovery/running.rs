//! `execute` and `read`.

use std::sync::Arc;

use serde_json::json;
use toolyard_tools::{
    Annotations, CallContext, EXECUTE, ErrorKind, JsonObject, READ, ToolError, ToolOutput,
    ToolSpec, Toolset, execute_arguments, take_filter,
};

/// `name` is one of the two.
pub(super) async fn run(
    catalogue: &dyn Toolset,
    name: &str,
    mut arguments: JsonObject,
    context: &CallContext,
) -> Result<ToolOutput, ToolError> {
    let mut context = context.clone();
    (context.select, context.only_reads) = (take_filter(&mut arguments)?, name == READ);
    let (tool, params) = execute_arguments(arguments).map_err(|mut error| {
        error.message = error.message.replacen(EXECUTE, name, 1);
        error
    })?;
    catalogue.call(&tool, params, &context).await.map_err(|mut error| {
        // `execute` itself exists, so this is a result that the model can act on.
        if error.kind == ErrorKind::UnknownTool {
            error.kind = ErrorKind::NotFound;
        }
        error
    })
}

pub(super) fn execute_spec() -> ToolSpec {
    let description = "Runs a tool and returns its result. Find the tool with list_tools and read its \
                       arguments with get_details first. Give `select` to get only what you need.";
    spec(EXECUTE, description, Annotations::DESTRUCTIVE)
}

pub(super) fn read_spec() -> ToolSpec {
    let description = "Like execute, but only for tools that are read-only. Prefer it for those.";
    spec(READ, description, Annotations::READ_ONLY)
}

fn spec(name: &str, description: &str, annotations: Annotations) -> ToolSpec {
    let properties = json!({
        "name": {"type": "string", "description": "The tool's name, from list_tools."},
        "params": {
            "type": "object",
            "description": "The tool's arguments, as its input schema from get_details has them.",
            "additionalProperties": true,
        },
        "select": {
            "type": "string",
            "description": "A jq filter on the reply, such as `map({id, title})`. get_details gives the reply's shape.",
        },
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["name"], "additionalProperties": false});
    ToolSpec {
        name: name.to_owned(),
        description: description.to_owned(),
        input_schema: Arc::new(schema.as_object().cloned().unwrap_or_default()),
        output_schema: None,
        annotations: Annotations { open_world: true, ..annotations },
    }
}
