use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};

use super::{data, up};
use crate::harness::{Process, Site};

/// How many users, documents, skills and agents there are.
async fn totals(site: &Site) -> Value {
    let gateway = site.client("gateway");
    let lists = [
        gateway.call("list_users", json!({})).await,
        gateway.call("list_documents", json!({})).await,
        gateway.get("/skills").await,
        gateway.get("/agents").await,
    ];
    lists.map(|list| list.ok()["total"].take()).into()
}

/// Starts with the samples, and deletes one of each kind.
async fn delete_some(site: &Site) -> Process {
    let restoring = site.toolyard(&["up"]).with("TOOLYARD_RESTORE_SAMPLES", true);
    let stack = restoring.start_until("Toolyard is up").await;
    let gateway = site.client("gateway");
    let before = totals(site).await;
    gateway.call("delete_user", json!({"user_id": "1"})).await.ok();
    gateway.call("delete_document", json!({"document_id": "team-handbook"})).await.ok();
    gateway.delete("/skills/weather-and-time").await.ok();
    gateway.delete("/agents/analyst").await.ok();
    assert_eq!([&before[0], &before[2], &before[3]], [3, 4, 2]);
    stack
}

async fn deleted_samples_stay_deleted(site: &Site) {
    // The second round shows that they can be restored.
    for _ in 0..2 {
        let mut stack = delete_some(site).await;
        let left = totals(site).await;
        stack.stop(Signal::SIGKILL).await;
        stack = up(site).await;
        assert_eq!(totals(site).await, left);
        stack.stop(Signal::SIGTERM).await;
    }
}

#[tokio::test]
async fn on_sqlite_and_after_an_import() {
    let (old, new) = (Site::new(), Site::new());
    deleted_samples_stay_deleted(&old).await;

    let _service = old.serve("mcp-knowledge").await;
    let knowledge = old.client("mcp-knowledge");
    let listed = knowledge.call("list_documents", json!({})).await.ok();
    for document in listed["documents"].as_array().unwrap() {
        knowledge
            .call("delete_document", json!({"document_id": document["document_id"]}))
            .await
            .ok();
    }
    let export = old.path().join("export.jsonl").display().to_string();
    old.toolyard(&["export", &export]).run().await.success();
    new.toolyard(&["import", &export]).run().await.success();
    let _stack = up(&new).await;
    assert_eq!(totals(&new).await, json!([3, 0, 4, 2]));
}

#[tokio::test]
async fn in_a_store_from_before_they_were_noted() {
    let site = Site::new();
    delete_some(&site).await.stop(Signal::SIGTERM).await;
    for file in ["users.db", "knowledge.db", "gateway.db"] {
        let url = format!("sqlite://{}", data(&site).join(file).display());
        let mut store = SqliteConnection::connect(&url).await.unwrap();
        let undo = "DROP TABLE samples; DELETE FROM _sqlx_migrations WHERE version = $1";
        let version = match file {
            "gateway.db" => 3,
            "users.db" => 2,
            _ => 2,
        };
        sqlx::query(undo).bind(version).execute(&mut store).await.unwrap();
        store.close().await.unwrap();
    }
    let _stack = up(&site).await;
    assert_eq!(totals(&site).await, json!([2, 4, 3, 1]));
}

#[tokio::test]
#[ignore = "run by `make test-postgres`"]
async fn on_postgres() {
    deleted_samples_stay_deleted(&Site::new().with_postgres().await).await;
}

#[tokio::test]
#[ignore = "run by `make test-neo4j`"]
async fn on_neo4j() {
    let mut site = Site::new();
    for name in ["NEO4J_URI", "NEO4J_USER", "NEO4J_PASSWORD"] {
        site = site.with(name, std::env::var(name).expect("run this by scripts/with-neo4j.sh"));
    }
    deleted_samples_stay_deleted(&site).await;
}
