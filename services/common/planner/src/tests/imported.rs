//! Tools of an imported API: nothing guessed is sent to them, and their results are cut to size.

use serde_json::{Value, json};

use super::{Chat, spec};
use crate::{answer::render, catalogue::profile::vocabulary};

fn chat() -> Chat {
    let text = json!({"type": "string"});
    let tools = [
        (
            "listTimes",
            "List the time tracked in a project",
            true,
            json!({"owner": text, "project": text}),
        ),
        ("getTeam", "Get a team", true, json!({"team": text})),
        ("getMember", "Get a member", true, json!({"login": text})),
        ("taskGetMemo", "Get a memo", true, json!({"id": {"type": "integer"}})),
        ("taskDeleteMemo", "Delete a memo", false, json!({"id": text})),
        ("clearFlags", "Remove all flags of a task", false, json!({"task": {"type": "integer"}})),
        ("listLabels", "List labels", true, json!({})),
        ("adminListHooks", "List the server's hooks", true, json!({})),
        ("userListHooks", "List the caller's hooks", true, json!({})),
        (
            "editTask",
            "Edit a task, to finish it or to reopen it",
            false,
            json!({"project": text, "number": {"type": "integer"}}),
        ),
    ];
    let mut chat = Chat::new();
    chat.tools.extend(tools.map(|(name, description, read_only, required)| {
        spec(&json!({"name": format!("forge__{name}"), "description": description, "read_only": read_only, "required": required}))
    }));
    chat
}

#[tokio::test]
async fn a_subject_that_shares_words_with_an_api_is_for_the_documents() {
    let mut chat = chat();
    for message in [
        "my cat died, can i take time off",
        "team lunch",
        "what labels do we use",
        "how do i get team approval",
        "member benefits",
        "list the steps to track time",
    ] {
        assert_eq!(chat.ask(message).await.calls, format!("wiki_lookup {{query:{message}}}"));
    }
}

#[tokio::test]
async fn a_plain_request_with_labelled_values_is_sent() {
    let cases = [
        ("list labels", "forge__listLabels {}"),
        ("remove the flags of task 1", "forge__clearFlags {task:1}"),
        ("get task memo 4", "forge__taskGetMemo {id:4}"),
        ("what labels are there in forge?", "forge__listLabels {}"),
        ("get team platform", "forge__getTeam {team:platform}"),
        ("show member 'kim'", "forge__getMember {login:kim}"),
        ("list the time of project web, owner acme", "forge__listTimes {owner:acme,project:web}"),
        ("forge__userListHooks", "forge__userListHooks {}"),
        (
            "forge__listTimes owner: \"a b\" project: \"c\"",
            "forge__listTimes {owner:a b,project:c}",
        ),
    ];
    chat().assert_calls(&cases).await;
}

#[tokio::test]
async fn when_unsure_it_names_the_likeliest_tools_and_their_needs() {
    for (message, named) in [
        ("list hooks", &["forge__adminListHooks", "forge__userListHooks"][..]),
        ("show member kim", &["forge__getMember", "needs login"]),
        ("get the memo of task 1", &["forge__taskGetMemo", "needs id"]),
        ("get the memo of the task with id 1", &["forge__taskGetMemo", "needs id"]),
        ("delete the memo of task 1", &["forge__taskDeleteMemo", "needs id"]),
        ("remove the flag of task 1", &["forge__clearFlags"]),
        ("delete the task of memo 1", &["no place for \"task\""]),
        ("finish a task", &["forge__editTask", "needs project, number"]),
        ("list the time of 'acme' 'web'", &["forge__listTimes", "needs owner, project"]),
    ] {
        let turn = chat().say(message).await;
        assert!(!turn.calls.contains("forge__"), "{message}: {}", turn.calls);
        assert!(
            named.iter().all(|part| turn.answer.text.contains(part)),
            "{message}: {}",
            turn.answer.text
        );
    }
}

#[tokio::test]
async fn the_required_fields_of_an_optional_body_are_asked_for_and_never_guessed() {
    let body = json!({"required": ["name"], "properties": {"name": {"type": "string"}}});
    let mut chat = chat();
    chat.tools.push(spec(
        &json!({"name": "forge__createBoard", "description": "Create a board", "optional": {"body": body}}),
    ));
    for reply in ["Oops", "Thanks", "one second please"] {
        assert!(chat.ask("create a board").await.answer.text.contains("I need:\n- name"));
        let turn = chat.say(reply).await;
        assert!(!(turn.calls + &turn.answer.text).contains("createBoard"), "{reply}");
    }
    assert!(!chat.ask("create a shiny board").await.answer.text.contains("Shall I"));
    assert_eq!(
        chat.ask("create a board named Q3").await.calls,
        "forge__createBoard {body:{name:Q3}}"
    );
}

#[tokio::test]
async fn a_built_in_tool_wins_over_an_imported_one_that_lacks_more() {
    let text = json!({"type": "string"});
    let body = json!({"required": ["key", "url"], "properties": {"key": text, "url": text, "title": text}});
    let mut chat = chat();
    chat.tools.push(spec(
        &json!({"name": "forge__addNote", "description": "Add a note", "optional": {"body": body}}),
    ));
    assert!(chat.ask("add a note titled Plan").await.answer.text.starts_with("To call add_note"));
}

#[test]
fn a_wide_record_is_shown_by_its_telling_fields() {
    let mut task = json!({
        "id": 25000000000000000001_u128, "node_id": "MDU6", "url": "https://example.com/1",
        "author": {"id": 3, "avatar_url": "https://example.com/a", "login": "kim"},
        "body": "", "title": "Leak", "state": "open",
    });
    (0..20).for_each(|flag| task[format!("flag_{flag}")] = false.into());
    task["votes"] = 0.into();
    let shown = |value: &Value| render::result(value, &vocabulary("the votes of a task"));
    assert_eq!(
        shown(&json!([task])),
        "- id: 25000000000000000001, author: kim, title: Leak, state: open, flag 0: no, votes: 0"
    );
    let alone = shown(&task);
    assert!(alone.ends_with("votes: 0\nand 16 more fields") && !alone.contains("http"), "{alone}");
}
