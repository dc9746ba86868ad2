use std::sync::atomic::Ordering;

use serde_json::json;

use super::fixture::{Fixture, MockModel};
use crate::samples;

const QUESTION: &str = "What happens when a page is not acknowledged within 5 minutes?";

pub(super) async fn a_mismatch_is_reported_and_a_broken_reindex_resumes(store: &Fixture) {
    let old = store.open().await;
    samples::add(&old.base).await.unwrap();
    let model = MockModel::start("words", 256).await;
    let service = store.service(&model.embedder);
    let refusal = async || service.open().await.err().unwrap().to_string();
    let error = refusal().await;
    for part in ["MiniLM-L6-v2 (384", "words (256", "toolyard reindex"] {
        assert!(error.contains(part), "{error}");
    }

    // The dimension is known by now, so each request embeds a document.
    model.requests_left.store(2, Ordering::SeqCst);
    service.reindex(|_| {}).await.unwrap_err();
    model.requests_left.store(usize::MAX, Ordering::SeqCst);
    assert!(refusal().await.contains("unfinished"));
    assert!(old.try_call("query_knowledge_base", json!({"question": "x"})).await.is_err());
    assert!(old.try_call("add_document", json!({"title": "x", "text": "x"})).await.is_err());

    assert_eq!(service.reindex(|_| {}).await.unwrap(), 3);
    assert_eq!(service.reindex(|_| {}).await.unwrap(), 0);
    let new = store.open_with(&model.embedder).await;
    assert_eq!(new.best(QUESTION).await["section"], "Being paged");
    let hops = new.hops(json!({ "question": QUESTION })).await;
    assert!(hops.contains(&"on-call-handbook > incident-response".into()), "{hops:?}");
}

pub(super) async fn an_export_restores_documents_vectors_and_links(store: &Fixture) {
    let origin = Fixture::sqlite().await;
    let before = origin.open().await;
    samples::add(&before.base).await.unwrap();
    let embedder = &before.base.embedder;
    let export = async |from: &Fixture| {
        let mut bytes = Vec::new();
        assert_eq!(from.service(embedder).export(&mut bytes, |_| {}).await.unwrap(), 5);
        String::from_utf8(bytes).unwrap()
    };
    let backup = export(&origin).await;

    assert_eq!(store.service(embedder).import(backup.as_bytes(), |_| {}).await.unwrap(), 5);
    assert_eq!(store.service(embedder).import(backup.as_bytes(), |_| {}).await.unwrap(), 0);
    assert_eq!(export(store).await, backup);
    assert_eq!(store.open().await.best(QUESTION).await, before.best(QUESTION).await);

    let (elsewhere, model) = (Fixture::sqlite().await, MockModel::start("words", 256).await);
    elsewhere.service(&model.embedder).import(backup.as_bytes(), |_| {}).await.unwrap();
    let best = elsewhere.open_with(&model.embedder).await.best(QUESTION).await;
    assert_eq!(best["section"], "Being paged");
}

pub(super) async fn a_damaged_export_is_named(store: &Fixture) {
    let service = store.service(&MockModel::start("words", 8).await.embedder);
    let header = r#"{"toolyard_knowledge": {"version": 1}}"#;
    for (export, cause) in [
        (String::new(), "not written by"),
        (header.replace('1', "99"), "version 99"),
        (header.to_owned(), "cut short"),
        (format!("{header}\n{{\"document\": {{"), "line 2 is damaged"),
    ] {
        let error = service.import(export.as_bytes(), |_| {}).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

pub(super) async fn an_export_that_repeats_an_id_leaves_its_last_version(store: &Fixture) {
    let (origin, model) = (Fixture::sqlite().await, MockModel::start("words", 8).await);
    let (source, mut exports) = (origin.open_with(&model.embedder).await, Vec::new());
    for text in ["The code is red.", "The code is blue."] {
        source.put("a", "Door", text, &[]).await;
        origin.service(&model.embedder).export(&mut exports, |_| {}).await.unwrap();
    }
    let lines: Vec<_> = str::from_utf8(&exports).unwrap().lines().collect();
    let joined = [lines[0], lines[1], lines[4], r#"{"end": {"documents": 2}}"#].join("\n");

    store.service(&model.embedder).import(joined.as_bytes(), |_| {}).await.unwrap();
    let client = store.open_with(&model.embedder).await;
    let found = client.call("query_knowledge_base", json!({"question": "code"})).await;
    assert_eq!(found["passages"].as_array().unwrap().len(), 1);
    assert_eq!(found["passages"][0]["text"], "The code is blue.");
}
