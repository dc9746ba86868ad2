//! OpenAI's Responses API. Its current models take tools only here.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Ask, Request, Wire, given, items, text, without_nulls};
use crate::llm::{
    dialogue::{Call, Message, Part, Said},
    draft::{Cut, Draft, Ending, Usage},
    failure::Failure,
    habits::{Habits, Lesson},
    limits::Limit,
    thinking::Thought,
    tools::Declaration,
};

const FEWEST_OUTPUT_TOKENS: u32 = 16;
const LONGEST_CALL_ID: usize = 64;

pub(super) struct Responses;

#[derive(Serialize)]
struct FlatFunction<'a> {
    r#type: &'static str,
    #[serde(flatten)]
    function: Declaration<'a>,
    strict: bool,
}

impl Wire for Responses {
    fn request(&self, ask: Ask<'_>, habits: &mut Habits, draft: &mut Draft<'_>) -> Request {
        draft.tags = None;
        let input = ask.dialogue.messages.iter().flat_map(|message| match message {
            Message::User(text) => vec![json!({"role": "user", "content": text})],
            Message::Assistant(said) => step_items(said, !habits.has(Lesson::OmitThinking)),
        });
        let body = json!({
            "model": ask.config.model,
            "instructions": ask.dialogue.system,
            "input": input.collect::<Value>(),
            "store": false,
            "stream": ask.stream,
            "temperature": ask.config.temperature,
            "max_output_tokens": ask.config.max_tokens.max(FEWEST_OUTPUT_TOKENS),
        });
        let tools = ask.tools(|tool| FlatFunction {
            r#type: "function",
            function: tool.with_schema_as("parameters"),
            // Strict is the default here, and would make every argument a required one.
            strict: false,
        });
        Request::to("responses", body, tools)
    }

    fn recognises(&self, event: &Value) -> bool {
        text(&event["type"]).starts_with("response.")
    }

    fn read(&self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => {
                draft.say(text(&event["delta"]))?;
            }
            "response.output_item.done" => read_item(&event["item"], draft)?,
            "response.completed" | "response.incomplete" | "response.failed" => {
                read_response(&event["response"], draft)?;
            }
            "" if event["output"].is_array() => read_response(event, draft)?,
            _ => {}
        }
        Ok(())
    }

    /// Reasoning is encrypted for one organisation, so another key cannot send it back.
    fn lesson(&self, objection: &str) -> Option<Lesson> {
        objection.to_lowercase().contains("encrypted").then_some(Lesson::OmitThinking)
    }
}

/// Nothing is stored at OpenAI, so an id would refer to nothing: only reasoning keeps its own.
fn step_items(said: &Said<'_>, with_reasoning: bool) -> Vec<Value> {
    let item = |part| match part {
        Part::Thought(Thought::Block(item)) => with_reasoning.then(|| item.clone()),
        Part::Thought(_) => None,
        Part::Text { text, phase } => {
            Some(without_nulls(json!({"role": "assistant", "content": text, "phase": phase})))
        }
        Part::Call(call) => Some(json!({
            "type": "function_call",
            "call_id": call_id(call),
            "name": call.name,
            "arguments": call.arguments.to_string(),
        })),
    };
    let mut items: Vec<Value> = said.parts().into_iter().filter_map(item).collect();
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    items.extend(said.calls.iter().map(|call| {
        json!({"type": "function_call_output", "call_id": call_id(call), "output": call.result})
    }));
    items
}

fn call_id<'a>(call: &'a Call<'_>) -> &'a str {
    call.own_id.filter(|id| id.len() <= LONGEST_CALL_ID).unwrap_or(&call.spare_id)
}

fn read_response(response: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
    let usage = &response["usage"];
    draft.usage =
        Usage { input: usage["input_tokens"].as_u64(), output: usage["output_tokens"].as_u64() };
    Failure::check_event(response)?;
    let ending = match (text(&response["status"]), text(&response["incomplete_details"]["reason"]))
    {
        (_, "max_output_tokens" | "max_tokens") => Ending::Cut(Cut::MaxTokens),
        (_, reason @ "content_filter") => Ending::Cut(Cut::filter(reason)),
        ("completed" | "", _) => Ending::Whole,
        (status, _) => return Err(Failure::stopped(status)),
    };
    // A stream's last event repeats the items that have come one by one.
    if draft.thinking.thoughts.is_empty() {
        items(&response["output"]).iter().try_for_each(|item| read_item(item, draft))?;
    }
    (draft.ending, draft.is_closed) = (Some(ending), true);
    Ok(())
}

fn read_item(item: &Value, draft: &mut Draft<'_>) -> Result<(), Limit> {
    match text(&item["type"]) {
        "message" => {
            let parts = items(&item["content"]).iter();
            let whole: String =
                parts.flat_map(|it| [text(&it["text"]), text(&it["refusal"])]).collect();
            let start = draft.thinking.placed_text();
            draft.say(whole.get(draft.text_length() - start..).unwrap_or_default())?;
            let end = draft.text_length().min(start + whole.len());
            draft.think(Thought::Text { end, phase: given(&item["phase"]).map(str::to_owned) })
        }
        "function_call" => {
            let place = draft.begin_call(text(&item["call_id"]), text(&item["name"]))?;
            draft.add_arguments(place, &item["arguments"])?;
            draft.think(Thought::Call)
        }
        "reasoning" if given(&item["encrypted_content"]).is_some() => {
            draft.think(Thought::Block(json!({
                "type": "reasoning",
                "id": item["id"],
                "summary": items(&item["summary"]),
                "encrypted_content": item["encrypted_content"],
            })))
        }
        _ => Ok(()),
    }
}
