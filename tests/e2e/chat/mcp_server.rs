//! `MCP_SERVER_URL`: tools from an MCP server in place of the gateway.

use axum::{Json, Router, http::StatusCode, response::IntoResponse, routing::post};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{
    Backend, assert_mentions, call, launch,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::{Site, eventually, serve_mock};

#[tokio::test]
async fn chat_uses_a_server_that_is_late_and_then_restarts() {
    let (site, model) = (Site::new(), MockProvider::start(Provider::OpenAi));
    let url = format!("{}/mcp", site.client("mcp-math").url);
    let backend = Backend::start(launch(&site, &model).with("MCP_SERVER_URL", url)).await;
    backend
        .post(json!({"message": "Add"}))
        .await
        .assert_problem(503, "MCP_SERVER_URL cannot be reached");
    backend
        .post(json!({"message": "Add", "agent": "a"}))
        .await
        .assert_problem(400, "needs the gateway");

    for _ in 0..2 {
        let mut math = site.serve("mcp-math").await;
        let health = async || backend.client.get("/health").await.ok()["status"].take();
        eventually("the server", async || health().await == "healthy").await;
        model.script([call("add_numbers", json!({"a": 5, "b": 10})), Act::Say("15.")]);
        assert_eq!(backend.ask("Add", false).await["tool_calls"][0]["result"]["result"], 15);

        math.stop(Signal::SIGKILL).await;
        let refused = backend.client.call("add_numbers", json!({"a": 1, "b": 1})).await;
        refused.assert_problem(503, "MCP_SERVER_URL");
    }
}

#[tokio::test]
async fn names_and_schemas_that_providers_refuse_are_made_acceptable() {
    let site = Site::new();
    let url = serve_mock(Router::new().route("/", post(awkward_server)));
    for provider in Provider::ALL {
        let model = MockProvider::start(provider);
        let backend = Backend::start(launch(&site, &model).with("MCP_SERVER_URL", &url)).await;
        model.script([Act::Say("Ready.")]);
        let reply = backend.ask("Hello", false).await;
        assert_eq!(reply["response"], "Ready.", "{provider:?}: {reply}");

        let declared = model.last_request().tools.remove(0);
        model.script([call(declared.leak(), json!({})), Act::Say("Drawn.")]);
        let reply = backend.ask("Draw", false).await;
        let record = &reply["tool_calls"][0];
        assert_eq!(record["name"], "3d/files.draw", "{provider:?}: {reply}");
        assert_mentions(&record["result"]["content"][1]["data"], "AAAA");
        assert_eq!(model.last_request().results, ["3d/files.draw\n[image: image/png, not shown]"]);

        let seen = model.last_request();
        let [size, filter] =
            ["The size", "The filter"].map(|it| argument_described(&seen.body, it).unwrap());
        let arguments = json!({size: 5, filter: "new"});
        model.script([call("echo", arguments), Act::Say("Echoed.")]);
        let reply = backend.ask("Echo", true).await;
        let received = json!({"$ref": {"page[size]": 5, "$filter": "new"}});
        assert_eq!(reply["tool_calls"][0]["result"], received, "{provider:?}: {reply}");
        assert!(model.last_request().results[0].ends_with(&received.to_string()));
    }
}

/// The name under which a request declares the argument with this description.
fn argument_described<'a>(request: &'a Value, description: &str) -> Option<&'a str> {
    let fields = request.as_object().into_iter().flatten();
    let named = fields.clone().find(|(_, it)| it["description"] == description);
    let mut inner = fields.map(|(_, it)| it).chain(request.as_array().into_iter().flatten());
    named
        .map(|(name, _)| name.as_str())
        .or_else(|| inner.find_map(|it| argument_described(it, description)))
}

/// A server of the oldest Streamable HTTP revision, with no sessions.
async fn awkward_server(Json(request): Json<Value>) -> impl IntoResponse {
    let properties = json!({"options": {"type": "object"}, "rows": {"type": "array"}, "any": true});
    let result = match request["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": "2025-03-26",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "awkward", "version": "1"},
        }),
        "notifications/initialized" => return StatusCode::ACCEPTED.into_response(),
        "tools/list" => json!({"tools": [
            {
                "name": "3d/files.draw",
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": true},
            },
            {"name": "x".repeat(100), "inputSchema": {"anyOf": [{"properties": properties}]}},
            {
                "name": "echo",
                "inputSchema": {"type": "object", "properties": {
                    "page[size]": {"type": "integer", "description": "The size"},
                    "$filter": {"type": "string", "description": "The filter"},
                }},
                "annotations": {"readOnlyHint": true},
            },
        ]}),
        "tools/call" if request["params"]["name"] == "echo" => {
            json!({"content": [], "structuredContent": {"$ref": request["params"]["arguments"]}})
        }
        "tools/call" => json!({"content": [
            {"type": "text", "text": request["params"]["name"]},
            {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        ]}),
        _ => return (StatusCode::BAD_REQUEST, "Not initialized").into_response(),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}
