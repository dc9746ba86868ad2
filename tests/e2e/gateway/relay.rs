//! Servers' resources, prompts and questions, through the gateway.

use futures::StreamExt;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{assert_tool_error, execute, mock_server::add, names};
use crate::harness::{Client, Locked, Reply, Site};

async fn read(gateway: &Client, uri: &Value) -> Value {
    gateway.rpc("/mcp", "resources/read", json!({"uri": uri})).await
}

async fn prompts(gateway: &Client, path: &str) -> Value {
    gateway.rpc(path, "prompts/list", json!({})).await["result"]["prompts"].take()
}

fn post(gateway: &Client, message: Value) -> RequestBuilder {
    let request = gateway.request(Method::POST, "/mcp/all").json(&message);
    request.header("accept", "application/json, text/event-stream")
}

async fn call_statelessly(gateway: &Client, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    let request =
        post(gateway, json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", "tools/call")
            .header("mcp-name", params["name"].as_str().unwrap());
    Reply::to(request).await.json
}

#[tokio::test]
async fn every_uri_and_link_leads_back_to_its_own_server() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let gateway = process.client();
    let _one = add(&gateway, "one", json!({})).await;
    assert_eq!(
        execute(&gateway, "one__link", json!({})).await["content"][0]["uri"],
        "note://unlisted"
    );
    let script = json!({"code": "return (await tools.one__link()).content[0].uri"});
    assert_eq!(gateway.call("run_script", script).await.ok()["result"], "note://unlisted");
    let _two = add(&gateway, "two", json!({})).await;

    let listed =
        gateway.rpc("/mcp", "resources/list", json!({})).await["result"]["resources"].take();
    assert_eq!(listed[0]["uri"], "note://one");
    let link = execute(&gateway, "two__link", json!({})).await["content"][0].take();
    let entries = listed.as_array().unwrap().iter().chain([&link]);
    for (entry, server) in entries.zip(["one", "one", "two", "two", "two"]) {
        let part = &read(&gateway, &entry["uri"]).await["result"]["contents"][0];
        assert_eq!((&part["text"], &part["uri"]), (&json!(server), &entry["uri"]));
    }
    let unclear = read(&gateway, &json!("note://common")).await["error"].to_string();
    assert!(unclear.contains("toolyard://servers/two/note://common"), "{unclear}");
    assert_eq!(read(&gateway, &json!("note://none")).await["error"]["code"], -32002);
}

#[tokio::test]
async fn policies_keys_agents_and_the_audit_trail_hold_for_prompts_and_resources() {
    let stack = Locked::up(Site::new()).await;
    let admin = &stack.admin;
    let _servers = [add(admin, "one", json!({})).await, add(admin, "two", json!({})).await];
    let key = admin
        .post("/keys", json!({"name": "k", "scopes": ["read"], "tools": ["one__*"]}))
        .await
        .ok();
    let limited = stack.gateway.with_key(key["key"].as_str().unwrap());
    admin.post("/skills", json!({"name": "s", "tools": ["two__*"]})).await.ok();
    admin.post("/agents", json!({"name": "a", "skills": ["s"]})).await.ok();

    assert_eq!(names(&prompts(admin, "/mcp").await), ["one__greet", "two__greet"]);
    assert_eq!(names(&prompts(admin, "/mcp/agents/a").await), ["two__greet"]);
    assert_eq!(names(&prompts(&limited, "/mcp").await), ["one__greet"]);
    let get =
        async |by: &Client, name: &str| by.rpc("/mcp", "prompts/get", json!({"name": name})).await;
    assert_eq!(
        get(&limited, "one__greet").await["result"]["messages"][0]["content"]["text"],
        "greet of one"
    );
    let of_two = json!("toolyard://servers/two/note://two");
    for refused in [get(&limited, "two__greet").await, read(&limited, &of_two).await] {
        assert!(
            refused["error"]["message"].as_str().unwrap().starts_with("There is no"),
            "{refused}"
        );
    }

    admin.post("/policies", json!({"tools": "one__*", "action": "deny"})).await.ok();
    admin.post("/policies", json!({"tools": "two__read_*", "action": "approve"})).await.ok();
    assert_eq!(names(&prompts(admin, "/mcp").await), ["two__greet"]);
    assert!(get(admin, "one__greet").await["error"].to_string().contains("A policy denies"));
    assert!(read(admin, &of_two).await["error"].to_string().contains("waits for a person"));
    let id = admin.get("/approvals").await.ok()["approvals"][0]["id"].take();
    let approved =
        admin.post(&format!("/approvals/{}", id.as_str().unwrap()), json!({"approve": true})).await;
    assert_eq!(approved.ok()["result"]["contents"][0]["text"], "two");

    let records =
        admin.get("/audit?action=prompts/get&tool=one__greet").await.ok()["records"].take();
    assert_eq!([&records[0]["outcome"], &records[1]["outcome"]], ["denied", "ok"]);
}

#[tokio::test]
async fn an_answer_reaches_its_call_through_any_replica_and_only_from_its_caller() {
    let stack = Locked::up(Site::new()).await;
    let replica = stack.program("gateway", &["--port", "0"]).start("gateway").await;
    let _server = add(&stack.admin, "one", json!({})).await;
    let (key, others) = (stack.key(&["write"]).await, stack.key(&["write"]).await);
    let (here, there) = (stack.gateway.with_key(&key), replica.client().with_key(&key));
    let answer = json!({"action": "accept", "content": {"name": "Ada"}});
    assert_tool_error(&execute(&here, "one__ask", json!({})).await, "asks its user a question");

    let asked = call_statelessly(&here, json!({"name": "one__ask"})).await["result"].take();
    assert_eq!(asked["inputRequests"]["who"]["params"]["message"], "Who?", "{asked}");
    let again = json!({"name": "one__ask", "requestState": asked["requestState"], "inputResponses": {"who": answer}});
    let stolen = call_statelessly(&stack.gateway.with_key(&others), again.clone()).await;
    let (first, second) =
        (call_statelessly(&there, again.clone()).await, call_statelessly(&here, again).await);
    assert!(first["result"]["content"][0]["text"].as_str().unwrap().contains("Ada"), "{first}");
    assert_eq!([&stolen["error"]["code"], &second["error"]["code"]], [-32602; 2]);

    let client = json!({"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}, "clientInfo": {"name": "t", "version": "1"}});
    let opened = Reply::to(post(
        &here,
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client}),
    ))
    .await;
    let send = |to, message| {
        post(to, message).header("mcp-session-id", &opened.headers["mcp-session-id"]).send()
    };
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "one__ask"}});
    let events =
        sse_stream::SseStream::from_bytes_stream(send(&here, call).await.unwrap().bytes_stream());
    let mut messages =
        std::pin::pin!(events.filter_map(async |event| event.unwrap().data?.parse::<Value>().ok()));
    let question = messages.next().await.unwrap();
    send(&there, json!({"jsonrpc": "2.0", "id": question["id"], "result": answer})).await.unwrap();
    assert!(messages.next().await.unwrap()["result"].to_string().contains("Ada"));
}
