//! Reads a request for a chat completion. What cannot be honoured is refused, or does no harm.

use serde::Deserialize;
use serde_json::Value;
use toolyard_runtime::http::Problem;

use crate::{
    chat::{Memory, Question},
    model::{Entry, Step},
};

const LONGEST_INSTRUCTIONS: usize = 128 << 10;
const NO_TOOLS: &str = "Toolyard calls its own tools, and takes none from a client. Turn the \
    client's tools or function calling off for this model, or connect the client to /mcp.";

#[derive(Deserialize)]
pub(super) struct Completion {
    pub(super) model: String,
    messages: Vec<Message>,
    pub(super) stream: Option<bool>,
    pub(super) stream_options: Option<StreamOptions>,
    tools: Option<Vec<Value>>,
    functions: Option<Vec<Value>>,
    n: Option<u32>,
    response_format: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct StreamOptions {
    pub(super) include_usage: Option<bool>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<Value>>,
}

impl Completion {
    pub(super) fn into_question(self) -> Result<Question, Problem> {
        let refuse = |detail: &str| Err(Problem::bad_request(detail));
        let calls = self.messages.iter().map(|message| &message.tool_calls);
        if calls.chain([&self.tools, &self.functions]).flatten().any(|list| !list.is_empty()) {
            return refuse(NO_TOOLS);
        }
        if self.n.is_some_and(|n| n != 1) {
            return refuse("`n` must be 1, as a turn may call tools that write.");
        }
        if self.response_format.is_some_and(|format| format["type"] != "text") {
            return refuse("`response_format` must be text.");
        }
        let (mut instructions, mut history) = (Vec::new(), Vec::new());
        for Message { role, content, .. } in self.messages {
            let text = text_of(content)?;
            match role.as_str() {
                "system" | "developer" => instructions.push(text),
                "user" => history.push(Entry::User(text)),
                "assistant" => history.push(Entry::Assistant(Step::answer(text))),
                "tool" | "function" => return refuse(NO_TOOLS),
                _ => {
                    return refuse(
                        "A message's `role` must be system, developer, user or assistant.",
                    );
                }
            }
        }
        let message = match history.pop() {
            Some(Entry::User(message)) if !message.trim().is_empty() => message,
            _ => return refuse("`messages` must end with a user's message that is not empty."),
        };
        // Providers refuse a blank message, and one says nothing.
        history.retain(|entry| match entry {
            Entry::User(text) | Entry::Assistant(Step { text, .. }) => !text.trim().is_empty(),
            Entry::Results(_) => true,
        });
        let instructions = instructions.join("\n\n");
        if instructions.len() > LONGEST_INSTRUCTIONS {
            return refuse("The system messages pass the limit of 128 KiB.");
        }
        Ok(Question { instructions, ..Question::new(message, Memory::Caller(history)) })
    }
}

fn text_of(content: Value) -> Result<String, Problem> {
    let part = |part: &Value| match (
        part["type"].as_str(),
        part.get("text").or(part.get("refusal")),
    ) {
        (Some("text" | "refusal"), Some(Value::String(text))) => Ok(text.clone()),
        (kind, _) => Err(Problem::bad_request(format!(
            "Toolyard reads only text, and a message has a part of the type {:?}. Add a file as a document instead.",
            format!("{:.40}", kind.unwrap_or_default()),
        ))),
    };
    match content {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text),
        Value::Array(parts) => {
            Ok(parts.iter().map(part).collect::<Result<Vec<_>, _>>()?.join("\n"))
        }
        _ => Err(Problem::bad_request("A message's `content` must be text, or a list of parts.")),
    }
}
