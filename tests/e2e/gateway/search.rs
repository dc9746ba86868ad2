//! Finding the right tool, and the documents, among several sources.

use serde_json::{Value, json};

use super::names;
use crate::harness::{Client, Locked, Site, eventually};

/// An API with the usual four operations on each of `things`, whose edits can set a `state`.
fn api(name: &str, things: &[&str]) -> Value {
    let state = json!({"properties": {"state": {"enum": ["active", "archived"]}}});
    let body = json!({"content": {"application/json": {"schema": state}}});
    let mut paths = json!({});
    for thing in things {
        let operation = |verb: &str| json!({"operationId": format!("{verb}_{thing}"), "summary": format!("{verb} a {thing}")});
        let mut edit = operation("edit");
        edit["requestBody"] = body.clone();
        paths[format!("/{thing}s")] =
            json!({"get": operation("list"), "post": operation("create")});
        paths[format!("/{thing}s/{{id}}")] = json!({"patch": edit, "delete": operation("delete")});
    }
    let spec = json!({"openapi": "3.0.3", "info": {"title": "A tracker"}, "paths": paths});
    json!({"name": name, "spec": spec})
}

async fn find(gateway: &Client, arguments: Value) -> Value {
    let mut found = Value::Null;
    eventually("a ranking by meaning", async || {
        found = gateway.call("list_tools", arguments.clone()).await.ok();
        found["ranking"] == "hybrid"
    })
    .await;
    found
}

#[tokio::test]
async fn tools_are_ranked_by_what_they_do_and_narrowed_by_source() {
    let stack = Site::new().up().await;
    let gateway = &stack.gateway;
    for api in [api("north", &["ticket", "board"]), api("south", &["ticket", "invoice"])] {
        gateway.post("/apis", api).await.ok();
    }
    for (query, best) in [
        ("north: add a ticket", "north__create_ticket"),
        ("archive a ticket in South", "south__edit_ticket"),
        ("which invoices are there?", "south__list_invoice"),
        ("get rid of a board", "north__delete_board"),
    ] {
        assert_eq!(find(gateway, json!({"query": query})).await["tools"][0]["name"], best);
    }
    let found = find(gateway, json!({"query": "add a ticket", "source": "south"})).await;
    assert_eq!(
        (&found["total"], &found["tools"][0]["name"]),
        (&json!(8), &json!("south__create_ticket"))
    );
    let related = ["list", "edit", "delete"].map(|verb| format!("south__{verb}_ticket"));
    assert_eq!(found["tools"][0]["related"], json!(related));
    gateway.call("list_tools", json!({"source": "east"})).await.assert_problem(404, "north, south");

    let found = find(gateway, json!({"query": "my grandma died, can i take time off"})).await;
    assert!(names(&found["tools"])[..5].contains(&"query_knowledge_base"), "{found}");
}

#[tokio::test]
async fn a_caller_is_told_of_and_given_only_what_it_may_use() {
    let stack = Locked::up(Site::new().with("TOOLYARD_NO_SAMPLE_TOOLS", true)).await;
    for name in ["north", "south"] {
        stack.admin.post("/apis", api(name, &["ticket"])).await.ok();
    }
    let all = stack.admin.tool_names("/mcp/all").await;
    assert!(
        all.contains(&"get_document".into()) && !all.contains(&"create_user".into()),
        "{all:?}"
    );
    let instructions = async |client: &Client| {
        let info = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        client.rpc("/mcp", "initialize", hello).await["result"]["instructions"].to_string()
    };

    let told = instructions(&stack.admin).await;
    assert!(
        ["query_knowledge_base", "north", "south"].iter().all(|it| told.contains(it)),
        "{told}"
    );
    let call =
        json!({"name": "query_knowledge_base", "arguments": {"question": "on-call handover"}});
    let found = stack.admin.rpc("/mcp", "tools/call", call.clone()).await;
    assert!(found["result"]["structuredContent"]["passages"][0].is_object(), "{found}");

    let limited = stack.clients(&stack.create_key(json!({"tools": ["south__*"]})).await.1).1;
    let told = instructions(&limited).await;
    assert!(
        told.contains("south") && !told.contains("north") && !told.contains("query_"),
        "{told}"
    );
    assert_eq!(limited.tool_names("/mcp").await.len(), 7);
    assert!(limited.rpc("/mcp", "tools/call", call).await["error"].is_object());
    limited.call("list_tools", json!({"source": "north"})).await.assert_problem(404, "are: south.");
}
