//! Anthropic's Messages.
//!
//! A thinking block is bound to the system prompt, the tools, the messages and the thinking before
//! it. The tools on offer and the trimmed history change, so a block goes back only while it fits.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Ask, Request, Wire, given, items, text, tokens, written};
use crate::llm::{
    dialogue::{Message, Part, Said},
    draft::{Cut, Draft, Ending, append},
    failure::Failure,
    habits::{Habits, Lesson},
    limits::Limit,
    thinking::{Binding, Thought},
};

const INPUT_TOKENS: [&str; 3] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn request(&self, ask: Ask<'_>, habits: &mut Habits, draft: &mut Draft<'_>) -> Request {
        let tools = ask.tools(|tool| tool.with_schema_as("input_schema"));
        let mut prefix = Sha256::new_with_prefix(written(&(&ask.dialogue.system, &tools)).get());
        let mut messages = Vec::new();
        // The oldest blocks may be left out, but none between two that are sent.
        let mut unbroken: Vec<(usize, &Said<'_>)> = Vec::new();
        for message in &ask.dialogue.messages {
            let start = messages.len();
            match message {
                Message::User(text) => messages.push(json!({"role": "user", "content": text})),
                Message::Assistant(said) => {
                    if has_thinking(said) && !habits.has(Lesson::OmitThinking) {
                        // Version 0.1 kept no binding, so only Anthropic can tell.
                        let binding = said.thinking.binding.as_ref();
                        let fits = binding.is_none_or(|it| it.prefix == hash(&prefix));
                        if !fits || binding.is_some_and(|it| !it.follows_thinking) {
                            unbroken.clear();
                        }
                        unbroken.extend(fits.then_some((start, &**said)));
                    }
                    messages.push(assistant(said, false));
                    messages.extend(results(said));
                }
            }
            messages[start..].iter().for_each(|message| prefix.update(message.to_string()));
        }
        draft.thinking.binding =
            Some(Binding { prefix: hash(&prefix), follows_thinking: !unbroken.is_empty() });
        for (place, said) in unbroken {
            messages[place] = assistant(said, true);
        }
        let body = json!({
            "model": ask.config.model,
            "system": ask.dialogue.system,
            "messages": messages,
            "stream": ask.stream,
            "temperature": ask.config.temperature,
            "max_tokens": ask.config.max_tokens,
        });
        Request::to("messages", body, tools)
    }

    fn recognises(&self, event: &Value) -> bool {
        event["type"] == "message_start"
    }

    fn read(&self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => read_usage(&event["message"]["usage"], draft),
            "content_block_start" => begin_block(&event["content_block"], index, draft)?,
            "content_block_delta" => continue_block(&event["delta"], index, draft)?,
            "message_delta" => {
                read_usage(&event["usage"], draft);
                draft.ending =
                    given(&event["delta"]["stop_reason"]).map(ending).or(draft.ending.take());
            }
            "message_stop" => {
                draft.ending.get_or_insert(Ending::Whole);
                draft.is_closed = true;
            }
            "message" | "" if event["content"].is_array() => {
                read_usage(&event["usage"], draft);
                items(&event["content"]).iter().try_for_each(|it| begin_block(it, None, draft))?;
                (draft.ending, draft.is_closed) = (Some(ending(text(&event["stop_reason"]))), true);
            }
            _ => {}
        }
        Ok(())
    }

    fn lesson(&self, objection: &str) -> Option<Lesson> {
        (objection.contains("thinking") && objection.contains("block"))
            .then_some(Lesson::OmitThinking)
    }
}

fn hash(prefix: &Sha256) -> String {
    hex::encode(&prefix.clone().finalize()[..12])
}

fn has_thinking(said: &Said<'_>) -> bool {
    said.thinking.thoughts.iter().any(|it| matches!(it, Thought::Block(_) | Thought::Signature(_)))
}

fn assistant(said: &Said<'_>, with_thinking: bool) -> Value {
    let mut blocks: Vec<Value> = Vec::new();
    for part in said.parts() {
        match part {
            Part::Text { text, .. } => blocks.push(json!({"type": "text", "text": text})),
            Part::Call(call) => blocks.push(
                json!({"type": "tool_use", "id": call.id(), "name": call.name, "input": call.arguments}),
            ),
            Part::Thought(_) if !with_thinking => {}
            Part::Thought(Thought::Block(block)) => blocks.push(block.clone()),
            Part::Thought(Thought::Signature(signature)) => {
                blocks.push(json!({"type": "thinking", "thinking": "", "signature": signature}));
            }
            Part::Thought(Thought::Reasoning(reasoning)) => {
                if let Some(signed) = blocks.last_mut().filter(|block| block["thinking"] == "") {
                    signed["thinking"] = reasoning.as_str().into();
                }
            }
            Part::Thought(_) => {}
        }
    }
    json!({"role": "assistant", "content": blocks})
}

fn results(said: &Said<'_>) -> Option<Value> {
    let blocks = said.calls.iter().map(
        |call| json!({"type": "tool_result", "tool_use_id": call.id(), "content": call.result}),
    );
    (!said.calls.is_empty()).then(|| json!({"role": "user", "content": blocks.collect::<Value>()}))
}

fn begin_block(block: &Value, index: Option<u64>, draft: &mut Draft<'_>) -> Result<(), Limit> {
    let follows_text = draft.text_length() > draft.thinking.placed_text();
    if follows_text {
        draft.think(Thought::Text { end: draft.text_length(), phase: None })?;
    }
    match text(&block["type"]) {
        "text" => draft.say(text(&block["text"])),
        "thinking" | "redacted_thinking" => draft.think(Thought::Block(block.clone())),
        "tool_use" => {
            let place = draft.begin_call(text(&block["id"]), text(&block["name"]))?;
            draft.calls[place].index = index;
            draft.add_arguments(place, &block["input"])?;
            draft.think(Thought::Call)
        }
        _ => Ok(()),
    }
}

fn continue_block(delta: &Value, index: Option<u64>, draft: &mut Draft<'_>) -> Result<(), Limit> {
    let field = match text(&delta["type"]) {
        "text_delta" => return draft.say(text(&delta["text"])),
        "input_json_delta" => {
            let place = draft.calls.iter().rposition(|call| call.index == index);
            return place
                .map_or(Ok(()), |place| draft.add_arguments(place, &delta["partial_json"]));
        }
        "thinking_delta" => "thinking",
        "signature_delta" => "signature",
        _ => return Ok(()),
    };
    let piece = text(&delta[field]);
    if let Some(Thought::Block(block)) = draft.thinking.thoughts.last_mut() {
        append(&mut block[field], piece);
    }
    draft.count(piece.len())
}

fn read_usage(usage: &Value, draft: &mut Draft<'_>) {
    draft.usage.input = draft.usage.input.max(tokens(usage, &INPUT_TOKENS));
    draft.usage.output = draft.usage.output.max(usage["output_tokens"].as_u64());
}

fn ending(reason: &str) -> Ending {
    match reason {
        "max_tokens" => Ending::Cut(Cut::MaxTokens),
        "model_context_window_exceeded" => Ending::Cut(Cut::Context),
        "refusal" => Ending::Cut(Cut::filter(reason)),
        _ => Ending::Whole,
    }
}
