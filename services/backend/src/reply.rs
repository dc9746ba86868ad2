//! What a caller learns of a turn: its events as they happen, and its reply.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};
use tokio::time::Instant;
use toolyard_tools::{Effect, JsonObject, OUTLINE, PendingApproval, ToolError};
use utoipa::ToSchema;

use crate::usage::Usage;

/// Stored with its conversation, so a field that is added must be optional.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, ToSchema)]
#[schema(description = "The answer to one message.")]
#[schemars(description = "The answer to one message.")]
pub(crate) struct ChatReply {
    pub(crate) response: String,
    pub(crate) tool_calls: Vec<CallRecord>,
    /// The passages behind the answer.
    pub(crate) sources: Vec<Passage>,
    /// The language model that answered, or the built-in planner.
    pub(crate) model: String,
    pub(crate) trace_id: String,
    /// What the turn has spent, over all its tries. Turns of the first release have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) usage: Option<Usage>,
    /// Set if the backend keeps the conversation; send it with the next message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) conversation_id: Option<String>,
    /// Set if the turn waits for this call; `POST /api/approvals/{id}` continues it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pending_approval: Option<Approval>,
    /// Set if the backend should have kept the turn, and could not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) not_kept: bool,
}

impl ChatReply {
    pub(crate) fn of_conversation(self, id: &str) -> Self {
        Self { conversation_id: Some(id.to_owned()), ..self }
    }

    /// The reply as a stream would have told it.
    pub(crate) fn events(&self) -> impl Iterator<Item = Event> {
        let calls = self.tool_calls.iter().enumerate().flat_map(|(index, call)| call.events(index));
        calls.chain([Event::Text { text: self.response.clone() }])
    }
}

/// A call that has not run, and waits for a person's approval.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, ToSchema)]
pub(crate) struct Approval {
    pub(crate) id: String,
    pub(crate) name: String,
    #[schema(value_type = Object)]
    pub(crate) arguments: JsonObject,
}

impl Approval {
    pub(crate) fn of(error: &ToolError) -> Option<Self> {
        let PendingApproval { id, name, arguments } = error.approval.as_deref()?.clone();
        Some(Self { id, name, arguments })
    }

    /// The error for a call that will not run. A script may have written before it paused.
    pub(crate) fn never_ran(&self, mut error: ToolError) -> ToolError {
        if let Some(made) = PendingApproval::writes_made(&self.name, &self.arguments) {
            error.message += &format!(" That holds for the script's later calls. {made}");
            error.effect = Effect::Partial;
        }
        error
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, ToSchema)]
pub(crate) struct CallRecord {
    pub(crate) name: String,
    /// An object, unless the model garbled it.
    pub(crate) arguments: Value,
    /// The tool's result, or the sentence that says why it failed.
    pub(crate) result: Value,
    pub(crate) is_error: bool,
    pub(crate) duration_ms: u64,
    /// It has not run, and waits for approval.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) pending: bool,
    /// For a write that failed: `unknown` if it may have taken effect all the same, `done` if it has,
    /// and `partial` for a script that made some of its writes.
    #[serde(default, skip_serializing_if = "Effect::is_none")]
    #[schema(value_type = Option<String>)]
    #[schemars(with = "Option<String>")]
    pub(crate) effect: Effect,
    /// It was not sent: an earlier try of the turn made the same write, and this is its result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) reused: bool,
    /// It was refused for want of an account, which the caller can connect on this page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) connect_link: Option<String>,
    /// What the model was shown in place of a result that was too large for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) outline: Option<Value>,
    /// It waited for approval and did not run, as that was `rejected` or has `expired`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    #[schemars(with = "Option<String>")]
    pub(crate) approval: Option<Unapproved>,
    /// What the model wrote before it. A stream has sent that as `text`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) preamble: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unapproved {
    Rejected,
    Expired,
}

impl CallRecord {
    pub(crate) fn end(&mut self, outcome: Result<Value, ToolError>, duration_ms: u64) {
        (self.pending, self.is_error, self.duration_ms) = (false, outcome.is_err(), duration_ms);
        self.effect = outcome.as_ref().err().map_or(Effect::None, |error| error.effect);
        self.connect_link =
            outcome.as_ref().err().and_then(ToolError::connect_link).map(Into::into);
        self.result = outcome.unwrap_or_else(|error| error.explanation().into());
        self.outline = self.result.as_object_mut().and_then(|result| result.shift_remove(OUTLINE));
    }

    pub(crate) fn may_have_acted(&self) -> bool {
        !self.is_error || !self.effect.is_none()
    }

    /// The events of a call that has ended already.
    pub(crate) fn events(&self, index: usize) -> [Event; 2] {
        let (name, arguments) = (self.name.clone(), self.arguments.clone());
        [
            Event::ToolCall { index, name, arguments },
            Event::ToolResult { index, call: self.clone().into() },
        ]
    }
}

pub(crate) fn milliseconds_since(start: Instant) -> u64 {
    start.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, ToSchema)]
pub(crate) struct Passage {
    pub(crate) document_id: String,
    pub(crate) title: String,
    pub(crate) section: Option<String>,
    pub(crate) page: Option<u32>,
    pub(crate) text: String,
    // An `f64` cannot be read back under `flatten` while numbers keep their text.
    #[schema(value_type = f64)]
    #[schemars(with = "f64")]
    pub(crate) score: Number,
    /// Whatever else the tool said of it.
    #[serde(flatten)]
    #[schema(ignore, value_type = Object)]
    #[schemars(skip)]
    pub(crate) more: JsonObject,
}

impl Passage {
    /// One of the texts in `more`, such as its `url`.
    pub(crate) fn label(&self, name: &str) -> Option<&str> {
        self.more.get(name)?.as_str()
    }
}

/// `index` is a call's place in the reply's `tool_calls`; calls that run together end in any order.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Event {
    Text {
        text: String,
    },
    ToolCall {
        index: usize,
        name: String,
        arguments: Value,
    },
    ToolResult {
        index: usize,
        #[serde(flatten)]
        call: Box<CallRecord>,
    },
}

/// Takes a turn's events without blocking. `None` if the caller is not streaming.
pub(crate) type EventSink<'a> = Option<&'a (dyn Fn(Event) + Send + Sync)>;
