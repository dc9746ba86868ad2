//! MCP servers that bend the protocol, as some in use do.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};

use super::{assert_tool_error, execute};
use crate::harness::{Client, Site, serve_mock};

#[derive(Clone, Default)]
struct Server(Arc<Mutex<Habits>>);

#[derive(Default)]
struct Habits {
    list: Value,
    session: u32,
    is_overloaded: bool,
    requests: usize,
}

async fn answer(
    State(server): State<Server>,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    let mut habits = server.0.lock().unwrap();
    habits.requests += 1;
    let session = habits.session.to_string();
    let result = match request["method"].as_str().unwrap() {
        _ if habits.is_overloaded => {
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")]).into_response();
        }
        "initialize" => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "untidy", "version": "1"},
        }),
        _ if headers.get("mcp-session-id").is_none_or(|given| *given != session) => {
            let error = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": "No session"}});
            return (StatusCode::BAD_REQUEST, Json(error)).into_response();
        }
        "tools/list" => habits.list.clone(),
        "tools/call" => json!({"content": [{"type": "text", "text": "done"}]}),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    ([("mcp-session-id", session)], Json(reply)).into_response()
}

async fn add(gateway: &Client, name: &str, list: Value) -> Server {
    let server = Server::default();
    server.0.lock().unwrap().list = list;
    let url = serve_mock(Router::new().route("/", post(answer)).with_state(server.clone()));
    let definition = json!({"name": name, "url": url, "trust_annotations": true});
    assert_eq!(gateway.post("/servers", definition).await.ok()["error"], Value::Null);
    server
}

fn sound() -> Value {
    json!({"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}})
}

#[tokio::test]
async fn an_odd_cursor_or_schema_costs_no_tool() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let gateway = process.client();
    for (name, cursor) in [("empty", ""), ("stuck", "again")] {
        add(&gateway, name, json!({"tools": [sound()], "nextCursor": cursor})).await;
    }
    let odd = json!([
        {"name": "bare"},
        {"name": "null", "inputSchema": null, "description": 7, "annotations": []},
        {"name": "php", "inputSchema": {"type": "object", "properties": [], "required": null}},
        {"description": "It has no name."},
        sound(),
    ]);
    add(&gateway, "odd", json!({"tools": odd})).await;

    let listed = gateway.rpc("/mcp/all", "tools/list", json!({})).await["result"]["tools"].take();
    let names = ["empty__look", "odd__bare", "odd__null", "odd__php", "odd__look", "stuck__look"];
    for name in names {
        let tool = listed.as_array().unwrap().iter().find(|tool| tool["name"] == name);
        assert_eq!(tool.unwrap()["inputSchema"], json!({"type": "object"}), "{name}");
        assert_eq!(execute(&gateway, name, json!({})).await["content"][0]["text"], "done");
    }
    assert_eq!(listed.as_array().unwrap().len(), names.len());
}

#[tokio::test]
async fn a_forgotten_session_is_opened_again_and_a_busy_server_is_left_alone() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let gateway = process.client();
    // With this hint no poll comes first and mends the session.
    let server = add(&gateway, "far", json!({"tools": [sound()], "ttlMs": 600_000})).await;
    server.0.lock().unwrap().session += 1;
    assert_eq!(execute(&gateway, "far__look", json!({})).await["content"][0]["text"], "done");

    server.0.lock().unwrap().is_overloaded = true;
    assert_tool_error(&execute(&gateway, "far__look", json!({})).await, "429");
    let requests = server.0.lock().unwrap().requests;
    for _ in 0..5 {
        assert_eq!(gateway.get("/health").await.json["checks"]["server:far"]["status"], "degraded");
        assert_tool_error(&execute(&gateway, "far__look", json!({})).await, "429");
    }
    assert_eq!(server.0.lock().unwrap().requests, requests);
}
