//! OpenAI's Chat Completions, as DeepSeek and the many compatible servers speak it.

mod calls;
mod reply;

use serde_json::{Value, json};

use super::{Ask, Request, Wire, function, without_nulls};
use crate::llm::{
    Provider,
    dialogue::{Message, Said},
    draft::Draft,
    failure::Failure,
    habits::{Habits, Lesson},
    think_tags::ThinkTags,
    thinking::Thought,
};

/// The names under which servers give reasoning as plain text.
const PLAIN_REASONING: [&str; 2] = ["reasoning_content", "reasoning"];
const DETAILS: &str = "reasoning_details";
const EXTRA: &str = "extra_content";

pub(super) struct ChatCompletions;

impl Wire for ChatCompletions {
    fn request(&self, ask: Ask<'_>, habits: &mut Habits, draft: &mut Draft<'_>) -> Request {
        draft.tags = Some(ThinkTags::new(habits.thinks_unopened));
        let mut messages = vec![json!({"role": "system", "content": ask.dialogue.system})];
        for message in &ask.dialogue.messages {
            match message {
                Message::User(text) => messages.push(json!({"role": "user", "content": text})),
                Message::Assistant(said) => {
                    messages.push(assistant(said, ask.config.provider, habits));
                    messages.extend(said.calls.iter().map(|call| {
                        let content = unparsable_if_it_has_refs(&call.result);
                        json!({"role": "tool", "tool_call_id": call.id(), "content": content})
                    }));
                }
            }
        }
        let is_renamed = habits.has(Lesson::UseMaxCompletionTokens);
        let max_tokens = if is_renamed { "max_completion_tokens" } else { "max_tokens" };
        let asks_for_usage = ask.stream && !habits.has(Lesson::OmitStreamOptions);
        let body = json!({
            "model": ask.config.model,
            "messages": messages,
            "stream": ask.stream,
            "stream_options": asks_for_usage.then(|| json!({"include_usage": true})),
            "temperature": ask.config.temperature,
            max_tokens: ask.config.max_tokens,
        });
        Request::to("chat/completions", body, ask.tools(function))
    }

    fn recognises(&self, event: &Value) -> bool {
        event["choices"].is_array()
    }

    fn read(&self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Failure> {
        reply::read(event, draft)
    }

    fn lesson(&self, objection: &str) -> Option<Lesson> {
        let objection = objection.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| objection.contains(phrase));
        if says(&["v1/responses"]) {
            Some(Lesson::UseResponses)
        } else if says(&["stream_options"]) {
            Some(Lesson::OmitStreamOptions)
        } else if says(&["max_completion_tokens"]) {
            Some(Lesson::UseMaxCompletionTokens)
        } else if says(&["reasoning"]) && says(&["unsupported", "not permitted", "unrecognized"]) {
            Some(Lesson::OmitPlainReasoning)
        } else {
            None
        }
    }
}

fn assistant(said: &Said<'_>, provider: Provider, habits: &Habits) -> Value {
    let mut message = said.thinking.fields.clone();
    for thought in &said.thinking.thoughts {
        if let Thought::Reasoning(text) = thought {
            message.insert("reasoning_content".into(), text.as_str().into());
        }
    }
    // The details hold the same text, with its signature.
    if message.contains_key(DETAILS) {
        message.shift_remove("reasoning");
    }
    // DeepSeek wants the field even on a step for which it did not reason.
    if provider == Provider::DeepSeek {
        message.entry("reasoning_content").or_insert("".into());
    }
    if habits.has(Lesson::OmitPlainReasoning) {
        message.retain(|field, _| !PLAIN_REASONING.contains(&field.as_str()));
    }
    message.insert("role".into(), "assistant".into());
    message.insert("content".into(), said.text.into());
    if !said.calls.is_empty() {
        let calls = said.calls.iter().enumerate().map(|(place, call)| {
            without_nulls(json!({
                "id": call.id(),
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments.to_string()},
                EXTRA: said.thinking.call_extras.get(place),
            }))
        });
        message.insert("tool_calls".into(), calls.collect());
    }
    message.into()
}

/// Routers hand a result that is JSON to Gemini as an object, in which it refuses the key `$ref`.
fn unparsable_if_it_has_refs(result: &str) -> String {
    if result.contains(r#""$ref""#) { format!("Result: {result}") } else { result.to_owned() }
}
