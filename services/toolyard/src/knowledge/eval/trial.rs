//! Putting one question to the search and to the chat.

use reqwest::Method;
use serde_json::{Value, json};

use super::questions::Question;
use crate::{client::Client, output::items};

const SEARCH: &str = "query_knowledge_base";
pub(super) const PASSAGES: usize = 5;

pub(super) struct Trial {
    pub question: Question,
    /// Not tried for a question that has no answer.
    pub search: Option<Searched>,
    pub chat: Option<Chatted>,
}

pub(super) struct Searched {
    /// From 1, of the first passage that holds an answer.
    pub rank: Option<usize>,
    /// The document and section of the first passage.
    pub first: Option<String>,
    pub is_reranked: bool,
}

pub(super) struct Chatted {
    pub response: String,
    pub shows_answer: bool,
    pub stance: Stance,
    pub other_tools: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stance {
    Sure,
    Weak,
    Declined,
}

impl Trial {
    pub(super) async fn run(
        backend: &Client,
        question: Question,
        with_chat: bool,
    ) -> anyhow::Result<Self> {
        let is_answerable = !question.answers.is_empty();
        let search = if is_answerable { Some(search(backend, &question).await?) } else { None };
        let chat = if with_chat { Some(chat(backend, &question).await?) } else { None };
        Ok(Self { question, search, chat })
    }
}

async fn search(backend: &Client, question: &Question) -> anyhow::Result<Searched> {
    let mut arguments = json!({"question": question.question, "top_k": PASSAGES});
    if let Some(after) = &question.after {
        arguments["context"] = json!(after);
    }
    let request = backend.request(Method::POST, &["mcp", "call", SEARCH]).json(&arguments);
    let reply = backend.json(request).await?;
    anyhow::ensure!(reply["passages"].is_array(), "the search did not run; does a policy hold it?");
    let passages = items(&reply["passages"]);
    let found = passages.iter().position(|it| question.is_answered_by(text(&it["text"])));
    let place = |passage: &Value| match text(&passage["section"]) {
        "" => text(&passage["document_id"]).to_owned(),
        section => format!("{} > {section}", text(&passage["document_id"])),
    };
    Ok(Searched {
        rank: found.map(|index| index + 1),
        first: passages.first().map(place),
        is_reranked: reply["ranking"] == "reranked",
    })
}

async fn chat(backend: &Client, question: &Question) -> anyhow::Result<Chatted> {
    // With a history, even an empty one, the backend keeps no conversation.
    let ask = async |message: &str, history: Value| {
        let body = json!({"message": message, "conversation_history": history});
        backend.json(backend.request(Method::POST, &["api", "chat"]).json(&body)).await
    };
    let history = match &question.after {
        Some(after) => json!([
            {"role": "user", "content": after},
            {"role": "assistant", "content": ask(after, json!([])).await?["response"]},
        ]),
        None => json!([]),
    };
    let reply = ask(&question.question, history).await?;

    let tools = items(&reply["tool_calls"]).iter().map(|call| text(&call["name"]));
    let other_tools: Vec<_> = tools.filter(|name| *name != SEARCH).map(str::to_owned).collect();
    let sources = items(&reply["sources"]);
    let stance = if sources.iter().any(|source| source["weak_match"] == true) {
        Stance::Weak
    } else if sources.is_empty() && other_tools.is_empty() {
        Stance::Declined
    } else {
        Stance::Sure
    };
    let response = text(&reply["response"]).to_owned();
    Ok(Chatted { shows_answer: question.is_answered_by(&response), response, stance, other_tools })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
