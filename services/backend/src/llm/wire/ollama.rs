//! Ollama's own `/api/chat`. A line of its stream has the form of a whole reply.

use serde_json::{Value, json};

use super::{Ask, Request, Wire, function, given, items, text, without_nulls};
use crate::llm::{
    dialogue::{Message, Said},
    draft::{Cut, Draft, Ending, Usage},
    failure::{Failure, is_about_context},
    habits::{Habits, Lesson},
    think_tags::ThinkTags,
};

const SMALLEST_CONTEXT: usize = 4096;
/// Prose has about four bytes to a token, and JSON fewer.
const USUAL_BYTES_PER_TOKEN: usize = 3;

pub(super) struct Ollama;

impl Wire for Ollama {
    fn request(&self, ask: Ask<'_>, habits: &mut Habits, draft: &mut Draft<'_>) -> Request {
        draft.tags = Some(ThinkTags::new(habits.thinks_unopened));
        let mut messages = vec![json!({"role": "system", "content": ask.dialogue.system})];
        for message in &ask.dialogue.messages {
            match message {
                Message::User(text) => messages.push(json!({"role": "user", "content": text})),
                Message::Assistant(said) => messages.extend(step_messages(said)),
            }
        }
        let mut body = json!({
            "model": ask.config.model,
            "messages": messages,
            "stream": ask.stream,
            // Or Ollama drops what does not fit, be it the question, and says nothing.
            "truncate": false,
            "shift": false,
        });
        let is_dense = habits.has(Lesson::ExpectDenseText);
        let tools = ask.tools(function);
        let bytes = body.to_string().len() + tools.as_ref().map_or(0, |tools| tools.get().len());
        let input = bytes / if is_dense { 1 } else { USUAL_BYTES_PER_TOKEN };
        // Each change of size reloads the model, so it grows in large steps and never shrinks.
        let needed = (input + ask.config.max_tokens as usize).next_power_of_two();
        habits.context = habits.context.max(needed).max(SMALLEST_CONTEXT);
        body["options"] = without_nulls(json!({
            "num_ctx": habits.context,
            "num_predict": ask.config.max_tokens,
            "temperature": ask.config.temperature,
        }));
        Request::to("api/chat", body, tools)
    }

    fn recognises(&self, event: &Value) -> bool {
        event["done"].is_boolean()
    }

    fn read(&self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let message = &event["message"];
        if let Some(piece) = given(&message["thinking"]) {
            draft.reason("thinking", piece)?;
        }
        draft.say(text(&message["content"]))?;
        for call in items(&message["tool_calls"]) {
            let place = draft.begin_call(text(&call["id"]), text(&call["function"]["name"]))?;
            draft.add_arguments(place, &call["function"]["arguments"])?;
        }
        if event["done"] == true {
            let output = event["eval_count"].as_u64();
            draft.usage = Usage { input: event["prompt_eval_count"].as_u64(), output };
            let had_tokens_left = output.is_some_and(|used| used < draft.max_tokens.into());
            draft.ending = Some(match text(&event["done_reason"]) {
                "length" if had_tokens_left => Ending::Cut(Cut::Context),
                "length" => Ending::Cut(Cut::MaxTokens),
                _ => Ending::Whole,
            });
            draft.is_closed = true;
        }
        Ok(())
    }

    fn lesson(&self, objection: &str) -> Option<Lesson> {
        is_about_context(objection).then_some(Lesson::ExpectDenseText)
    }
}

fn step_messages(said: &Said<'_>) -> Vec<Value> {
    let calls = said.calls.iter().map(|call| {
        let function = json!({"name": call.name, "arguments": call.arguments});
        without_nulls(json!({"id": call.own_id, "function": function}))
    });
    let assistant = json!({
        "role": "assistant",
        "content": said.text,
        "thinking": said.thinking.fields.get("thinking"),
        "tool_calls": (!said.calls.is_empty()).then(|| calls.collect::<Value>()),
    });
    let results = said.calls.iter().map(|call| {
        json!({
            "role": "tool",
            "tool_name": call.name,
            "tool_call_id": call.own_id,
            "content": call.result,
        })
    });
    [assistant].into_iter().chain(results).map(without_nulls).collect()
}
