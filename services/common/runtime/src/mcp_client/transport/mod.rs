//! The ways to a server, where rmcp's own are missing or lose something.

mod http;
mod old_sse;
mod program;

use serde_json::Value;

pub(super) use self::{
    http::{HasTasks, Http},
    old_sse::OldSse,
    program::Program,
};

/// Where a tool's `_meta` says that it can only be called as a task.
pub(super) const NEEDS_TASK: &str = "toolyard/needsTask";

/// rmcp's type for a tool drops `execution`, so what that says is put into `_meta` before it reads
/// the message.
fn keep_task_support(message: &mut String) {
    let parsed = message.contains("taskSupport").then(|| message.parse::<Value>().ok());
    let Some(mut parsed) = parsed.flatten() else { return };
    let Some(Value::Array(tools)) = parsed.pointer_mut("/result/tools") else { return };
    for tool in tools.iter_mut().filter(|tool| tool["execution"]["taskSupport"] == "required") {
        tool["_meta"] = serde_json::json!({NEEDS_TASK: true});
    }
    *message = parsed.to_string();
}
