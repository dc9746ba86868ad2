//! The calls that a turn will make. The plan travels in the transcript, so the planner keeps no state.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_tools::fold_name;

use crate::{
    answer::recent::Changes,
    language::numerals,
    transcript::{ToolCall, ToolResult},
};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Plan(pub(super) Vec<Call>);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) tool: String,
    pub(super) read_only: bool,
    pub(super) assignments: Vec<Assignment>,
    /// The user's words for it.
    pub(super) wording: String,
    /// Set if it puts a question to the documents.
    #[serde(default)]
    pub(super) search: Option<Search>,
    /// Set if it asks which documents have changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) changes: Option<Changes>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Search {
    /// The question before, if this one goes on from it.
    pub(super) context: Option<String>,
    /// What to say of the tools that came close.
    pub(super) advice: Option<String>,
    /// A question that the documents answer needs no such advice.
    pub(super) is_question: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Assignment {
    pub(super) path: Vec<String>,
    pub(super) is_text: bool,
    pub(super) value: Argument,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Argument {
    Given(Value),
    /// The result of an earlier call of the plan, or one field of it.
    Result {
        step: usize,
        field: Option<String>,
    },
}

impl Plan {
    /// The calls to run after those that gave `results`: one write, or all the reads that are ready.
    ///
    /// Fails with a sentence for the user if a result does not hold what the next call needs.
    pub(super) fn next_calls(&self, results: &[&Value]) -> Result<Vec<ToolCall>, String> {
        let done = results.len();
        let pending = self.0.get(done..).unwrap_or_default();
        let is_ready =
            |call: &&Call| call.read_only && !(done..self.0.len()).any(|step| call.uses(step));
        let together = pending.iter().take_while(is_ready).count().max(1);
        let calls = pending.iter().take(together).zip(done..);
        calls.map(|(call, step)| call.resolve(step, results)).collect()
    }

    /// What to do instead if the first call fails.
    pub(super) fn take_fallback(&mut self) -> Option<Self> {
        Some(Self(vec![*self.0.first_mut()?.changes.as_mut()?.otherwise.take()?]))
    }

    /// Whether `step` gave a number that looks rounded, or was worked out from one that does.
    pub(super) fn may_be_rounded(&self, step: usize, results: &[ToolResult]) -> bool {
        let mut rounded: Vec<bool> = Vec::new();
        for (call, result) in self.0.iter().zip(results).take(step + 1) {
            let number = result.as_ref().ok().and_then(sole_value).and_then(Value::as_number);
            let inherits = call.assignments.iter().any(|assignment| match &assignment.value {
                Argument::Given(value) => value.as_number().is_some_and(numerals::looks_rounded),
                Argument::Result { step, .. } => rounded.get(*step) == Some(&true),
            });
            rounded.push(number.is_some_and(|number| inherits || numerals::looks_rounded(number)));
        }
        rounded.get(step) == Some(&true)
    }

    /// Whether the result of `step` only feeds a later call.
    pub(super) fn is_intermediate(&self, step: usize) -> bool {
        self.0[step].read_only && self.0.iter().any(|call| call.uses(step))
    }
}

impl Call {
    fn uses(&self, earlier: usize) -> bool {
        let refers =
            |value: &Argument| matches!(value, Argument::Result { step, .. } if *step == earlier);
        self.assignments.iter().any(|assignment| refers(&assignment.value))
    }

    fn resolve(&self, step: usize, results: &[&Value]) -> Result<ToolCall, String> {
        let mut arguments = json!({});
        for Assignment { path, is_text, value } in &self.assignments {
            let name = path.last().map_or("", String::as_str);
            let value = match value {
                Argument::Given(value) => Some(value),
                Argument::Result { step, field } => results.get(*step).and_then(|result| {
                    // A write takes nothing from a result but a field of its parameter's own name.
                    let named = field_of(result, field.as_deref().unwrap_or(name));
                    named.or_else(|| {
                        sole_value(result).filter(|_| self.read_only && field.is_none())
                    })
                }),
            };
            let value = value.ok_or_else(|| {
                format!(
                    "I did not call {}: I cannot tell its {name} from the result before.",
                    self.tool
                )
            })?;
            let place = path.iter().fold(&mut arguments, |object, key| &mut object[key]);
            *place = if *is_text && value.is_number() {
                value.to_string().into()
            } else {
                value.clone()
            };
        }
        Ok(ToolCall { id: format!("call_{step}"), name: self.tool.clone(), arguments })
    }
}

/// The one value of a result such as `{"result": 5}`.
pub(super) fn sole_value(result: &Value) -> Option<&Value> {
    match result {
        Value::Object(fields) if fields.len() == 1 => fields.values().next().and_then(sole_value),
        Value::Object(_) | Value::Array(_) | Value::Null => None,
        scalar => Some(scalar),
    }
}

/// The field of that name, or else the first whose name starts with it.
fn field_of<'a>(result: &'a Value, name: &str) -> Option<&'a Value> {
    let (fields, folded) = (result.as_object()?, fold_name(name));
    let exact = fields.iter().find(|(key, _)| fold_name(key) == folded);
    let prefixed = || fields.iter().find(|(key, _)| key.starts_with(&format!("{name}_")));
    exact.or_else(prefixed).map(|(_, value)| value)
}
