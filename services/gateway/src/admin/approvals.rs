//! `/approvals`, which every caller may use for their own.

use std::sync::Arc;

use axum::extract::State;
use serde::Deserialize;
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{InQuery, NameInPath, PageQuery};
use crate::{
    approvals::{Approval, ApprovalPage, Status},
    decider::Decider,
};

pub(crate) const ROUTES: &[&str] = &["/approvals", "/approvals/{id}"];

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    #[param(inline)]
    status: Option<Status>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Decision {
    /// False rejects the call.
    approve: bool,
}

pub(crate) fn routes(decider: Decider) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(list_approvals))
        .routes(routes!(read_approval, decide_approval))
        .with_state(Arc::new(decider))
}

/// List your approvals; an admin gets everyone's
#[utoipa::path(get, path = "/approvals", tag = "approvals", params(Filter, PageQuery), responses(
    (status = 200, description = "A page", body = ApprovalPage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
async fn list_approvals(
    State(decider): State<Arc<Decider>>,
    identity: Identity,
    filter: InQuery<Filter>,
    page: InQuery<PageQuery>,
) -> Result<Json<ApprovalPage>, Problem> {
    let (page, approvals) = (page?.0, &decider.checkpoint.approvals);
    let cursor = page.cursor.as_deref();
    Ok(Json(approvals.list(&identity, filter?.status, cursor, page.stored_limit()).await?))
}

/// Read a held call, and its outcome if it has run
#[utoipa::path(get, path = "/approvals/{id}", tag = "approvals", params(("id" = String, Path)), responses(
    (status = 200, description = "The approval", body = Approval),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
async fn read_approval(
    State(decider): State<Arc<Decider>>,
    identity: Identity,
    id: NameInPath,
) -> Result<Json<Approval>, Problem> {
    Ok(Json(decider.checkpoint.approvals.read(&id?, &identity).await?))
}

/// Approve and run a held call, or reject it
///
/// Approving needs the scope `approve`; a caller can always reject their own. A call that is no longer pending gives 409.
#[utoipa::path(post, path = "/approvals/{id}", tag = "approvals", params(("id" = String, Path)),
    request_body = Decision,
    responses(
        (status = 200, description = "The approval, with the call's `result` or `error`", body = Approval),
        (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
    ),
)]
async fn decide_approval(
    State(decider): State<Arc<Decider>>,
    identity: Identity,
    id: NameInPath,
    Json(Decision { approve }): Json<Decision>,
) -> Result<Json<Approval>, Problem> {
    Ok(Json(decider.decide(&id?, approve, identity).await?))
}
