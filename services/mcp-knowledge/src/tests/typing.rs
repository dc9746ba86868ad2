//! Questions as colleagues type them.

use serde_json::{Value, json};
use toolyard_retrieval::text;

use super::fixture::{Client, Fixture, MockModel};
use crate::document::{Chunk, Document};
use crate::samples;
use crate::store::Version;

const RUSSIAN: &str = "Заявления об отпусках принимает бухгалтерия.";
const THAI: &str = "พนักงานลาพักร้อนได้สิบวัน";

async fn ask(client: &Client, arguments: Value) -> Value {
    client.call("query_knowledge_base", arguments).await
}

pub(super) async fn spelling_is_mended_with_the_words_that_the_search_can_see(store: &Fixture) {
    let client = store.open().await;
    let text = "Reimbursement for accommodation is paid monthly. Rental cars are in the wiki.";
    client.put("travel", "Travel", text, &["open"]).await;
    client.put("ops", "Tools", "The on-call engineer restarts Zookeeper.", &["closed"]).await;
    let corrected = async |question: &str, tags: &[&str]| {
        ask(&client, json!({"question": question, "tags": tags})).await["corrected_question"]
            .clone()
    };

    for (typed, meant) in [
        ("Is acommodation paid montly?", "Is accommodation paid monthly?"),
        ("rembursment", "reimbursement"),
        ("who is oncall for zookeepr", "who is on-call for zookeeper"),
    ] {
        assert_eq!(corrected(typed, &[]).await, meant);
    }
    for sound in ["dental", "wifi", "Zookeeper", "montly.csv", "MONTLY", "Wie ist das montly?"] {
        assert_eq!(corrected(sound, &[]).await, Value::Null, "{sound}");
    }
    assert_eq!(corrected("zookeepr", &["open"]).await, Value::Null);
    client.call("delete_document", json!({"document_id": "ops"})).await;
    assert_eq!(corrected("zookeepr", &[]).await, Value::Null);
}

pub(super) async fn a_code_is_found_however_it_is_spaced(store: &Fixture) {
    let client = store.open_reranking().await;
    for (id, text) in [
        ("one", "SEV-1 means that the site is down."),
        ("two", "SEV-2 means that 1 feature is down."),
        ("three", "Tier3 customers wait a day."),
        ("four", "Tier4 customers wait 3 days."),
    ] {
        client.put(id, "Levels", text, &[]).await;
    }
    for (question, id) in
        [("sev1", "one"), ("what is a sev 1", "one"), ("SEV2?", "two"), ("tier-3", "three")]
    {
        assert_eq!(client.best(question).await["document_id"], id, "{question}");
    }
}

pub(super) async fn a_rare_word_wins(store: &Fixture) {
    let client = store.open_reranking().await;
    for word in ["roger", "over", "copy", "mayday"] {
        let text = format!("What does {word} mean? It is a radio word, and this is what it means.");
        client.put(word, "Meanings", &text, &[]).await;
    }
    client.put("rare", "Gardening", "Asked to prune the roses, answer wilco.", &[]).await;
    assert_eq!(client.best("what does wilco mean").await["document_id"], "rare");
}

pub(super) async fn a_follow_up_is_read_with_the_question_before_and_a_new_question_is_not(
    store: &Fixture,
) {
    let client = store.open_reranking().await;
    for (id, text) in [
        ("vision", "Insurance pays up to 200 euros a year for glasses."),
        ("dental", "Insurance pays up to 900 euros a year for dental care."),
        ("leave", "Dental appointments count as working time."),
        ("parking", "Parking is free behind the office."),
    ] {
        client.put(id, "Handbook", text, &[]).await;
    }
    let after = async |context: &str, question: &str| {
        client.query(json!({"question": question, "context": context})).await
    };
    let insurance = "How much does the insurance pay for glasses?";
    assert_eq!(after(insurance, "and dental?").await[0]["document_id"], "dental");
    let time = "Do doctor's appointments count as working time?";
    assert_eq!(after(time, "and dental?").await[0]["document_id"], "leave");

    assert_eq!(after(insurance, "Where do I park?").await, after("", "Where do I park?").await);
    assert_eq!(after(insurance, "and where do I park?").await[0]["document_id"], "parking");
}

pub(super) async fn the_reply_says_which_ranking_it_got(store: &Fixture) {
    let client = store.open_reranking().await;
    samples::add(&client.base).await.unwrap();
    let question = "When does the on-call rotation hand over?";
    let reranked = ask(&client, json!({"question": question, "top_k": 100})).await;
    assert_eq!(reranked["ranking"], "reranked");
    let passages = reranked["passages"].as_array().unwrap();
    let logits: Vec<_> = passages.iter().filter_map(|it| it["relevance"].as_f64()).collect();
    assert!(logits.len() == 12 && logits[0] > 3.0 && logits[11] < 0.0, "{logits:?}");

    let without_reranker = store.open().await;
    for (client, arguments) in [
        (&client, json!({"question": question, "rerank": false})),
        (&client, json!({"question": "Wann ist die Übergabe?"})),
        (&without_reranker, json!({"question": question})),
    ] {
        let reply = ask(client, arguments).await;
        assert_eq!(reply["ranking"], "hybrid");
        assert!(reply["passages"][0]["text"].is_string());
        assert_eq!(reply["passages"][0].get("relevance"), None);
    }
}

pub(super) async fn russian_forms_and_thai_words_are_found(store: &Fixture) {
    // With one dimension every text means the same, so only words can rank.
    let client = store.open_with(&MockModel::start("none", 1).await.embedder).await;
    // The first has only the letters of the Thai question, and the stop words of the Russian one.
    for (id, text) in [("letters", "ร้ พั อ ก น, где и когда"), ("ru", RUSSIAN), ("th", THAI)]
    {
        client.put(id, "Note", text, &[]).await;
    }
    assert_eq!(client.best("где и когда отпуск").await["document_id"], "ru");
    assert_eq!(client.best("พักร้อน").await["document_id"], "th");
}

pub(super) async fn documents_with_the_terms_of_an_earlier_release_are_still_found(
    store: &Fixture,
) {
    let client = store.open_with(&MockModel::start("none", 1).await.embedder).await;
    client.put("other", "Note", "Otters eat fish.", &[]).await;
    for (id, text) in [("ru", RUSSIAN), ("th", THAI)] {
        let chunks = vec![Chunk { text: text.into(), vector: vec![1.0], ..Chunk::default() }];
        let (id, title, collection) = (id.into(), "Note".into(), "default".into());
        let document =
            Document { id, collection, title, text: text.into(), chunks, ..Document::default() };
        let (mut transaction, revision, _) = client.base.store.begin().await.unwrap();
        let terms = vec![text::stems(text).join(" ")];
        transaction.insert(&[Version { revision, document, terms }]).await.unwrap();
        transaction.commit().await.unwrap();
    }
    assert_eq!(client.best("отпусках").await["document_id"], "ru");
    assert_eq!(client.best("พักร้อน").await["document_id"], "th");
}
