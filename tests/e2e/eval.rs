//! `toolyard eval` on a real stack.

use serde_json::{Value, json};

use crate::harness::Site;

#[tokio::test]
async fn questions_are_scored_and_each_miss_is_shown() {
    let stack = Site::new().up().await;
    let hand_over = "When does the on-call rotation hand over?";
    let questions = [
        json!({"question": hand_over, "answers": [{"phrase": "tuesday at 10:00"}]}),
        json!({"question": "and how long is a shift?", "after": hand_over, "answers": [{"phrase": "one week"}]}),
        json!({"question": hand_over, "kind": "stale", "answers": [{"phrase": "on a leap day"}]}),
        json!({"question": "What do otters eat?", "answers": []}),
        json!({"question": "Add 2 and 3", "answers": []}),
    ];
    let lines = questions.map(|question| format!("{question}\n")).concat();
    std::fs::write(stack.path().join("questions.jsonl"), lines).unwrap();
    let eval = async |flags: &[&str]| {
        stack.toolyard(&[&["eval", "questions.jsonl"], flags].concat()).run().await.success()
    };

    let report: Value = serde_json::from_str(&eval(&["--json"]).await).unwrap();
    for (score, count, of) in [
        ("/search/first", 1, 2),
        ("/search/follow_ups_first", 1, 1),
        ("/search/reranked", 3, 3),
        ("/chat/sent_to_another_tool", 1, 5),
        ("/chat/unanswerable_declined_or_weak", 1, 2),
    ] {
        assert_eq!(report.pointer(score), Some(&json!({"count": count, "of": of})), "{report:#}");
    }
    let miss =
        |line: u64| report["misses"].as_array().unwrap().iter().find(|it| it["line"] == line);
    assert!(miss(1).is_none() && miss(4).is_none(), "{report:#}");
    assert!(miss(5).unwrap()["chat"].as_str().unwrap().starts_with("called add_numbers"));
    assert_eq!(stack.backend.get("/api/conversations").await.ok()["total"], 0);

    let shown = eval(&["--search-only"]).await;
    let expected = format!(
        "line 3 (stale): {hand_over}\n  expected  \"on a leap day\"\n  \
         search    not in the first five; the first was on-call-handbook > Rotation\n"
    );
    assert!(shown.starts_with(&expected) && shown.contains("0.50  1 of 2"), "{shown}");
    assert!(!shown.contains("Chat"), "{shown}");
}
