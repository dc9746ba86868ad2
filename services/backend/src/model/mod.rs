//! The seam between the tool loop and whatever answers: a language model or the built-in planner.

pub(crate) mod citations;
pub(crate) mod context;

use async_trait::async_trait;
use toolyard_planner::Planner;
pub(crate) use toolyard_planner::transcript::{Entry, Step, ToolCall, ToolResult};
use toolyard_tools::{ToolError, ToolSpec};

use crate::usage::Meter;

/// Chooses the next step of a turn. It keeps no state: all it may know is in the [`Prompt`].
#[async_trait]
pub(crate) trait Model: Send + Sync + 'static {
    /// The reply's `model` field.
    fn name(&self) -> &str;

    /// The loop drops the future to cancel it. An error ends the turn and is shown to the caller.
    ///
    /// A model that writes nothing to `text` has its [`Step::text`] streamed for it, in one piece.
    async fn next_step(&self, prompt: Prompt<'_>, text: TextSink<'_>) -> Result<Step, ToolError>;
}

/// Takes a step's text piece by piece, as it is written. `None` if the caller is not streaming.
pub(crate) type TextSink<'a> = Option<&'a (dyn Fn(&str) + Send + Sync)>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Prompt<'a> {
    /// Oldest first. The current turn starts at the last [`Entry::User`].
    pub(crate) transcript: &'a [Entry],
    /// The tools that this turn may call; for a language model, those that fit its budget.
    pub(crate) tools: &'a [ToolSpec],
    /// What the turn's agent adds to a language model's standing instructions.
    pub(crate) instructions: &'a str,
    /// Where a language model counts its tokens.
    pub(crate) meter: &'a Meter,
}

#[async_trait]
impl Model for Planner {
    fn name(&self) -> &str {
        "builtin"
    }

    async fn next_step(&self, prompt: Prompt<'_>, _: TextSink<'_>) -> Result<Step, ToolError> {
        self.step(prompt.transcript, prompt.tools).await
    }
}
