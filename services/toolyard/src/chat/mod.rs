//! `toolyard ask` and `toolyard chat`.

mod conversation;
mod plain;
mod reply;

use std::process::ExitCode;

use clap::Args;
use reqwest::Method;
use serde_json::{Value, json};

pub(crate) use self::{
    conversation::{Conversation, Next, Say, Update},
    plain::print_reply,
    reply::{Approval, Call, Reply, Source, brief},
};
use crate::{
    client::{BACKEND_PORT, Client, ClientArgs},
    output::with_spinner,
    tui,
};

#[derive(Args)]
pub(crate) struct AskArgs {
    /// The question
    #[arg(required = true)]
    text: Vec<String>,
    /// Use only this agent's tools
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Args)]
pub(crate) struct ChatArgs {
    /// Use only this agent's tools
    #[arg(long)]
    agent: Option<String>,
    /// Continue the stored conversation with this id
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Read and print plain lines, even on a terminal
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    client: ClientArgs,
}

pub(crate) fn ask(args: &AskArgs) -> ExitCode {
    args.client.run(BACKEND_PORT, async |backend| {
        let request = json!({ "message": args.text.join(" "), "conversation_history": [], "agent": args.agent });
        let reply = with_spinner(send(&backend, &request)).await?;
        print_reply(&reply, args.client.json)?;
        if Reply::read(&reply)?.asks_back() {
            eprintln!("`ask` keeps no conversation. To be able to reply, use `toolyard chat`.");
        }
        Approval::ensure_none(&reply)
    })
}

pub(crate) fn chat(args: &ChatArgs) -> ExitCode {
    args.client.run(BACKEND_PORT, async |backend| {
        let mut conversation = Conversation::new(backend, args.agent.clone(), args.resume.clone());
        if args.plain || args.client.json || !tui::is_possible() {
            return plain::converse(conversation, args.client.json).await;
        }
        let past = conversation.past_turns().await?;
        if let Some(id) = tui::run(conversation, past).await? {
            eprintln!("To continue, run `toolyard chat` with --resume {}", id.escape_debug());
        }
        Ok(())
    })
}

/// Chats on whatever the terminal allows. `shown` are turns that are on the screen already.
pub(crate) async fn converse(backend: Client, shown: Vec<(String, Reply)>) -> anyhow::Result<()> {
    let conversation = Conversation::new(backend, None, None);
    if tui::is_possible() {
        tui::run(conversation, shown).await.map(drop)
    } else {
        plain::converse(conversation, false).await
    }
}

pub(crate) async fn send(backend: &Client, request: &Value) -> anyhow::Result<Value> {
    backend.json(backend.request(Method::POST, &["api", "chat"]).json(request)).await
}
