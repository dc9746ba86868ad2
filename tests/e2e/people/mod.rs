//! People, their sessions, and the clients that act for them.

mod accounts;
mod command_line;
mod oauth;
mod refusals;
mod registration;
mod sessions;

use serde_json::{Value, json};

use crate::harness::{Client, Reply, eventually};

/// The id of a new conversation.
async fn converse(backend: &Client) -> Value {
    backend.post("/api/chat", json!({"message": "Add 1 and 2"})).await.ok()["conversation_id"]
        .take()
}

async fn conversations(backend: &Client) -> Vec<Value> {
    let mut page = backend.get("/api/conversations").await.ok();
    let listed = page["conversations"].as_array_mut().unwrap();
    listed.iter_mut().rev().map(|it| it["conversation_id"].take()).collect()
}

async fn until_refused(door: &Client) {
    eventually("a credential's end", async || door.get("/mcp/tools").await.status == 401).await;
}

#[track_caller]
fn assert_oauth_error(reply: &Reply, status: u16, code: &str, cause: &str) {
    assert_eq!((reply.status, &reply.json["error"]), (status, &json!(code)), "{}", reply.text);
    assert!(reply.json["error_description"].as_str().unwrap().contains(cause), "{}", reply.text);
}
