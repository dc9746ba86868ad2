//! The parts of the backend's chat reply that the command line shows.

use std::fmt;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;
use toolyard_backend::{AnswerPart, answer_parts};

use crate::output::printable;

/// A longer argument list or result is cut on screen; `--json` has it whole.
const WIDEST_VALUE: usize = 120;

#[derive(Deserialize)]
pub(crate) struct Reply {
    pub(crate) response: String,
    pub(crate) tool_calls: Vec<Call>,
    pub(crate) sources: Vec<Source>,
    pub(crate) model: String,
    pub(crate) conversation_id: Option<String>,
    pub(crate) pending_approval: Option<Approval>,
    pub(crate) trace_id: Option<String>,
    /// Why a kept turn has no answer.
    pub(crate) error: Option<String>,
}

/// A call as a reply lists it, or as much of it as an event knows.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Call {
    /// Its place in the reply's list. Only events have it.
    pub(crate) index: usize,
    pub(crate) name: String,
    pub(crate) arguments: Value,
    pub(crate) result: Value,
    pub(crate) is_error: bool,
    pub(crate) duration_ms: u64,
    pub(crate) pending: bool,
    /// Set if a write that failed has taken effect all the same, or may have.
    pub(crate) effect: Option<String>,
    pub(crate) reused: bool,
}

#[derive(Deserialize)]
pub(crate) struct Source {
    pub(crate) document_id: String,
    title: String,
    section: Option<String>,
    page: Option<u32>,
    /// Another server's passages may have anything in these two.
    #[serde(default)]
    url: Value,
    #[serde(default)]
    format: Value,
}

/// A call that waits for a person. As a command's error it has an exit code of its own.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Approval {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: Value,
}

impl Reply {
    pub(crate) fn read(reply: &Value) -> anyhow::Result<Self> {
        Self::deserialize(reply).context("the reply is not a Toolyard backend's; check --url")
    }

    /// The planner's answer, in which only what it quotes of Markdown is Markdown.
    pub(crate) fn planner_parts(&self) -> Option<Vec<AnswerPart<'_>>> {
        let sources = self.sources.iter().map(|it| (it.title.as_str(), it.format.as_str()));
        (self.model == "builtin").then(|| answer_parts(&self.response, sources))
    }

    /// Whether it did nothing but put a question to the user.
    pub(crate) fn asks_back(&self) -> bool {
        let last_line = self.response.lines().last().unwrap_or_default();
        self.tool_calls.is_empty() && last_line.contains('?')
    }
}

impl Source {
    /// Where the original is.
    pub(crate) fn url(&self) -> Option<&str> {
        self.url.as_str()
    }

    /// The title, and where in the document the passage is.
    pub(crate) fn place(&self) -> String {
        let mut parts = vec![self.title.clone()];
        parts.extend(self.section.clone().filter(|section| !section.is_empty()));
        parts.extend(self.page.map(|page| format!("page {page}")));
        parts.join(", ")
    }
}

impl Approval {
    /// Fails with the approval that `reply` waits for, if there is one.
    pub(crate) fn ensure_none(reply: &Value) -> anyhow::Result<()> {
        Self::deserialize(&reply["pending_approval"]).map_or(Ok(()), |waiting| Err(waiting.into()))
    }

    /// What a line that the user typed decides. It takes a whole line, so that a `y` in a message
    /// typed ahead approves nothing.
    pub(crate) fn decision(line: &str) -> Option<bool> {
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => Some(true),
            "n" | "no" => Some(false),
            _ => None,
        }
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, id) = (printable(&self.name), printable(&self.id));
        write!(out, "{name} waits for approval. To let it run: toolyard approvals approve {id}")
    }
}

impl std::error::Error for Approval {}

/// A value as one short line of JSON.
pub(crate) fn brief(value: &Value) -> String {
    let whole = value.to_string();
    if whole.chars().count() <= WIDEST_VALUE { whole } else { format!("{whole:.WIDEST_VALUE$}...") }
}
