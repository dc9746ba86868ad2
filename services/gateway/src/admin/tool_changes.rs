//! `/tool-changes`.

use axum::{extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use toolyard_runtime::http::{Json, Problem};
use utoipa::ToSchema;

use super::{Admin, InQuery, NameInPath, PageQuery};
use crate::{paging::Page, store::show_time};

#[derive(Serialize, ToSchema)]
pub(super) struct ToolChangePage {
    /// Those that are withheld first, and then the newest.
    changes: Vec<ToolChange>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ToolChange {
    tool: String,
    source: String,
    /// `added`, `changed` or `removed`.
    kind: &'static str,
    /// Its server is pinned, so nobody has the tool until the change is accepted.
    withheld: bool,
    noticed_at: String,
    /// Names this version of the tool.
    digest: String,
    /// A unified diff of its description, input schema and annotations.
    diff: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Acceptance {
    /// The `digest` of the change that you have read.
    digest: String,
}

/// List how MCP servers have changed their tools
#[utoipa::path(get, path = "/tool-changes", tag = "tools", params(PageQuery), responses(
    (status = 200, description = "A page", body = ToolChangePage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn list_tool_changes(
    State(admin): State<Admin>,
    page: InQuery<PageQuery>,
) -> Result<Json<ToolChangePage>, Problem> {
    let contents = admin.registry.current().await?.contents.clone();
    let mut all = Vec::new();
    for (name, known) in &contents.known {
        let Some(source) = contents.sources.get(name) else { continue };
        let is_withheld = |change| source.is_pinned() && known.awaits_acceptance(change);
        all.extend(known.changes.iter().map(|change| (name, change, is_withheld(change))));
    }
    all.sort_by_key(|(_, change, is_withheld)| {
        std::cmp::Reverse((*is_withheld, change.noticed_at))
    });
    let Page { items, total, next_cursor } =
        page?.paging().take(&all, |&(source, change, withheld)| ToolChange {
            tool: change.tool.clone(),
            source: source.clone(),
            kind: change.kind(),
            withheld,
            noticed_at: show_time(change.noticed_at),
            digest: change.digest(),
            diff: change.diff(),
        })?;
    Ok(Json(ToolChangePage { changes: items, total, next_cursor }))
}

/// Accept a pinned server's changed tool
#[utoipa::path(post, path = "/tool-changes/{tool}/accept", tag = "tools", params(("tool" = String, Path)), request_body = Acceptance, responses(
    (status = 204, description = "The tool is served again"),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn accept_tool_change(
    State(admin): State<Admin>,
    tool: NameInPath,
    Json(given): Json<Acceptance>,
) -> Result<StatusCode, Problem> {
    admin.registry.accept_tool(&tool?, &given.digest).await?;
    Ok(StatusCode::NO_CONTENT)
}
