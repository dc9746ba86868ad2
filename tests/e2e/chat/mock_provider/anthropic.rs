//! Anthropic's Messages, from a model that thinks before it calls a tool.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{
    MODEL, Refusal, Request, Seen, Step, Wire,
    rules::{check_key_and_model, check_tool, items, pieces, require, text, written},
};

const THINKING: &str = "A tool can tell me.";

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn base_path(&self) -> &'static str {
        "/v1"
    }

    fn check(&self, request: &Request) -> Result<Seen, Refusal> {
        let body = &request.body;
        require(request.uri == "/v1/messages", "unknown route")?;
        check_key_and_model(request.header("x-api-key"), &text(&body["model"]))?;
        require(!request.header("anthropic-version").is_empty(), "anthropic-version is required")?;
        require(body["max_tokens"].is_u64(), "max_tokens: Field required")?;
        let mut seen = Seen { max_tokens: body["max_tokens"].as_u64(), ..Seen::default() };
        for tool in items(&body["tools"]) {
            seen.tools.push(check_tool(&tool["name"], &tool["input_schema"])?);
            let keys = tool["input_schema"]["properties"].as_object().into_iter().flatten();
            require(
                keys.map(|(key, _)| key).all(|key| is_legal_key(key)),
                "input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
            )?;
        }
        check_thinking(body)?;

        let unanswered = "`tool_use` ids were found without `tool_result` blocks immediately after";
        let mut open: Vec<Value> = Vec::new();
        for message in items(&body["messages"]) {
            let blocks = match &message["content"] {
                Value::String(text) => vec![json!({"type": "text", "text": text})],
                blocks => items(blocks).to_vec(),
            };
            require(!blocks.is_empty(), "all messages must have non-empty content")?;
            let of = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
            require(of("tool_result").map(|block| &block["tool_use_id"]).eq(&open), unanswered)?;
            require(
                of("text").all(|block| !text(&block["text"]).trim().is_empty()),
                "text content blocks must contain non-whitespace text",
            )?;
            require(
                of("tool_use").all(|block| block["input"].is_object()),
                "input must be an object",
            )?;
            open = of("tool_use").map(|block| block["id"].clone()).collect();
            seen.results.extend(of("tool_result").map(|block| text(&block["content"])));
            seen.texts.extend(of("text").map(|block| text(&block["text"])));
        }
        require(open.is_empty(), unanswered)?;
        Ok(seen)
    }

    fn binding(&self, request: &Request) -> String {
        binding(&request.body, items(&request.body["messages"]))
    }

    fn refuse(&self, refusal: Refusal) -> (u16, Value) {
        let (status, kind, message) = match refusal {
            Refusal::Key(_) => (401, "authentication_error", "invalid x-api-key".to_owned()),
            Refusal::Model(model) => (404, "not_found_error", format!("model: {model}")),
            Refusal::Invalid(message) => (400, "invalid_request_error", message),
            Refusal::Status(status) => (status, "overloaded_error", "Overloaded".to_owned()),
        };
        (status, json!({"type": "error", "error": {"type": kind, "message": message}}))
    }

    fn whole(&self, step: &Step) -> Value {
        message(blocks(step), Some(stop_reason(step)))
    }

    fn frames(&self, step: &Step) -> (Vec<String>, Vec<String>) {
        let mut events = vec![
            json!({"type": "message_start", "message": message(Vec::new(), None)}),
            json!({"type": "ping"}),
        ];
        for (index, block) in blocks(step).into_iter().enumerate() {
            let (start, deltas) = split(block);
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": start}),
            );
            events.extend(deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let stop = json!({"stop_reason": stop_reason(step), "stop_sequence": null});
        let closing = [
            json!({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 3}}),
            json!({"type": "message_stop"}),
        ];
        let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", text(&event["type"]));
        (events.iter().map(frame).collect(), closing.iter().map(frame).collect())
    }
}

fn is_legal_key(key: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    (1..=64).contains(&key.len()) && key.chars().all(is_allowed)
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

/// A hash of all that is before a step but the thinking, a slash, and one of the last thinking.
fn binding(body: &Value, earlier: &[Value]) -> String {
    let hash = |value: Value| {
        let mut hasher = DefaultHasher::new();
        value.to_string().hash(&mut hasher);
        hasher.finish()
    };
    let blocks = || earlier.iter().flat_map(|message| items(&message["content"]));
    let texts: Vec<_> = earlier.iter().map(|message| message["content"].as_str()).collect();
    let others: Vec<_> = blocks().filter(|block| !is_thinking(block)).collect();
    let prefix = hash(json!([body["system"], body["tools"], texts, others]));
    let last = blocks().rfind(|block| is_thinking(block));
    format!("{prefix}/{}", last.map(|block| hash(block.clone()).to_string()).unwrap_or_default())
}

/// The oldest blocks may be left out, or the newest, but none between two others.
fn check_thinking(body: &Value) -> Result<(), Refusal> {
    let messages = items(&body["messages"]);
    for (place, message) in messages.iter().enumerate() {
        let blocks = items(&message["content"]);
        if !blocks.iter().any(is_thinking) {
            continue;
        }
        let signature = text(&blocks[0]["signature"]);
        require(blocks.starts_with(&thinking(&signature)), "`thinking` blocks cannot be modified")?;
        require(
            signature.starts_with(&binding(body, &messages[..place])),
            "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
        )?;
    }
    Ok(())
}

fn thinking(signature: &str) -> [Value; 2] {
    [
        json!({"type": "thinking", "thinking": THINKING, "signature": signature}),
        json!({"type": "redacted_thinking", "data": signature}),
    ]
}

fn blocks(step: &Step) -> Vec<Value> {
    let thought = step.calls.first().map(|_| thinking(&step.binding));
    let said = (!step.text.is_empty()).then(|| json!({"type": "text", "text": step.text}));
    let calls = step.calls.iter().map(|(id, name, arguments)| {
        json!({"type": "tool_use", "id": id, "name": name, "input": arguments})
    });
    thought.into_iter().flatten().chain(said).chain(calls).collect()
}

/// A block as it is streamed: emptied, and then the deltas that fill it.
fn split(mut block: Value) -> (Value, Vec<Value>) {
    let fields: &[_] = match block["type"].as_str() {
        Some("text") => &[("text", "text_delta", "text")],
        Some("tool_use") => &[("input", "input_json_delta", "partial_json")],
        Some("redacted_thinking") => &[],
        _ => &[
            ("thinking", "thinking_delta", "thinking"),
            ("signature", "signature_delta", "signature"),
        ],
    };
    let mut deltas = Vec::new();
    for &(field, kind, key) in fields {
        let empty = if field == "input" { json!({}) } else { json!("") };
        let whole = written(&std::mem::replace(&mut block[field], empty));
        deltas.extend(pieces(&whole).iter().map(|piece| json!({"type": kind, key: piece})));
    }
    (block, deltas)
}

fn message(content: Vec<Value>, stop_reason: Option<&str>) -> Value {
    json!({
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": content,
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 9, "output_tokens": 3},
    })
}

fn stop_reason(step: &Step) -> &'static str {
    step.ending(
        if step.calls.is_empty() { "end_turn" } else { "tool_use" },
        "max_tokens",
        "refusal",
    )
}
