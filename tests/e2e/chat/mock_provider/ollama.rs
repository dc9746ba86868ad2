//! Ollama's own `/api/chat`, behind a proxy that wants a key.

use serde_json::{Value, json};

use super::{
    MODEL, Refusal, Request, Seen, Step, Wire,
    rules::{check_key_and_model, items, pieces, require, text},
};

const DEFAULT_CONTEXT: u64 = 4096;
/// The longest context that the model was trained for. Ollama gives no more than that.
const MODEL_CONTEXT: u64 = 65_536;

pub(super) struct Ollama;

impl Wire for Ollama {
    fn base_path(&self) -> &'static str {
        ""
    }

    fn is_streaming(&self, request: &Request) -> bool {
        request.body["stream"] != false
    }

    fn stream_type(&self) -> &'static str {
        "application/x-ndjson"
    }

    fn check(&self, request: &Request) -> Result<Seen, Refusal> {
        let body = &request.body;
        require(request.uri == "/api/chat", "unknown route")?;
        let key = request.header("authorization").trim_start_matches("Bearer ");
        check_key_and_model(key, &text(&body["model"]))?;
        let mut seen =
            Seen { max_tokens: body["options"]["num_predict"].as_u64(), ..Seen::default() };
        // Ollama checks only that a request fits its Go types.
        for tool in items(&body["tools"]) {
            let properties = tool["function"]["parameters"]["properties"].as_object();
            let all_fit = properties.is_none_or(|all| all.values().all(Value::is_object));
            require(
                all_fit,
                "json: cannot unmarshal into Go struct field of type api.ToolProperty",
            )?;
            seen.tools.push(text(&tool["function"]["name"]));
        }
        for message in items(&body["messages"]) {
            let calls = items(&message["tool_calls"]);
            let all_fit = calls.iter().all(|call| call["function"]["arguments"].is_object());
            require(all_fit, "json: cannot unmarshal string into api.ToolCallFunctionArguments")?;
            match message["role"].as_str() {
                Some("tool") => seen.results.push(text(&message["content"])),
                Some("user" | "assistant") if calls.is_empty() => {
                    seen.texts.push(text(&message["content"]));
                }
                _ => {}
            }
        }
        let context = body["options"]["num_ctx"].as_u64().unwrap_or(DEFAULT_CONTEXT);
        if tokens(&body["messages"]) + tokens(&body["tools"]) > context.min(MODEL_CONTEXT) {
            require(body["truncate"] != false, "the input length exceeds the context length")?;
            // The request succeeds, and the model never sees the question.
            seen.texts.clear();
        }
        Ok(seen)
    }

    fn refuse(&self, refusal: Refusal) -> (u16, Value) {
        let (status, message) = match refusal {
            Refusal::Key(_) => (401, "unauthorized".to_owned()),
            Refusal::Model(model) => (404, format!("model '{model}' not found")),
            Refusal::Invalid(message) => (400, message),
            Refusal::Status(status) => (status, "server busy, please try again".to_owned()),
        };
        (status, json!({"error": message}))
    }

    fn whole(&self, step: &Step) -> Value {
        reply(message(step.text, step), Some(step))
    }

    fn frames(&self, step: &Step) -> (Vec<String>, Vec<String>) {
        let (line, no_calls) = (|reply: Value| format!("{reply}\n"), Step::default());
        let said = pieces(step.text).into_iter().map(|piece| message(&piece, &no_calls));
        let calls = (!step.calls.is_empty()).then(|| message("", step));
        let frames = said.chain(calls).map(|message| line(reply(message, None)));
        (frames.collect(), vec![line(reply(message("", &no_calls), Some(step)))])
    }
}

/// Each digit is a token, as in many models, and so are four other characters.
fn tokens(value: &Value) -> u64 {
    value.to_string().chars().map(|c| if c.is_ascii_digit() { 4 } else { 1 }).sum::<u64>() / 4
}

fn message(content: &str, step: &Step) -> Value {
    let mut message = json!({"role": "assistant", "content": content});
    if !step.calls.is_empty() {
        let calls = step.calls.iter();
        message["tool_calls"] = calls
            .map(|(_, name, arguments)| json!({"function": {"name": name, "arguments": arguments}}))
            .collect();
    }
    message
}

fn reply(message: Value, finished: Option<&Step>) -> Value {
    let mut reply = json!({"model": MODEL, "message": message, "done": finished.is_some()});
    if let Some(step) = finished {
        reply["done_reason"] = if step.ran_out { "length" } else { "stop" }.into();
    }
    reply
}
