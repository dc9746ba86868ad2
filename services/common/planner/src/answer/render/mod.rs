//! Any tool's result as a short text.

mod fields;
mod labels;

use serde_json::Value;
use toolyard_tools::{JsonObject, ToolSpec, name_words};

pub(crate) use self::labels::without_labels;
use crate::language::token::Vocabulary;

const RESULT: &str = "The result is ";
pub(crate) const ROUNDED: &str = "This may be approximate. ";
const MOST_ITEMS: usize = 25;
/// How many fields are shown of a record alone, and of one in a list.
const MOST_FIELDS: usize = 12;
const MOST_FIELDS_OF_ITEM: usize = 6;
const MOST_TOOL_NAMES: usize = 30;
const LONGEST_FIELD: usize = 200;
const LONGEST_LIST: usize = 2000;
const LONGEST_TEXT: usize = 4000;

/// `asked` has the words of the request, which may name a field.
pub(crate) fn result(value: &Value, asked: &Vocabulary) -> String {
    let text = match value {
        Value::Object(fields) => match (fields.get("result"), fields.get("content")) {
            (Some(only), _) if fields.len() == 1 => return result(only, asked),
            (_, Some(Value::Array(blocks))) if fields.len() == 1 => {
                let texts =
                    blocks.iter().map(|block| block["text"].as_str().unwrap_or("(not text)"));
                texts.collect::<Vec<_>>().join("\n")
            }
            _ => lines(fields, asked),
        },
        Value::Array(items) if items.is_empty() => "There are none.".to_owned(),
        Value::Array(items) if items.iter().any(Value::is_object) => bullets(items, asked),
        Value::Bool(_) => format!("The answer is {}.", inline(value)),
        Value::String(text) => format!("{RESULT}\"{text}\"."),
        Value::Null => String::new(),
        _ => format!("{RESULT}{}.", inline(value)),
    };
    shorten(&text, LONGEST_TEXT)
}

/// The number or text that [`result`] showed, for a history that has nothing but what was shown.
pub(crate) fn shown_value(answer: &str) -> Option<Value> {
    let answer = answer.strip_prefix(ROUNDED).unwrap_or(answer);
    let shown = answer.strip_prefix(RESULT)?.strip_suffix('.')?;
    let text = shown.strip_prefix('"').and_then(|shown| shown.strip_suffix('"'));
    text.map(Value::from).or_else(|| shown.parse().ok().map(Value::Number))
}

pub(crate) fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().map(|words| format!("\"{words}\"")).collect::<Vec<_>>().join(", ")
}

pub(crate) fn introduction(tools: &[ToolSpec]) -> String {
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

pub(crate) fn shorten(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn lines(record: &JsonObject, asked: &Vocabulary) -> String {
    let (fields, left_out) = fields::telling(record, asked, MOST_FIELDS);
    let lines = fields.into_iter().map(|(name, value)| match value {
        _ if left_out > 0 => format!("{}: {}", label(name), brief(value)),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            format!("{}:\n{}", label(name), bullets(items, asked))
        }
        Value::Object(inner) if inner.len() > MOST_FIELDS_OF_ITEM => {
            format!("{}:\n  {}", label(name), lines(inner, asked).replace('\n', "\n  "))
        }
        _ => format!("{}: {}", label(name), inline(value)),
    });
    let rest = (left_out > 0).then(|| format!("and {left_out} more fields"));
    lines.chain(rest).collect::<Vec<_>>().join("\n")
}

fn bullets(items: &[Value], asked: &Vocabulary) -> String {
    let (mut lines, mut length) = (Vec::new(), 0);
    for item in items.iter().take(MOST_ITEMS) {
        let line = item.as_object().map_or_else(|| inline(item), |record| pairs(record, asked));
        length += line.len();
        if length > LONGEST_LIST && !lines.is_empty() {
            break;
        }
        lines.push(format!("- {line}"));
    }
    if items.len() > lines.len() {
        lines.push(format!("- and {} more", items.len() - lines.len()));
    }
    lines.join("\n")
}

fn pairs(record: &JsonObject, asked: &Vocabulary) -> String {
    // A record that is only a little wider loses more by a cut than its reader gains.
    let most =
        if record.len() <= MOST_FIELDS_OF_ITEM + 2 { record.len() } else { MOST_FIELDS_OF_ITEM };
    let (fields, _) = fields::telling(record, asked, most);
    let filled =
        fields.into_iter().filter(|(_, value)| !value.as_array().is_some_and(Vec::is_empty));
    filled
        .map(|(name, value)| format!("{}: {}", label(name), brief(value)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// A field's value on one short line, with the records in it by their names.
fn brief(value: &Value) -> String {
    let text = match value {
        Value::Number(number) => return number.to_string(),
        Value::Object(record) => inline(fields::name(record).unwrap_or(value)),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(brief).collect::<Vec<_>>().join(", ")
        }
        _ => inline(value),
    };
    shorten(&text.replace(['\r', '\n'], " "), LONGEST_FIELD)
}

fn inline(value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(inline).collect::<Vec<_>>().join(", "),
        Value::Object(record) => pairs(record, &Vocabulary::new()),
    }
}

fn label(name: &str) -> String {
    name_words(name).join(" ")
}
