//! The README's own commands, run by a shell in the checkout, must print what the README shows.

use std::path::Path;

use serde_json::json;

use crate::harness::{Gitea, Launch, Process, Site};

const README: &str = include_str!("../../README.md");
/// A line of output that ends in this shows only its beginning.
const CUT: &str = "...";
/// What the README has its reader replace with the id that the command before printed.
const ID: &str = " ID";
const APPROVAL_HINT: &str = "toolyard approvals approve ";
const WAITS_FOR_APPROVAL: i32 = 3;

/// One command of a `console` block, and the lines that are shown below it.
struct Step {
    command: &'static str,
    shown: Vec<&'static str>,
}

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = README.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn steps(block: &'static str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in block.lines() {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push(Step { command, shown: Vec::new() }),
            None => steps.last_mut().expect("a block starts with a command").shown.push(line),
        }
    }
    steps
}

/// Runs the one command of the product that the README has outside its `console` blocks.
async fn start(site: &Site) -> Process {
    let fences = README.matches("```").count();
    assert_eq!(fences, 2 * (blocks("sh").len() + blocks("console").len()), "a block is not run");
    let commands: Vec<Vec<&str>> = blocks("sh")
        .into_iter()
        .flat_map(str::lines)
        .map(|line| line.split_whitespace().take_while(|word| *word != "#").collect::<Vec<_>>())
        .filter(|words| matches!(words.first(), Some(&("toolyard" | "curl"))))
        .collect();
    assert_eq!(commands.len(), 1, "put the others in a `console` block: {commands:?}");
    site.toolyard(&commands[0][1..]).start_until("Toolyard is up").await
}

/// Returns the exit code, and both streams as a terminal would show them.
async fn run_in_shell(site: &Site, command: &str) -> (Option<i32>, String) {
    let mut script = format!("exec 2>&1; {command}");
    for (usual, service) in [(8000, "backend"), (9000, "mcp-math")] {
        let moved = format!("127.0.0.1:{}", site.port(service));
        script = script.replace(&format!("localhost:{usual}"), &moved);
    }
    assert!(!script.contains("localhost"), "this would reach past the test's stack: {command}");
    let program = Launch::path_of("toolyard");
    let path =
        format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    // An absolute path is taken as it is, so the shell gets the site's settings and no others.
    let mut shell = site.program("/bin/sh", &["-c", script.as_str()]).with("PATH", path);
    shell.0.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let finished = shell.run().await;
    (finished.status.code(), finished.stdout)
}

fn is_shown_as(printed: &str, shown: &str) -> bool {
    match shown.strip_suffix(CUT) {
        Some(beginning) => printed.starts_with(beginning),
        None => printed == shown,
    }
}

async fn follow(site: &Site, blocks: Vec<&'static str>) {
    let steps: Vec<Step> = blocks.into_iter().flat_map(steps).collect();
    assert!(steps.iter().any(|step| !step.shown.is_empty()), "the README shows no output");
    let _stack = start(site).await;
    let mut output = String::new();
    for Step { command, shown } in steps {
        let command = match command.strip_suffix(ID) {
            Some(start) => {
                let (_, rest) = output.split_once(APPROVAL_HINT).expect("no id was printed");
                format!("{start} {}", rest.split_whitespace().next().unwrap())
            }
            None => command.to_owned(),
        };
        let waits = shown.iter().any(|line| line.contains(APPROVAL_HINT));
        let (code, printed) = run_in_shell(site, &command).await;
        assert_eq!(code, Some(if waits { WAITS_FOR_APPROVAL } else { 0 }), "{command}\n{printed}");
        let mut lines = printed.lines();
        for expected in shown {
            let is_next = lines.any(|line| is_shown_as(line, expected));
            assert!(is_next, "`{command}` did not print `{expected}` in its turn:\n{printed}");
        }
        output = printed;
    }
}

#[tokio::test]
async fn the_commands_that_need_no_other_server_print_what_is_shown() {
    let mut blocks = blocks("console");
    blocks.retain(|block| !block.contains("$GITEA_URL"));
    follow(&Site::new(), blocks).await;
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn all_the_commands_print_what_is_shown_and_open_one_issue_in_gitea() {
    let gitea = Gitea::start().await;
    let team = gitea.add_account("team").await;
    team.api.post("/user/repos", json!({"name": "tracker"})).await.ok();
    let site = Site::new().with("GITEA_URL", &gitea.url).with("GITEA_TOKEN", &team.token);
    follow(&site, blocks("console")).await;

    let issues = team.api.get("/repos/team/tracker/issues").await.ok();
    assert_eq!(issues.as_array().unwrap().len(), 1, "{issues}");
    assert_eq!(issues[0]["title"], "Renew the carrier token");
}
