//! Numbers, headers and oddly named arguments pass whole, by every way in.

use axum::{Router, http::Uri, routing::post};
use serde_json::{Value, json};

use super::{
    Tools, call,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::serve_mock;

const NUMBERS: &str = r#"{"id":25000000000000000001,"sum":1234567890123456.78,"price":1.50}"#;
const LINK: &str = "</orders?page=2>";

#[tokio::test]
async fn a_call_and_its_result_lose_nothing_on_any_way() {
    let echo = async |uri: Uri, body: String| {
        ([("link", LINK)], format!(r#"{{"query":"{}","body":{body}}}"#, uri.query().unwrap()))
    };
    let size = json!({"name": "page[size]", "in": "query", "schema": {"type": "integer"}});
    let body = json!({"content": {"application/json": {"schema": {"type": "object"}}}});
    let order = json!({"operationId": "order", "parameters": [size], "requestBody": body});
    let spec = json!({"openapi": "3.0.3", "paths": {"/orders": {"post": order}}});
    let base_url = serve_mock(Router::new().route("/orders", post(echo)));
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::Anthropic));
    let (gateway, backend) = (&tools.gateway, tools.backend(&model).await);
    gateway.post("/apis", json!({"name": "s", "spec": spec, "base_url": base_url})).await.ok();
    // A second gateway puts the same tool behind MCP.
    let outer_site = crate::harness::Site::new();
    let outer_process = outer_site.serve("gateway").await;
    let (outer, url) = (outer_process.client(), format!("{}/mcp/all", gateway.url));
    outer.post("/servers", json!({"name": "far", "url": url})).await.ok();

    let schema = gateway.get("/tools/s__order").await.ok()["input_schema"].take();
    assert!(schema["properties"].as_object().unwrap().keys().eq(["page_size", "body"]), "{schema}");
    let with = |name: &str| {
        format!(r#"{{"{name}":25000000000000000001,"body":{NUMBERS}}}"#).parse::<Value>().unwrap()
    };
    let bare = format!(r#""query":"page%5Bsize%5D=25000000000000000001","body":{NUMBERS}}}"#);
    let whole = format!(r#"{{"_headers":{{"link":"{LINK}"}},{bare}"#);
    assert_eq!(gateway.call("s__order", with("page_size")).await.text, whole);
    assert_eq!(gateway.call("s__order", with("page[size]")).await.text, whole);
    assert_eq!(outer.call("far__s__order", with("page_size")).await.text, whole);
    for meta in [json!({}), json!({"progressToken": 1})] {
        let call = json!({"name": "s__order", "arguments": with("page_size"), "_meta": meta});
        let result = gateway.rpc("/mcp/all", "tools/call", call).await["result"].take();
        assert_eq!(result["structuredContent"].to_string(), format!("{{{bare}"));
        assert!(result["content"][1]["text"].as_str().unwrap().contains(LINK), "{result}");
    }

    crate::harness::eventually("the tool", async || {
        backend.client.get("/mcp/tools").await.text.contains("s__order")
    })
    .await;
    model.script([call("s__order", with("page_size")), Act::Say("Ordered.")]);
    let held = backend.ask("Order", true).await;
    let id = held["pending_approval"]["id"].as_str().unwrap_or_else(|| panic!("{held}"));
    let path = format!("/api/approvals/{id}");
    let approved = backend.client.post(&path, json!({"approve": true}));
    assert_eq!(approved.await.ok()["tool_calls"][0]["result"].to_string(), whole);
    assert_eq!(model.last_request().results, [&*whole]);
    assert_eq!(gateway.get(&format!("/approvals/{id}")).await.ok()["result"].to_string(), whole);
}
