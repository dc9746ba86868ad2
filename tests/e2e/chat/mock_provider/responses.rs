//! OpenAI's Responses API, from a model that reasons and takes no tools on Chat Completions.

use serde_json::{Value, json};

use super::{
    MODEL, Refusal, Request, Seen, Step, Wire,
    openai::{ChatCompletions, Server, check_schema},
    rules::{check_key_and_model, check_tool, items, pieces, require, text, thought, written},
};

pub(super) struct Responses;

impl Wire for Responses {
    fn base_path(&self) -> &'static str {
        "/v1"
    }

    fn check(&self, request: &Request) -> Result<Seen, Refusal> {
        let body = &request.body;
        let key = request.header("authorization").trim_start_matches("Bearer ");
        check_key_and_model(key, &text(&body["model"]))?;
        require(
            request.uri != "/v1/chat/completions" || body.get("tools").is_none(),
            "Function tools with reasoning_effort are not supported for this model in \
             /v1/chat/completions. To use function tools, use /v1/responses or set \
             reasoning_effort to 'none'.",
        )?;
        require(request.uri == "/v1/responses", "unknown route")?;
        for field in ["messages", "max_tokens", "stream_options"] {
            require(body.get(field).is_none(), &format!("Unsupported parameter: '{field}'."))?;
        }
        let max_tokens = body["max_output_tokens"].as_u64();
        require(max_tokens.is_none_or(|most| most >= 16), "max_output_tokens: expected >= 16")?;
        let mut seen = Seen { max_tokens, ..Seen::default() };
        for tool in items(&body["tools"]) {
            require(tool["name"].is_string(), "Missing required parameter: 'tools[0].name'.")?;
            seen.tools.push(check_tool(&tool["name"], &tool["parameters"])?);
            check_schema(&tool["parameters"])?;
        }

        let input = items(&body["input"]);
        let mut open: Vec<&Value> = Vec::new();
        for (place, item) in input.iter().enumerate() {
            require(
                item.get("id").is_none() || item.get("encrypted_content").is_some(),
                "Item not found. Items are not persisted when `store` is set to false.",
            )?;
            match item["type"].as_str().unwrap_or("message") {
                "function_call" => {
                    let reasoning = place.checked_sub(1).map(|before| &input[before]);
                    let expected = thought(&text(&item["call_id"]));
                    require(
                        !open.is_empty()
                            || reasoning.is_some_and(|it| it["encrypted_content"] == expected),
                        "A function_call was provided without its required 'reasoning' item.",
                    )?;
                    require(item["arguments"].is_string(), "arguments: expected a string")?;
                    open.push(&item["call_id"]);
                }
                "function_call_output" => {
                    require(
                        open.contains(&&item["call_id"]),
                        "No tool call found for the output.",
                    )?;
                    open.retain(|id| **id != item["call_id"]);
                    seen.results.push(text(&item["output"]));
                }
                "message" => seen.texts.push(text(&item["content"])),
                _ => require(item["summary"].is_array(), "Missing required parameter: 'summary'.")?,
            }
        }
        require(open.is_empty(), "No tool output found for function call.")?;
        Ok(seen)
    }

    fn refuse(&self, refusal: Refusal) -> (u16, Value) {
        ChatCompletions(Server::Plain).refuse(refusal)
    }

    fn whole(&self, step: &Step) -> Value {
        let reason = step.ending("", "max_output_tokens", "content_filter");
        json!({
            "id": "resp_1",
            "object": "response",
            "model": MODEL,
            "status": step.ending("completed", "incomplete", "incomplete"),
            "error": null,
            "incomplete_details": (!reason.is_empty()).then(|| json!({"reason": reason})),
            "output": output(step),
            "usage": {"input_tokens": 9, "output_tokens": 3, "total_tokens": 12},
        })
    }

    fn frames(&self, step: &Step) -> (Vec<String>, Vec<String>) {
        let begun = json!({"status": "in_progress", "error": null, "output": []});
        let mut frames = vec![event("created", json!({"response": begun}))];
        for (index, item) in output(step).into_iter().enumerate() {
            let bare = json!({"type": item["type"], "id": item["id"], "status": "in_progress"});
            frames.push(event("output_item.added", json!({"output_index": index, "item": bare})));
            for (kind, whole) in [
                ("output_text.delta", &item["content"][0]["text"]),
                ("function_call_arguments.delta", &item["arguments"]),
            ] {
                let delta = |piece| event(kind, json!({"output_index": index, "delta": piece}));
                frames.extend(pieces(&text(whole)).into_iter().map(delta));
            }
            frames.push(event("output_item.done", json!({"output_index": index, "item": item})));
        }
        let response = self.whole(step);
        (frames, vec![event(&text(&response["status"]), json!({"response": response}))])
    }
}

fn event(kind: &str, mut fields: Value) -> String {
    fields["type"] = format!("response.{kind}").into();
    format!("event: response.{kind}\ndata: {fields}\n\n")
}

fn output(step: &Step) -> Vec<Value> {
    let secret = thought(step.calls.first().map_or("answer", |(id, ..)| id));
    let reasoning =
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": secret});
    let said = (!step.text.is_empty()).then(|| {
        json!({
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "phase": "final_answer",
            "content": [{"type": "output_text", "text": step.text, "annotations": []}],
        })
    });
    let calls = step.calls.iter().map(|(id, name, arguments)| {
        json!({
            "type": "function_call",
            "id": format!("fc_{id}"),
            "call_id": id,
            "name": name,
            "arguments": written(arguments),
        })
    });
    [reasoning].into_iter().chain(said).chain(calls).collect()
}
