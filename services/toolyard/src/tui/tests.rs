//! Keys and events go in; screens and actions come out.

use std::time::Duration;

use anyhow::anyhow;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use insta::assert_snapshot;
use ratatui::{
    Terminal,
    backend::TestBackend,
    style::{Color, Modifier},
};
use serde_json::{Value, from_value, json};

use super::{
    app::{Action, App},
    documents::{MATH, USERS},
    view,
};
use crate::chat::{Reply, Say, Update};

struct Session(App);

impl Session {
    fn new() -> Self {
        Self(App::new("http://localhost:8000".to_owned(), None, Vec::new()))
    }

    fn asking(question: &str) -> Self {
        let mut session = Self::new();
        assert_eq!(session.enter(question), Some(Action::Send(Say::Message(question.to_owned()))));
        session
    }

    fn press(&mut self, key: KeyCode) -> Option<Action> {
        self.0.handle(Event::Key(key.into()))
    }

    fn control(&mut self, key: char) -> Option<Action> {
        self.0.handle(Event::Key(KeyEvent::new(KeyCode::Char(key), KeyModifiers::CONTROL)))
    }

    fn write(&mut self, text: &str) {
        text.chars().for_each(|typed| assert_eq!(self.press(KeyCode::Char(typed)), None));
    }

    fn enter(&mut self, text: &str) -> Option<Action> {
        self.write(text);
        self.press(KeyCode::Enter)
    }

    fn text(&mut self, text: &str) {
        self.0.update(Ok(Update::Text(text.to_owned())));
    }

    fn call(&mut self, call: Value) {
        let has_ended = call.get("result").is_some();
        let update = if has_ended { Update::CallEnded } else { Update::CallStarted };
        self.0.update(Ok(update(from_value(call).unwrap())));
    }

    fn done(&mut self, fields: Value) {
        self.0.update(Ok(Update::Done(reply(fields))));
    }

    fn draw(&mut self, width: u16, height: u16) -> TestBackend {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view::draw(&mut self.0, frame)).unwrap();
        terminal.backend().clone()
    }

    fn shows(&mut self, text: &str) -> bool {
        self.draw(80, 12).to_string().contains(text)
    }
}

fn reply(fields: Value) -> Reply {
    let mut reply = json!({"response": "", "tool_calls": [], "sources": [], "model": "a-model"});
    reply.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Reply::read(&reply).unwrap()
}

fn awaiting_approval() -> Session {
    let mut session = Session::asking("Delete user 2");
    let call = json!({"id": "a1", "name": "delete_user", "arguments": {"user_id": "2"}});
    session.call(call.clone());
    session.done(json!({ "pending_approval": call }));
    session
}

fn document() -> Value {
    json!({
        "info": {"title": "mcp-users", "version": "1.0.0", "description": "Keeps users."},
        "paths": {"/health": {"get": {"summary": "Report health"}}},
    })
}

#[test]
fn the_first_screen() {
    assert_snapshot!(Session::new().draw(80, 12));
}

#[test]
fn a_turn_from_its_calls_to_its_sources() {
    let mut session = Session::asking("Who is on call, and what is 1 / 0?");
    let search = json!({"question": "on call"});
    session.call(json!({"index": 0, "name": "query_knowledge_base", "arguments": search}));
    session.call(json!({"index": 1, "name": "calculate", "arguments": {"a": 1, "b": 0}}));
    session.call(json!({
        "index": 1, "name": "calculate", "arguments": {"a": 1, "b": 0},
        "result": "Cannot divide by zero.", "is_error": true, "duration_ms": 2,
    }));
    session.0.tick(Duration::from_millis(1200));
    assert_snapshot!("a_turn_running", session.draw(80, 12));

    session.call(json!({
        "index": 0, "name": "query_knowledge_base", "arguments": search,
        "result": {"passages": []}, "duration_ms": 1250,
    }));
    session.text("The rota says **who");
    session.text("** is on call.\nIt changes weekly:\n\n| Week | Team |\n|-|-|\n| 1 | Ops |");
    let source = json!({"document_id": "rota.pdf", "title": "Rota", "section": "Weeks", "page": 2});
    session.done(json!({ "sources": [source] }));
    assert_snapshot!("a_turn_done", session.draw(80, 22));
    assert_snapshot!("a_turn_on_a_narrow_screen", session.draw(32, 28));
}

