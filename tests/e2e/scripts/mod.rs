//! Selections, outlines and scripts.

mod approvals;
mod limits;
mod running;
mod selecting;
pub(crate) mod shop;

use serde_json::{Value, json};

use crate::harness::Client;

/// The MCP result of one of the tools at `/mcp`.
async fn call(gateway: &Client, tool: &str, arguments: Value) -> Value {
    let mut reply =
        gateway.rpc("/mcp", "tools/call", json!({"name": tool, "arguments": arguments})).await;
    assert!(reply["error"].is_null(), "{reply}");
    reply["result"].take()
}

async fn run(gateway: &Client, code: &str) -> Value {
    call(gateway, "run_script", json!({"code": code})).await
}

#[track_caller]
fn value(mut result: Value) -> Value {
    assert_eq!(result["isError"], false, "{result}");
    result["structuredContent"].take()
}

#[track_caller]
fn assert_fails(result: &Value, causes: &[&str]) {
    assert_eq!(result["isError"], true, "{result:.500}");
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(causes.iter().all(|cause| text.contains(cause)), "{causes:?} not in {text}");
}
