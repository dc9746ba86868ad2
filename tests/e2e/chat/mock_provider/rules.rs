//! Checks and pieces that several providers' formats share.

use serde_json::Value;

use super::{KEY, MODEL, Refusal};

pub(super) fn require(holds: bool, message: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Invalid(message.to_owned())) }
}

pub(super) fn check_key_and_model(key: &str, model: &str) -> Result<(), Refusal> {
    match (key, model) {
        (KEY, MODEL) => Ok(()),
        (KEY, _) => Err(Refusal::Model(model.to_owned())),
        _ => Err(Refusal::Key(key.to_owned())),
    }
}

/// The rules of OpenAI and Anthropic for a tool's name and the top of its schema.
pub(super) fn check_tool(name: &Value, schema: &Value) -> Result<String, Refusal> {
    let name = text(name);
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    require(name.len() <= 64 && name.chars().all(is_allowed), "a tool's name breaks the pattern")?;
    let is_plain = ["oneOf", "anyOf", "allOf"].iter().all(|keyword| schema.get(keyword).is_none());
    require(schema["type"] == "object" && is_plain, "a schema is not a plain object at the top")?;
    Ok(name)
}

/// Gemini takes a `$ref` key anywhere in a function's response for the name of an attached file.
pub(super) fn check_no_ref(response: &Value) -> Result<(), Refusal> {
    require(
        response.get("$ref").is_none(),
        "The referenced name in function_response.response does not match to a display_name.",
    )?;
    let fields = response.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(items(response)).try_for_each(check_no_ref)
}

/// Stands for what a provider signs or reasons at the step that made this call.
pub(super) fn thought(call_id: &str) -> String {
    format!("thought+behind/{call_id}==")
}

pub(super) fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Arguments as the text that a model writes. A script garbles them by giving a string.
pub(super) fn written(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

/// A text in the pieces in which it is streamed.
pub(super) fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(5).map(String::from_iter).collect()
}

pub(super) fn data(event: Value) -> String {
    format!("data: {event}\n\n")
}
