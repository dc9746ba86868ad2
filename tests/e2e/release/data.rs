//! Opens the stores that the release wrote, reads them back, and goes on where it stopped.

use axum::{Json, Router, http::HeaderMap, http::Uri};
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::{recorded, recorded_json};
use crate::harness::{Site, serve_mock};

#[tokio::test]
async fn the_sqlite_files_open_whole() {
    let site = Site::new();
    let data = site.setting("TOOLYARD_DATA_DIR");
    std::fs::create_dir(data).unwrap();
    let mut unpack = std::process::Command::new("tar");
    unpack.arg("-xzf").arg(recorded("data/sqlite.tar.gz")).args(["-C", data]);
    assert!(unpack.status().unwrap().success());
    read_back(site, recorded_json("data/sqlite.json")).await;
}

#[tokio::test]
#[ignore = "run by `make test-release-servers`"]
async fn the_released_servers_open_whole() {
    let site = Site::new().with_postgres().await.with_neo4j();
    let dump = std::fs::read_to_string(recorded("data/postgres.sql")).unwrap();
    let mut database = PgConnection::connect(site.setting("DATABASE_URL")).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(dump)).execute(&mut database).await.unwrap();
    read_back(site, recorded_json("data/servers.json")).await;
}

#[tokio::test]
async fn the_export_imports_whole() {
    let (site, export) = (Site::new(), recorded("data/export.jsonl"));
    site.toolyard(&["import", export.to_str().unwrap()]).run().await.success();
    let _stack = site.toolyard(&["up"]).start_until("Toolyard is up").await;
    let record = recorded_json("data/sqlite.json");
    let reads = record["reads"].as_array().unwrap().iter();
    let of_documents = reads.filter(|read| read["path"].as_str().unwrap().contains("document"));
    assert_eq!(repeat(&site, &record["key"], of_documents).await, 4);
}

async fn read_back(site: Site, record: Value) {
    let echo = async |uri: Uri, headers: HeaderMap| {
        Json(json!({"query": uri.query(), "key": headers["x-api-key"].to_str().unwrap()
            == "recorded-header-value"}))
    };
    let site = site
        .with("TOOLYARD_AUTH", "required")
        .with("TOOLYARD_SECRET", "a secret for recorded data")
        .with("TOOLYARD_GATEWAY_KEY", "a key for recorded data")
        .with("TOOLYARD_AUDIT_RETENTION", "3650d")
        // The header is tied to the API's recorded origin, so the mock is reached as its proxy.
        .with("HTTP_PROXY", serve_mock(Router::new().fallback(echo)));
    let _stack = site.toolyard(&["up"]).start_until("Toolyard is up").await;
    assert_eq!(repeat(&site, &record["key"], record["reads"].as_array().unwrap().iter()).await, 14);

    let text = |field: &str| record[field].as_str().unwrap();
    let [gateway, backend] = ["gateway", "backend"].map(|it| site.client(it).with_key(text("key")));
    let orders = gateway.call("shop__listOrders", json!({"page[size]": 2})).await.ok();
    assert_eq!(orders, json!({"query": "page%5Bsize%5D=2", "key": true}));
    gateway.call("shop__wipeOrders", json!({})).await.assert_problem(403, "policy");
    let found = gateway.call("query_knowledge_base", json!({"question": "high water"})).await.ok();
    assert_eq!(found["passages"][0]["document_id"], "tide-table");
    let old =
        format!("/keys/{}", gateway.get("/keys").await.ok()["keys"][0]["id"].as_str().unwrap());
    let reader = gateway.post("/keys", json!({"name": "reader", "scopes": ["read"]})).await.ok();
    let reader = gateway.with_key(reader["key"].as_str().unwrap());
    let in_default = json!({"question": "high water", "collections": ["default"]});
    assert_eq!(ids(&reader.call("query_knowledge_base", in_default).await.ok()), ids(&found));
    // A document that is stored again gets a time.
    let listed = reader.call("list_documents", json!({})).await.ok();
    assert_eq!(listed, gateway.call("list_documents", json!({})).await.ok());
    let is_untouched = |it: &Value| it["collection"] == "default" && it["updated_at"].is_null();
    assert!(listed["documents"].as_array().unwrap().iter().all(is_untouched), "{listed}");

    // The release's key becomes a person's, and a new key of theirs goes on with what it began.
    let scopes = json!(["admin"]);
    gateway.post("/people", json!({"name": "heir", "scopes": scopes})).await.ok();
    gateway.send(Method::PATCH, &old, json!({"person": "heir"})).await.ok();
    let new = gateway
        .post("/keys", json!({"name": "new", "person": "heir", "scopes": scopes}))
        .await
        .ok();
    let backend = backend.with_key(new["key"].as_str().unwrap());
    backend.get(&format!("/api/conversations/{}", text("conversation"))).await.ok();

    let approve = json!({"approve": true});
    let held = gateway.post(&format!("/approvals/{}", text("held")), approve.clone()).await.ok();
    assert_eq!(held["status"], "succeeded");
    let reply = backend.post(&format!("/api/approvals/{}", text("waiting")), approve).await.ok();
    assert_eq!(reply["tool_calls"][0]["is_error"], false, "{reply}");
    assert_eq!(reply["conversation_id"], text("conversation"));
    assert_eq!(gateway.call("list_users", json!({})).await.ok()["total"], 0);
}

fn ids(found: &Value) -> Vec<Value> {
    found["passages"].as_array().unwrap().iter().map(|it| it["document_id"].clone()).collect()
}

/// Makes the recorded reads again, and returns how many there were.
async fn repeat(site: &Site, key: &Value, reads: impl Iterator<Item = &Value>) -> usize {
    let mut count = 0;
    for read in reads {
        let client = site.client(read["service"].as_str().unwrap()).with_key(key.as_str().unwrap());
        let path = read["path"].as_str().unwrap();
        let reply = match read["body"].clone() {
            Value::Null => client.get(path).await,
            body => client.post(path, body).await,
        };
        assert_eq!(losses(&read["answer"], &reply.ok(), path), [""; 0]);
        count += 1;
    }
    count
}

/// Where `now` lacks or has changed what `then` had. New fields are no loss.
fn losses(then: &Value, now: &Value, at: &str) -> Vec<String> {
    match (then, now) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .flat_map(|(name, field)| losses(field, &now[name], &format!("{at}.{name}")))
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).flat_map(|(then, now)| losses(then, now, at)).collect()
        }
        _ if then == now => Vec::new(),
        _ => vec![format!("{at}: {then} is now {now}")],
    }
}

#[test]
fn a_lost_field_or_entry_is_found() {
    let then = json!({"keys": [{"id": 1}], "total": 1});
    assert!(losses(&then, &json!({"keys": [{"id": 1, "new": 2}], "total": 1}), "").is_empty());
    assert_eq!(losses(&then, &json!({"keys": [{}], "total": 1}), ""), [".keys.id: 1 is now null"]);
    assert_eq!(losses(&then, &json!({"keys": [], "total": 0}), "").len(), 2);
}
