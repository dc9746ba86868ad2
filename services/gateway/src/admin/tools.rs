//! `/tools`. Any caller may read their own.

use std::time::Duration;

use axum::{extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{Annotations, CallContext, JsonObject, Scope, ToolError};
use utoipa::{IntoParams, ToSchema};

use super::{Admin, InQuery, NameInPath, PageQuery};
use crate::{
    catalogue::{Kind, Ranking, Snapshot, View},
    discovery::summary,
    paging::Page,
    source::source_of,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// Put the best matches for this first.
    query: Option<String>,
    /// List only this API's or server's tools.
    source: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct CataloguePage {
    tools: Vec<ToolSummary>,
    total: usize,
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranking: Option<Ranking>,
}

#[derive(Serialize, ToSchema)]
struct ToolSummary {
    name: String,
    summary: String,
    /// Its API or server; none for a built-in tool.
    source: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ToolView {
    name: String,
    description: String,
    /// Its API or server; none for a built-in tool.
    source: Option<String>,
    #[schema(value_type = Object)]
    annotations: Annotations,
    /// Whole, however large.
    #[schema(value_type = Object)]
    input_schema: JsonObject,
    #[schema(value_type = Option<Object>)]
    output_schema: Option<JsonObject>,
}

/// List or search the catalogue
#[utoipa::path(get, path = "/tools", tag = "tools", params(Filter, PageQuery), responses(
    (status = 200, description = "A page", body = CataloguePage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn list_catalogue(
    State(admin): State<Admin>,
    by: Identity,
    filter: InQuery<Filter>,
    page: InQuery<PageQuery>,
) -> Result<Json<CataloguePage>, Problem> {
    let (Filter { query, source }, snapshot) = (filter?.0, admin.registry.current().await?);
    let mut positions = view(&snapshot, &by.context(Duration::ZERO))?.positions();
    if let Some(source) = &source {
        positions.retain(|&position| source_of(&snapshot.specs[position].name) == Some(source));
    }
    let ranking = match query.filter(|query| !query.trim().is_empty()) {
        Some(query) => {
            let matches = admin.search.rank(&snapshot, positions, &query, usize::MAX).await?;
            positions = matches.positions;
            Some(matches.ranking)
        }
        None => None,
    };
    let Page { items, total, next_cursor } = page?.paging().take(&positions, |&position| {
        let spec = &snapshot.specs[position];
        let source = source_of(&spec.name).map(str::to_owned);
        ToolSummary { name: spec.name.clone(), summary: summary(&spec.description), source }
    })?;
    Ok(Json(CataloguePage { tools: items, total, next_cursor, ranking }))
}

/// Read a tool's schemas
#[utoipa::path(get, path = "/tools/{name}", tag = "tools", params(("name" = String, Path)), responses(
    (status = 200, description = "The tool", body = ToolView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn read_tool(
    State(admin): State<Admin>,
    by: Identity,
    name: NameInPath,
) -> Result<Json<ToolView>, Problem> {
    let snapshot = admin.registry.current().await?;
    let position = view(&snapshot, &by.context(Duration::ZERO))?.find(&name?)?;
    let spec = &snapshot.specs[position];
    Ok(Json(ToolView {
        name: spec.name.clone(),
        description: spec.description.clone(),
        source: source_of(&spec.name).map(str::to_owned),
        annotations: spec.annotations,
        input_schema: snapshot.full_schema(position),
        output_schema: spec.output_schema.as_deref().cloned(),
    }))
}

/// Delete an API's or a server's tool
///
/// It stays deleted when its source is synced or restarted.
#[utoipa::path(delete, path = "/tools/{name}", tag = "tools", params(("name" = String, Path)), responses(
    (status = 204, description = "It is gone"),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn delete_tool(
    State(admin): State<Admin>,
    by: Identity,
    name: NameInPath,
) -> Result<StatusCode, Problem> {
    by.require(Scope::Admin)?;
    admin.registry.delete_tool(&name?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Bring a deleted tool back
#[utoipa::path(post, path = "/tools/{name}/restore", tag = "tools", params(("name" = String, Path)), responses(
    (status = 204, description = "It is back"),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn restore_tool(
    State(admin): State<Admin>,
    name: NameInPath,
) -> Result<StatusCode, Problem> {
    admin.registry.remove(Kind::DeletedTool, &name?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// An admin sees denied tools too.
fn view<'a>(snapshot: &'a Snapshot, context: &'a CallContext) -> Result<View<'a>, ToolError> {
    match Identity::from(context).has(Scope::Admin) {
        true => Ok(snapshot.whole_for(context.caller.as_deref())),
        false => snapshot.seen_by(context),
    }
}
