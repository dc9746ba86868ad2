//! An MCP server on the official TypeScript SDK, with that SDK's OAuth.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::{agree, assert_not_stored, authorize, hand_in, link_in, status_of};
use crate::{
    harness::{Client, Locked, Process, Site, eventually},
    third_party::program,
};

/// The server, a client of its controls, and the place that keeps its port free.
async fn start_server() -> (Process, Client, Site) {
    let site = Site::new();
    let port = site.port("mcp-utility").to_string();
    let process =
        program(&site, "node", &["oauth_server.js", &port]).start_until("listening").await;
    (process, site.client("mcp-utility"), site)
}

async fn tools_of(gateway: &Client) -> Vec<String> {
    let names = gateway.tool_names("/mcp/all").await.into_iter();
    names.filter_map(|name| name.strip_prefix("desk__").map(str::to_owned)).collect()
}

async fn who(gateway: &Client) -> Value {
    gateway.call("desk__whoami", json!({})).await.ok()
}

#[tokio::test]
#[ignore = "needs Node and the TypeScript SDK"]
async fn a_server_is_added_by_its_url_alone_and_each_person_has_their_own_session_and_tools() {
    let (stack, (_process, server, _site)) = (Locked::up(Site::new()).await, start_server().await);
    let replica = stack.program("gateway", &["--port", "0"]).start("gateway").await;
    let url = format!("{}/mcp", server.url);
    let add = stack.toolyard(&["server", "add", "desk", &url, "--key", &stack.admin_token]);
    assert!(add.run().await.success().contains("toolyard connection add desk"));
    let mut keys = Vec::new();
    for id in ["ann", "bob", "cat"] {
        keys.push(stack.add_person(id, json!({})).await);
    }
    let [(anns_page, ann), (bobs_page, bob), (cats_page, cat)] =
        [0, 1, 2].map(|at| stack.clients(&keys[at]));
    authorize(&anns_page, "desk", "ann").await;
    authorize(&bobs_page, "desk", "bob").await;
    let mut mixed_up = agree(&cats_page, "desk", "cat").await;
    mixed_up["iss"] = "http://127.0.0.1/another".into();
    hand_in(&cats_page, "desk", &mixed_up)
        .await
        .assert_problem(403, "not from the authorization server");

    assert_eq!(tools_of(&ann).await, ["whoami", "only_ann"]);
    assert_eq!(tools_of(&bob).await, ["whoami", "only_bob"]);
    assert_eq!([tools_of(&cat).await, tools_of(&stack.admin).await], [["connect"]; 2]);
    assert_eq!(
        link_in(&cat.call("desk__connect", json!({})).await),
        link_in(&cat.call("desk__whoami", json!({})).await)
    );
    assert_eq!(bob.call("desk__only_ann", json!({})).await.status, 404);
    for (gateway, own) in [(&bob, true), (&stack.admin, false)] {
        let search = json!({"name": "list_tools", "arguments": {"query": "the desk of ann"}});
        let seen = [
            gateway.get("/tools?source=desk").await.text,
            gateway.get("/tools/desk__whoami").await.text,
            gateway.rpc("/mcp", "tools/call", search).await.to_string(),
        ];
        let is_own = |text: &String| !text.contains("desk of ann") && !text.contains("only_ann");
        assert!(seen.iter().all(is_own) && seen[1].contains("desk of bob") == own, "{seen:?}");
    }
    let (anns, bobs) = (who(&ann).await, who(&bob).await);
    assert_eq!([&anns["account"], &bobs["account"], &anns["token"]], ["ann", "bob", "[hidden]"]);
    assert!(anns["session"] != bobs["session"] && anns["session"] == who(&ann).await["session"]);
    assert_eq!(ann.get("/tools/desk__only_ann").await.ok()["description"], "Listed for [hidden].");
    assert_not_stored(&stack, "token-of-");

    let replicas = [ann.clone(), replica.client().with_key(&keys[0])];
    eventually("her tools on the other replica", async || tools_of(&replicas[1]).await.len() == 2)
        .await;
    who(&replicas[1]).await;
    let before = server.post("/expire", json!({})).await.ok();
    for answer in join_all((0..20).map(|at| who(&replicas[at % 2]))).await {
        assert_eq!(answer["account"], "ann");
    }
    let after = server.get("/counts").await.ok();
    assert_eq!(
        after,
        json!({"registrations": 1, "refreshes": 1, "calls": before["calls"].as_u64().unwrap() + 20})
    );

    server.post("/revoke-all", json!({})).await.ok();
    ann.call("desk__whoami", json!({})).await.assert_problem(403, "connect again");
    assert_eq!(status_of(&anns_page, "desk").await, "not_connected");
    eventually("the tool that connects", async || tools_of(&replicas[1]).await == ["connect"])
        .await;
    authorize(&anns_page, "desk", "ann").await;
    assert_eq!(who(&replicas[1]).await["account"], "ann");
}

#[tokio::test]
#[ignore = "needs Node and the TypeScript SDK"]
async fn an_admin_connects_one_account_for_everyone() {
    let (stack, (_process, server, _site)) = (Locked::up(Site::new()).await, start_server().await);
    let desk =
        json!({"name": "desk", "url": format!("{}/mcp", server.url), "auth": {"type": "oauth"}});
    let added = stack.admin.post("/servers", desk).await.ok();
    assert!(added["error"].as_str().unwrap().contains("An admin can open"), "{added}");
    authorize(&stack.backend.with_key(&stack.admin_token), "desk", "team").await;
    let updated = stack.admin.send(Method::PUT, "/servers/desk", added).await.ok();
    assert_eq!((&updated["tool_count"], &updated["error"]), (&json!(2), &Value::Null));
    server.post("/expire", json!({})).await.ok();
    assert_eq!(who(&stack.gateway.with_key(&stack.key(&["write"]).await)).await["account"], "team");
}
