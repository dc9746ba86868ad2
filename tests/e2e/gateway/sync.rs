//! An API's life in the registry. What its calls send is tested with the importer.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, http::HeaderMap, routing::get};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::put;
use crate::harness::{Site, eventually, serve_mock};

/// Serves a document that a test can replace, and answers any other path with its `X-Key`.
struct MockApi {
    url: String,
    document: Arc<Mutex<Value>>,
    keys: Arc<Mutex<Vec<String>>>,
}

impl MockApi {
    fn start() -> Self {
        let (document, keys) = (Arc::<Mutex<Value>>::default(), Arc::<Mutex<Vec<_>>>::default());
        let (served, seen) = (document.clone(), keys.clone());
        let key = |headers: &HeaderMap| Some(headers.get("x-key")?.to_str().unwrap().to_owned());
        let spec = async move |headers: HeaderMap| {
            seen.lock().unwrap().extend(key(&headers));
            Json(served.lock().unwrap().clone())
        };
        // The gateway would hide the key in a reply that quoted it exactly.
        let echo = async move |headers: HeaderMap| {
            Json(json!({"key": key(&headers).map(|key| key.to_uppercase())}))
        };
        let url = serve_mock(Router::new().route("/spec", get(spec)).fallback(echo));
        Self { url, document, keys }
    }

    fn spec_url(&self) -> String {
        format!("{}/spec", self.url)
    }

    fn publish(&self, document: Value) {
        *self.document.lock().unwrap() = document;
    }
}

/// A document with one GET for each pair of an operation id and a summary.
fn document(server: &str, operations: &[(&str, &str)]) -> Value {
    let mut document = json!({"openapi": "3.0.3", "info": {"title": "Pets", "version": "1"}});
    document["servers"] = json!([{"url": server}]);
    for (id, summary) in operations {
        document["paths"][format!("/{id}")] =
            json!({"get": {"operationId": id, "summary": summary}});
    }
    document
}

#[tokio::test]
async fn a_sync_reports_changes_keeps_deletions_and_fails_without_harm() {
    let (site, api) = (Site::new(), MockApi::start());
    let mut process = site.serve("gateway").await;
    let gateway = process.client();
    api.publish(document(
        &api.url,
        &[("same", "A"), ("edited", "B"), ("gone", "C"), ("hidden", "D")],
    ));
    let added = gateway.post("/apis", json!({"name": "p", "spec_url": api.spec_url()})).await.ok();
    assert_eq!((&added["tool_count"], &added["skipped"]), (&json!(4), &json!([])));
    gateway.post("/skills", json!({"name": "s", "tools": ["p__same", "p__gone"]})).await.ok();
    gateway.delete("/tools/p__hidden").await.ok();

    api.publish(document(
        &api.url,
        &[("same", "A"), ("edited", "b"), ("new", "E"), ("hidden", "d")],
    ));
    let report = gateway.post("/apis/p/sync", json!({})).await.ok();
    assert_eq!(
        json!([report["added"], report["removed"], report["changed"]]),
        json!([["p__new"], ["p__gone"], ["p__edited"]])
    );
    assert_eq!(report["broken_skills"], json!([{"name": "s", "missing_tools": ["p__gone"]}]));

    api.publish(json!({"error": "down for repairs"}));
    assert_eq!(gateway.post("/apis/p/sync", json!({})).await.status, 400);
    process.stop(Signal::SIGKILL).await;
    let _process = site.serve("gateway").await;
    assert_eq!(gateway.tool_names("/mcp/all").await, ["p__same", "p__edited", "p__new"]);
    gateway.call("p__new", json!({})).await.ok();
    gateway.call("p__hidden", json!({})).await.assert_problem(404, "no tool");
}

#[tokio::test]
async fn headers_follow_neither_a_sync_nor_an_update_to_another_origin() {
    let (site, home, abroad) = (Site::new(), MockApi::start(), MockApi::start());
    let process = site.serve("gateway").await;
    let gateway = process.client();
    let key = async || gateway.call("p__ask", json!({})).await.ok()["key"].take();
    home.publish(document(&home.url, &[("ask", "")]));
    let api = json!({"name": "p", "spec_url": home.spec_url(), "headers": {"X-Key": "secret"}});
    assert!(!gateway.post("/apis", api).await.text.contains("secret"));

    home.publish(document(&abroad.url, &[("ask", "")]));
    gateway.post("/apis/p/sync", json!({})).await.assert_problem(409, &abroad.url);
    put(&gateway, "/apis/p", json!({"base_url": abroad.url})).await.assert_problem(409, "origin");
    abroad.publish(document(&home.url, &[("ask", "")]));
    put(&gateway, "/apis/p", json!({"spec_url": abroad.spec_url()})).await.ok();
    gateway.post("/apis/p/sync", json!({})).await.ok();
    assert_eq!(key().await, "SECRET");
    assert!(abroad.keys.lock().unwrap().is_empty());

    put(&gateway, "/apis/p", json!({"base_url": abroad.url, "headers": {"X-Key": "new"}}))
        .await
        .ok();
    assert_eq!(key().await, "NEW");
}

#[tokio::test]
async fn a_declared_api_may_be_in_a_file_or_come_late() {
    let (site, api) = (Site::new(), MockApi::start());
    let pets = document(&api.url, &[("ask", "")]);
    let config = format!(
        r#"apis = [{{ name = "file", spec_file = "pets.json" }}, {{ name = "late", spec_url = "{}" }}]"#,
        api.spec_url()
    );
    std::fs::write(site.path().join("t.toml"), config).unwrap();
    std::fs::write(site.path().join("pets.json"), "[]").unwrap();
    let launch = || site.program("gateway", &["--config", "t.toml"]);
    assert!(launch().run().await.failure().contains("the API file does not import: "));

    std::fs::write(site.path().join("pets.json"), pets.to_string()).unwrap();
    let process = launch().start("gateway").await;
    let gateway = process.client();
    gateway.call("file__ask", json!({})).await.ok();
    gateway.call("late__ask", json!({})).await.assert_problem(503, "late has not been imported");
    assert_eq!(gateway.get("/health").await.ok()["checks"]["api:late"]["status"], "degraded");
    api.publish(pets);
    eventually("the late API", async || gateway.call("late__ask", json!({})).await.status == 200)
        .await;
    assert_eq!(gateway.post("/apis/late/sync", json!({})).await.ok()["changed"], json!([]));
}
