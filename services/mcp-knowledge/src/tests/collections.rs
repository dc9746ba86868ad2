use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use toolyard_tools::{Caller, Scope, Toolset};

use super::fixture::{Client, Fixture, MockModel, context};
use crate::collection::{Collection, MAX_COLLECTIONS};
use crate::document::{Document, Origin};
use crate::ingest::Outcome;
use crate::rights::View;
use crate::writer::IfExists;

async fn add_collection(client: &Client, name: &str, reader: &str) {
    let collection =
        Collection { name: name.into(), readers: vec![reader.into()], ..Collection::default() };
    client.base.put_collection(collection, true).await.unwrap();
}

async fn add(client: &Client, collection: &str, id: &str, title: &str, text: &str) {
    let document =
        json!({"collection": collection, "document_id": id, "title": title, "text": text});
    client.call("add_document", document).await;
}

async fn call_as_ana(client: &Client, tool: &str, arguments: Value) -> Value {
    let mut context = context();
    context.caller = Some(Arc::new(Caller::new("person:ana", "Ana", vec![Scope::Read])));
    let called = client.tools.call(tool, serde_json::from_value(arguments).unwrap(), &context);
    called.await.unwrap().into_json()
}

fn found(reply: &Value) -> Vec<String> {
    let passages = reply["passages"].as_array().unwrap().iter();
    passages
        .map(|it| format!("{} from {}", it["document_id"], it["reached_from"]["document_id"]))
        .collect()
}

pub(super) async fn a_reader_of_one_passage_in_a_hundred_gets_full_results(store: &Fixture) {
    let client = store.open_with(&MockModel::start("words", 64).await.embedder).await;
    let sections = |count, text: &str| {
        (0..count).map(|at| format!("# Part {at}\n{text}\n")).collect::<String>()
    };
    add_collection(&client, "own", "person:ana").await;
    add_collection(&client, "other", "group:other").await;
    add(&client, "other", "near", "Near", &sections(990, "Otters, otters.")).await;
    add(
        &client,
        "own",
        "far",
        "Far",
        &sections(10, "Herons stand still for hours, unlike otters."),
    )
    .await;
    for (tool, field) in [("query_knowledge_base", "question"), ("search_similar_content", "text")]
    {
        let reply = call_as_ana(&client, tool, json!({field: "otters", "top_k": 10})).await;
        assert_eq!(found(&reply), ["\"far\" from null"; 10]);
    }
}

pub(super) async fn hidden_documents_change_no_link_that_a_search_follows(store: &Fixture) {
    let client = store.open_with(&MockModel::start("words", 64).await.embedder).await;
    add(&client, "", "source", "Rota", "The pager is held by Kestrel Team this month.").await;
    add(&client, "", "target", "Kestrel", "They sit upstairs.").await;
    let question = json!({"question": "who holds the pager"});
    let before = found(&call_as_ana(&client, "query_knowledge_base", question.clone()).await);
    assert_eq!(before[1], "\"target\" from \"source\"");

    // Were they seen, the first would take the mention, and the rest make the name too common.
    add_collection(&client, "hidden", "group:other").await;
    add(&client, "hidden", "longer", "Kestrel Team", "Secret.").await;
    for number in 0..12 {
        add(&client, "hidden", &format!("namesake-{number}"), "Kestrel", "Kestrel is secret.")
            .await;
    }
    assert_eq!(found(&call_as_ana(&client, "query_knowledge_base", question).await), before);
}

pub(super) async fn a_reader_of_every_collection_can_search(store: &Fixture) {
    let client = store.open().await;
    let name = |number: usize| {
        format!("{:x}-{}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15), "n".repeat(40))
    };
    for number in 0..MAX_COLLECTIONS {
        add_collection(&client, &name(number), "everyone").await;
    }
    add(&client, &name(7), "found", "Note", "On telecommunications.").await;
    let reply =
        call_as_ana(&client, "query_knowledge_base", json!({"question": "telecommunicasions"}))
            .await;
    assert_eq!(reply["corrected_question"], "telecommunications");
    let extra = Collection { name: "extra".into(), ..Collection::default() };
    assert!(
        client.base.put_collection(extra, true).await.unwrap_err().message.contains("the limit")
    );
}

pub(super) async fn new_tags_or_a_new_parser_embed_nothing(store: &Fixture) {
    let model = MockModel::start("words", 16).await;
    let client = store.open_with(&model.embedder).await;
    let text = "# One\nOtters.\n# Two\nHerons.";
    client.put("a", "Birds", text, &["old", "kept"]).await;
    assert_eq!(
        client.put("a", "Birds", &text.replace("Otters", "Voles"), &["old", "kept"]).await.embedded,
        1
    );
    client.put("a", "Birds", text, &["old", "kept"]).await;
    model.requests_left.store(0, Ordering::SeqCst);
    let stored = client.put("a", "Birds", text, &["kept"]).await;
    assert_eq!(stored.warnings, ["It no longer has these tags: old."]);

    // As an earlier parser left it, which missed the second section.
    let summary = client.base.summary(&View::unrestricted(), "a").await.unwrap();
    let chunks = client.base.store.chunks(&summary).await.unwrap();
    let misread = Document {
        id: summary.id,
        collection: summary.collection,
        updated_at: None,
        origin: Origin::default(),
        title: summary.title,
        tags: summary.tags,
        fingerprint: summary.fingerprint,
        text: "# One\nOtters.".into(),
        chunks,
    };
    client
        .base
        .writer
        .put(client.base.model().await.unwrap(), vec![misread], IfExists::Replace)
        .await
        .unwrap();
    assert_eq!(client.put("a", "Birds", text, &["kept"]).await.outcome, Outcome::Replaced);
    assert_eq!(client.call("get_document", json!({"document_id": "a"})).await["text"], text);
}

pub(super) async fn an_export_keeps_collections_closed(store: &Fixture) {
    let (source, embedder) =
        (Fixture::sqlite().await, MockModel::start("words", 16).await.embedder);
    let before = source.open_with(&embedder).await;
    add_collection(&before, "hr", "group:hr").await;
    add(&before, "hr", "pay", "Pay", "Secret.").await;
    let mut export = Vec::new();
    source.service(&embedder).export(&mut export, |_| {}).await.unwrap();
    store.service(&embedder).import(export.as_slice(), |_| {}).await.unwrap();

    let after = store.open_with(&embedder).await;
    assert_eq!(
        after.call("list_documents", json!({})).await,
        before.call("list_documents", json!({})).await
    );
    assert_eq!(call_as_ana(&after, "list_documents", json!({})).await["total"], 0);
}
