//! `/audit`, and the record that each admin change leaves there.

use axum::{
    body::Body,
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::Response,
};
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{JsonObject, ToolError};

use super::{Admin, InQuery};
use crate::audit::{Audit, AuditFilter, AuditPage};

/// The fields of a reply that say what was changed. A request's may hold secrets.
const RECORDED: [&str; 14] = [
    "id",
    "name",
    "person",
    "groups",
    "readers",
    "writers",
    "tools",
    "action",
    "skills",
    "scopes",
    "agents",
    "origins",
    "auth",
    "trust_annotations",
];

/// Search the audit trail
#[utoipa::path(get, path = "/audit", tag = "audit", params(AuditFilter), responses(
    (status = 200, description = "A page", body = AuditPage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn search_audit(
    State(admin): State<Admin>,
    filter: InQuery<AuditFilter>,
) -> Result<Json<AuditPage>, Problem> {
    Ok(Json(admin.checkpoint.audit.search(filter?.0).await?))
}

pub(super) async fn record_change(
    State(audit): State<Audit>,
    identity: Identity,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let action = format!("{} {}", request.method(), request.uri().path());
    let entry = audit.begin(&action, &identity).before_write().await?;
    let (head, body) = next.run(request).await.into_parts();
    // Our own handlers made the reply, and it is in memory already.
    let body = axum::body::to_bytes(body, usize::MAX).await.map_err(ToolError::internal)?;
    let mut reply: JsonObject = serde_json::from_slice(&body).unwrap_or_default();
    reply.retain(|field, _| RECORDED.contains(&field.as_str()));
    let outcome = match head.status {
        status if status.is_success() => Ok(()),
        status @ StatusCode::FORBIDDEN => Err(ToolError::denied(status.to_string())),
        status => Err(ToolError::invalid(status.to_string())),
    };
    let _ = entry.with_arguments(&reply).end(outcome);
    Ok(Response::from_parts(head, Body::from(body)))
}
