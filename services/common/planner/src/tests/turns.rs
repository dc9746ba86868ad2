//! What the planner says, and what it makes of the replies.

use super::Chat;

#[tokio::test]
async fn missing_arguments_are_asked_for_until_all_are_there() {
    let mut chat = Chat::new();
    let question = chat.say("open a ticket").await.answer.text;
    assert_eq!(
        question,
        "To call tickets_create I need:\n- title\n- priority: One of \"low\", \"normal\", \"urgent\".\n\
         What should I use?"
    );
    assert_eq!(chat.say("The lift is stuck").await.calls, "");
    assert_eq!(chat.say("urgent").await.calls, "");
    assert_eq!(
        chat.say("yes").await.calls,
        "tickets_create {title:The lift is stuck,priority:urgent}"
    );
}

#[tokio::test]
async fn a_question_may_be_answered_dismissed_or_ignored() {
    for (reply, calls) in [
        ("it's 9", "shop__deletePet {petId:9}"),
        ("never mind", ""),
        ("not 9", ""),
        ("show pet 9", "shop__getPetById {petId:9}"),
        ("where is level 9?", "wiki_lookup {query:where is level 9?}"),
    ] {
        let mut chat = Chat::new();
        assert!(chat.say("delete a pet").await.answer.text.contains("petId: Pet id to delete"));
        assert_eq!(chat.say(reply).await.calls, calls, "{reply}");
    }
}

#[tokio::test]
async fn a_doubtful_write_waits_for_a_yes() {
    for (reply, calls) in [("Yes, please.", "shop__deletePet {petId:7}"), ("no", ""), ("ok?", "")] {
        let mut chat = Chat::new();
        assert_eq!(
            chat.say("delete pet 7 gently").await.answer.text,
            "I am not sure that you want a change. I did not understand \"gently\". \
             Shall I call shop__deletePet(petId: 7) (\"Deletes a pet.\")? Reply yes or no."
        );
        assert_eq!(chat.say(reply).await.calls, calls, "{reply}");
    }
}

#[tokio::test]
async fn an_update_that_changes_nothing_asks_what_to_change() {
    let mut chat = Chat::new();
    assert!(chat.say("update ticket T-1").await.answer.text.contains("at least one of"));
    assert_eq!(chat.say("assignee Kim").await.calls, "update_ticket {ticket_id:T-1,assignee:Kim}");
}

#[tokio::test]
async fn the_last_answer_can_be_read_on_but_not_written_with() {
    let mut chat = Chat::new();
    assert_eq!(chat.say("3 plus 4").await.answer.text, "The result is 7.");
    assert_eq!(chat.say("now multiply that by 2").await.answer.text, "The result is 14.");
    assert_eq!(chat.say("delete that pet").await.calls, "");

    for unclear in ["minus 2 plus 10", "- 2 + 10"] {
        chat.ask("3 plus 4").await;
        assert!(!chat.say(unclear).await.answer.text.contains("The result"), "{unclear}");
    }
}

#[tokio::test]
async fn an_error_is_explained_and_stops_the_plan() {
    let turn = Chat::new().say("divide 1 by 0, then delete pet 7").await;
    assert_eq!(turn.calls, "arithmetic {left:1,right:0,op:divide}");
    assert_eq!(
        turn.answer.text,
        "The call to arithmetic failed: Cannot divide by zero.\n\nI did not go on with the rest."
    );
}

#[tokio::test]
async fn results_are_shown_as_text() {
    let turn = Chat::new().say("list sold pets and add 1 and 2").await;
    assert_eq!(
        turn.answer.text,
        "> list sold pets\n- pet id: 7, name: Rex\n\n> add 1 and 2\nThe result is 3."
    );
}

#[tokio::test]
async fn a_greeting_gets_an_introduction() {
    for greeting in ["Hello!", "what can you do?", "Which tools do you have?", ""] {
        let turn = Chat::new().say(greeting).await;
        assert!(turn.answer.text.contains("not a language model"), "{greeting}: {}", turn.calls);
    }
    assert_eq!(Chat::new().say("thanks").await.answer.text, "You are welcome.");
}

#[tokio::test]
async fn a_reply_that_can_only_be_a_value_is_written_at_once() {
    for (reply, name) in [
        ("Rex", "Rex"),
        ("Ana de Souza", "Ana de Souza"),
        ("'hold on'", "hold on"),
        ("name: Rex", "Rex"),
    ] {
        let mut chat = Chat::new();
        chat.say("add a pet").await;
        assert_eq!(chat.say(reply).await.calls, format!("shop__addPet {{body:{{name:{name}}}}}"));
    }
}

#[tokio::test]
async fn a_follow_up_repeats_the_last_read_with_other_values() {
    let mut chat = Chat::new();
    assert_eq!(chat.say("tides in Brest for 3 days").await.calls, "get_tides {days:3,place:Brest}");
    assert_eq!(chat.say("and in Cork?").await.calls, "get_tides {days:3,place:Cork}");
    assert_eq!(chat.say("What about Oslo?").await.calls, "get_tides {days:3,place:Oslo}");
    assert!(chat.say("what about parking?").await.calls.starts_with("wiki_lookup"));

    chat.ask("delete pet 7").await;
    assert!(!chat.say("and 8?").await.calls.contains("deletePet"));
}
