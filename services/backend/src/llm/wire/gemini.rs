//! Gemini's `generateContent`. An event of its stream has the form of a whole reply.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Ask, Request, Wire, given, items, text, tokens, without_nulls, written};
use crate::llm::{
    dialogue::{Message, Said},
    draft::{Cut, Draft, Ending, Usage},
    failure::Failure,
    habits::{Habits, Lesson},
    limits::Limit,
    thinking::Thought,
};

/// What Google says to send with a call that has no signature of Gemini's.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
const FILTERS: [&str; 7] =
    ["SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"];

pub(super) struct Gemini;

impl Wire for Gemini {
    fn request(&self, ask: Ask<'_>, habits: &mut Habits, _: &mut Draft<'_>) -> Request {
        let contents = ask.dialogue.messages.iter().flat_map(|message| match message {
            Message::User(text) => vec![json!({"role": "user", "parts": [{"text": text}]})],
            Message::Assistant(said) => [model(said, !habits.has(Lesson::OmitThinking))]
                .into_iter()
                .chain(results(said))
                .collect(),
        });
        let functions = ask.tools(|tool| tool.with_schema_as("parametersJsonSchema"));
        let tools = functions.map(|it| written(&[BTreeMap::from([("functionDeclarations", it)])]));
        let body = json!({
            "systemInstruction": {"parts": [{"text": ask.dialogue.system}]},
            "contents": contents.collect::<Value>(),
            "generationConfig": without_nulls(json!({
                "temperature": ask.config.temperature,
                "maxOutputTokens": ask.config.max_tokens,
            })),
        });
        let model = ask.config.model.trim_start_matches("models/");
        let method = if ask.stream { "streamGenerateContent" } else { "generateContent" };
        let query = ask.stream.then_some(("alt", "sse"));
        Request { query, ..Request::to(format!("models/{model}:{method}"), body, tools) }
    }

    fn recognises(&self, event: &Value) -> bool {
        event["candidates"].is_array() || event["usageMetadata"].is_object()
    }

    fn read(&self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let usage = &event["usageMetadata"];
        if usage.is_object() {
            draft.usage = Usage {
                input: usage["promptTokenCount"].as_u64(),
                output: tokens(usage, &["candidatesTokenCount", "thoughtsTokenCount"]),
            };
        }
        let candidate = &event["candidates"][0];
        items(&candidate["content"]["parts"]).iter().try_for_each(|part| read_part(part, draft))?;
        let blocked = given(&event["promptFeedback"]["blockReason"]);
        draft.ending = Some(match (blocked, text(&candidate["finishReason"])) {
            (Some(reason), _) => Ending::Cut(Cut::filter(reason)),
            (_, "" | "FINISH_REASON_UNSPECIFIED") => return Ok(()),
            (_, "STOP") => Ending::Whole,
            (_, "MAX_TOKENS") => Ending::Cut(Cut::MaxTokens),
            (_, reason) if FILTERS.contains(&reason) || reason.starts_with("IMAGE_") => {
                Ending::Cut(Cut::filter(reason))
            }
            (_, reason) => return Err(Failure::stopped(reason)),
        });
        Ok(())
    }

    fn lesson(&self, objection: &str) -> Option<Lesson> {
        objection.to_lowercase().contains("thought signature").then_some(Lesson::OmitThinking)
    }
}

fn model(said: &Said<'_>, with_signatures: bool) -> Value {
    let of_call = |place: usize| {
        let signature = said.thinking.call_signatures.get(place)?.as_ref()?.first()?;
        with_signatures.then_some(signature.as_str())
    };
    // Version 0.1 listed the calls' signatures among the thoughts too.
    let is_of_call = |it: &str| (0..said.calls.len()).any(|place| of_call(place) == Some(it));
    let of_text = said.thinking.thoughts.iter().rev().find_map(|thought| match thought {
        Thought::Signature(signature) if with_signatures && !is_of_call(signature) => {
            Some(signature)
        }
        _ => None,
    });
    let text = (!said.text.trim().is_empty())
        .then(|| json!({"text": said.text, "thoughtSignature": of_text}));
    let calls = said.calls.iter().enumerate().map(|(place, call)| {
        let function = json!({"id": call.own_id, "name": call.name, "args": call.arguments});
        let signature = of_call(place).or((place == 0).then_some(NO_SIGNATURE));
        json!({"functionCall": without_nulls(function), "thoughtSignature": signature})
    });
    let parts: Value = text.into_iter().chain(calls).map(without_nulls).collect();
    json!({"role": "model", "parts": parts})
}

/// A result goes as text: in an object, Gemini takes a `$ref` key for a reference to a file.
fn results(said: &Said<'_>) -> Option<Value> {
    let parts = said.calls.iter().map(|call| {
        let response =
            json!({"id": call.own_id, "name": call.name, "response": {"content": call.result}});
        json!({"functionResponse": without_nulls(response)})
    });
    (!said.calls.is_empty()).then(|| json!({"role": "user", "parts": parts.collect::<Value>()}))
}

fn read_part(part: &Value, draft: &mut Draft<'_>) -> Result<(), Limit> {
    let signature = given(&part["thoughtSignature"]).map(str::to_owned);
    if let Some(call) = part.get("functionCall").filter(|call| call.is_object()) {
        let place = draft.begin_call(text(&call["id"]), text(&call["name"]))?;
        draft.count(signature.as_ref().map_or(0, String::len))?;
        draft.calls[place].signature = signature;
        return draft.add_arguments(place, &call["args"]);
    }
    if part["thought"] != true {
        draft.say(text(&part["text"]))?;
    }
    signature.map_or(Ok(()), |signature| draft.think(Thought::Signature(signature)))
}
