//! Listing, reading and deleting documents. Each is a tool call, so the gateway sees it as one.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{
        Path, Query, State,
        rejection::{PathRejection, QueryRejection},
    },
    routing::get,
};
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{Caller, ErrorKind, ToolError, Toolset};
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Failures, upload_body::split_tags};

pub(crate) fn routes(gateway: Arc<dyn Toolset>, timeout: Duration) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(list_documents))
        .routes(routes!(get_document, delete_document))
        // An id may be a path, and people do not encode its slashes.
        .route("/api/documents/{id}/{*rest}", get(get_document).delete(delete_document))
        .with_state(Knowledge { gateway, timeout })
}

#[derive(Clone)]
struct Knowledge {
    gateway: Arc<dyn Toolset>,
    timeout: Duration,
}

type IdSegments = Result<Path<Vec<String>>, PathRejection>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// Comma-separated tags to filter by.
    tags: Option<String>,
    /// Comma-separated collections to keep to.
    collections: Option<String>,
    /// A date or a time in RFC 3339, or a span before now such as `7d`.
    updated_since: Option<String>,
    limit: Option<u64>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReadQuery {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// Also list the documents that it links to, and those that link to it.
    links: Option<bool>,
    /// A passage's `anchor`, to start at the part that has it.
    anchor: Option<String>,
    /// Also say where its pages begin, and where its links lead.
    layout: Option<bool>,
}

/// List the documents
#[utoipa::path(get, path = "/api/documents", tag = "documents", params(ListQuery), responses(
    (status = 200, description = "The result of the tool `list_documents`", body = Object),
    Failures,
))]
async fn list_documents(
    State(knowledge): State<Knowledge>,
    caller: Identity,
    query: Result<Query<ListQuery>, QueryRejection>,
) -> Result<Json<Value>, Problem> {
    let Query(ListQuery { tags, collections, updated_since, limit, cursor }) = query?;
    let [tags, collections] = [tags, collections].map(|list| list.as_deref().map(split_tags));
    let arguments = json!({
        "tags": tags,
        "collections": collections,
        "updated_since": updated_since,
        "limit": limit,
        "cursor": cursor,
    });
    knowledge.call(&caller, "list_documents", arguments).await
}

/// Read a document
#[utoipa::path(get, path = "/api/documents/{id}", tag = "documents",
    params(("id" = String, Path), ReadQuery),
    responses(
        (status = 200, description = "The result of the tool `get_document`", body = Object),
        Failures,
    ),
)]
async fn get_document(
    State(knowledge): State<Knowledge>,
    caller: Identity,
    id: IdSegments,
    query: Result<Query<ReadQuery>, QueryRejection>,
) -> Result<Json<Value>, Problem> {
    let Query(ReadQuery { cursor, links, anchor, layout }) = query?;
    let arguments = json!({
        "document_id": id?.join("/"),
        "cursor": cursor,
        "links": links,
        "anchor": anchor,
        "layout": layout,
    });
    knowledge.call(&caller, "get_document", arguments).await
}

/// Delete a document
#[utoipa::path(delete, path = "/api/documents/{id}", tag = "documents",
    params(("id" = String, Path)),
    responses(
        (status = 200, description = "The result of the tool `delete_document`", body = Object),
        Failures,
    ),
)]
async fn delete_document(
    State(knowledge): State<Knowledge>,
    caller: Identity,
    id: IdSegments,
) -> Result<Json<Value>, Problem> {
    knowledge.call(&caller, "delete_document", json!({"document_id": id?.join("/")})).await
}

impl Knowledge {
    async fn call(
        &self,
        caller: &Identity,
        tool: &str,
        arguments: Value,
    ) -> Result<Json<Value>, Problem> {
        let mut arguments = arguments.as_object().cloned().unwrap_or_default();
        arguments.retain(|_, value| !value.is_null());
        match self.gateway.call(tool, arguments, &caller.context(self.timeout)).await {
            Ok(output) => Ok(Json(output.into_json())),
            // A 404 would say that the document does not exist.
            Err(error)
                if error.kind == ErrorKind::UnknownTool
                    && caller.caller().is_some_and(Caller::is_limited) =>
            {
                let detail = format!("This needs the tool {tool}, which your key lacks.");
                Err(ToolError::denied(detail).into())
            }
            Err(error) if error.kind == ErrorKind::UnknownTool => {
                let detail = "The knowledge base is unavailable; the gateway's /health says why.";
                Err(ToolError::unavailable(detail).into())
            }
            Err(error) => Err(error.into()),
        }
    }
}
