//! Each person with a secret of their own.

use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    assert_not_stored, connect, link_in, status_of, stored_connections, upstream::Upstream,
};
use crate::harness::{Client, Locked, Reply, Site, eventually};

fn bearer() -> Value {
    json!({"type": "header", "name": "Authorization", "prefix": "Bearer ", "per_person": true})
}

async fn set_up() -> (Locked, Upstream) {
    let (stack, upstream) = (Locked::up(Site::new()).await, Upstream::start());
    stack.admin.post("/apis", upstream.api("notes", bearer())).await.ok();
    (stack, upstream)
}

async fn person(stack: &Locked, id: &str) -> Client {
    stack.backend.with_key(&stack.add_person(id, json!({})).await)
}

#[tokio::test]
async fn each_person_calls_as_themselves_and_one_who_has_not_connected_gets_the_link() {
    let (stack, upstream) = set_up().await;
    let (ann, bob, cat) =
        (person(&stack, "ann").await, person(&stack, "bob").await, person(&stack, "cat").await);
    connect(&ann, "notes", "s3cr3t-of-ann").await.ok();
    connect(&bob, "notes", "s3cr3t-of-bob").await.ok();
    for caller in [&ann, &bob] {
        assert_eq!(
            caller.call("notes__addNote", json!({})).await.ok()["seen"][0],
            "Bearer [hidden]"
        );
    }
    let link = link_in(&cat.call("notes__addNote", json!({})).await);
    assert_eq!(upstream.facts().writes, ["Bearer s3cr3t-of-ann", "Bearer s3cr3t-of-bob"]);
    let chat = cat
        .post("/api/chat", json!({"message": "List the notes with notes__listNotes"}))
        .await
        .ok();
    assert_eq!(chat["tool_calls"][0]["connect_link"], link);
    assert!(chat["response"].as_str().unwrap().contains(&format!("<{link}>")), "{chat}");

    let listed = cat.get("/api/connections").await.ok();
    let own = json!({"source": "notes", "type": "header", "per_person": true, "status": "not_connected",
        "origins": [upstream.url], "link": link, "connected_at": null});
    assert_eq!(listed, json!({"connections": [own], "total": 1, "next_cursor": null}));
    let opened = format!("/api/connections/notes?tag={}", link.rsplit('/').next().unwrap());
    cat.get(&opened).await.ok();
    ann.get(&opened).await.assert_problem(403, "another person");

    ann.call("notes__listNotes", json!({})).await.ok();
    upstream.revoke_last_seen();
    let refused = ann.call("notes__addNote", json!({})).await;
    refused.assert_problem(403, "connect again");
    assert_ne!(link_in(&refused), link);
    assert_eq!(
        [status_of(&ann, "notes").await, status_of(&bob, "notes").await],
        ["refused", "connected"]
    );
    connect(&ann, "notes", "s3cr3t-anew").await.ok();
    ann.call("notes__listNotes", json!({})).await.ok();

    let audit = stack.admin.get("/audit").await.text;
    assert!(audit.contains("PUT /connections/notes"), "{audit}");
    assert!(![refused.text, audit, stack.process.log()].concat().contains("s3cr3t"));
    assert_not_stored(&stack, "s3cr3t");
}

#[tokio::test]
async fn what_is_no_person_has_no_connection_and_a_weak_key_changes_none() {
    let (stack, upstream) = set_up().await;
    connect(&person(&stack, "ann").await, "notes", "s3cr3t-of-ann").await.ok();
    let admin = stack.backend.with_key(&stack.key(&["admin"]).await);
    admin.call("notes__listNotes", json!({})).await.assert_problem(403, "no person's");
    connect(&admin, "notes", "s3cr3t").await.assert_problem(403, "no person's");

    let list = json!({"tool": "notes__listNotes", "items": ".seen[]", "id": "."});
    let read = json!({"tool": "notes__listNotes", "arguments": "{}", "text": ".seen[0]"});
    let collection =
        json!({"name": "all", "source": {"kind": "tools", "list": list, "read": read}});
    admin.post("/api/collections", collection).await.ok();
    let outcome = async || admin.get("/api/collections/all").await.ok()["sync"]["last"].take();
    eventually("the end of the sync", async || !outcome().await.is_null()).await;
    assert!(outcome().await["error"].as_str().unwrap().contains("a sync is no person"));
    assert_eq!(upstream.facts().last_seen[0], "");

    for limits in [json!({"scopes": ["read"]}), json!({"scopes": ["write"], "tools": ["notes__*"]})]
    {
        let mut fields = limits;
        fields["person"] = "ann".into();
        let weak = stack.backend.with_key(&stack.create_key(fields).await.1);
        weak.call("notes__listNotes", json!({})).await.ok();
        assert_eq!(connect(&weak, "notes", "another's").await.status, 403);
        assert_eq!(weak.delete("/api/connections/notes").await.status, 403);
    }
    stack.admin.post("/apis", upstream.api("ours", json!({"type": "basic"}))).await.ok();
    connect(&person(&stack, "bob").await, "ours", "a:b").await.assert_problem(403, "admin");
}

