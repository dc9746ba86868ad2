//! `toolyard demo`.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::ensure;
use clap::Args;
use serde_json::json;
use toolyard_runtime::{CommonArgs, Settings, run_program};
use url::Url;

use super::Stack;
use crate::{
    chat::{self, Reply},
    client::Client,
    output::say,
};

#[derive(Args)]
pub(crate) struct DemoArgs {
    /// Ask the backend at this address, which has the sample data, and start nothing
    #[arg(long, conflicts_with = "CommonArgs")]
    url: Option<Url>,
    #[command(flatten)]
    stack: CommonArgs,
}

pub(crate) fn run(DemoArgs { url, stack: args }: &DemoArgs) -> ExitCode {
    if let Some(url) = url {
        return run_program("toolyard", args.settings(), async |_| show(url.as_str()).await);
    }
    let settings = args.settings().map(|settings| for_demo(settings, args));
    run_program("toolyard", settings, async |settings| {
        Stack::run(settings, async |stack| show(&stack.url_of("backend")).await).await
    })
}

async fn show(url: &str) -> anyhow::Result<()> {
    let backend = Client::new(url)?;
    let turns = ask_questions(&backend).await?;
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        say(format!("\nChat with the stack at {url}, or open that address in a browser."))?;
        chat::converse(backend, turns).await?;
    }
    Ok(())
}

fn for_demo(mut settings: Settings, args: &CommonArgs) -> Settings {
    // The demo adds sample data and users, so it keeps them apart from real ones.
    if !args.has_data_dir() {
        let folder = settings.data_dir().join("demo");
        settings = settings.with("TOOLYARD_DATA_DIR", folder.display());
        // Its questions need them all.
        settings = settings.with("TOOLYARD_RESTORE_SAMPLES", true);
    }
    if settings.text("RUST_LOG").is_none() {
        settings = settings.with("RUST_LOG", "error,rmcp=off,toolyard_retrieval=info");
    }
    // It is also its only caller, on loopback, so it needs no sign-in.
    for name in ["NEO4J_URI", "DATABASE_URL", "TOOLYARD_AUTH", "TOOLYARD_OIDC_ISSUER"] {
        settings = settings.with(name, "");
    }
    settings.with("TOOLYARD_SAMPLES", true)
}

async fn ask_questions(backend: &Client) -> anyhow::Result<Vec<(String, Reply)>> {
    let fresh_id = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() % 10_000_000_000;
    let questions = [
        "Read user with Id 2",
        &format!(
            "Create a new user with Id {fresh_id}, name 'John Doe', email 'jhondoe at example.com', age 30"
        ),
        "Create a user with name Dana and email dana@example.com",
        "Add two numbers 5 and 10",
        "Add 1 to 4 and multiply the result by 2",
        "Convert \"hello world\" to uppercase",
        "What documents are available?",
        "When does the on-call rotation hand over?",
    ];
    let (mut turns, mut unanswered, mut model) = (Vec::new(), 0, String::new());
    for question in questions {
        say(format!("\n> {question}"))?;
        let reply =
            chat::send(backend, &json!({ "message": question, "conversation_history": [] }))
                .await?;
        chat::print_reply(&reply, false)?;
        let reply = Reply::read(&reply)?;
        if reply.tool_calls.last().is_none_or(|call| call.is_error) {
            unanswered += 1;
        }
        model.clone_from(&reply.model);
        turns.push((question.to_owned(), reply));
    }
    say(format!("\nAnswered by: {model}"))?;
    ensure!(unanswered == 0, "{unanswered} of the questions got no result from a tool");
    Ok(turns)
}
