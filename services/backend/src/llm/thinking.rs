//! A step's `state`: what the provider wants back with the step in later requests.
//!
//! It is stored with conversations and waiting turns, so it may only grow.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_tools::JsonObject;

use super::LlmConfig;
use crate::model::Step;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Thinking {
    /// Signatures and call ids mean nothing to any other model.
    author: String,
    /// In the order in which the model wrote them.
    pub(super) thoughts: Vec<Thought>,
    /// Gemini's signatures: one entry for each of the step's calls.
    pub(super) call_signatures: Vec<Option<Vec<String>>>,
    /// Each call's `extra_content`, in Chat Completions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) call_extras: Vec<Option<Value>>,
    /// Fields of the message itself, such as `reasoning_details`.
    #[serde(default, skip_serializing_if = "JsonObject::is_empty")]
    pub(super) fields: JsonObject,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) binding: Option<Binding>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Thought {
    /// Gemini's signature of a text. Version 0.1 also kept Anthropic's so, before its reasoning.
    Signature(String),
    /// Only version 0.1 wrote these.
    Reasoning(String),
    /// A block or an item, as the provider sent it.
    Block(Value),
    /// The step's text up to this byte came here.
    Text {
        end: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
    },
    /// The step's next call came here.
    Call,
}

/// What came before a step's thinking, which Anthropic takes back only after the same.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Binding {
    /// A hash of the system prompt, the tools and the earlier messages, without their thinking.
    pub(super) prefix: String,
    /// Whether the request held earlier thinking.
    pub(super) follows_thinking: bool,
}

impl Thinking {
    pub(super) fn new(config: &LlmConfig) -> Self {
        Self { author: author(config), ..Self::default() }
    }

    /// `None` if another model took the step.
    pub(super) fn of(step: &Step, config: &LlmConfig) -> Option<Self> {
        let thinking = Self::deserialize(step.state.as_ref()?).ok()?;
        (thinking.author == author(config)).then_some(thinking)
    }

    /// How much of the step's text has its place among the thoughts.
    pub(super) fn placed_text(&self) -> usize {
        let end = |thought: &Thought| match thought {
            Thought::Text { end, .. } => Some(*end),
            _ => None,
        };
        self.thoughts.iter().rev().find_map(end).unwrap_or(0)
    }
}

fn author(config: &LlmConfig) -> String {
    format!("{}/{}", config.provider, config.model)
}
