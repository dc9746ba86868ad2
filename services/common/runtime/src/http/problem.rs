use axum::{
    extract::rejection::{PathRejection, QueryRejection},
    response::{IntoResponse, Response},
};
use http::{StatusCode, header};
use serde::Serialize;
use toolyard_tools::{Effect, ErrorKind, PendingApproval, ToolError};
use utoipa::ToSchema;

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

/// An HTTP error, as an RFC 9457 problem document.
#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    #[serde(rename = "type")]
    kind: &'static str,
    title: &'static str,
    status: u16,
    /// What went wrong, and what to do about it.
    detail: String,
    /// `unknown` if a write may have taken effect all the same, and `done` if it has.
    #[serde(skip_serializing_if = "Effect::is_none")]
    #[schema(value_type = Option<String>)]
    effect: Effect,
    #[serde(skip)]
    approval: Option<Box<PendingApproval>>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self {
            kind: "about:blank",
            title: status.canonical_reason().unwrap_or("Error"),
            status: status.as_u16(),
            detail: detail.into(),
            effect: Effect::None,
            approval: None,
        }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        // A call that waits has not failed, so it is no problem document.
        if let Some(approval) = &self.approval {
            let held = serde_json::json!({ "pending_approval": approval, "detail": self.detail });
            return (self.status(), axum::Json(held)).into_response();
        }
        (self.status(), [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(self)).into_response()
    }
}

impl From<ToolError> for Problem {
    fn from(error: ToolError) -> Self {
        let status = match error.kind {
            ErrorKind::InvalidArguments => StatusCode::BAD_REQUEST,
            ErrorKind::UnknownTool | ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::NeedsApproval => StatusCode::ACCEPTED,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::Unavailable | ErrorKind::Cancelled => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::OverBudget => StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Upstream => StatusCode::BAD_GATEWAY,
            ErrorKind::Timeout => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let detail = error.explanation();
        Self { approval: error.approval, effect: error.effect, ..Self::new(status, detail) }
    }
}

impl From<PathRejection> for Problem {
    fn from(rejection: PathRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl From<QueryRejection> for Problem {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}
