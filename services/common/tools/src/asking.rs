//! How a running call asks its user something.

use std::{fmt, sync::Arc};

use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};

use crate::{JsonObject, Secrets, ToolError};

/// The way to the client that made a call. The default leads to nobody.
#[derive(Clone, Default)]
pub struct Asker {
    line: Option<Arc<Line>>,
    secrets: Secrets,
}

/// Questions that are asked together. Each is an MCP request, under the key that its answer will have.
pub struct Round {
    pub questions: JsonObject,
    pub answers: oneshot::Sender<Result<JsonObject, ToolError>>,
}

struct Line {
    capabilities: Value,
    rounds: mpsc::Sender<Round>,
    open_rounds: watch::Sender<usize>,
}

struct OpenRound<'a>(&'a watch::Sender<usize>);

impl Asker {
    /// For a client that has declared these MCP capabilities.
    pub fn new(capabilities: Value) -> (Self, mpsc::Receiver<Round>) {
        let (rounds, asked) = mpsc::channel(1);
        let line = Line { capabilities, rounds, open_rounds: watch::Sender::default() };
        (Self { line: Some(Arc::new(line)), secrets: Secrets::default() }, asked)
    }

    pub fn hiding(&self, secrets: &Secrets) -> Self {
        Self { line: self.line.clone(), secrets: secrets.clone() }
    }

    pub fn capabilities(&self) -> Option<&Value> {
        self.line.as_ref().map(|line| &line.capabilities)
    }

    /// How many rounds wait for their answers.
    pub fn open_rounds(&self) -> Option<watch::Receiver<usize>> {
        self.line.as_ref().map(|line| line.open_rounds.subscribe())
    }

    pub async fn ask(&self, mut questions: JsonObject) -> Result<JsonObject, ToolError> {
        let can_answer = |line: &&Line| questions.values().all(|question| line.takes(question));
        let line = self.line.as_deref().filter(can_answer).ok_or_else(|| {
            ToolError::invalid(
                "The server asks its user a question, which only an MCP client that supports this \
                 kind of question can show.",
            )
        })?;
        questions.values_mut().for_each(|question| self.secrets.hide_in_json(question));
        line.open_rounds.send_modify(|open| *open += 1);
        let (_open, (answers, answered)) = (OpenRound(&line.open_rounds), oneshot::channel());
        // A round that nobody takes drops its sender, which is the failure below.
        let _ = line.rounds.send(Round { questions, answers }).await;
        answered.await.unwrap_or_else(|_| Err(ToolError::invalid("The user did not answer.")))
    }
}

impl Line {
    fn takes(&self, question: &Value) -> bool {
        let (all, modes) = (&self.capabilities, &self.capabilities["elicitation"]);
        match question["method"].as_str().unwrap_or_default() {
            "elicitation/create" if question["params"]["mode"] == "url" => modes["url"].is_object(),
            // A client that names no mode has forms.
            "elicitation/create" => {
                modes["form"].is_object() || (modes.is_object() && modes["url"].is_null())
            }
            "sampling/createMessage" => all["sampling"].is_object(),
            "roots/list" => all["roots"].is_object(),
            _ => false,
        }
    }
}

impl Drop for OpenRound<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|open| *open -= 1);
    }
}

impl fmt::Debug for Asker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Asker").field(&self.capabilities()).finish()
    }
}
