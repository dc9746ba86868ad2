//! `toolyard chat`, on a terminal and without one.

use serde_json::{Value, json};

use super::{
    Backend, Tools, call,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::Tmux;

/// The backend is on its usual port, from which the command infers the other services'.
async fn start() -> (Tools, MockProvider, Backend) {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let mut launch = tools.site.program("backend", &[]);
    launch.0.envs(model.settings());
    (tools, model, Backend::start(launch).await)
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn a_conversation_in_tmux() {
    let (tools, model, _backend) = start().await;
    let mut tmux = Tmux::start(&tools.site.toolyard(&["chat"]));
    tmux.until("Enter send").await;

    let retitle = json!({"text": "\u{1b}]2;taken\u{7}", "operation": "lower"});
    model.script([call("process_text", retitle), Act::Say("It says \u{1b}]2;taken\u{7}")]);
    tmux.run(&["set-buffer", "Two\nlines"]);
    tmux.run(&["paste-buffer", "-p"]);
    tmux.press(&["Enter"]);
    tmux.until(r"It says \u001b]2;taken").await;
    assert!(tmux.until("Enter send").await.contains("✓ process_text"));
    assert_eq!(model.last_request().texts, ["Two\nlines"]);
    assert_ne!(tmux.run(&["display-message", "-p", "#{pane_title}"]), "taken\n");

    model.script([Act::Stall("Let me think")]);
    tmux.press(&["Go on", "Enter"]);
    assert!(tmux.until("Let me think").await.contains("Working"));
    tmux.press(&["Escape"]);
    model.until_stalled(0).await;
    tmux.until("Enter try again").await;
    model.script([Act::Say("Thought through.")]);
    tmux.press(&["Enter"]);
    assert!(tmux.until("Thought through.").await.contains("Stopped."));
    assert_eq!(model.last_request().texts.iter().filter(|text| *text == "Go on").count(), 1);

    tmux.press(&["C-o"]);
    tmux.until(r#""title": "mcp-users""#).await;
    tmux.press(&["C-y"]);
    tmux.until(r#""title": "mcp-math""#).await;
    tmux.press(&["Tab"]);
    tmux.until("nothing answers").await;
    tmux.press(&["C-y", "C-y"]);
    tmux.run(&["resize-window", "-x", "30", "-y", "30"]);
    tmux.until(&format!("╰{}╯", "─".repeat(28))).await;
    tmux.run(&["resize-window", "-x", "100", "-y", "40"]);

    tmux.press(&["Tab", "q"]);
    let shell = tmux.until("exit 0").await;
    assert!(shell.split_whitespace().any(|mode| mode == "icanon"), "{shell}");
    let id = shell.split_whitespace().skip_while(|word| *word != "--resume").nth(1).unwrap();

    let resumed = tools.site.toolyard(&["chat", "--resume", id]).with("NO_COLOR", 1);
    let mut tmux = Tmux::start(&resumed);
    tmux.until("It says").await;
    let styled = tmux.run(&["capture-pane", "-p", "-e"]);
    let mut codes = styled.split("\u{1b}[").skip(1).map(|rest| rest.split('m').next().unwrap());
    assert!(codes.all(|code| code.len() == 1 || code.ends_with('9') || code.starts_with("0;")));
    model.script([Act::Say("Afresh.")]);
    tmux.press(&["C-r", "Hello", "Enter"]);
    assert!(!tmux.until("Afresh.").await.contains("It says"));
    assert_eq!(model.last_request().texts, ["Hello"]);
    tmux.press(&["C-c"]);
    tmux.until("exit 0").await;
}

#[tokio::test]
async fn piped_lines_are_one_conversation_in_plain_text() {
    let (tools, model, _backend) = start().await;
    let chat = |flags: &[&str]| tools.site.toolyard(&[&["chat"], flags].concat());
    model.script([Act::Say("Hi\u{1b}[2J."), Act::Say("Ada."), Act::Say("Still Ada.")]);
    let output = chat(&[]).run_with_input("I am Ada.\r\n\nWho am I?").await.success();
    assert_eq!(output, "Hi\\u001b[2J.\nAda.\n");
    assert_eq!(model.last_request().texts, ["I am Ada.", "Hi\u{1b}[2J.", "Who am I?"]);

    let listed = tools.site.client("backend").get("/api/conversations").await.ok();
    let id = listed["conversations"][0]["conversation_id"].as_str().unwrap();
    let reply = chat(&["--json", "--resume", id]).run_with_input("And now?\n").await.success();
    assert_eq!(serde_json::from_str::<Value>(&reply).unwrap()["conversation_id"], id);
    assert!(chat(&[]).run_with_input(b"\xff\n").await.failure().contains("UTF-8"));
}
