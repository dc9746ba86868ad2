use std::sync::{Arc, Mutex};

use axum::{Json, Router, http::HeaderMap, routing::post};
use futures::future::join_all;
use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};

use super::{add_policy, approval_path, records};
use crate::harness::{Client, Locked, Site, eventually, serve_mock};

type Requests = Arc<Mutex<Vec<(HeaderMap, Value)>>>;

/// Adds the tool `bank__pay`, which needs approval and never answers a payment of 0.
async fn add_bank(admin: &Client) -> Requests {
    let requests = Requests::default();
    let seen = requests.clone();
    let pay = async move |headers: HeaderMap, Json(body): Json<Value>| {
        seen.lock().unwrap().push((headers, body.clone()));
        if body["amount"] == 0 {
            std::future::pending::<()>().await;
        }
        Json(json!({"paid": body["amount"]}))
    };
    let body = json!({"content": {"application/json": {"schema": {"type": "object"}}}});
    let paths = json!({"/pay": {"post": {"operationId": "pay", "requestBody": body}}});
    let spec =
        json!({"openapi": "3.1.0", "info": {"title": "Bank", "version": "1"}, "paths": paths});
    let base_url = serve_mock(Router::new().route("/pay", post(pay)));
    admin.post("/apis", json!({"name": "bank", "spec": spec, "base_url": base_url})).await.ok();
    add_policy(admin, "approve", "bank__*").await;
    requests
}

async fn ask_to_pay(gateway: &Client, amount: u64) -> String {
    approval_path(&gateway.call("bank__pay", json!({"body": {"amount": amount}})).await)
}

async fn twenty_approvals_run_a_call_once(site: Site) {
    let stack = Locked::up(site).await;
    let requests = add_bank(&stack.admin).await;
    let replica = stack.program("gateway", &["--port", "0"]).start("gateway").await;
    let (id, key) = stack.create_key(json!({"scopes": ["write", "approve"]})).await;
    let gateways = [stack.gateway.with_key(&key), replica.client().with_key(&key)];
    let path = ask_to_pay(&gateways[0], u64::MAX).await;
    assert!(requests.lock().unwrap().is_empty());
    assert_eq!(gateways[1].get("/approvals?status=pending").await.ok()["total"], 1);

    let approving = (0..20).map(|n| gateways[n % 2].post(&path, json!({"approve": true})));
    let (ran, refused): (Vec<_>, Vec<_>) =
        join_all(approving).await.into_iter().partition(|it| it.status == 200);
    refused.iter().for_each(|reply| reply.assert_problem(409, "no longer pending"));
    assert_eq!((ran.len(), &ran[0].json["status"]), (1, &json!("succeeded")));
    assert_eq!(gateways[0].get(&path).await.ok()["result"], ran[0].json["result"]);
    let [(headers, body)] = &requests.lock().unwrap().clone()[..] else {
        panic!("not one request")
    };
    assert_eq!(*body, json!({"amount": u64::MAX}));
    assert!(!format!("{headers:?}").contains(&key));

    let filter = format!("caller=key:{id}&action=call&tool=bank__*&since=1h");
    let outcomes = async || {
        json!(
            records(&stack.admin, &filter)
                .await
                .iter()
                .map(|it| &it["outcome"])
                .collect::<Vec<_>>()
        )
    };
    eventually("both records", async || outcomes().await == json!(["pending", "ok"])).await;
}

