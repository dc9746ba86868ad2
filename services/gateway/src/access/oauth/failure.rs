//! An error in OAuth's format (RFC 6749, section 5.2).

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::json;
use toolyard_runtime::http::{Json, Problem};
use toolyard_tools::ToolError;

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub(super) status: StatusCode,
    pub(super) code: &'static str,
    pub(super) description: String,
}

impl Failure {
    pub(super) fn new(code: &'static str, description: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, code, description: description.into() }
    }

    pub(super) fn request(description: impl Into<String>) -> Self {
        Self::new("invalid_request", description)
    }

    pub(super) fn grant(description: &str) -> Self {
        Self::new("invalid_grant", description)
    }

    pub(super) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let status = problem.status();
        let code =
            if status.is_server_error() { "temporarily_unavailable" } else { "invalid_request" };
        Self { status, code, description: problem.to_string() }
    }
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Problem::from(error).into()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let extra = match self.status {
            StatusCode::UNAUTHORIZED => {
                Some([(header::WWW_AUTHENTICATE, r#"Basic realm="toolyard""#)])
            }
            StatusCode::TOO_MANY_REQUESTS => Some([(header::RETRY_AFTER, "60")]),
            _ => None,
        };
        let body = json!({"error": self.code, "error_description": self.description});
        (self.status, extra, Json(body)).into_response()
    }
}
