//! The credentials with which APIs and MCP servers are called.

mod oauth;
mod per_person;
mod shared;
mod third_party;
mod upstream;

use reqwest::{Method, Url};
use serde_json::{Value, json};

use crate::harness::{Client, Reply, Site, people::open};

async fn connect(backend: &Client, source: &str, secret: &str) -> Reply {
    backend
        .send(Method::PUT, &format!("/api/connections/{source}"), json!({"secret": secret}))
        .await
}

async fn status_of(backend: &Client, source: &str) -> Value {
    backend.get(&format!("/api/connections/{source}")).await.ok()["status"].take()
}

/// Starts OAuth, agrees as `account`, and returns what the callback is given.
async fn agree(backend: &Client, source: &str, account: &str) -> Value {
    let start = backend.request(Method::GET, &format!("/api/connections/{source}/authorize"));
    let start = Reply::to(start.header("accept", "application/json")).await.ok();
    let agreed = open(&format!("{}&account={account}", start["url"].as_str().unwrap())).await;
    let back = agreed.headers.get("location").unwrap_or_else(|| panic!("{agreed:?}"));
    let back = Url::parse(back.to_str().unwrap()).unwrap();
    assert_eq!(back.path(), "/api/connections/oauth/callback");
    back.query_pairs().map(|(name, value)| (name.into_owned(), value.into_owned())).collect()
}

async fn hand_in(backend: &Client, source: &str, answer: &Value) -> Reply {
    backend.post(&format!("/api/connections/{source}/authorize"), answer.clone()).await
}

async fn authorize(backend: &Client, source: &str, account: &str) {
    let connection = hand_in(backend, source, &agree(backend, source, account).await).await;
    assert_eq!(connection.ok()["status"], "connected");
}

/// The link in a refusal.
#[track_caller]
fn link_in(reply: &Reply) -> String {
    reply.assert_problem(403, "/#/connections/");
    let detail = reply.json["detail"].as_str().unwrap();
    detail.rsplit_once('<').unwrap().1.split_once('>').unwrap().0.to_owned()
}

/// Searches every file of the site's stores, with what they have not yet written back.
#[track_caller]
fn assert_not_stored(site: &Site, secret: &str) {
    let files = std::fs::read_dir(site.path().join("data")).unwrap();
    let files: Vec<_> = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok()).collect();
    let has = |text: &str| {
        files.iter().any(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some())
    };
    assert!(has("connection_notes") && !has(secret), "{secret}");
}

async fn stored_connections(site: &Site) -> i64 {
    use sqlx::{Connection, SqliteConnection, sqlite::SqliteConnectOptions};
    let file = SqliteConnectOptions::new().filename(site.path().join("data/gateway.db"));
    let mut store = SqliteConnection::connect_with(&file.read_only(true)).await.unwrap();
    sqlx::query_scalar("SELECT COUNT(*) FROM connections").fetch_one(&mut store).await.unwrap()
}
