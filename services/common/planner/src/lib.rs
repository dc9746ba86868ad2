//! The `builtin` model, which turns a message into tool calls without a language model.
//!
//! It knows English and the grammar of arithmetic, and learns the rest from the tools' own specs. A
//! message is cut into tokens (`language`) and read against the tools' `catalogue`: `reading` finds its
//! clauses, fills a tool's parameters from each, and scores the outcome. `intent` makes a `plan` of a
//! reading only if it explains the whole message. Any other gets its `answer` from the documents.

mod answer;
mod catalogue;
mod intent;
mod language;
mod plan;
mod reading;
#[cfg(test)]
mod tests;
#[doc(hidden)]
pub mod transcript;

use std::sync::Arc;

use serde_json::Value;
use toolyard_retrieval::{Embedder, Reranker};
use toolyard_tools::{ToolError, ToolSpec};

#[doc(hidden)]
pub use self::answer::parts::{Part, parts};
use self::{
    answer::{
        passages::{self, Judge},
        recent, render,
    },
    catalogue::{Profiles, profile},
    intent::{
        Intent,
        history::{self, Exchange},
    },
    language::{lexer, token::Clause},
    plan::{Plan, Search},
    reading::Reader,
    transcript::{Entry, Step, ToolResult},
};

/// Chooses the steps of a turn. It keeps no state: all it may know is in the transcript.
pub struct Planner {
    profiles: Arc<Profiles>,
    judge: Judge,
}

impl Planner {
    /// The models choose the sentences to quote. Without them, shared words do.
    pub fn new(embedder: Option<Embedder>, reranker: Reranker) -> Self {
        Self { profiles: Arc::default(), judge: Judge::new(embedder, reranker) }
    }

    /// The next calls of the turn that starts at the transcript's last message, or its answer.
    pub async fn step(&self, transcript: &[Entry], tools: &[ToolSpec]) -> Result<Step, ToolError> {
        match history::progress(transcript) {
            Some((mut plan, results)) => Ok(match (plan.take_fallback(), &results[..]) {
                (Some(fallback), [Err(_), rest @ ..]) => self.carry_on(&fallback, rest).await,
                _ => self.carry_on(&plan, &results).await,
            }),
            None => self.start(history::exchange(transcript), tools).await,
        }
    }

    async fn start(&self, exchange: Exchange<'_>, tools: &[ToolSpec]) -> Result<Step, ToolError> {
        if let Some(message) = exchange.request()
            && let Some(question) = recent::Question::read(message, exchange.topic)
            && let Some(call) = recent::call(&question, message, tools)
        {
            return self.begin(&Plan(vec![call])).await;
        }
        let (mut intent, mut latest) = (Intent::Introduction, "");
        for (question, message) in exchange.messages {
            let fresh = self.understand(message, tools, exchange.earlier.as_ref()).await?;
            intent = intent.followed_by(question, message, fresh);
            latest = message;
        }
        let (tokens, _) = lexer::tokens(latest);
        let message = Clause { message: latest, tokens: &tokens };
        let mut context = None;
        if let Some(topic) = exchange.topic {
            let before = self.understand(topic, tools, None).await?;
            if let Some(repeated) = before.repeated_with(latest) {
                intent = repeated;
            } else if intent.may_go_on(message) && matches!(before, Intent::Lookup(_)) {
                (intent, context) = (Intent::Lookup(None), Some(topic.to_owned()));
            }
        }
        let plan = match intent {
            Intent::Mismatch(explanation) => return Ok(Step::answer(explanation)),
            Intent::Introduction => return Ok(Step::answer(render::introduction(tools))),
            Intent::Thanks => return Ok(Step::answer("You are welcome.")),
            Intent::Refusal => return Ok(Step::answer("Understood. I have changed nothing.")),
            Intent::Lookup(advice) => {
                let is_question = message.is_question();
                let search = Search { context, advice: advice.clone(), is_question };
                let Some(call) = passages::lookup(latest, search, tools) else {
                    let nothing =
                        "I found no tool that fits this, and have no knowledge base to search.";
                    let parts: Vec<_> = [nothing.to_owned()].into_iter().chain(advice).collect();
                    return Ok(Step::answer(parts.join("\n\n")));
                };
                Plan(vec![call])
            }
            Intent::Calls(draft) => {
                if let Some(question) = draft.question() {
                    return Ok(Step::answer(question));
                }
                let lookups: Vec<_> = draft
                    .questions
                    .iter()
                    .filter_map(|q| passages::lookup(q, Search::default(), tools))
                    .collect();
                let mut plan = draft.into_plan();
                plan.0.extend(lookups);
                plan
            }
        };
        self.begin(&plan).await
    }

    async fn begin(&self, plan: &Plan) -> Result<Step, ToolError> {
        let state = serde_json::to_value(plan).map_err(ToolError::internal)?;
        Ok(Step { state: Some(state), ..self.carry_on(plan, &[]).await })
    }

    /// Reads a message off the runtime's threads, as an intricate one takes a while.
    async fn understand(
        &self,
        message: &str,
        tools: &[ToolSpec],
        earlier: Option<&Value>,
    ) -> Result<Intent, ToolError> {
        let (tokens, true) = lexer::tokens(message) else { return Ok(Intent::Lookup(None)) };
        let tools = catalogue::shortlist(Clause { message, tokens: &tokens }, tools);
        let (text, earlier, profiles) =
            (message.to_owned(), earlier.cloned(), self.profiles.clone());
        let reading = tokio::task::spawn_blocking(move || {
            let message = Clause { message: &text, tokens: &tokens };
            let tools: Vec<_> = tools.iter().map(|tool| profiles.of(tool)).collect();
            Intent::new(message, Reader::new(&tools, earlier.as_ref()).read(message), &tools)
        });
        reading.await.map_err(ToolError::internal)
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
        let is_stuck = obstacle.is_some() && results.iter().all(Result::is_ok);
        let shown: Vec<_> = (plan.0.iter().zip(results).enumerate())
            .filter(|(step, (_, result))| {
                result.is_err() || !plan.is_intermediate(*step) || is_stuck
            })
            .collect();
        let (mut parts, mut sources) = (Vec::new(), Vec::new());
        for (step, (call, result)) in &shown {
            let text = match (result, &call.changes) {
                (Err(error), _) if error == transcript::REJECTED => {
                    format!("The call to {} was rejected, so it did not run.", call.tool)
                }
                (Err(error), _) => format!("The call to {} failed: {error}", call.tool),
                (Ok(value), Some(changes)) => changes.answer(value),
                (Ok(value), None) if value["passages"].is_array() => {
                    passages::answer(call, value, &self.judge, &mut sources).await
                }
                (Ok(value), None) => {
                    let done = if !call.read_only {
                        format!("Done: {}.\n", call.tool)
                    } else if plan.may_be_rounded(*step, results) {
                        render::ROUNDED.to_owned()
                    } else {
                        String::new()
                    };
                    let asked = profile::vocabulary(&call.wording);
                    done + &render::result(&render::without_labels(value), &asked)
                }
            };
            let heading = if shown.len() > 1 {
                format!("> {}\n", render::shorten(&call.wording, 80))
            } else {
                String::new()
            };
            parts.push(format!("{heading}{}", text.trim_end()));
        }
        parts.extend(obstacle);
        Step { sources: Some(sources), ..Step::answer(parts.join("\n\n")) }
    }
}
