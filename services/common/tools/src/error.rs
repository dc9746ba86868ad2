use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{JsonObject, RUN_SCRIPT, ToolOutput};

/// Why a call failed, in a sentence that is safe to show and that a model can act on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ToolError {
    pub kind: ErrorKind,
    pub message: String,
    /// An upstream tool's own error result, kept whole for clients that can show it.
    pub output: Option<Box<ToolOutput>>,
    /// Set if the kind is [`ErrorKind::NeedsApproval`].
    pub approval: Option<Box<PendingApproval>>,
    pub effect: Effect,
    #[doc(hidden)]
    pub credential: Option<Box<CredentialFault>>,
}

/// What is wrong with the credential for an upstream.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub enum CredentialFault {
    /// The upstream answered 401, so it has not run the call.
    Refused,
    /// The upstream answered 403, and wants a token with these scopes, which have spaces between them.
    LacksScopes(String),
    /// The caller can connect an account on this web page.
    Wanted { link: String },
}

/// What a call that ended in an error has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// Nothing: the call was not sent, was refused, or only reads.
    #[default]
    None,
    /// The call was done, and only its result is lost.
    Done,
    /// The call went out, and may have been done.
    Unknown,
    /// A script made some of its writes, and then stopped.
    Partial,
}

/// A call that has not run, and is kept until someone approves or rejects it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingApproval {
    pub id: String,
    pub name: String,
    pub arguments: JsonObject,
}

/// The class of a failure. Each door maps it to its own status codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    UnknownTool,
    /// The arguments are wrong; calling again with others may work.
    InvalidArguments,
    NotFound,
    /// What the call would create already exists.
    Conflict,
    /// The caller may not do this.
    Denied,
    /// The call waits for a person's approval.
    NeedsApproval,
    /// A stated limit was passed.
    TooLarge,
    /// A service or store that the tool needs is down.
    Unavailable,
    /// An outside system answered with an error.
    Upstream,
    Timeout,
    Cancelled,
    Internal,
    /// The caller has spent a budget.
    OverBudget,
}

impl Effect {
    pub fn is_none(&self) -> bool {
        *self == Self::None
    }

    /// What to tell someone who might send the call again.
    pub fn warning(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Done => Some("The call itself was done. Do not send it again."),
            Self::Partial => {
                Some("The rest was not done. Running all of it again would repeat those writes.")
            }
            Self::Unknown => {
                Some("A write may still have taken effect: check before you send it again.")
            }
        }
    }
}

impl PendingApproval {
    fn is_of_paused_script(&self) -> bool {
        self.name == RUN_SCRIPT && self.arguments.contains_key("writes")
    }

    /// Names the writes that a script had made before it paused, if there were any.
    #[doc(hidden)]
    pub fn writes_made<'a>(name: &str, arguments: &'a JsonObject) -> Option<&'a str> {
        arguments.get("already")?.as_str().filter(|_| name == RUN_SCRIPT)
    }
}

impl ToolError {
    /// A call that timed out or was cancelled starts with an unknown effect, and any other with none.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let was_cut = matches!(kind, ErrorKind::Timeout | ErrorKind::Cancelled);
        let effect = if was_cut { Effect::Unknown } else { Effect::None };
        Self {
            kind,
            message: message.into(),
            output: None,
            approval: None,
            effect,
            credential: None,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArguments, message)
    }

    #[doc(hidden)]
    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Denied, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub fn needs_approval(approval: PendingApproval) -> Self {
        let PendingApproval { id, name, .. } = &approval;
        let state = match approval.is_of_paused_script() {
            true => "is paused: it waits for a person to approve its next calls, and then goes on",
            false => "has not run: it waits for a person to approve it",
        };
        let mut message =
            format!("{name} {state}. Do not call it again. The approval's id is {id}.");
        if let Some(made) = PendingApproval::writes_made(name, &approval.arguments) {
            message = format!("{message} {made}");
        }
        let output = ToolOutput {
            structured: Some(json!({ "pending_approval": approval })),
            ..ToolOutput::text(&message)
        };
        Self {
            approval: Some(Box::new(approval)),
            ..Self::new(ErrorKind::NeedsApproval, message).with_output(output)
        }
    }

    /// For a call whose result had to come whole.
    #[doc(hidden)]
    pub fn not_whole(limit: usize) -> Self {
        let message =
            format!("The reply is over the limit of {} MiB, or did not end in time.", limit >> 20);
        Self::new(ErrorKind::TooLarge, message).with_effect(Effect::Done)
    }

    /// A fault of ours. The detail goes to the log, never to the caller.
    pub fn internal(detail: impl Display) -> Self {
        tracing::error!("internal error: {detail:#}");
        Self::new(
            ErrorKind::Internal,
            "An internal error occurred; the service's log has the cause.",
        )
    }

    /// Whether a write that failed so may have taken effect all the same.
    pub fn leaves_doubt(&self) -> bool {
        self.effect == Effect::Unknown
    }

    pub fn with_effect(mut self, effect: Effect) -> Self {
        self.effect = effect;
        self
    }

    #[doc(hidden)]
    pub fn with_credential(mut self, fault: CredentialFault) -> Self {
        self.credential = Some(Box::new(fault));
        self
    }

    /// The page on which the caller can connect the account that this call lacked.
    #[doc(hidden)]
    pub fn connect_link(&self) -> Option<&str> {
        match self.credential.as_deref()? {
            CredentialFault::Wanted { link } => Some(link),
            CredentialFault::Refused | CredentialFault::LacksScopes(_) => None,
        }
    }

    #[doc(hidden)]
    pub fn refuses_credential(&self) -> bool {
        self.credential.as_deref() == Some(&CredentialFault::Refused)
    }

    /// The message and the effect's warning: all that a person or a model must be told.
    pub fn explanation(&self) -> String {
        let Some(warning) = self.effect.warning() else { return self.message.clone() };
        let stop = if self.message.ends_with(['.', '!', '?']) { "" } else { "." };
        format!("{}{stop} {warning}", self.message)
    }

    pub fn with_output(mut self, output: ToolOutput) -> Self {
        self.output = Some(Box::new(output));
        self
    }
}
