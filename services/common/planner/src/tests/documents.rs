//! Questions for the documents, and how they are answered.

use serde_json::json;

use super::Chat;

#[tokio::test]
async fn the_sentence_that_answers_is_quoted_and_cited() {
    let answer = Chat::new().say("When does the canteen open?").await.answer;
    assert!(
        answer.text.ends_with("The canteen opens at noon.\n[1] Lunch, Hours"),
        "{}",
        answer.text
    );
    assert!(!answer.text.contains("cup") && !answer.text.contains("closest"), "{}", answer.text);
    assert_eq!(answer.sources.unwrap().len(), 1);
}

#[tokio::test]
async fn a_passage_that_is_stored_twice_is_quoted_once() {
    let text = Chat::new().say("Where do visitors park?").await.answer.text;
    assert_eq!(text.matches("Visitors park on level 2.").count(), 1, "{text}");
}

#[tokio::test]
async fn a_weak_match_is_marked_and_none_is_declined() {
    let answer = Chat::new().say("Where do directors park?").await.answer;
    assert!(answer.text.starts_with("This is only the closest"), "{}", answer.text);
    assert!(answer.text.contains("Visitors park on level 2."), "{}", answer.text);
    assert_eq!(answer.sources.unwrap()[0]["weak_match"], true);

    let answer = Chat::new().say("Who won the league in 1998?").await.answer;
    assert!(answer.text.starts_with("I found no passage"), "{}", answer.text);
    assert_eq!(answer.sources, Some(Vec::new()));
}

#[tokio::test]
async fn a_follow_up_is_searched_with_the_question_before() {
    let first = "does the plan cover glasses";
    let mut chat = Chat::new();
    chat.say(first).await;
    assert_eq!(
        chat.say("and dental?").await.calls,
        format!("wiki_lookup {{query:{first} and dental?}}")
    );

    let wiki = chat.tools.last_mut().unwrap();
    std::sync::Arc::make_mut(&mut wiki.input_schema)["properties"]["context"] = json!({});
    for follow_up in ["who approves it?", "how much?", "what about lenses"] {
        let calls = format!("wiki_lookup {{query:{follow_up},context:{first}}}");
        assert_eq!(chat.say(follow_up).await.calls, calls);
    }
    assert!(!chat.say("where do visitors park").await.calls.contains("context"));

    chat.ask("show pet 7").await;
    assert_eq!(chat.say("and dental?").await.calls, "wiki_lookup {query:and dental?}");
}

#[tokio::test]
async fn a_question_that_a_tool_explains_only_in_part_goes_to_the_documents() {
    let mut chat = Chat::new();
    for question in [
        "the tides in Brest for 3 days last year",
        "how long is an author's sabbatical?",
        "my bike broke, what's the stock price of ACME?",
        "is 3 + 4 nodes enough?",
        "are we 24/7?",
    ] {
        assert_eq!(chat.ask(question).await.calls, format!("wiki_lookup {{query:{question}}}"));
    }
    let answer = chat.ask("the tides in Brest for 3 days, roughly").await.answer.text;
    assert!(
        answer.contains("get_tides") && answer.ends_with("no place for \"roughly\"."),
        "{answer}"
    );
}
