//! The gateway's registry, discovery tools and federation.

mod admin;
mod agents;
mod apis;
mod cli;
mod config_file;
mod discovery;
mod everything;
mod federation;
mod import;
mod mock_server;
mod relay;
mod reload;
mod search;
mod server_terms;
mod shares;
mod sync;
mod third_party;
mod untidy;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Client, Process, Reply, Site};

/// A gateway with mcp-math behind it, and the processes of both.
async fn with_math(site: &Site) -> (Client, [Process; 2]) {
    let math = site.serve("mcp-math").await;
    let services = format!("mcp-math=127.0.0.1:{}", site.port("mcp-math") + 10_000);
    let gateway = site.program("gateway", &[]).with("TOOLYARD_SERVICES", services);
    let gateway = gateway.start("gateway").await;
    (gateway.client(), [gateway, math])
}

async fn put(gateway: &Client, path: &str, body: Value) -> Reply {
    Reply::to(gateway.request(Method::PUT, path).json(&body)).await
}

/// The result of `execute` at `/mcp`.
async fn execute(gateway: &Client, name: &str, params: Value) -> Value {
    let call = json!({"name": "execute", "arguments": {"name": name, "params": params}});
    let mut reply = gateway.rpc("/mcp", "tools/call", call).await;
    assert!(reply["error"].is_null(), "{reply}");
    reply["result"].take()
}

/// Asserts an MCP result that is an error, and whose text mentions `cause`.
#[track_caller]
fn assert_tool_error(result: &Value, cause: &str) {
    assert_eq!(result["isError"], true, "{result}");
    assert!(result["content"][0]["text"].as_str().unwrap().contains(cause), "{result}");
}

/// The `name` of each entry of a list.
fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}
