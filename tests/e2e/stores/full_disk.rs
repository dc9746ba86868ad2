use std::{fs::File, io::Read, path::Path};

use axum::{Json, Router, routing::post};
use nix::sys::{signal::Signal, statvfs::statvfs};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{STORES, data, up};
use crate::harness::{Reply, Site, serve_mock};

const MIB: u64 = 1 << 20;

/// With an embedder that takes no time over a long document.
fn on_small_disk() -> (TempDir, Site) {
    let disk = std::env::var("SMALL_DISK").expect("run this by scripts/with-small-disk.sh");
    let folder = TempDir::new_in(disk).unwrap();
    let embed = async |Json(request): Json<Value>| {
        let texts = 0..request["input"].as_array().unwrap().len();
        let vectors = texts.map(|index| json!({"index": index, "embedding": [0.6, 0.8]}));
        Json(json!({"data": vectors.collect::<Value>()}))
    };
    let site = Site::new()
        .capped()
        .with("TOOLYARD_DATA_DIR", folder.path().display())
        .with("TOOLYARD_EMBEDDING_URL", serve_mock(Router::new().route("/embeddings", post(embed))))
        .with("TOOLYARD_EMBEDDING_MODEL", "constant");
    (folder, site)
}

fn free(site: &Site) -> u64 {
    let disk = statvfs(&data(site)).unwrap();
    disk.blocks_available() * disk.fragment_size()
}

/// Lengthens a file until only `left` bytes of the disk are free.
fn fill(site: &Site, name: impl AsRef<Path>, left: u64) {
    let mut file = File::options().create(true).append(true).open(data(site).join(name)).unwrap();
    std::io::copy(&mut std::io::repeat(0).take(free(site) - left), &mut file).unwrap();
}

async fn add(site: &Site, title: &str, lines: usize) -> Reply {
    let content: String =
        (0..lines).map(|line| format!("Line {line} is about the tides.\n\n")).collect();
    let document = json!({"title": title, "text": content});
    site.client("mcp-knowledge").call("add_document", document).await
}

async fn every_store_takes_a_write(site: &Site, name: &str) {
    add(site, name, 100).await.ok();
    let gateway = site.client("gateway");
    gateway.call("create_user", json!({"name": name, "email": "a@example.com"})).await.ok();
    gateway.post("/keys", json!({"name": name, "scopes": ["read"]})).await.ok();
    let backend = site.client("backend");
    let turn = backend.post("/api/chat", json!({"message": "Get user 2"})).await.ok();
    let conversation = turn["conversation_id"].as_str().unwrap();
    backend.get(&format!("/api/conversations/{conversation}")).await.ok();
}

#[tokio::test]
#[ignore = "run by `make test-full-disk`"]
async fn it_shows_in_the_health_of_every_store() {
    let (_folder, site) = on_small_disk();
    let _stack = up(&site).await;
    fill(&site, "other", 0);
    for (service, file) in STORES {
        let health = site.client(service).get("/health").await.ok();
        assert_eq!(health["status"], "degraded", "{health}");
        assert!(health.to_string().contains(&format!("{file} is full")), "{health}");
    }
    add(&site, "Tides", 20_000).await.assert_problem(503, "is full");

    std::fs::remove_file(data(&site).join("other")).unwrap();
    every_store_takes_a_write(&site, "later").await;
    for (service, _) in STORES {
        assert_eq!(site.client(service).get("/health").await.ok()["status"], "healthy");
    }
}

#[tokio::test]
#[ignore = "run by `make test-full-disk`"]
async fn an_upload_that_does_not_fit_gives_its_space_back() {
    // With the more room, it fits in the log but not a second time in the database.
    for room in [2 * MIB, 7 * MIB] {
        let (_folder, site) = on_small_disk();
        let mut stack = up(&site).await;
        fill(&site, "other", room);
        let refusal = add(&site, "Tides", 45_000).await;
        refusal.assert_problem(503, "is full");
        assert_eq!(refusal.json["effect"], Value::Null);
        assert!(free(&site) > room - MIB, "{}", free(&site));
        every_store_takes_a_write(&site, "later").await;

        // As if it had been killed while such an upload filled the log.
        stack.stop(Signal::SIGKILL).await;
        fill(&site, "knowledge.db-wal", 0);
        let _stack = up(&site).await;
        every_store_takes_a_write(&site, "after-a-restart").await;
        assert_eq!(site.client("backend").get("/api/documents").await.ok()["total"], 7);
    }
}
