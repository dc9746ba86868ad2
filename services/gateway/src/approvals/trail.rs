//! What a script has written, kept with its approval as it runs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_tools::{Effect, JsonObject, PendingApproval};
use utoipa::ToSchema;

/// Enough to tell one write from another. The audit trail and the approval have more.
const LONGEST_ARGUMENTS: usize = 300;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Trail {
    pub(crate) writes: Vec<Write>,
    /// Set if the script has paused again.
    pub(crate) next: Option<PendingApproval>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = ScriptWrite)]
pub(crate) struct Write {
    tool: String,
    /// An object, or the start of its text if it is long.
    arguments: Value,
    outcome: Fate,
}

/// What has become of a script's call.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ScriptCallOutcome)]
pub(crate) enum Fate {
    Ok,
    Error,
    /// It went out, and may have taken effect.
    Unknown,
    NotSent,
}

impl Write {
    pub(crate) fn new(tool: &str, arguments: &JsonObject, outcome: Fate) -> Self {
        let (whole, text) = (json!(arguments), json!(arguments).to_string());
        let is_short = text.len() <= LONGEST_ARGUMENTS;
        let arguments =
            if is_short { whole } else { format!("{text:.LONGEST_ARGUMENTS$}…").into() };
        Self { tool: tool.to_owned(), arguments, outcome }
    }
}

impl Trail {
    pub(crate) fn effect(&self) -> Effect {
        let any = |fate| self.writes.iter().any(|write| write.outcome == fate);
        match (any(Fate::Unknown), any(Fate::Ok)) {
            (true, _) => Effect::Unknown,
            (false, true) => Effect::Partial,
            (false, false) => Effect::None,
        }
    }

    /// Names the writes that were done, and those that are in doubt. `None` if there are neither.
    pub(crate) fn made(&self) -> Option<String> {
        let sentence = |fate, start| {
            let writes = self.writes.iter().filter(|write| write.outcome == fate);
            let named = writes.map(|Write { tool, arguments, .. }| match arguments {
                Value::String(start) => format!("{tool} {start}"),
                whole => format!("{tool} {whole}"),
            });
            let named = Vec::from_iter(named).join("; ");
            (!named.is_empty()).then(|| format!("{start}: {named}."))
        };
        let sentences = [
            sentence(Fate::Ok, "These writes were done"),
            sentence(Fate::Unknown, "This is in doubt, and may have been done"),
        ];
        sentences.into_iter().flatten().reduce(|done, doubt| format!("{done} {doubt}"))
    }
}
