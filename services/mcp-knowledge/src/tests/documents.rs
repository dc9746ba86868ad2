use serde_json::{Value, json};
use toolyard_tools::{ErrorKind, Toolset};

use super::fixture::{Fixture, MockModel, context};
use crate::ingest::Outcome;

pub(super) async fn a_document_is_added_read_in_parts_and_deleted(store: &Fixture) {
    let client = store.open_with(&MockModel::start("words", 32).await.embedder).await;
    let text = "# Größe\n\n".to_owned() + &"A line of 東京 text.\n".repeat(2000);
    let add = json!({"title": "Long 'one'", "text": text, "tags": ["a", " a ", "b"]});
    let added = client.call("add_document", add.clone()).await;
    let id = json!({"document_id": added["document_id"]});
    assert_eq!(added["tags"], json!(["a", "b"]));
    assert_eq!(client.try_call("add_document", add).await.unwrap_err().kind, ErrorKind::Conflict);

    let (mut parts, mut get) = (Vec::new(), id.clone());
    while parts.is_empty() || !get["cursor"].is_null() {
        let part = client.call("get_document", get.clone()).await;
        parts.push(part["text"].as_str().unwrap().to_owned());
        get["cursor"] = part["next_cursor"].clone();
    }
    assert_eq!((parts.len(), parts.concat()), (3, text));
    assert_eq!(client.best("東京").await["section"], "Größe");

    client.call("delete_document", id.clone()).await;
    for tool in ["get_document", "delete_document"] {
        assert_eq!(client.try_call(tool, id.clone()).await.unwrap_err().kind, ErrorKind::NotFound);
    }
    assert!(client.query(json!({"question": "東京"})).await.is_empty());
}

pub(super) async fn a_document_is_replaced_whole_or_skipped_if_unchanged(store: &Fixture) {
    let client = store.open().await;
    let old = "# One\nThe code is red.\n# Two\nThe door is shut.";
    assert_eq!(client.put("a", "Door", old, &[]).await.outcome, Outcome::Created);
    assert_eq!(client.put("a", "Door", old, &[]).await.outcome, Outcome::Unchanged);
    assert_eq!(client.put("a", "Door", old, &["new"]).await.outcome, Outcome::Replaced);
    assert_eq!(client.query(json!({"question": "code"})).await.len(), 2);

    client.put("a", "Door", "The code is blue.", &[]).await;
    let passages = client.query(json!({"question": "code"})).await;
    assert_eq!(passages.iter().map(|p| &p["text"]).collect::<Vec<_>>(), ["The code is blue."]);
}

