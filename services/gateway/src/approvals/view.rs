//! An approval as it is shown.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use toolyard_runtime::Identity;
use toolyard_tools::{Effect, ErrorKind, JsonObject, PendingApproval, ToolError};
use utoipa::ToSchema;

use super::{Held, Trail, Write};
use crate::store::{self, show_time};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ApprovalStatus)]
pub(crate) enum Status {
    Pending,
    Running,
    Succeeded,
    Failed,
    Rejected,
    Expired,
    /// It went out, and may have taken effect. It is not run again.
    Unknown,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Approval {
    pub(crate) id: String,
    name: String,
    /// Exactly as they will be sent. A list leaves them out if they pass 16 KiB.
    #[schema(value_type = Option<Object>)]
    pub(crate) arguments: Option<JsonObject>,
    pub(crate) status: Status,
    caller: Option<String>,
    caller_name: Option<String>,
    /// `direct` or `chat`.
    origin: &'static str,
    created_at: String,
    /// Set while it is pending.
    expires_at: Option<String>,
    decided_by: Option<String>,
    /// Not in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "explanation")]
    #[schema(value_type = Option<String>)]
    pub(crate) error: Option<ToolError>,
    /// What a script has written, or was about to. Not in a list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    writes: Vec<Write>,
    /// Set if a script went on, and has paused again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub(crate) next_approval: Option<PendingApproval>,
    #[serde(skip)]
    pub(crate) held: Held,
}

/// Id, request, arguments, status, created at, deadline, decided by, outcome, trail.
pub(super) type Row =
    (String, String, String, String, i64, i64, Option<String>, Option<String>, Option<String>);

impl Approval {
    pub(crate) fn decided(mut self, by: &Identity, status: Status) -> Self {
        (self.status, self.expires_at) = (status, None);
        self.decided_by = by.caller().map(|caller| caller.id.clone());
        self
    }

    /// What a script had written before it paused for this approval.
    pub(crate) fn writes_made(&self) -> Option<&str> {
        PendingApproval::writes_made(&self.name, self.arguments.as_ref()?)
    }

    /// Adds what the call gave. Its status says what a call that gave an error has changed.
    pub(crate) fn ended(mut self, outcome: Option<Result<Value, String>>, trail: Trail) -> Self {
        let (effect, silence) = match self.status {
            Status::Succeeded => (Effect::Done, None),
            Status::Unknown if self.held.is_script => {
                let made = trail.made().or(self.writes_made().map(str::to_owned));
                let made = made.as_deref().unwrap_or("It had written nothing.");
                (
                    Effect::Unknown,
                    Some(format!("The script was cut off. {made} Nothing else was sent.")),
                )
            }
            Status::Unknown => {
                (Effect::Unknown, Some("The call went out, but no answer came.".to_owned()))
            }
            Status::Failed => (trail.effect(), None),
            _ => (Effect::None, None),
        };
        (self.writes, self.next_approval) = (trail.writes, trail.next);
        match outcome.or(silence.map(Err)) {
            Some(Ok(result)) => self.result = Some(result),
            Some(Err(cause)) => {
                self.error = Some(ToolError::new(ErrorKind::Upstream, cause).with_effect(effect));
            }
            None => {}
        }
        self
    }
}

impl Status {
    pub(crate) fn label(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub(super) fn show(row: Row) -> Result<Approval, ToolError> {
    let (id, request, arguments, status, created_at, deadline, decided_by, outcome, trail) = row;
    let (held, status): (Held, Status) =
        (store::parse(&request)?, store::parse(&json!(status).to_string())?);
    let outcome: Option<Result<Value, String>> =
        outcome.as_deref().map(store::parse).transpose()?;
    let approval = Approval {
        id,
        name: held.shown_name(),
        arguments: store::parse(&arguments)?,
        status,
        caller: held.caller.as_ref().map(|caller| caller.id.clone()),
        caller_name: held.caller.as_ref().map(|caller| caller.name.clone()),
        origin: if held.is_from_chat { "chat" } else { "direct" },
        created_at: show_time(created_at),
        expires_at: (status == Status::Pending).then(|| show_time(deadline)),
        decided_by,
        error: None,
        result: None,
        writes: Vec::new(),
        next_approval: None,
        held,
    };
    Ok(approval.ended(outcome, trail.as_deref().map(store::parse).transpose()?.unwrap_or_default()))
}

fn explanation<S: Serializer>(error: &Option<ToolError>, to: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(ToolError::explanation).serialize(to)
}
