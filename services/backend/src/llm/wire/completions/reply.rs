//! Reads a chunk of Chat Completions, or a whole reply.

use serde_json::Value;

use super::{DETAILS, EXTRA, PLAIN_REASONING, calls};
use crate::llm::{
    draft::{Cut, Draft, Ending, Usage, append},
    failure::Failure,
    limits::{Limit, weight},
    wire::{given, items, text},
};

pub(super) fn read(event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
    let usage = &event["usage"];
    if usage.is_object() {
        draft.usage = Usage {
            input: usage["prompt_tokens"].as_u64(),
            output: usage["completion_tokens"].as_u64(),
        };
    }
    let choice = &event["choices"][0];
    Failure::check_event(choice)?;
    // Some streams have the message so far beside each delta.
    let is_whole = choice["message"].is_object() && !choice["delta"].is_object();
    let message = &choice[if is_whole { "message" } else { "delta" }];
    read_reasoning(message, is_whole, draft)?;
    draft.say(text(&message["content"]))?;
    for part in items(&message["content"]).iter().filter(|part| part["type"] == "text") {
        draft.say(text(&part["text"]))?;
    }
    draft.say(text(&message["refusal"]))?;
    for call in items(&message["tool_calls"]) {
        calls::read(call, is_whole, draft)?;
    }
    match given(&choice["finish_reason"]).map(ending).transpose()? {
        Some(cut @ Ending::Cut(_)) => draft.ending = Some(cut),
        None if !is_whole => {}
        // A later `stop` does not undo a cut.
        _ => _ = draft.ending.get_or_insert(Ending::Whole),
    }
    draft.is_closed = is_whole;
    Ok(())
}

/// Servers have many words for an ordinary end, so only the others are listed.
fn ending(reason: &str) -> Result<Ending, Failure> {
    Ok(match reason.to_lowercase().as_str() {
        "length" | "max_tokens" => Ending::Cut(Cut::MaxTokens),
        "model_length" | "model_context_window_exceeded" => Ending::Cut(Cut::Context),
        "safety" | "recitation" | "refusal" | "sensitive" => Ending::Cut(Cut::filter(reason)),
        other if other.starts_with("content_filter") => Ending::Cut(Cut::filter(reason)),
        "error" | "abort" | "insufficient_system_resource" => return Err(Failure::stopped(reason)),
        _ => Ending::Whole,
    })
}

fn read_reasoning(message: &Value, is_whole: bool, draft: &mut Draft<'_>) -> Result<(), Limit> {
    for field in PLAIN_REASONING {
        if let Some(piece) = message[field].as_str() {
            draft.reason(field, piece)?;
        }
    }
    if let Some(extra) = message.get(EXTRA).filter(|extra| !extra.is_null()) {
        draft.count(weight(extra))?;
        merge(draft.thinking.fields.entry(EXTRA).or_insert(Value::Null), extra);
    }
    for detail in items(&message[DETAILS]) {
        let details = draft.thinking.fields.entry(DETAILS).or_insert(Value::Array(Vec::new()));
        let Value::Array(details) = details else { continue };
        let joined = details.last_mut().filter(|_| !is_whole).and_then(|last| join(last, detail));
        let added = joined.unwrap_or_else(|| {
            details.push(detail.clone());
            weight(detail)
        });
        draft.count(added)?;
    }
    Ok(())
}

/// Adds a streamed detail to the one before if it is its next piece, and returns the weight added.
///
/// Their `index` does not tell: routers give different details the same one.
fn join(last: &mut Value, next: &Value) -> Option<usize> {
    let field = match text(&next["type"]) {
        "reasoning.text" => "text",
        "reasoning.summary" => "summary",
        _ => return None,
    };
    let has_other_id = given(&last["id"]).zip(given(&next["id"])).is_some_and(|(a, b)| a != b);
    if last["type"] != next["type"] || has_other_id || given(&last["signature"]).is_some() {
        return None;
    }
    let mut added = text(&next[field]).len();
    append(&mut last[field], text(&next[field]));
    for (name, value) in next.as_object()?.iter().filter(|(name, _)| *name != field) {
        if last.get(name).is_none_or(|known| (known.is_null() || known == "") && known != value) {
            added += name.len() + weight(value);
            last[name] = value.clone();
        }
    }
    Some(added)
}

/// Adds the fields of `next` to `known`, at any depth.
pub(super) fn merge(known: &mut Value, next: &Value) {
    match (known, next) {
        (Value::Object(known), Value::Object(next)) => {
            for (name, value) in next {
                merge(known.entry(name).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (known, next) => *known = next.clone(),
    }
}