#[tokio::test]
async fn a_connection_ends_with_its_person_its_source_or_its_origin() {
    let (stack, upstream) = set_up().await;
    let ann = person(&stack, "ann").await;
    connect(&ann, "notes", "s3cr3t-of-ann").await.ok();
    connect(&person(&stack, "bob").await, "notes", "s3cr3t-of-bob").await.ok();
    stack.admin.delete("/people/bob").await.ok();
    stack.admin.send(Method::PUT, "/apis/notes", upstream.api("notes", bearer())).await.ok();
    assert_eq!(stored_connections(&stack).await, 1);
    link_in(&person(&stack, "bob").await.call("notes__listNotes", json!({})).await);

    let elsewhere = Upstream::start();
    stack.admin.send(Method::PUT, "/apis/notes", elsewhere.api("notes", bearer())).await.ok();
    link_in(&ann.call("notes__listNotes", json!({})).await);
    assert_eq!(stored_connections(&stack).await, 0);

    connect(&ann, "notes", "s3cr3t-elsewhere").await.ok();
    stack.admin.delete("/apis/notes").await.ok();
    assert_eq!(stored_connections(&stack).await, 0);
}

#[tokio::test]
async fn a_client_that_opens_links_is_asked_to_in_either_era() {
    let (stack, _upstream) = set_up().await;
    let gateway = stack.gateway.with_key(&stack.add_person("ann", json!({})).await);
    let link = link_in(&gateway.call("notes__listNotes", json!({})).await);
    let call = json!({"name": "execute", "arguments": {"name": "notes__listNotes"}});
    let send = async |headers: &[(&str, &str)], params: &Value| {
        let request = gateway
            .request(Method::POST, "/mcp")
            .header("accept", "application/json, text/event-stream");
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let text = Reply::to(request.json(&message)).await.text;
        let last = text.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or(&text);
        serde_json::from_str::<Value>(last).unwrap()
    };
    let has_link_in_text = |reply: Value| {
        reply["result"]["isError"] == true
            && reply["result"]["content"][0]["text"].as_str().unwrap().contains(&link)
    };
    // A call that asks for progress takes another way through the door.
    for meta in [json!({}), json!({"progressToken": 1})] {
        for (mode, opens_links) in [("url", true), ("form", false)] {
            let (mut call, capabilities) = (call.clone(), json!({"elicitation": {mode: {}}}));
            call["_meta"] = meta.clone();
            let client = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": {"name": "a", "version": "1"}});
            let opened = gateway
                .post(
                    "/mcp",
                    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client}),
                )
                .await;
            let in_session = send(
                &[("mcp-session-id", opened.headers["mcp-session-id"].to_str().unwrap())],
                &call,
            )
            .await;

            call["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            call["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
            let headers = [
                ("mcp-protocol-version", "2026-07-28"),
                ("mcp-method", "tools/call"),
                ("mcp-name", "execute"),
            ];
            let stateless = send(&headers, &call).await;
            if !opens_links {
                assert!(has_link_in_text(in_session) && has_link_in_text(stateless));
                continue;
            }
            assert_eq!(in_session["error"]["code"], -32042, "{in_session}");
            assert_eq!(in_session["error"]["data"]["elicitations"][0]["url"], link);
            assert_eq!(stateless["result"]["resultType"], "input_required", "{stateless}");
            assert_eq!(stateless["result"]["inputRequests"]["connect"]["params"]["url"], link);
            call["inputResponses"] = json!({"connect": {"action": "decline"}});
            assert!(has_link_in_text(send(&headers, &call).await));
        }
    }
}

