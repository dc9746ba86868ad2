//! The providers' formats.

mod anthropic;
mod completions;
mod gemini;
mod ollama;
mod responses;
#[cfg(test)]
mod tests;

use serde::Serialize;
use serde_json::{Value, value::RawValue};

use super::{
    LlmConfig, Provider,
    dialogue::Dialogue,
    draft::Draft,
    failure::Failure,
    habits::{Habits, Lesson},
    tools::{Declaration, Tool, written},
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

/// As JSON it is the request's body.
#[derive(Serialize)]
pub(super) struct Request {
    /// What follows the base URL.
    #[serde(skip)]
    pub(super) route: String,
    #[serde(skip)]
    pub(super) query: Option<(&'static str, &'static str)>,
    #[serde(flatten)]
    body: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Box<RawValue>>,
}

/// A tool as Chat Completions and Ollama declare it.
#[derive(Serialize)]
struct Function<'a> {
    r#type: &'static str,
    function: Declaration<'a>,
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

impl<'a> Ask<'a> {
    /// `None` if there are none, as providers refuse an empty list.
    fn tools<T: Serialize>(&self, declare: impl Fn(&'a Tool<'a>) -> T) -> Option<Box<RawValue>> {
        let tools: Vec<T> = self.dialogue.tools.iter().map(declare).collect();
        (!tools.is_empty()).then(|| written(&tools))
    }
}

impl Request {
    fn to(route: impl Into<String>, body: Value, tools: Option<Box<RawValue>>) -> Self {
        Self { route: route.into(), query: None, body: without_nulls(body), tools }
    }
}

fn function<'a>(tool: &'a Tool<'a>) -> Function<'a> {
    Function { r#type: "function", function: tool.with_schema_as("parameters") }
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
