//! The providers' formats.

mod anthropic;
mod completions;
mod gemini;
mod ollama;
mod responses;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use super::{
    LlmConfig, Provider,
    dialogue::Dialogue,
    draft::Draft,
    failure::Failure,
    habits::{Habits, Lesson},
    tools::Tool,
};

pub(super) trait Wire: Sync {
    /// Writes the request, and prepares `draft` for its reply.
    fn request(&self, ask: Ask<'_>, habits: &mut Habits, draft: &mut Draft<'_>) -> Request;

    /// Whether an object is of this format at all.
    fn recognises(&self, event: &Value) -> bool;

    /// Reads one event of a stream, or a whole reply, whichever was asked for.
    fn read(&self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure>;

    /// What would answer a server's objection to a request.
    fn lesson(&self, objection: &str) -> Option<Lesson>;
}

#[derive(Clone, Copy)]
pub(super) struct Ask<'a> {
    pub(super) dialogue: &'a Dialogue<'a>,
    pub(super) config: &'a LlmConfig,
    pub(super) stream: bool,
}

pub(super) struct Request {
    /// What follows the base URL.
    pub(super) route: String,
    pub(super) query: Option<(&'static str, &'static str)>,
    pub(super) body: Value,
}

pub(super) fn of(provider: Provider, habits: &Habits) -> &'static dyn Wire {
    match provider {
        Provider::OpenAi | Provider::DeepSeek if habits.has(Lesson::UseResponses) => {
            &responses::Responses
        }
        Provider::OpenAi | Provider::DeepSeek => &completions::ChatCompletions,
        Provider::Anthropic => &anthropic::Anthropic,
        Provider::Gemini => &gemini::Gemini,
        Provider::Ollama => &ollama::Ollama,
    }
}

impl Ask<'_> {
    /// Null if there are none, as providers refuse an empty list.
    fn tools(&self, declare: impl Fn(&Tool<'_>) -> Value) -> Value {
        let tools = &self.dialogue.tools;
        if tools.is_empty() { Value::Null } else { tools.iter().map(declare).collect() }
    }
}

impl Request {
    fn to(route: impl Into<String>, body: Value) -> Self {
        Self { route: route.into(), query: None, body: without_nulls(body) }
    }
}

/// A tool as Chat Completions and Ollama declare it.
fn function(tool: &Tool<'_>) -> Value {
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
    json!({"type": "function", "function": function})
}

/// Leaves out an object's own fields that are null.
fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Servers spell "none" as null, as an empty text, or by leaving the field out.
fn given(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The sum of those of the counts that `usage` has.
fn tokens(usage: &Value, counts: &[&str]) -> Option<u64> {
    counts.iter().filter_map(|count| usage[count].as_u64()).reduce(u64::saturating_add)
}
