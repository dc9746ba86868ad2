//! The audit trail: a record of each call and each admin change.

mod redaction;
mod refusals;
mod search;
mod writer;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::AnyPool;
use toolyard_runtime::{Host, Identity, telemetry};
use toolyard_tools::{CallContext, Caller, Effect, ErrorKind, JsonObject, Origin, ToolError};
use utoipa::ToSchema;
use uuid::Uuid;

pub(crate) use self::search::{AuditFilter, AuditPage};
use self::{redaction::Redaction, writer::Writer};
use crate::store;

#[derive(Clone)]
pub(crate) struct Audit {
    pool: AnyPool,
    writer: Writer,
    refusals: Arc<Mutex<refusals::Sums>>,
}

/// Who did what, and how it ended.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = AuditRecord)]
pub(crate) struct Record {
    id: String,
    time: String,
    /// Null where callers are not authenticated.
    caller: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    caller_name: Option<String>,
    /// The key, the grant or the issuer's subject that a person came with.
    #[serde(skip_serializing_if = "Option::is_none")]
    credential: Option<String>,
    /// `call`, `upload`, `sync`, `approve`, `reject`, `sign in`, `sign out`, `consent`, `replay`, `tool change`,
    /// `refuse` with a status, an MCP method such as `prompts/get`, or an admin route such as `POST /apis`.
    action: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    /// With secrets hidden and long values cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Value>,
    /// `direct` or `chat`.
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_id: Option<String>,
    /// The run of a script, which its own records and those of its calls share.
    #[serde(skip_serializing_if = "Option::is_none")]
    script: Option<String>,
    outcome: Outcome,
    /// The error's sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<f64>,
    trace_id: String,
    /// For `refuse`: how many requests, in up to ten minutes from `time`.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = AuditOutcome)]
pub(crate) enum Outcome {
    Ok,
    Error,
    Denied,
    /// It was held for approval.
    Pending,
    /// A write went out, and may have taken effect.
    #[default]
    Unknown,
}

/// The record of something that is under way. It is filed when dropped, however that comes about.
pub(crate) struct Entry {
    record: Record,
    redaction: Redaction,
    began: Instant,
    is_write: bool,
    is_script: bool,
    writer: Writer,
}

impl Audit {
    /// Records older than `retention` are deleted.
    pub(crate) fn start(host: &Host, pool: AnyPool, retention: Duration) -> Self {
        let pruning = search::keep_pruning(pool.clone(), retention);
        tokio::spawn(host.stopping().run_until_cancelled_owned(pruning));
        Self { writer: Writer::start(pool.clone()), pool, refusals: Arc::default() }
    }

    pub(crate) fn begin(&self, action: &str, by: &Identity) -> Entry {
        self.begin_for(action, by.caller())
    }

    pub(crate) fn begin_for(&self, action: &str, caller: Option<&Caller>) -> Entry {
        let record = Record {
            caller: caller.map(|caller| caller.id.clone()),
            caller_name: caller.map(|caller| caller.name.clone()),
            credential: caller.and_then(|caller| caller.credential.clone()),
            ..Record::new(action)
        };
        let (redaction, writer) = (Redaction::default(), self.writer.clone());
        Entry {
            record,
            redaction,
            began: Instant::now(),
            is_write: false,
            is_script: false,
            writer,
        }
    }

    pub(crate) fn begin_call(
        &self,
        tool: &str,
        arguments: &JsonObject,
        context: &CallContext,
    ) -> Entry {
        self.begin("call", &context.into()).of_tool(tool, context).with_arguments(arguments)
    }

    /// Returns once all that has been filed is in the store.
    pub(crate) async fn flush(&self) -> Result<(), ToolError> {
        self.writer.flush().await
    }
}

impl Record {
    fn new(action: &str) -> Self {
        Self {
            id: Uuid::now_v7().to_string(),
            time: store::show_time(store::now()),
            action: redaction::of_name(action),
            trace_id: telemetry::trace_id(),
            ..Self::default()
        }
    }
}

impl Entry {
    pub(crate) fn of_tool(mut self, tool: &str, context: &CallContext) -> Self {
        let origin = if context.origin == Origin::Chat { "chat" } else { "direct" };
        self.record.origin = Some(origin.to_owned());
        self.record.agent = context.agent.as_deref().map(redaction::of_name);
        self.record.script = context.script.as_deref().map(str::to_owned);
        self.about_tool(tool)
    }

    pub(crate) fn about_tool(mut self, tool: &str) -> Self {
        self.record.tool = Some(redaction::of_name(tool));
        self
    }

    pub(crate) fn with_arguments(mut self, arguments: &JsonObject) -> Self {
        self.record.arguments = Some(self.redaction.of_arguments(arguments));
        self
    }

    /// Marks this as the record of a script itself.
    pub(crate) fn within_script(&mut self, run: &str) {
        (self.record.script, self.is_script) = (Some(run.to_owned()), true);
    }

    pub(crate) fn of_approval(mut self, id: &str) -> Self {
        self.record.approval_id = Some(id.to_owned());
        self
    }

    /// Stores the record with an unknown outcome. If this fails, the write must not go out.
    pub(crate) async fn before_write(mut self) -> Result<Self, ToolError> {
        self.writer.keep(self.record.clone());
        match self.writer.flush().await {
            Ok(()) => self.is_write = true,
            Err(_) => {
                let message = "Nothing was changed, as the audit trail cannot be written: \
                               the gateway's database is unavailable.";
                return self.end(Err(ToolError::unavailable(message)));
            }
        }
        Ok(self)
    }

    /// Notes how it ended, and passes that on.
    pub(crate) fn end<T>(mut self, outcome: Result<T, ToolError>) -> Result<T, ToolError> {
        self.record.outcome = match outcome.as_ref().map_err(|error| (error.kind, error.effect)) {
            Ok(_) => Outcome::Ok,
            Err((_, Effect::Done)) => Outcome::Ok,
            Err((_, Effect::Unknown)) if self.is_write || self.is_script => Outcome::Unknown,
            Err((ErrorKind::Denied, _)) => Outcome::Denied,
            Err((ErrorKind::NeedsApproval, _)) => Outcome::Pending,
            Err(_) => Outcome::Error,
        };
        match outcome.as_ref().map_err(|error| (&error.approval, &error.message)) {
            Err((Some(approval), _)) => self.record.approval_id = Some(approval.id.clone()),
            Err((None, message)) => self.record.detail = Some(self.redaction.of_message(message)),
            Ok(_) => {}
        }
        outcome
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut record = std::mem::take(&mut self.record);
        record.duration_ms = Some(self.began.elapsed().as_micros() as f64 / 1000.0);
        if record.outcome == Outcome::Unknown && record.detail.is_none() {
            record.detail = Some("It was cancelled, or passed its time limit.".to_owned());
            record.outcome = if self.is_write { Outcome::Unknown } else { Outcome::Error };
        }
        if self.is_write { self.writer.keep(record) } else { self.writer.keep_if_room(record) }
    }
}