pub(super) async fn bad_documents_are_refused_by_cause(store: &Fixture) {
    let client = store.open().await;
    for (field, value, cause) in [
        ("title", json!(" "), "title is empty"),
        ("text", json!("\n"), "no text"),
        ("document_id", json!("a\nb"), "control character"),
        ("document_id", json!("x".repeat(1025)), "1024 bytes"),
        ("tags", json!(["x".repeat(129)]), "128 bytes"),
    ] {
        let mut document = json!({"title": "Fine", "text": "Fine."});
        document[field] = value;
        let error = client.try_call("add_document", document).await.unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
    assert_eq!(client.call("list_documents", json!({})).await["total"], 0);
}

pub(super) async fn lists_page_and_filter(store: &Fixture) {
    let client = store.open().await;
    for (id, tags) in [("c", &["x", "y"][..]), ("a", &["y", "x"]), ("b", &["x"]), ("d", &[])] {
        client.put(id, "Title", "Text.", tags).await;
    }
    let list = async |arguments: Value| {
        let page = client.call("list_documents", arguments).await;
        let documents = page["documents"].as_array().unwrap().iter();
        let ids: String = documents.map(|d| d["document_id"].as_str().unwrap()).collect();
        (ids, page["total"].as_u64().unwrap(), page["next_cursor"].clone())
    };

    let (ids, total, cursor) = list(json!({"limit": 2})).await;
    assert_eq!((ids.as_str(), total), ("ab", 4));
    assert_eq!(list(json!({"limit": 2, "cursor": cursor})).await, ("cd".into(), 4, Value::Null));
    assert_eq!(list(json!({"tags": ["x", "y"]})).await, ("ac".into(), 2, Value::Null));
    assert!(client.try_call("list_documents", json!({"cursor": "?"})).await.is_err());
}

pub(super) async fn documents_are_resources(store: &Fixture) {
    let client = store.open().await;
    client.put("ops/50% off?.md", "Sale", "Everything must go.", &[]).await;
    let resources = client.tools.resources().unwrap();

    let uri = resources.list(None, &context()).await.unwrap().resources.remove(0).uri;
    assert_eq!(uri, "toolyard://documents/ops%2F50%25%20off%3F.md");
    assert_eq!(resources.read(&uri, &context()).await.unwrap().text, "Everything must go.");
    let missing = resources.read("toolyard://documents/none", &context()).await;
    assert_eq!(missing.unwrap_err().kind, ErrorKind::NotFound);
}

pub(super) async fn two_replicas_leave_one_copy_and_see_each_other(store: &Fixture) {
    let (one, two) = tokio::join!(store.open(), store.open());
    for round in 0..5 {
        let text = format!("Round {round}.");
        tokio::join!(one.put("a", "First", &text, &[]), two.put("a", "Second", &text, &[]));
        for replica in [&one, &two] {
            let found = replica.call("search_similar_content", json!({"text": "round"})).await;
            let texts: Vec<_> =
                found["passages"].as_array().unwrap().iter().map(|p| &p["text"]).collect();
            assert_eq!(texts, [&text]);
        }
    }
    assert_eq!(one.call("list_documents", json!({})).await["total"], 1);
}

pub(super) async fn a_newer_schema_is_refused(store: &Fixture) {
    let embedder = store.open().await.base.embedder.clone();
    store.set_schema_version(99).await;
    let error = store.service(&embedder).open_store().await.err().unwrap().to_string();
    store.set_schema_version(1).await;
    assert!(error.contains("schema version 99") && error.contains("upgrade"), "{error}");
}

pub(super) async fn a_document_opens_at_a_passage_and_is_found_by_its_name(store: &Fixture) {
    let client = store.open_with(&MockModel::start("words", 32).await.embedder).await;
    let cited = "Die Fähre legt um sechs ab, siehe [Plan](../plan#winter).";
    let text = format!("# A\n\n{}\n# B\n\n{cited}", "A line of 東京 text.\n".repeat(1000));
    client.put("port/zq-notes.md", "Harbour", &text, &[]).await;
    client.put("plan.md", "Timetable", "More notes, notes and notes on md.", &[]).await;

    let found = client.query(json!({"question": "fahre", "highlight": true})).await.remove(0);
    assert_eq!(found["matched_words"], json!(["Fähre"]));
    let mut get =
        json!({"document_id": "port/zq-notes.md", "anchor": found["anchor"], "layout": true});
    let part = client.call("get_document", get.clone()).await;
    let [start, end] = [0, 1].map(|end| part["layout"]["passage"][end]["offset"].as_u64().unwrap());
    let characters = part["text"].as_str().unwrap().chars();
    assert_eq!(characters.take(end as usize).skip(start as usize).collect::<String>(), cited);
    assert!(part["previous_cursor"].is_string());
    assert_eq!(part["layout"]["targets"], json!({"../plan#winter": "plan.md"}));

    get["anchor"] = json!("gone");
    let part = client.call("get_document", get).await;
    assert!(part["layout"]["passage"].is_null() && part["previous_cursor"].is_null());
    for question in ["zq-notes.md", "ZQ-notes", "What is in port/zq-notes.md?"] {
        assert_eq!(client.best(question).await["document_id"], "port/zq-notes.md", "{question}");
    }
}