#[tokio::test]
async fn a_held_call_needs_a_connection_and_runs_as_who_asked() {
    let (stack, upstream) = set_up().await;
    stack.admin.post("/policies", json!({"tools": "notes__*", "action": "approve"})).await.ok();
    let ann = person(&stack, "ann").await;
    link_in(&ann.call("notes__addNote", json!({})).await);
    let chief = stack.add_person("chief", json!({"scopes": ["admin"]})).await;
    connect(&stack.backend.with_key(&chief), "notes", "s3cr3t-of-chief").await.ok();
    connect(&ann, "notes", "s3cr3t-of-ann").await.ok();
    let held = ann.call("notes__addNote", json!({})).await.ok()["pending_approval"]["id"].take();
    let decision = format!("/approvals/{}", held.as_str().unwrap());
    stack.gateway.with_key(&chief).post(&decision, json!({"approve": true})).await.ok();
    assert_eq!(upstream.facts().writes, ["Bearer s3cr3t-of-ann"]);
}

#[tokio::test]
async fn a_server_lists_each_persons_own_tools_and_rules_hold_in_every_list() {
    let (stack, other) = tokio::join!(Locked::up(Site::new()), Locked::up(Site::new()));
    let server =
        json!({"name": "far", "url": format!("{}/mcp/all", other.gateway.url), "auth": bearer()});
    stack.admin.post("/servers", server).await.ok();
    let mut people = Vec::new();
    for (id, own_tool) in [("ann", "list_users"), ("bob", "multiply_numbers")] {
        let (key_id, key) =
            other.create_key(json!({"scopes": ["read"], "tools": ["add_numbers", own_tool]})).await;
        let (backend, gateway) = stack.clients(&stack.add_person(id, json!({})).await);
        connect(&backend, "far", &key).await.ok();
        let listed = gateway.tool_names("/mcp/all").await;
        let mut listed: Vec<_> =
            listed.iter().filter_map(|name| name.strip_prefix("far__")).collect();
        listed.sort_unstable();
        assert_eq!(listed, ["add_numbers", own_tool]);
        people.push((gateway, key_id));
    }
    let sum = || json!({"a": 2, "b": 3});
    assert_eq!(people[0].0.call("far__multiply_numbers", sum()).await.status, 404);
    other.admin.delete(&format!("/keys/{}", people[0].1)).await.ok();
    eventually("the link", async || {
        people[0].0.call("far__add_numbers", sum()).await.status == 403
    })
    .await;
    link_in(&people[0].0.call("far__add_numbers", sum()).await);
    people[1].0.call("far__add_numbers", sum()).await.ok();

    stack.admin.post("/policies", json!({"tools": "far__add*", "action": "deny"})).await.ok();
    stack.admin.delete("/tools/far__multiply_numbers").await.ok();
    for (gateway, _) in &people {
        gateway.call("far__add_numbers", sum()).await.assert_problem(403, "policy");
    }
    assert_eq!(people[1].0.call("far__multiply_numbers", sum()).await.status, 404);
}

#[tokio::test]
async fn a_connection_outlasts_a_restart_but_not_its_entry_in_the_config_file() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let config = format!(
        "[[apis]]\nname = 'notes'\nspec_url = '{}/openapi.json?token=for-the-document'\n\
         auth = {{ type = 'basic', per_person = true }}",
        upstream.url
    );
    std::fs::write(site.path().join("t.toml"), config).unwrap();
    let start = |args| site.program("gateway", args).start("gateway");
    let mut process = start(&["--config", "t.toml"][..]).await;
    process
        .client()
        .send(Method::PUT, "/connections/notes", json!({"secret": "me:s3cr3t"}))
        .await
        .ok();
    process.stop(Signal::SIGTERM).await;
    let mut process = start(&["--config", "t.toml"]).await;
    process.client().call("notes__listNotes", json!({})).await.ok();
    assert_eq!(upstream.facts().last_seen[0], "Basic bWU6czNjcjN0");
    process.stop(Signal::SIGTERM).await;
    let _process = start(&[]).await;
    assert_eq!(stored_connections(&site).await, 0);
}
