//! What must never happen: a guessed write, or a panic.

use proptest::{prelude::*, sample::select};

use super::{Chat, seeded};

#[tokio::test]
async fn nothing_but_a_plain_order_writes() {
    let mut chat = Chat::new();
    for message in [
        "don't delete pet 7",
        "Never remove pet 7.",
        "how do I delete pet 7?",
        "Can I delete pet 7?",
        "should we delete pet 7",
        "What happens if you delete pet 7?",
        "If it is sold, delete pet 7",
        "delete pet 7 unless it is sold",
        "delete pet 7 tomorrow",
        "maybe delete pet 7",
        "I deleted pet 7",
        "I will delete pet 7",
        "Was pet 7 deleted?",
        "delete pet 7?",
        "Kim said to delete pet 7",
        "delete pet 7. Actually, no.",
        "delete pet 7's photo",
        "remove pet 7 from the list",
        "delete 7 pets",
        "delete the last 7",
        "delete pet 7 or 8",
        "delete pets 7 and 8",
        "delete all pets except 7",
        "delete all pets but 7",
        "pet 7",
        "show an urgent ticket titled Leak",
        "count the words in 'delete pet 7'",
        "add 3 and 4 and delete it",
        "restart the broken service",
    ] {
        let calls = chat.ask(message).await.calls;
        let writes = chat.tools.iter().filter(|tool| !tool.annotations.read_only);
        assert!(!writes.into_iter().any(|tool| calls.contains(&tool.name)), "{message}: {calls}");
    }
}

#[tokio::test]
async fn an_order_to_write_is_not_answered_with_a_read() {
    let mut chat = Chat::new();
    chat.tools.retain(|tool| tool.annotations.read_only);
    assert_eq!(chat.ask("delete pet 7").await.calls, "wiki_lookup {query:delete pet 7}");
}

#[tokio::test]
async fn a_long_text_is_a_value_or_a_question() {
    let (mut chat, text) = (Chat::new(), "and so on, ".repeat(5000));
    let calls = chat.ask(&format!("count the words: {text}")).await.calls;
    assert_eq!(calls, format!("count_words {{text:{}}}", text.trim()));
    assert!(chat.ask(&format!("delete pet 7 {text}")).await.calls.starts_with("wiki_lookup"));
}

fn messages() -> impl Strategy<Value = String> {
    const PIECES: &str = "add sum pet ticket email to from of the it result then and 7 -2.5 1e999 two \
        hundred half % ( ) + - * / ^ : , . ? ' \" “é” 's x km named body title translate german a@b.c √ ²";
    let piece = prop_oneof![9 => select(PIECES.split(' ').collect::<Vec<_>>()).prop_map(String::from), 1 => "\\PC{0,4}"];
    prop::collection::vec((piece, select(&[" ", " ", ""][..])), 0..14)
        .prop_map(|pieces| pieces.into_iter().map(|(piece, gap)| piece + gap).collect())
}

#[test]
fn any_message_gets_an_answer_and_none_deletes_without_the_word() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let chat = std::cell::RefCell::new(Chat::new());
    proptest!(seeded(), |(message in messages(), reply in messages())| {
        let mut chat = chat.borrow_mut();
        for turn in [runtime.block_on(chat.ask(&message)), runtime.block_on(chat.say(&reply))] {
            prop_assert!(!turn.answer.text.is_empty());
            prop_assert!(!turn.calls.contains("deletePet"));
        }
    });
}

#[tokio::test]
async fn a_reply_that_may_be_no_value_is_not_written() {
    let mut chat = Chat::new();
    for request in ["add a pet", "add a note titled Plan", "delete note"] {
        for reply in [
            "hold on",
            "Wait",
            "hmm",
            "Oops",
            "Thanks",
            "Oh Wow",
            "Not Sure",
            "I changed my mind",
            "ask Kim",
            "show me the vacation policy",
            "When does the canteen open?",
            "never mind, leave it for later",
        ] {
            assert!(chat.ask(request).await.answer.text.ends_with("What should I use?"));
            let calls = chat.say(reply).await.calls;
            assert!(
                calls.is_empty() || calls.starts_with("wiki_lookup"),
                "{request}, {reply}: {calls}"
            );
        }
    }
}

#[tokio::test]
async fn only_the_write_that_was_asked_for_is_offered() {
    let mut chat = Chat::new();
    for (message, offer) in [
        ("Delete note wifi", "Shall I call delete_note(note_id: \"wifi\")"),
        ("Delete note Summer Party", "To call delete_note I need"),
        ("set the assignee of ticket T-1 to whatever you like", "Shall I call update_ticket"),
        ("set the assignee of ticket T-1 to Kim I think", "Shall I call update_ticket"),
    ] {
        let answer = chat.ask(message).await.answer.text;
        assert!(answer.contains(offer), "{message}: {answer}");
    }
    for message in [
        "Increase pet 3's age by 1",
        "Add pet 2 to the mailing list",
        "add 3 and 4 times 2",
        "half of 8 and add it",
    ] {
        let turn = chat.ask(message).await;
        let answer = turn.answer.text;
        assert!(!answer.contains("Shall I") && !answer.contains("I need"), "{message}: {answer}");
        assert!(!turn.calls.contains("sum"), "{message}: {}", turn.calls);
    }
}

#[tokio::test]
async fn a_call_that_would_do_something_else_is_neither_made_nor_offered() {
    let mut chat = Chat::new();
    for (message, word) in [
        ("Remove pet 2's age", "age"),
        ("delete the title of note 4", "title"),
        ("remove the collar of pet 2", "collar"),
        ("remove pet 2 collar", "collar"),
        ("delete the note of task 1", "task"),
        ("Remove pet 1 from the feeding rota", "feeding"),
        ("convert 12 stone to kg", "stone"),
        ("convert 12 kg to stone", "stone"),
        ("add 3 and 4 in octal", "octal"),
    ] {
        let turn = chat.ask(message).await;
        let answer = turn.answer.text;
        assert!(answer.ends_with(&format!("no place for \"{word}\".")), "{message}: {answer}");
        assert_eq!(turn.calls + &chat.say("yes").await.calls, "wiki_lookup {query:yes}");
    }
}
