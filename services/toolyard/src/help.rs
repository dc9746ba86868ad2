//! The examples in `--help`, and shell completions.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Command, Parser};
use clap_complete::Shell;

const FIRST_STEPS: &[&str] = &[
    "demo",
    "up --samples",
    "ingest ~/handbook --tag handbook",
    r#"ask "When does the on-call rotation hand over?""#,
    "chat",
];

/// Each is shown by the commands that it starts with.
const EXAMPLES: &[&str] = &[
    "up --samples",
    "up --config toolyard.toml --env-file .env",
    "up --port-offset 100 --data-dir ./data",
    "serve mcp-math --transport stdio",
    "serve gateway --port 8081",
    "demo",
    "demo --port-offset 100",
    r#"ask "Add 1 to 4 and multiply the result by 2""#,
    r#"ask --json "What documents are available?" | jq .response"#,
    "chat",
    "chat --agent support --url https://toolyard.example.com",
    "chat < questions.txt",
    "ingest ~/handbook --tag handbook",
    "ingest docs --prune",
    "ingest ~/hr --collection hr --watch --prune",
    "collection list",
    "collection add hr --reader group:hr --writer person:ann",
    "collection add docs --reader everyone --git https://git.example.com/acme/docs --every 1h",
    "collection add help --reader everyone --web https://example.com/help/ --every 1d",
    "collection add issues --reader group:support --source issues.json",
    "collection set docs --branch stable --secret-env GIT_TOKEN",
    "collection set hr --reader group:hr --reader group:payroll",
    "collection show docs",
    "collection sync docs",
    "collection remove docs",
    "eval questions.jsonl",
    "eval questions.jsonl --search-only --json",
    "export backup.jsonl",
    "import backup.jsonl --data-dir ./data",
    "reindex --env-file .env",
    r#"api add pets https://pets.example.com/openapi.json -H "X-Api-Key: $PETS_KEY""#,
    "api add shop ./shop.yaml --base-url http://localhost:3000",
    "api add git ./git.json --auth header --auth-name Authorization --auth-prefix Bearer --per-person",
    "api add pets ./pets.yaml --tag store --operation 'GET /pet/*'",
    "api sync pets",
    "api list",
    "api remove pets",
    "server add notes http://localhost:3001/mcp --trust-annotations",
    "server import .vscode/mcp.json",
    "server import ~/.claude.json --only github --dry-run",
    "server add notes http://localhost:3001/mcp --pin --timeout 2m",
    "server changes",
    "server accept notes__search 5f1c09d2a7be",
    "server list",
    "server remove notes",
    "script add triage triage.js --description 'Lists the issues that nobody owns' --read-only",
    "script list",
    "script remove triage",
    "connect",
    "connect https://toolyard.example.com/mcp",
    "connection add notes",
    "connection add git < token.txt",
    "connection list",
    "connection remove git",
    r#"skill add adoption --tools 'pets__*' --prompt "Look a pet up before you change it.""#,
    "skill list",
    "skill remove adoption",
    "agent add Support --skills adoption",
    "agent list",
    "agent remove support",
    "policy add approve 'pets__*'",
    "policy add deny delete_user",
    "policy list",
    "policy add deny 'hr__*' --groups contractors",
    "login https://toolyard.example.com",
    "logout",
    r#"person add "Support lead" --email support@example.com --groups support"#,
    "person invite support-lead",
    "person set support-lead --scopes admin",
    "person list",
    "person remove support-lead",
    "client list",
    "client revoke 7be04c19a3f2",
    "usage --since 2026-01-01",
    "budget set group:support 2000000",
    "budget list",
    "key rotate 3f9a1c07b2e4",
    "key attach 3f9a1c07b2e4 support-lead",
    "key create laptop --scopes write,approve",
    "key create helpdesk --agent support --expires-in 30d",
    "key list",
    "key revoke 3f9a1c07b2e4",
    "token",
    "token --name deploy --expires-in 10m",
    "approvals",
    "approvals approve 019b5a10-7c3e-7d21-9f40-6a1e2b8c5d90",
    "audit --outcome denied --since 2h",
    "audit --tool 'pets__*' --json",
    "tools",
    "tools square root",
    "tools --schema add_numbers",
    r#"call add_numbers '{"a": 5, "b": 10}'"#,
    "call list_users --json",
    "status",
    "health --url http://127.0.0.1:8080",
    "model fetch",
    "model fetch ibm-granite/granite-embedding-107m-multilingual",
    "completions bash > ~/.local/share/bash-completion/completions/toolyard",
    "completions zsh > ~/.zfunc/_toolyard",
    "completions fish > ~/.config/fish/completions/toolyard.fish",
];

/// Reads the command line, or exits with its help or its usage.
pub(crate) fn parse<Cli: Parser>() -> Cli {
    Cli::from_arg_matches(&command::<Cli>().get_matches()).unwrap_or_else(|error| error.exit())
}

pub(crate) fn completions<Cli: Parser>(shell: Shell) -> ExitCode {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "toolyard", &mut script);
    io::stdout().write_all(&script).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn command<Cli: Parser>() -> Command {
    let command = Cli::command().after_help(listing(FIRST_STEPS));
    command.mut_subcommands(|command| with_examples(command, ""))
}

fn with_examples(command: Command, parents: &str) -> Command {
    let path = format!("{parents}{} ", command.get_name());
    let is_own = |example: &&str| format!("{example} ").starts_with(&path);
    let own: Vec<_> = EXAMPLES.iter().copied().filter(is_own).collect();
    let command = command.mut_subcommands(|command| with_examples(command, &path));
    if own.is_empty() { command } else { command.after_help(listing(&own)) }
}

fn listing(examples: &[&str]) -> String {
    examples.iter().fold("Examples:".to_owned(), |all, example| all + "\n  toolyard " + example)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cli;

    #[test]
    fn every_example_is_a_valid_command_line() {
        for example in FIRST_STEPS.iter().chain(EXAMPLES) {
            let words = shlex::split(&format!("toolyard {example}")).unwrap().into_iter();
            let words = words.take_while(|word| !matches!(word.as_str(), "|" | "<" | ">"));
            Cli::try_parse_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }

    #[test]
    fn every_command_has_an_example() {
        for command in command::<Cli>().get_subcommands() {
            assert!(command.get_after_help().is_some(), "add one for {command} to EXAMPLES");
        }
    }
}
