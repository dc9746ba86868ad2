//! What has been said and done in a conversation, in the form that any model reads and adds to.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One entry of a transcript. Conversations are stored in this form, so it may only grow.
///
/// A history that the caller owns has only text: its earlier turns show no calls and no results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    User(String),
    Assistant(Step),
    /// One result for each call of the step before, in the same order.
    Results(Vec<ToolResult>),
}

/// What a model said at one step: tool calls to run, or with none the turn's answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The passages that an answer rests on. `None` stands for all that the turn's tools returned.
    pub sources: Option<Vec<Value>>,
    /// What the model needs back unchanged at later steps, such as signed reasoning.
    pub state: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs the call with its result in a provider's wire format; the loop does not read it.
    pub id: String,
    pub name: String,
    /// An object, unless the model garbled it; the loop then hands back an error.
    pub arguments: Value,
}

/// A tool's whole result as JSON, or the sentence that says why it failed.
pub type ToolResult = Result<Value, String>;

/// The result of a call that a person did not approve. Nothing has failed.
pub const REJECTED: &str = "It was rejected, so it did not run.";

impl Step {
    pub fn answer(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn calling(calls: Vec<ToolCall>) -> Self {
        Self { calls, ..Self::default() }
    }
}