#[test]
fn the_planner_quotes_plain_text_as_written_and_names_the_original() {
    let mut session = Session::asking("What does it cost?");
    let response =
        "8*1.5*20 euros\n# of copies: __40__\n[1] Rates\n\nIt is **due** now.\n[2] Terms";
    let sources = json!([
        {"document_id": "a", "title": "Rates", "format": "text", "url": "https://example.com/rates"},
        {"document_id": "b", "title": "Terms", "format": "markdown"},
    ]);
    session.text(response);
    session.done(json!({"response": response, "sources": sources, "model": "builtin"}));
    let screen = session.draw(80, 24).to_string();
    for line in
        ["8*1.5*20 euros", "# of copies: __40__", "It is due now.", "https://example.com/rates"]
    {
        assert!(screen.contains(line), "{screen}");
    }
}

#[test]
fn answers_are_highlighted() {
    let mut session = Session::asking("Show me");
    session.text("**Q**\n\n```rust\nlet z = \"Z\";\n```");
    let screen = session.draw(40, 16);
    let cell = |symbol| screen.buffer().content.iter().find(|it| it.symbol() == symbol).unwrap();
    assert!(cell("Q").modifier.contains(Modifier::BOLD));
    assert!(matches!(cell("Z").fg, Color::Rgb(..)) && cell("Z").fg != cell("z").fg);
}

#[test]
fn an_approval_takes_a_whole_line() {
    let mut session = awaiting_approval();
    assert_snapshot!(session.draw(80, 14));
    assert_eq!(session.enter(""), None);
    assert_eq!(session.enter("yesterday"), None);
    assert!(session.shows("Type y or n"));
    for (line, approve) in [("y", true), ("No", false)] {
        let decision = Say::Decision { approval: "a1".to_owned(), approve };
        assert_eq!(awaiting_approval().enter(line), Some(Action::Send(decision)));
    }
    assert_eq!(session.press(KeyCode::Esc), None);
    assert!(session.draw(100, 14).to_string().contains("toolyard approvals approve a1"));
}

#[test]
fn escape_stops_a_turn_and_a_failure_ends_one() {
    let mut session = Session::asking("Wait");
    session.call(json!({"name": "slow", "arguments": {}}));
    assert_eq!(session.enter("Again"), None);
    assert_eq!(session.press(KeyCode::Esc), Some(Action::HangUp));
    assert!(matches!(session.press(KeyCode::Enter), Some(Action::Send(_))));
    session.0.update(Err(anyhow!("The model is overloaded.")));
    assert_snapshot!(session.draw(80, 15));
    assert_eq!(session.control('r'), Some(Action::Forget));
    assert!(!session.shows("Again"));
}

#[test]
fn an_empty_line_tries_again_until_an_answer_comes() {
    let again = || Some(Action::Send(Say::Message("Pay".to_owned())));
    let kept = reply(json!({"error": "The turn was stopped."}));
    let mut session = Session(App::new(String::new(), None, vec![("Pay".to_owned(), kept)]));
    assert!(session.shows("The turn was stopped.") && session.shows("try again"));
    assert_eq!(session.press(KeyCode::Enter), again());
    session.0.update(Err(anyhow!("The model is overloaded.")));
    assert_eq!(session.press(KeyCode::Enter), again());
    session.done(json!({}));
    assert_eq!(session.press(KeyCode::Enter), None);
}

#[test]
fn a_call_that_may_not_be_approved_can_still_be_rejected() {
    let mut session = Session::asking("Delete it");
    session.done(json!({"pending_approval": {"id": "7", "name": "delete", "arguments": {}}}));
    session.enter("y");
    let (status, detail) = (reqwest::StatusCode::FORBIDDEN, "No scope.".to_owned());
    session.0.update(Err(crate::client::Problem { status, detail, conversation_id: None }.into()));
    let rejection = Say::Decision { approval: "7".to_owned(), approve: false };
    assert_eq!(session.enter("n"), Some(Action::Send(rejection)));
}