#[tokio::test]
async fn twenty_approvals_on_two_replicas_run_a_call_once() {
    twenty_approvals_run_a_call_once(Site::new()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn twenty_approvals_run_a_call_once_on_postgres() {
    twenty_approvals_run_a_call_once(Site::new().with_postgres().await).await;
}

#[tokio::test]
async fn only_its_caller_with_the_scope_or_an_admin_decides_a_call() {
    let stack = Locked::up(Site::new()).await;
    let requests = add_bank(&stack.admin).await;
    let (id, key) = stack.create_key(json!({"scopes": ["write"]})).await;
    let (owner, stranger) =
        (stack.gateway.with_key(&key), stack.clients(&stack.key(&["approve"]).await).1);
    let (approved, rejected, orphaned) =
        (ask_to_pay(&owner, 1).await, ask_to_pay(&owner, 2).await, ask_to_pay(&owner, 3).await);
    let yes = || json!({"approve": true});
    owner.post(&approved, yes()).await.assert_problem(403, "`approve`");
    stranger.post(&approved, yes()).await.assert_problem(404, "no approval");
    assert_eq!(stranger.get("/approvals").await.ok()["total"], 0);

    let toolyard = async |action, path: &str| {
        let command = stack.toolyard(&["approvals", action, path.rsplit('/').next().unwrap()]);
        command.with("TOOLYARD_API_KEY", &stack.admin_token).run().await
    };
    assert!(toolyard("approve", &approved).await.success().contains("\"paid\": 1"));
    toolyard("reject", &rejected).await.success();
    assert!(toolyard("approve", &rejected).await.failure().contains("rejected"));
    assert_eq!(owner.get(&approved).await.ok()["decided_by"], "token:admin");

    let policy = add_policy(&stack.admin, "deny", "bank__pay").await;
    stack.admin.post(&orphaned, yes()).await.assert_problem(403, "A policy denies");
    stack.admin.delete(&format!("/policies/{}", policy["id"].as_str().unwrap())).await.ok();
    stack.admin.delete(&format!("/keys/{id}")).await.ok();
    stack.admin.post(&orphaned, yes()).await.assert_problem(403, "revoked");
    assert_eq!(requests.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn an_approval_expires() {
    let site = Site::new().with("TOOLYARD_APPROVAL_TIMEOUT", "100ms");
    let (_process, gateway) = (site.serve("gateway").await, site.client("gateway"));
    let requests = add_bank(&gateway).await;
    let path = ask_to_pay(&gateway, 1).await;
    eventually("the expiry", async || gateway.get(&path).await.ok()["status"] == "expired").await;
    gateway.post(&path, json!({"approve": true})).await.assert_problem(409, "expired");
    assert!(requests.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_crash_during_an_approved_call_leaves_an_unknown_outcome() {
    let site = Site::new().with("TOOLYARD_TOOL_TIMEOUT", "4s");
    let (mut process, gateway) = (site.serve("gateway").await, site.client("gateway"));
    let requests = add_bank(&gateway).await;
    let path = ask_to_pay(&gateway, 0).await;
    tokio::spawn(gateway.request(Method::POST, &path).json(&json!({"approve": true})).send());
    eventually("the payment", async || requests.lock().unwrap().len() == 1).await;
    process.stop(Signal::SIGKILL).await;

    let _process = site.serve("gateway").await;
    eventually("the doubt", async || gateway.get(&path).await.ok()["status"] == "unknown").await;
    gateway.post(&path, json!({"approve": true})).await.assert_problem(409, "unknown");
    assert_eq!(records(&gateway, "outcome=unknown").await[0]["tool"], "bank__pay");
    assert_eq!(requests.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn no_tool_can_approve_chat_or_administer_through_toolyards_own_api() {
    let stack = Site::new().up().await;
    let gateway = &stack.gateway;
    let requests = add_bank(gateway).await;
    let path = ask_to_pay(gateway, 1).await;
    for (name, url) in [("g", &gateway.url), ("b", &stack.backend.url)] {
        gateway
            .post("/apis", json!({"name": name, "spec_url": format!("{url}/openapi.json")}))
            .await
            .ok();
    }
    let decision = json!({"id": path.rsplit('/').next(), "body": {"approve": true}});
    for (tool, arguments) in [
        ("g__decide_approval", decision.clone()),
        ("b__post_decision", decision),
        ("g__add_policy", json!({"body": {"tools": "*", "action": "allow"}})),
        ("g__create_key", json!({"body": {"name": "mine"}})),
        ("b__post_chat", json!({"body": {"message": "Add 1 and 2"}})),
        ("b__get_chat", json!({"message": "Add 1 and 2"})),
    ] {
        gateway.call(tool, arguments).await.assert_problem(502, "no request that a tool sends");
    }
    let chat_server = json!({"name": "chat", "url": format!("{}/mcp", stack.backend.url)});
    assert_eq!(gateway.post("/servers", chat_server).await.ok()["tool_count"], 0);
    assert!(requests.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_call_is_checked_before_it_is_held_and_bound_to_its_target() {
    let stack = Locked::up(Site::new()).await;
    let (admin, requests) = (&stack.admin, add_bank(&stack.admin).await);
    add_policy(admin, "approve", "delete_user").await;
    admin.call("bank__pay", json!({"nonsense": 1})).await.assert_problem(400, "nonsense");
    admin.call("delete_user", json!({})).await.assert_problem(400, "user_id");
    assert_eq!(admin.get("/approvals").await.ok()["total"], 0);
    approval_path(&admin.call("DeleteUser", json!({"userId": "1"})).await);

    let caller = stack.clients(&stack.key(&["write"]).await).1;
    let (withdrawn, moved) = (ask_to_pay(&caller, 1).await, ask_to_pay(&caller, 2).await);
    caller.post(&withdrawn, json!({"approve": true})).await.assert_problem(403, "approve");
    assert_eq!(caller.post(&withdrawn, json!({"approve": false})).await.ok()["status"], "rejected");

    let elsewhere =
        format!("{}/v2", admin.get("/apis/bank").await.ok()["origins"][0].as_str().unwrap());
    let repoint = admin.request(Method::PUT, "/apis/bank").json(&json!({"base_url": elsewhere}));
    crate::harness::Reply::to(repoint).await.ok();
    let approval = admin.post(&moved, json!({"approve": true})).await.ok();
    assert_eq!(approval["status"], "failed");
    assert!(approval["error"].as_str().unwrap().contains("bank was changed"), "{approval}");
    assert!(requests.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_policy_that_cannot_be_read_denies() {
    use sqlx::{Connection, Executor};
    let stack = Site::new().up().await;
    let file = format!("sqlite://{}/gateway.db", stack.setting("TOOLYARD_DATA_DIR"));
    let mut store = sqlx::SqliteConnection::connect(&file).await.unwrap();
    let add = || stack.gateway.call("add_numbers", json!({"a": 1, "b": 2}));
    let newer = r#"{"tools": "is_prime", "action": "approve", "only_on": "mondays"}"#;
    for (name, record, adding) in [("newer", newer, 200), ("garbled", "{", 403)] {
        let insert = sqlx::query("INSERT INTO entries VALUES ('policy', $1, 1, $2)");
        insert.bind(name).bind(record).execute(&mut store).await.unwrap();
        store.execute("UPDATE revision SET latest = latest + 1").await.unwrap();
        assert_eq!(stack.gateway.get(&format!("/policies/{name}")).await.ok()["action"], "deny");
        stack.gateway.call("is_prime", json!({"number": 7})).await.assert_problem(403, "policy");
        assert_eq!(add().await.status, adding);
    }
    let health = stack.gateway.get("/health").await.ok();
    assert_eq!(health["checks"]["unreadable:garbled"]["status"], "degraded");
    stack.gateway.delete("/policies/garbled").await.ok();
    add().await.ok();
}
