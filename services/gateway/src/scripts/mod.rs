//! Scripts: JavaScript whose every call passes the checkpoint as its caller's.
//!
//! A script runs until it can only wait. The calls that it has asked for by then are one step, and it
//! is given all their outcomes together. So what it does follows from its journal alone, and it can be
//! paused for approval and replayed on any replica.

mod journal;
mod run;
mod saved;
mod step;

use std::sync::Arc;

use serde_json::json;
use toolyard_tools::{Annotations, RUN_SCRIPT, ToolSpec};

pub(crate) use self::saved::{SOURCE, SavedScript, ScriptTools};

const LONGEST_CODE: usize = 128 << 10;

/// What a target runs, if it is a script.
#[derive(Clone)]
pub(crate) enum Script {
    /// The code is the argument of `run_script`.
    Given,
    Saved(Arc<SavedScript>),
}

pub(crate) fn run_script_spec() -> ToolSpec {
    let code = json!({
        "type": "string",
        "description": "The body of an async JavaScript function. End it with `return`.",
        "maxLength": LONGEST_CODE,
    });
    let schema = json!({"type": "object", "properties": {"code": code}, "required": ["code"], "additionalProperties": false});
    ToolSpec {
        name: RUN_SCRIPT.to_owned(),
        description: "Runs JavaScript that calls many tools and returns only what you need. Use it to \
                      page, count, join, or act on each item of a list. `await tools.NAME(arguments)`, or \
                      `tools[\"NAME\"]`, gives a tool's parsed reply, and throws if the tool fails. \
                      Promise.all runs reads together, and has writes approved together. There is \
                      console.log, but no fetch, timer or import. Returns {result, logs, calls}."
            .to_owned(),
        input_schema: Arc::new(schema.as_object().cloned().unwrap_or_default()),
        output_schema: None,
        annotations: Annotations { open_world: true, ..Annotations::DESTRUCTIVE },
    }
}