#[test]
fn history_keeps_the_draft_and_a_paste_is_one_message() {
    let past = ["one", "two"].map(|message| (message.to_owned(), reply(json!({}))));
    let mut session = Session(App::new(String::new(), None, past.into()));
    session.write("draft");
    let (up, down) = (KeyCode::Up, KeyCode::Down);
    for (key, shown) in [(up, "two"), (up, "one"), (up, "one"), (down, "two"), (down, "draft")] {
        session.press(key);
        assert_eq!(session.0.prompt.text(), shown);
    }
    session.control('a');
    assert_eq!(session.0.handle(Event::Paste("é\r\nb\r\u{1b}".to_owned())), None);
    assert!(session.shows("é↵b↵draft"));
    session.0.handle(Event::Paste("x".repeat(40_000)));
    assert!(session.shows("32 KiB"));
    assert_eq!(session.enter("!"), Some(Action::Send(Say::Message("é\nb\n!draft".to_owned()))));
}

#[test]
fn documents_toggle_and_scroll() {
    let mut session = Session::new();
    assert_eq!(session.control('o'), Some(Action::Fetch(USERS)));
    session.0.documents.show(MATH, Err(anyhow!("an answer that came too late")));
    assert!(session.shows("Loading"));
    session.0.documents.show(USERS, Ok(document()));
    assert_snapshot!(session.draw(80, 12));

    use KeyCode::{Char, Down, End, Home, PageDown, PageUp, Up};
    let top = session.draw(80, 12);
    for (down, up) in [(Down, Up), (Char('j'), Char('k')), (PageDown, PageUp), (End, Home)] {
        session.press(down);
        assert_ne!(session.draw(80, 12), top, "{down}");
        session.press(up);
        assert_eq!(session.draw(80, 12), top, "{up}");
    }
    assert_eq!(session.control('y'), Some(Action::Fetch(MATH)));
    for service in [2, 3, 4, 5, USERS] {
        assert_eq!(session.press(KeyCode::Tab), Some(Action::Fetch(service)));
    }
    assert_eq!(session.control('o'), None);
    assert!(session.0.is_typing());
}

#[test]
fn q_quits_only_outside_the_input_line() {
    let mut session = Session::new();
    assert_eq!(session.press(KeyCode::Char('q')), None);
    assert_eq!(session.control('c'), Some(Action::Quit));
    for leave in [KeyCode::Esc, KeyCode::Tab] {
        let mut session = Session::new();
        session.press(leave);
        assert_eq!(session.press(KeyCode::Char('q')), Some(Action::Quit));
    }
}

#[test]
fn a_reader_who_scrolls_up_is_left_there() {
    let mut session = Session::asking("Count");
    session.text(&(1..=40).map(|number| format!("line {number}.\n")).collect::<String>());
    assert!(session.shows("line 40."));
    session.press(KeyCode::PageUp);
    session.text("line 41.\n");
    assert!(session.shows("line 28.") && !session.shows("line 41."));
    (0..2).for_each(|_| drop(session.press(KeyCode::PageDown)));
    session.text("line 42.");
    assert!(session.shows("line 42."));
}

#[test]
fn no_control_character_is_drawn_at_any_size() {
    let hostile = "日本\u{1b}]0;x\u{7}\u{9b}2J\t&#27;[31m\r\n";
    let mut session = Session::asking("Read it");
    let call = json!({"id": hostile, "name": hostile, "arguments": {hostile: hostile}});
    session.call(json!({"name": hostile, "result": hostile, "is_error": true}));
    session.text(&format!("{hostile}\n|a|b|\n|-|-|\n|日本|x|\n\n```sh\n{hostile}```"));
    let source = json!({"document_id": hostile, "title": hostile});
    session.done(json!({"sources": [source], "model": hostile, "pending_approval": call}));
    session.write("日本語日本語日本語");
    assert!(session.draw(80, 40).to_string().contains(r"\u001b]0;x\u0007"));
    for _ in ["chat", "document"] {
        for (width, height) in (0..12).chain([80]).flat_map(|it| [0, 1, 4, 6, 60].map(|h| (it, h)))
        {
            let screen = session.draw(width, height);
            let mut cells = screen.buffer().content.iter();
            assert!(cells.all(|cell| !cell.symbol().contains(char::is_control)));
        }
        session.control('o');
        session.0.documents.show(USERS, Ok(json!({"paths": {hostile: {"get": hostile}}})));
    }
}
