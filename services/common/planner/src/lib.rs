//! The `builtin` model, which turns a message into tool calls without a language model.
//!
//! It knows English and arithmetic notation, and learns the rest from the tools' own specs. A message
//! is cut into tokens ([`lexer`]) and read against a shortlist of tools ([`catalogue`]): [`reading`]
//! finds its clauses, [`binding`] fills a tool's parameters from one, and [`fit`] scores the outcome.
//! The [`draft`] that results is put to the user as a question, or run as a [`plan`].

mod binding;
mod catalogue;
mod caution;
mod draft;
mod english;
mod fit;
mod history;
mod lexer;
mod meaning;
mod mismatch;
mod nesting;
mod notation;
mod numerals;
mod parameter;
mod passages;
mod plan;
mod profile;
mod reading;
mod render;
mod reply;
#[cfg(test)]
mod tests;
mod token;
#[doc(hidden)]
pub mod transcript;

use std::sync::Arc;

use serde_json::Value;
use toolyard_retrieval::Embedder;
use toolyard_tools::{ToolError, ToolSpec};

use self::{
    catalogue::{Candidate, Index, Indexes},
    draft::Intent,
    history::Exchange,
    meaning::Meanings,
    plan::Plan,
    reading::Reader,
    token::Clause,
    transcript::{Entry, Step, ToolResult},
};

/// Chooses the steps of a turn. It keeps no state: all it may know is in the transcript.
pub struct Planner {
    indexes: Indexes,
    meanings: Meanings,
}

impl Planner {
    /// Without an embedder, or while it fails, the planner goes by words alone.
    pub fn new(embedder: Option<Embedder>) -> Self {
        Self { indexes: Indexes::default(), meanings: Meanings::new(embedder) }
    }

    /// The next calls of the turn that starts at the transcript's last message, or its answer.
    pub async fn step(&self, transcript: &[Entry], tools: &[ToolSpec]) -> Result<Step, ToolError> {
        match history::progress(transcript) {
            Some((plan, results)) => Ok(self.carry_on(&plan, &results).await),
            None => self.start(history::exchange(transcript), tools).await,
        }
    }

    async fn start(&self, exchange: Exchange<'_>, tools: &[ToolSpec]) -> Result<Step, ToolError> {
        let index = self.index(tools).await?;
        let (mut intent, mut latest) = (Intent::Introduction, "");
        for (question, message) in exchange.messages {
            let fresh = self.understand(message, &index, exchange.earlier.as_ref()).await?;
            intent = intent.followed_by(question, message, fresh);
            latest = message;
        }
        if let Some(topic) = exchange.topic {
            let before = self.understand(topic, &index, None).await?;
            intent = before.repeated_with(latest).unwrap_or(intent);
        }
        let plan = match intent {
            Intent::Mismatch(explanation) => return Ok(Step::answer(explanation)),
            Intent::Introduction => return Ok(Step::answer(render::introduction(tools))),
            Intent::Refusal => return Ok(Step::answer("Understood. I have changed nothing.")),
            Intent::Lookup => Plan(passages::lookup(latest, tools).into_iter().collect()),
            Intent::Calls(draft) => {
                if let Some(question) = draft.question() {
                    return Ok(Step::answer(question));
                }
                let lookups: Vec<_> =
                    draft.questions.iter().filter_map(|q| passages::lookup(q, tools)).collect();
                let mut plan = draft.into_plan();
                plan.0.extend(lookups);
                plan
            }
        };
        if plan.0.is_empty() {
            return Ok(Step::answer(
                "I found no tool that fits this, and have no knowledge base to search.",
            ));
        }
        let state = serde_json::to_value(&plan).map_err(ToolError::internal)?;
        Ok(Step { state: Some(state), ..self.carry_on(&plan, &[]).await })
    }

    async fn index(&self, tools: &[ToolSpec]) -> Result<Arc<Index>, ToolError> {
        if let Some(index) = self.indexes.get(tools) {
            return Ok(index);
        }
        let tools = tools.to_vec();
        let building = tokio::task::spawn_blocking(|| Arc::new(Index::new(tools)));
        let index = building.await.map_err(ToolError::internal)?;
        self.indexes.insert(index.clone());
        Ok(index)
    }

    async fn understand(
        &self,
        message: &str,
        index: &Index,
        earlier: Option<&Value>,
    ) -> Result<Intent, ToolError> {
        let (tokens, true) = lexer::tokens(message) else { return Ok(Intent::Lookup) };
        let clause = Clause { message, tokens: &tokens };
        let mut candidates = index.candidates(clause, &self.meanings).await;
        let intent = read(clause, &candidates, earlier).await?;
        if !intent.is_settled()
            && catalogue::relate_words(&mut candidates, clause, &self.meanings).await
        {
            return read(clause, &candidates, earlier).await;
        }
        Ok(intent)
    }

    /// The plan's next calls, or the answer once they are all made or one has failed.
    async fn carry_on(&self, plan: &Plan, results: &[ToolResult]) -> Step {
        let values: Result<Vec<_>, _> = results.iter().map(|result| result.as_ref()).collect();
        let obstacle = match values.map(|values| plan.next_calls(&values)) {
            Ok(Ok(calls)) if !calls.is_empty() => return Step::calling(calls),
            Ok(Err(obstacle)) => Some(obstacle),
            Err(_) if results.len() < plan.0.len() => Some("I did not go on with the rest.".into()),
            _ => None,
        };
        let shown: Vec<_> = (plan.0.iter().zip(results).enumerate())
            .filter(|(step, (_, result))| {
                obstacle.is_some() || result.is_err() || !plan.is_intermediate(*step)
            })
            .map(|(_, outcome)| outcome)
            .collect();
        let (mut parts, mut sources) = (Vec::new(), Vec::new());
        for (call, result) in &shown {
            let text = match result {
                Err(error) => format!("The call to {} failed: {error}", call.tool),
                Ok(value) if let Some(found) = value["passages"].as_array() => {
                    let relevant = passages::relevant(&call.wording, found, &self.meanings).await;
                    let text = passages::cite(&relevant, sources.len());
                    sources.extend(relevant.passages);
                    text
                }
                Ok(value) if call.read_only => render::result(value),
                Ok(value) => format!("Done: {}.\n{}", call.tool, render::result(value)),
            };
            let heading = if shown.len() > 1 {
                format!("> {}\n", render::shorten(&call.wording, 80))
            } else {
                String::new()
            };
            parts.push(format!("{heading}{}", text.trim_end()));
        }
        parts.extend(obstacle);
        parts.extend(render::ignored(plan.0.iter().flat_map(|call| &call.ignored)));
        Step { sources: Some(sources), ..Step::answer(parts.join("\n\n")) }
    }
}

/// Reads a message off the runtime's threads, as an intricate one takes a while.
async fn read(
    message: Clause<'_>,
    candidates: &[Candidate],
    earlier: Option<&Value>,
) -> Result<Intent, ToolError> {
    let (text, tokens) = (message.message.to_owned(), message.tokens.to_vec());
    let (candidates, earlier) = (candidates.to_vec(), earlier.cloned());
    let reading = tokio::task::spawn_blocking(move || {
        let message = Clause { message: &text, tokens: &tokens };
        Intent::new(message, Reader::new(&candidates, earlier.as_ref()).read(message))
    });
    reading.await.map_err(ToolError::internal)
}
