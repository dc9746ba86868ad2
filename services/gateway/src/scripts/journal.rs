//! All that a script has been told, and what has become of each of its calls.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use toolyard_tools::{Effect, ErrorKind, JsonObject, ToolError, ToolOutput};

use crate::{
    approvals::{Fate, Write},
    sandbox::Call,
};

/// A paused script is stored in this form, so it may only grow.
#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    /// The run's id, which its records in the audit trail share.
    pub(super) id: String,
    pub(super) code: String,
    pub(super) args: JsonObject,
    pub(super) seed: u32,
    pub(super) began: i64,
    pub(super) steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) calls: Vec<Entry>,
    /// The time that the script was told with the outcomes. `None` until they are all there.
    pub(super) ended: Option<i64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) call: Call,
    pub(super) writes: bool,
    pub(super) fate: Fate,
    /// What the script is given: `{ok, headers}` or `{error}`.
    pub(super) outcome: Option<Box<RawValue>>,
}

impl Journal {
    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.steps.iter().flat_map(|step| &step.calls)
    }

    pub(super) fn reply_bytes(&self) -> usize {
        self.entries().filter_map(|entry| entry.outcome.as_ref()).map(|it| it.get().len()).sum()
    }

    /// The `calls` of a script's result.
    pub(super) fn summary(&self) -> Value {
        self.entries()
            .map(|entry| json!({"tool": entry.call.tool, "outcome": entry.fate}))
            .collect()
    }

    pub(super) fn writes(&self) -> Vec<Write> {
        let writes = self.entries().filter(|entry| entry.writes);
        writes.map(|it| Write::new(&it.call.tool, &it.call.arguments, it.fate)).collect()
    }
}

impl Entry {
    pub(super) fn new(call: Call) -> Self {
        Self { call, writes: false, fate: Fate::NotSent, outcome: None }
    }

    pub(super) fn end(&mut self, outcome: Result<ToolOutput, ToolError>) {
        self.fate = match outcome.as_ref().map_err(|error| error.effect) {
            Ok(_) | Err(Effect::Done) => Fate::Ok,
            Err(Effect::None) => Fate::Error,
            Err(_) => Fate::Unknown,
        };
        let told = match outcome {
            Ok(output) => {
                let (reply, headers) = output.into_reply();
                json!({"ok": reply, "headers": headers})
            }
            Err(error) => json!({"error": {
                "message": format!("{}: {}", self.call.tool, error.explanation()),
                "kind": kind_of(&error),
                "effect": error.effect,
            }}),
        };
        self.outcome = serde_json::value::to_raw_value(&told).ok();
    }

    /// Whether this is a write that may have been done, though the script was told of an error.
    pub(super) fn misleads(&self) -> bool {
        let was_refused =
            self.outcome.as_ref().is_some_and(|it| it.get().starts_with(r#"{"error""#));
        self.writes && was_refused && self.fate != Fate::Error
    }
}

fn kind_of(error: &ToolError) -> &'static str {
    match error.kind {
        ErrorKind::UnknownTool => "unknown_tool",
        ErrorKind::InvalidArguments => "invalid_arguments",
        ErrorKind::NotFound => "not_found",
        ErrorKind::Conflict => "conflict",
        ErrorKind::Denied => "denied",
        ErrorKind::TooLarge => "too_large",
        ErrorKind::Unavailable => "unavailable",
        ErrorKind::Timeout => "timeout",
        _ => "failed",
    }
}
