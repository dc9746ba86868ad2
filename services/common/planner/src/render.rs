//! Any tool's result as a short text.

use serde_json::Value;
use toolyard_tools::{JsonObject, ToolSpec};

use super::english;

const RESULT: &str = "The result is ";
const IGNORED: &str = "I ignored ";
const MOST_ITEMS: usize = 25;
const MOST_TOOL_NAMES: usize = 30;
const LONGEST_FIELD: usize = 200;
const LONGEST_TEXT: usize = 4000;

pub(super) fn result(value: &Value) -> String {
    let text = match value {
        Value::Object(fields) => match (fields.get("result"), fields.get("content")) {
            (Some(only), _) if fields.len() == 1 => return result(only),
            (_, Some(Value::Array(blocks))) if fields.len() == 1 => {
                let texts =
                    blocks.iter().map(|block| block["text"].as_str().unwrap_or("(not text)"));
                texts.collect::<Vec<_>>().join("\n")
            }
            _ => lines(fields),
        },
        Value::Array(items) if items.is_empty() => "There are none.".to_owned(),
        Value::Array(items) if items.iter().any(Value::is_object) => bullets(items),
        Value::Bool(_) => format!("The answer is {}.", inline(value)),
        Value::String(text) => format!("{RESULT}\"{text}\"."),
        Value::Null => String::new(),
        _ => format!("{RESULT}{}.", inline(value)),
    };
    shorten(&text, LONGEST_TEXT)
}

/// The number or text that [`result`] showed, for a history that has nothing but what was shown.
pub(super) fn shown_value(answer: &str) -> Option<Value> {
    let answer = answer.rsplit_once(&format!("\n\n{IGNORED}")).map_or(answer, |parts| parts.0);
    let shown = answer.strip_prefix(RESULT)?.strip_suffix('.')?;
    let text = shown.strip_prefix('"').and_then(|shown| shown.strip_suffix('"'));
    text.map(Value::from).or_else(|| shown.parse().ok().map(Value::Number))
}

/// A note on the words that had no part in an answer, if there are any.
pub(super) fn ignored<'a>(words: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let words = quoted(words);
    (!words.is_empty()).then(|| format!("{IGNORED}{words}."))
}

pub(super) fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().map(|words| format!("\"{words}\"")).collect::<Vec<_>>().join(", ")
}

pub(super) fn introduction(tools: &[ToolSpec]) -> String {
    let names: Vec<_> = tools.iter().take(MOST_TOOL_NAMES).map(|tool| tool.name.as_str()).collect();
    let offer = match tools.len() {
        0 => "No tool is available at the moment".to_owned(),
        count if count > names.len() => {
            format!("My tools are {} and {} more", names.join(", "), count - names.len())
        }
        _ => format!("My tools are {}", names.join(", ")),
    };
    format!(
        "I am the built-in planner, not a language model. Tell me what to do with a tool, or ask \
         about your documents. {offer}."
    )
}

pub(super) fn shorten(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn lines(fields: &JsonObject) -> String {
    let lines =
        fields.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| match value {
            Value::Array(items) if items.iter().any(Value::is_object) => {
                format!("{}:\n{}", label(name), bullets(items))
            }
            _ => format!("{}: {}", label(name), inline(value)),
        });
    lines.collect::<Vec<_>>().join("\n")
}

fn bullets(items: &[Value]) -> String {
    let mut lines: Vec<_> =
        items.iter().take(MOST_ITEMS).map(|item| format!("- {}", inline(item))).collect();
    if items.len() > MOST_ITEMS {
        lines.push(format!("- and {} more", items.len() - MOST_ITEMS));
    }
    lines.join("\n")
}

fn inline(value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(inline).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            let is_empty =
                |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
            let filled = fields.iter().filter(|(_, value)| !is_empty(value));
            let parts = filled.map(|(name, value)| {
                format!("{}: {}", label(name), shorten(&inline(value), LONGEST_FIELD))
            });
            parts.collect::<Vec<_>>().join(", ")
        }
    }
}

fn label(name: &str) -> String {
    english::name_words(name).join(" ")
}
