//! An API's health, and the commands that take a part of one and sync it.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, extract::Path, http::StatusCode, routing::get};
use serde_json::{Value, json};

use super::put;
use crate::harness::{Client, Cut, Cutter, Gitea, Site, serve_mock};

/// What `/health` and the API's own entry say is wrong with it.
async fn fault(gateway: &Client, api: &str) -> Option<String> {
    let check = gateway.get("/health").await.ok()["checks"][format!("api:{api}")].take();
    assert_eq!(gateway.get(&format!("/apis/{api}")).await.ok()["error"], check["detail"]);
    assert_eq!(check["status"], if check["detail"].is_null() { "healthy" } else { "degraded" });
    check["detail"].as_str().map(str::to_owned)
}

#[tokio::test]
async fn an_apis_health_is_what_its_calls_met() {
    let answer = async |Path(code): Path<u16>| (StatusCode::from_u16(code).unwrap(), "private");
    let mock = serve_mock(Router::new().route("/{code}", get(answer)));
    let mut relay = Cutter::to(mock.trim_start_matches("http://").parse().unwrap()).await;
    let site = Site::new();
    let process = site.serve("gateway").await;
    let gateway = process.client();
    let code = json!({"name": "code", "in": "path", "schema": {"type": "integer"}});
    let spec = json!({"openapi": "3.0.3", "paths": {"/{code}": {"get": {"operationId": "get", "parameters": [code]}}}});
    for (name, field, value) in
        [("shared", "secret", json!("a key")), ("own", "per_person", json!(true))]
    {
        let auth = json!({"type": "header", "name": "X-Key", field: value});
        let base_url = format!("http://{}", relay.address);
        gateway
            .post("/apis", json!({"name": name, "spec": spec, "base_url": base_url, "auth": auth}))
            .await
            .ok();
    }
    put(&gateway, "/connections/own", json!({"secret": "my key"})).await.ok();
    let after = async |api: &str, codes: &[u16]| {
        for code in codes {
            gateway.call(&format!("{api}__get"), json!({"code": code})).await;
        }
        fault(&gateway, api).await
    };

    assert_eq!(after("own", &[404, 404, 404, 401, 401, 401]).await, None);
    assert!(after("shared", &[401, 401, 401]).await.unwrap().contains("401 Unauthorized"));
    assert_eq!(after("shared", &[200, 500, 500, 404, 500, 500]).await, None);
    let failing = after("shared", &[500]).await.unwrap();
    assert!(failing.contains("last 3 calls") && !failing.contains("private"), "{failing}");
    assert!(after("shared", &[200, 503]).await.unwrap().contains("503"));

    relay.arm("", Cut::BeforeSending).await;
    assert!(after("own", &[200]).await.unwrap().contains("refused"));
    gateway.call("own__nope", json!({})).await.assert_problem(404, "own__get");
    relay.mend().await;
    assert_eq!(after("own", &[200]).await, None);
}

#[tokio::test]
async fn the_command_line_takes_some_operations_warns_and_syncs() {
    let operation = |id: &str, tag: &str| json!({"get": {"operationId": id, "tags": [tag]}});
    let paths = json!({"/a": operation("a", "pets"), "/b": operation("b", "admin"), "/c": operation("c", "admin")});
    let document =
        json!({"openapi": "3.0.3", "servers": [{"url": "https://api.test/v1"}], "paths": paths});
    let document = Arc::new(Mutex::new(document));
    let served = document.clone();
    let mock =
        serve_mock(Router::new().fallback(async move || Json(served.lock().unwrap().clone())));
    let site = Site::new();
    let process = site.serve("gateway").await;
    let gateway = process.client();
    let run = async |args: &[&str]| site.toolyard(args).run().await;

    let add = ["api", "add", "p", &mock, "--base-url", &mock, "--tag"];
    assert!(run(&[&add[..], &["pet"]].concat()).await.failure().contains("admin, pets"));
    let added = run(&[&add[..], &["pets", "--operation", "GET /c"]].concat()).await.success();
    assert!(
        added.contains("warning: p: `base_url` has no path") && added.contains("/v1"),
        "{added}"
    );
    assert_eq!(gateway.tool_names("/mcp/all").await, ["p__a", "p__c"]);

    document.lock().unwrap()["paths"] = json!({"/b": operation("b", "admin"), "/c": operation("c", "admin"), "/d": operation("d", "pets")});
    let synced = run(&["api", "sync", "p"]).await.success();
    let changes =
        "added    p__d\nremoved  p__a\nSynced p: 1 added, 1 removed, 0 changed, 2 in all.\n";
    assert!(synced.starts_with(changes), "{synced}");
    assert!(run(&["api", "sync", "q"]).await.failure().contains(r#"no API "q""#));

    let shown = gateway.get("/apis/p").await.ok();
    assert_eq!(put(&gateway, "/apis/p", shown.clone()).await.ok(), shown);
    let moved = put(&gateway, "/apis/p", json!({"base_url": format!("{mock}/v1")})).await.ok();
    assert_eq!((&moved["tool_count"], &moved["warnings"]), (&json!(2), &Value::Null));
    let whole = json!({"base_url": mock, "tags": [], "operations": []});
    assert_eq!(put(&gateway, "/apis/p", whole).await.ok()["tool_count"], 3);
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_part_of_gitea_takes_an_attachment_and_shows_when_it_is_down() {
    let mut gitea = Gitea::start().await;
    let account = gitea.add_account("owner").await;
    account.api.post("/user/repos", json!({"name": "r"})).await.ok();
    let site = Site::new();
    let process = site.serve("gateway").await;
    let gateway = process.client();
    let api = json!({
        "name": "git",
        "spec_url": format!("{}/swagger.v1.json", gitea.url),
        "headers": {"Authorization": format!("token {}", account.token)},
        "tags": ["issue"],
        "operations": ["!DELETE *"],
    });
    gateway.post("/apis", api).await.ok();
    let tools = gateway.tool_names("/mcp/all").await;
    assert!(!tools.iter().any(|it| it == "git__repoGet" || it == "git__issueDelete"), "{tools:?}");

    let issue = json!({"owner": "owner", "repo": "r", "body": {"title": "A fault"}});
    gateway.call("git__issueCreateIssue", issue.clone()).await.ok();
    let file = json!({"attachment": {"base64": "aMOp", "filename": "log.txt"}});
    let upload = json!({"owner": "owner", "repo": "r", "index": 1, "body": file});
    let attached = gateway.call("git__issueCreateIssueAttachment", upload).await.ok();
    let download = attached["browser_download_url"].as_str().unwrap().to_owned();
    assert_eq!(Client::new(download).get("").await.text, "hé");

    assert_eq!(fault(&gateway, "git").await, None);
    gitea.stop().await;
    gateway.call("git__issueCreateIssue", issue).await;
    assert!(fault(&gateway, "git").await.unwrap().contains(&gitea.url));
}
