//! Collections: their rights, and their sources.

mod folder;
mod gitea;
mod management;
mod rights;
mod tools;
mod web;

use serde_json::{Value, json};

use crate::harness::{Client, eventually};

/// A collection, as a client of the backend sees it.
struct Collection {
    backend: Client,
    name: &'static str,
}

impl Collection {
    /// Adds one that everyone may read, and returns it with the outcome of its first sync.
    async fn add(backend: &Client, name: &'static str, source: Value) -> (Self, Value) {
        let definition = json!({"name": name, "readers": ["everyone"], "source": source});
        backend.post("/api/collections", definition).await.ok();
        let collection = Self { backend: backend.clone(), name };
        let outcome = collection.settled().await;
        (collection, outcome)
    }

    async fn read(&self) -> Value {
        self.backend.get(&format!("/api/collections/{}", self.name)).await.ok()
    }

    async fn start_sync(&self, query: &str) {
        self.backend
            .post(&format!("/api/collections/{}/sync{query}", self.name), json!({}))
            .await
            .ok();
    }

    async fn sync(&self) -> Value {
        self.start_sync("").await;
        self.settled().await
    }

    async fn confirm(&self) -> Value {
        self.start_sync("?confirm=true").await;
        self.settled().await
    }

    /// The outcome of the last run, once none is due.
    async fn settled(&self) -> Value {
        eventually("the end of a sync", async || self.read().await["sync"]["state"] == "idle")
            .await;
        self.read().await["sync"]["last"].take()
    }

    /// Its documents' ids, without its name.
    async fn paths(&self) -> Vec<String> {
        let listed =
            self.backend.get(&format!("/api/documents?limit=1000&collections={}", self.name)).await;
        let prefix = format!("{}/", self.name);
        ids(&listed.ok()["documents"]).iter().map(|id| id.replacen(&prefix, "", 1)).collect()
    }

    async fn text(&self, path: &str) -> String {
        let document = self.backend.get(&format!("/api/documents/{}/{path}", self.name)).await.ok();
        document["text"].as_str().unwrap().to_owned()
    }

    async fn best(&self, question: &str) -> Value {
        let arguments = json!({"question": question, "collections": [self.name], "rerank": false});
        self.backend.call("query_knowledge_base", arguments).await.ok()["passages"][0].take()
    }
}

fn ids(list: &Value) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("{list}")).iter();
    items.map(|item| item["document_id"].as_str().unwrap().to_owned()).collect()
}

/// The outcome's status and its counts of documents that are not 0, as in `succeeded created=2`.
fn summary(outcome: &Value) -> String {
    let counts = ["created", "replaced", "unchanged", "removed", "failed", "held"].into_iter();
    let counts =
        counts.filter(|name| outcome[name] != 0).map(|name| format!(" {name}={}", outcome[name]));
    outcome["status"].as_str().unwrap().to_owned() + &counts.collect::<String>()
}

#[track_caller]
fn assert_outcome(outcome: &Value, expected: &str) {
    assert_eq!(summary(outcome), expected, "{outcome}");
}

#[track_caller]
fn assert_failed(outcome: &Value, cause: &str) {
    assert_eq!(
        (&outcome["status"], &outcome["removed"]),
        (&json!("failed"), &json!(0)),
        "{outcome}"
    );
    assert!(outcome["error"].as_str().unwrap().contains(cause), "{outcome}");
}
