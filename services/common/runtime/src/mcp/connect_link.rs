//! Sends the user to the page where they connect an account, as a URL elicitation.

use rmcp::{
    ErrorData, RoleServer,
    model::{ErrorCode, InputRequiredResult},
    service::RequestContext,
};
use serde_json::json;
use toolyard_tools::ToolError;

use super::questions::{Reply, Step, is_stateless, random_id};

pub(crate) const URL_ELICITATION_REQUIRED: ErrorCode = ErrorCode(-32042);

/// How a client is asked to open a link.
#[derive(Clone, Copy)]
pub(super) enum Asking {
    /// In a session: by a protocol error.
    ByError,
    /// In the stateless revision: by a result that the client answers with the same call.
    ByResult,
}

impl Asking {
    /// `None` for a client that opens no links, and finds the link in the error's text. So does one
    /// that has been asked once, so that it cannot go round for ever.
    pub(super) fn of(request: &RequestContext<RoleServer>, has_answered: bool) -> Option<Self> {
        request.client_capabilities().filter(|_| !has_answered)?.elicitation?.url?;
        Some(if is_stateless(request) { Self::ByResult } else { Self::ByError })
    }

    /// `None` if connecting would not mend `error`.
    pub(super) fn reply_to<T>(self, error: &ToolError) -> Option<Reply<T>> {
        let link = error.connect_link()?;
        let mut elicitation = json!({"mode": "url", "url": link, "message": error.message});
        Some(match self {
            Self::ByError => {
                elicitation["elicitationId"] = random_id().into();
                let data = json!({"elicitations": [elicitation]});
                Err(ErrorData::new(URL_ELICITATION_REQUIRED, error.message.clone(), Some(data)))
            }
            Self::ByResult => {
                let request = json!({"method": "elicitation/create", "params": elicitation});
                let requests = serde_json::from_value(json!({"connect": request})).ok()?;
                Ok(Step::InputRequired(InputRequiredResult::from_input_requests(requests)))
            }
        })
    }
}
