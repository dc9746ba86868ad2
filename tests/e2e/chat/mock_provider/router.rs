//! A compatible router in front of Gemini. It wants `reasoning_details` and `extra_content` back,
//! hands JSON results on as objects, and streams all of a step's calls under the index 1.

use serde_json::{Value, json};

use super::{
    Refusal, Request, Seen, Step, Wire,
    openai::{ChatCompletions, Server, chunk, finish_reason},
    rules::{check_no_ref, items, pieces, require, text, thought, written},
};

const PLAIN: ChatCompletions = ChatCompletions(Server::Plain);
const REASONING: &str = "A tool can tell me.";

pub(super) struct Router;

impl Wire for Router {
    fn base_path(&self) -> &'static str {
        PLAIN.base_path()
    }

    fn check(&self, request: &Request) -> Result<Seen, Refusal> {
        let seen = PLAIN.check(request)?;
        for result in &seen.results {
            check_no_ref(&serde_json::from_str(result).unwrap_or_default())?;
        }
        for message in items(&request.body["messages"]) {
            let Some(first) = items(&message["tool_calls"]).first() else { continue };
            let id = text(&first["id"]);
            require(
                message["reasoning_details"] == details(&id),
                "The reasoning_details must be preserved in each request.",
            )?;
            require(
                first["extra_content"] == extra(&id),
                "Function call is missing a thought_signature in functionCall parts.",
            )?;
        }
        Ok(seen)
    }

    fn refuse(&self, refusal: Refusal) -> (u16, Value) {
        PLAIN.refuse(refusal)
    }

    fn whole(&self, step: &Step) -> Value {
        let mut reply = PLAIN.whole(step);
        if let Some((id, ..)) = step.calls.first() {
            let message = &mut reply["choices"][0]["message"];
            message["reasoning"] = REASONING.into();
            message["reasoning_details"] = details(id);
            message["tool_calls"][0]["extra_content"] = extra(id);
        }
        reply
    }

    fn frames(&self, step: &Step) -> (Vec<String>, Vec<String>) {
        let mut deltas: Vec<_> =
            pieces(step.text).iter().map(|it| json!({"content": it})).collect();
        let of_call = |call: Value| json!({"tool_calls": [call]});
        for (place, (id, name, arguments)) in step.calls.iter().enumerate() {
            deltas.push(of_call(json!({"index": 1, "id": id, "function": {"name": name}})));
            for piece in pieces(&written(arguments)) {
                deltas.push(of_call(json!({"index": 1, "function": {"arguments": piece}})));
            }
            if place == 0 {
                deltas.push(of_call(json!({"extra_content": extra(id)})));
                deltas.extend(reasoning(id));
            }
        }
        let frames = deltas.into_iter().map(|delta| chunk(delta, None));
        let closing = vec![chunk(json!({}), Some(finish_reason(step))), "data: [DONE]\n\n".into()];
        ([": PROCESSING\n\n".to_owned()].into_iter().chain(frames).collect(), closing)
    }
}

fn extra(call_id: &str) -> Value {
    json!({"google": {"thought_signature": thought(call_id)}})
}

fn details(call_id: &str) -> Value {
    json!([
        {"type": "reasoning.text", "index": 0, "text": REASONING, "signature": thought(call_id)},
        {"type": "reasoning.encrypted", "index": 0, "data": thought("first")},
        {"type": "reasoning.encrypted", "index": 0, "data": thought("second")},
    ])
}

/// The deltas that make up [`details`].
fn reasoning(call_id: &str) -> Vec<Value> {
    let said = pieces(REASONING).into_iter().map(|piece| {
        let detail =
            json!({"type": "reasoning.text", "index": 0, "text": piece, "signature": null});
        json!({"reasoning": piece, "reasoning_details": [detail]})
    });
    let mut rest = details(call_id);
    rest[0]["text"] = "".into();
    said.chain(items(&rest).iter().map(|detail| json!({"reasoning_details": [detail]}))).collect()
}
