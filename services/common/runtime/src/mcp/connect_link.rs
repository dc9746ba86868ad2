//! Sends the user to the page where they connect an account, as a URL elicitation.

use rmcp::{
    ErrorData,
    model::{CallToolResponse, ClientCapabilities, ErrorCode, InputRequiredResult},
};
use serde_json::json;
use toolyard_tools::ToolError;

const URL_ELICITATION_REQUIRED: ErrorCode = ErrorCode(-32042);

/// How a client is asked to open a link.
#[derive(Clone, Copy)]
pub(super) enum Asking {
    /// In a session: by a protocol error.
    ByError,
    /// In the stateless revision: by a result that the client answers with the same call.
    ByResult,
}

impl Asking {
    /// `None` for a client that opens no links. It finds the link in the error's text.
    pub(super) fn of(client: &ClientCapabilities, is_stateless: bool) -> Option<Self> {
        client.elicitation.as_ref()?.url.as_ref()?;
        Some(if is_stateless { Self::ByResult } else { Self::ByError })
    }

    /// `None` if connecting would not mend `error`.
    pub(super) fn reply_to(self, error: &ToolError) -> Option<Result<CallToolResponse, ErrorData>> {
        let link = error.connect_link()?;
        let mut elicitation = json!({"mode": "url", "url": link, "message": error.message});
        Some(match self {
            Self::ByError => {
                elicitation["elicitationId"] = format!("{:032x}", rand::random::<u128>()).into();
                let data = json!({"elicitations": [elicitation]});
                Err(ErrorData::new(URL_ELICITATION_REQUIRED, error.message.clone(), Some(data)))
            }
            Self::ByResult => {
                let request = json!({"method": "elicitation/create", "params": elicitation});
                let requests = serde_json::from_value(json!({"connect": request})).ok()?;
                Ok(InputRequiredResult::from_input_requests(requests).into())
            }
        })
    }
}
