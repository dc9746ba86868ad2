//! An API as a source, and what holds for every source when replicas share the work.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    routing::get,
};
use serde_json::{Value, json};

use super::{Collection, assert_failed, assert_outcome};
use crate::{
    harness::{Client, Site, eventually, serve_mock},
    replicas::Fleet,
};

const PAGE: usize = 4;

#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Shelf>>);

#[derive(Default)]
struct Shelf {
    texts: BTreeMap<u32, String>,
    broken_page: Option<usize>,
    /// Reading this note never ends.
    stuck: Option<u32>,
    reads: Vec<u32>,
}

async fn list(
    State(notes): State<Notes>,
    Path(page): Path<usize>,
) -> Result<Json<Value>, StatusCode> {
    let shelf = notes.0.lock().unwrap();
    if shelf.broken_page == Some(page) {
        return Err(StatusCode::INTERNAL_SERVER_ERROR);
    }
    let entries = shelf.texts.iter().skip(page * PAGE).take(PAGE);
    // The padding takes a page past the limit on a result.
    Ok(Json(
        entries
            .map(|(id, text)| json!({"id": id, "size": text.len(), "pad": " ".repeat(99_000)}))
            .collect(),
    ))
}

async fn read(State(notes): State<Notes>, Path(id): Path<u32>) -> Json<Value> {
    let text = notes.change(|shelf| {
        shelf.reads.push(id);
        (shelf.stuck != Some(id)).then(|| shelf.texts[&id].clone())
    });
    match text {
        Some(text) => Json(json!({"text": text})),
        None => std::future::pending().await,
    }
}

impl Notes {
    async fn register(gateway: &Client, count: u32) -> Self {
        let notes = Self::default();
        notes.change(|shelf| {
            shelf.texts.extend((10..10 + count).map(|id| (id, format!("Note {id}."))))
        });
        let routes = Router::new().route("/list/{at}", get(list)).route("/read/{at}", get(read));
        let operation = |name| {
            let parameter = json!({"name": "at", "in": "path", "required": true, "schema": {"type": "integer"}});
            json!({"get": {"operationId": name, "parameters": [parameter], "responses": {}}})
        };
        let paths = json!({"/list/{at}": operation("list"), "/read/{at}": operation("read")});
        let spec =
            json!({"openapi": "3.0.0", "info": {"title": "Notes", "version": "1"}, "paths": paths});
        let base_url = serve_mock(routes.with_state(notes.clone()));
        gateway
            .post("/apis", json!({"name": "notes", "spec": spec, "base_url": base_url}))
            .await
            .ok();
        notes
    }

    fn change<T>(&self, change: impl FnOnce(&mut Shelf) -> T) -> T {
        change(&mut self.0.lock().unwrap())
    }
}

fn source() -> Value {
    json!({
        "kind": "tools",
        "list": {
            "tool": "notes__list",
            "arguments": {"at": 0},
            "next": "if length > 0 then {at: ($arguments.at + 1)} end | objects",
            "id": ".id",
            "version": ".size",
            "url": "\"javascript:alert(\\(.id))\"",
        },
        "read": {"tool": "notes__read", "arguments": "{at: .id}", "text": ".text", "title": "\"Note \\($item.id)\""},
    })
}

#[tokio::test]
async fn only_what_changed_is_read_and_a_broken_or_empty_list_removes_nothing() {
    let stack = Site::new().up().await;
    let notes = Notes::register(&stack.gateway, 6).await;
    let (collection, outcome) = Collection::add(&stack.backend, "notes", source()).await;
    assert_outcome(&outcome, "succeeded created=6");
    let best = collection.best("Note 12").await;
    assert_eq!((&best["title"], &best["url"]), (&json!("Note 12"), &Value::Null));

    notes.change(|shelf| {
        shelf.texts.remove(&10);
        shelf.texts.insert(11, "A longer note.".into());
        (shelf.broken_page, shelf.reads) = (Some(1), Vec::new());
    });
    assert_failed(&collection.sync().await, "500");
    notes.change(|shelf| shelf.broken_page = None);
    assert_outcome(&collection.sync().await, "succeeded replaced=1 unchanged=4 removed=1");
    assert_eq!(notes.change(|shelf| shelf.reads.clone()), [11]);

    notes.change(|shelf| shelf.texts.clear());
    assert_outcome(&collection.sync().await, "held held=5");
    stack.gateway.post("/policies", json!({"tools": "notes__*", "action": "deny"})).await.ok();
    assert_failed(&collection.sync().await, "policy");
    assert_eq!(collection.paths().await.len(), 5);
    assert!(stack.gateway.get("/audit?tool=notes__read").await.text.contains("sync:notes"));
}

#[tokio::test]
async fn a_filter_that_fails_or_runs_away_costs_only_its_sync() {
    let stack = Site::new().up().await;
    Notes::register(&stack.gateway, 2).await;
    for (name, filter, cause) in [
        ("typed", ".id.deeper", "`list.id` failed"),
        ("alike", "1", "two items the id"),
        ("greedy", "\"a\" * 4000000000", "memory"),
        ("endless", "last(repeat(1))", "time limit"),
    ] {
        let mut source = source();
        source["list"]["id"] = filter.into();
        assert_failed(&Collection::add(&stack.backend, name, source).await.1, cause);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_replica_finishes_a_sync_that_was_killed_on_postgres() {
    let fleet = Fleet::<2>::new(Site::new().with_postgres().await, &["mcp-knowledge"]);
    let _knowledge = fleet.start_all("mcp-knowledge").await;
    let first = fleet.start("gateway", 0).await;
    let [one, other] = fleet.clients("gateway");
    let notes = Notes::register(&one, 12).await;
    notes.change(|shelf| shelf.stuck = Some(16));
    one.post("/collections", json!({"name": "notes", "source": source()})).await.ok();
    let sync = async || other.get("/collections/notes").await.ok()["sync"].take();
    eventually("half a sync", async || notes.change(|shelf| shelf.reads.contains(&16))).await;
    let _second = fleet.start("gateway", 1).await;
    eventually("its progress", async || {
        sync().await["progress"] == json!({"done": 6, "total": 12})
    })
    .await;
    assert_eq!(notes.change(|shelf| std::mem::take(&mut shelf.reads)), Vec::from_iter(10..=16));

    drop(first);
    notes.change(|shelf| {
        shelf.stuck = None;
        shelf.texts.remove(&11);
    });
    eventually("the other replica's sync", async || sync().await["state"] == "idle").await;
    assert_outcome(&sync().await["last"], "succeeded created=6 unchanged=5 removed=1");
    assert_eq!(notes.change(|shelf| shelf.reads.clone()), Vec::from_iter(16..22));
    for (id, text) in notes.change(|shelf| shelf.texts.clone()) {
        assert_eq!(
            other.call("get_document", json!({"document_id": format!("notes/{id}")})).await.ok()["text"],
            text
        );
    }
    assert_eq!(other.get("/collections/notes").await.ok()["documents"], 11);
}
