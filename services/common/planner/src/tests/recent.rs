//! Questions about which documents have changed.

use serde_json::{Value, json};

use super::{Chat, spec};
use crate::transcript::{ToolCall, ToolResult};

pub(super) fn list(call: &ToolCall) -> ToolResult {
    let document = |title: &str, collection: &str, time: &str| {
        json!({
            "document_id": title.to_lowercase(), "title": title, "collection": collection,
            "updated_at": time, "url": "https://example.com/", "format": "text",
        })
    };
    match call.arguments["collections"].get(0).and_then(Value::as_str) {
        Some("empty") => Ok(json!({"documents": [], "total": 0})),
        None | Some("hr") => Ok(json!({"total": 2, "documents": [
            document("Canteen", "default", "2026-03-02T09:00:00.000Z"),
            document("Pay", "hr", "2026-03-03T17:45:10.000Z"),
        ]})),
        Some(_) => Err("There is no such collection.".into()),
    }
}

fn chat() -> Chat {
    let mut chat = Chat::new();
    chat.tools.push(spec(&json!({
        "name": "list_documents", "description": "List the documents.", "read_only": true,
        "optional": {
            "updated_since": {"type": "string"},
            "collections": {"type": "array", "items": {"type": "string"}},
            "limit": {"type": "integer"},
        },
        "returns": {"documents": {"type": "array"}},
    })));
    chat
}

#[tokio::test]
async fn changes_are_listed_newest_first() {
    let mut chat = chat();
    assert_eq!(
        chat.ask("What has changed since 2026-03-02?").await.answer.text,
        "2 documents were added or changed since Monday 2026-03-02, 00:00 UTC, newest first:\n\
         - 2026-03-03 17:45 Pay (hr)\n- 2026-03-02 09:00 Canteen"
    );
    let none = chat.say("and in the empty collection?").await.answer.text;
    assert_eq!(
        none,
        "No document was added or changed in empty since Monday 2026-03-02, 00:00 UTC."
    );
}

#[tokio::test]
async fn many_wordings_ask_for_changes() {
    let mut chat = chat();
    for (message, is_in_hr) in [
        ("What changed this week?", false),
        ("what’s new since Monday", false),
        ("What's new?", false),
        ("documents updated yesterday", false),
        ("Which docs were modified today?", false),
        ("Please list the documents that changed in the last 3 days", false),
        ("show me recently updated documents, please", false),
        ("Has anything changed in the knowledge base this month?", false),
        ("any updates to the docs lately?", false),
        ("What changed in hr this week?", true),
        ("What changed this week in the HR collection?", true),
        ("what is new in collection 'hr'", true),
    ] {
        let calls = chat.ask(message).await.calls;
        assert!(calls.starts_with("list_documents {updated_since:"), "{message}: {calls}");
        assert_eq!(calls.contains("collections:[hr]"), is_in_hr, "{message}: {calls}");
    }
}

#[tokio::test]
async fn a_question_about_content_still_goes_to_the_documents() {
    let mut chat = chat();
    for question in [
        "What changed in the leave policy this year?",
        "What's new in Python?",
        "What changed in version 2?",
        "Who changed the rota this week?",
        "Which documents must be updated when someone leaves?",
    ] {
        assert_eq!(chat.ask(question).await.calls, format!("wiki_lookup {{query:{question}}}"));
    }
    for message in ["Which files have been uploaded?", "new document"] {
        assert!(!chat.ask(message).await.calls.contains("updated_since"), "{message}");
    }
    let turn = chat.ask("What changed in parking this week?").await;
    assert!(turn.calls.ends_with("; wiki_lookup {query:What changed in parking this week?}"));
    assert!(!turn.answer.text.contains("failed"), "{}", turn.answer.text);
    let named = chat.ask("What changed in the parking collection this week?").await;
    assert!(named.answer.text.ends_with("There is no such collection."), "{}", named.answer.text);

    chat.ask("does the plan cover glasses").await;
    assert!(chat.say("what changed?").await.calls.starts_with("wiki_lookup"));
}

#[tokio::test]
async fn a_plain_list_leaves_out_what_only_programs_need() {
    assert_eq!(
        chat().ask("list the documents").await.answer.text,
        "total: 2\ndocuments:\n- document id: canteen, title: Canteen\n\
         - document id: pay, title: Pay, collection: hr"
    );
}
