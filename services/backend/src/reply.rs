//! What a caller learns of a turn: its events as they happen, and its reply.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};
use toolyard_tools::{JsonObject, PendingApproval, ToolError};
use utoipa::ToSchema;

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
    /// Set if the backend keeps the conversation; send it with the next message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) conversation_id: Option<String>,
    /// Set if the turn waits for this call; `POST /api/approvals/{id}` continues it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pending_approval: Option<Approval>,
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
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, ToSchema)]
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
        call: CallRecord,
    },
}

/// Takes a turn's events without blocking. `None` if the caller is not streaming.
pub(crate) type EventSink<'a> = Option<&'a (dyn Fn(Event) + Send + Sync)>;
