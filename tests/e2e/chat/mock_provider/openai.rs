//! OpenAI's Chat Completions, and the servers that speak it with small changes.

use serde_json::{Value, json};

use super::{
    MODEL, Refusal, Request, Seen, Step, Wire,
    rules::{
        check_key_and_model, check_tool, data, items, pieces, require, text, thought, written,
    },
};

pub(super) struct ChatCompletions(pub(super) Server);

#[derive(PartialEq)]
pub(super) enum Server {
    Plain,
    /// Wants its `reasoning_content` back.
    DeepSeek,
    /// Refuses `stream_options`, answers whole whatever is asked, gives arguments as an object, and
    /// leaves `<think>` blocks in the text.
    Homemade,
}

impl Wire for ChatCompletions {
    fn base_path(&self) -> &'static str {
        "/v1"
    }

    fn is_streaming(&self, request: &Request) -> bool {
        request.body["stream"] == true && self.0 != Server::Homemade
    }

    fn check(&self, request: &Request) -> Result<Seen, Refusal> {
        let body = &request.body;
        require(request.uri == "/v1/chat/completions", "unknown route")?;
        let key = request.header("authorization").trim_start_matches("Bearer ");
        check_key_and_model(key, &text(&body["model"]))?;
        require(body["tools"] != json!([]), "Invalid 'tools': empty array.")?;
        require(
            self.0 != Server::Homemade || body.get("stream_options").is_none(),
            "stream_options: Extra inputs are not permitted",
        )?;
        let mut seen = Seen { max_tokens: body["max_tokens"].as_u64(), ..Seen::default() };
        for tool in items(&body["tools"]) {
            let function = &tool["function"];
            seen.tools.push(check_tool(&function["name"], &function["parameters"])?);
            check_schema(&function["parameters"])?;
        }

        let unanswered = "An assistant message with 'tool_calls' must be followed by tool messages \
                          responding to each 'tool_call_id'.";
        let mut open: Vec<&Value> = Vec::new();
        for message in items(&body["messages"]) {
            if message["role"] == "tool" {
                let place = open.iter().position(|&id| *id == message["tool_call_id"]);
                open.remove(
                    place.ok_or(Refusal::Invalid("a tool message answers no call".into()))?,
                );
                seen.results.push(text(&message["content"]));
                continue;
            }
            require(open.is_empty(), unanswered)?;
            open.extend(items(&message["tool_calls"]).iter().map(|call| &call["id"]));
            if let Some(first) = open.first().filter(|_| self.0 == Server::DeepSeek) {
                require(
                    message["reasoning_content"] == thought(&text(first)),
                    "The `reasoning_content` in the thinking mode must be passed back to the API.",
                )?;
            }
            if message["role"] != "system" && open.is_empty() {
                seen.texts.push(text(&message["content"]));
            }
        }
        require(open.is_empty(), unanswered)?;
        Ok(seen)
    }

    fn refuse(&self, refusal: Refusal) -> (u16, Value) {
        let (status, message) = match refusal {
            Refusal::Key(key) => (401, format!("Incorrect API key provided: {key}.")),
            Refusal::Model(_) if self.0 == Server::DeepSeek => (400, "Model Not Exist".to_owned()),
            Refusal::Model(model) => (404, format!("The model `{model}` does not exist.")),
            Refusal::Invalid(message) => (400, message),
            Refusal::Status(status) => (status, "Please try again later.".to_owned()),
        };
        let error = json!({"message": message, "type": "invalid_request_error", "param": null});
        (status, json!({"error": error}))
    }

    fn whole(&self, step: &Step) -> Value {
        let content = Some(step.text).filter(|text| !text.is_empty());
        let mut message = json!({"role": "assistant", "content": content});
        if self.0 == Server::Homemade {
            message["content"] =
                format!("<think>\nWhat is asked?\n</think>\n\n{}", step.text).into();
        }
        if let Some(reasoning) = self.reasoning(step) {
            message["reasoning_content"] = reasoning.into();
        }
        if !step.calls.is_empty() {
            let calls = step.calls.iter().map(|(id, name, arguments)| {
                let mut function = json!({"name": name, "arguments": arguments});
                if self.0 != Server::Homemade {
                    function["arguments"] = written(arguments).into();
                }
                json!({"id": id, "type": "function", "function": function})
            });
            message["tool_calls"] = calls.collect();
        }
        json!({
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "model": MODEL,
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason(step)}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12},
        })
    }

    fn frames(&self, step: &Step) -> (Vec<String>, Vec<String>) {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        let reasoning = pieces(&self.reasoning(step).unwrap_or_default());
        deltas.extend(
            reasoning.iter().map(|piece| json!({"content": null, "reasoning_content": piece})),
        );
        deltas.extend(pieces(step.text).iter().map(|piece| json!({"content": piece})));
        for (index, (id, name, arguments)) in step.calls.iter().enumerate() {
            let function = json!({"name": name, "arguments": ""});
            let start = json!({"index": index, "id": id, "type": "function", "function": function});
            let rest = pieces(&written(arguments))
                .into_iter()
                .map(|piece| json!({"index": index, "function": {"arguments": piece}}));
            deltas
                .extend([start].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})));
        }
        let closing = vec![chunk(json!({}), Some(finish_reason(step))), "data: [DONE]\n\n".into()];
        (deltas.into_iter().map(|delta| chunk(delta, None)).collect(), closing)
    }
}

impl ChatCompletions {
    fn reasoning(&self, step: &Step) -> Option<String> {
        (self.0 == Server::DeepSeek)
            .then(|| thought(step.calls.first().map_or("answer", |(id, ..)| id)))
    }
}

pub(super) fn chunk(delta: Value, finish_reason: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    data(json!({"object": "chat.completion.chunk", "model": MODEL, "choices": [choice]}))
}

pub(super) fn finish_reason(step: &Step) -> &'static str {
    step.ending(
        if step.calls.is_empty() { "stop" } else { "tool_calls" },
        "length",
        "content_filter",
    )
}

pub(super) fn check_schema(schema: &Value) -> Result<(), Refusal> {
    let has = |kind: &str, keyword: &str| schema["type"] != kind || schema.get(keyword).is_some();
    require(has("object", "properties"), "Invalid schema: object schema missing properties.")?;
    require(has("array", "items"), "Invalid schema: array schema missing items.")?;
    let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
    properties.chain(schema.get("items")).chain(items(&schema["anyOf"])).try_for_each(check_schema)
}
