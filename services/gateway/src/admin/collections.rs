//! `/collections`. Anyone may read those that are theirs to read; `Collections` checks the rest.

use axum::{extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{JsonObject, Scope};
use utoipa::{IntoParams, ToSchema};

use super::{Admin, InQuery, NameInPath, PageQuery};
use crate::{
    definitions,
    knowledge::collections::{CollectionDefinition, CollectionView},
};

#[derive(Serialize, ToSchema)]
pub(super) struct CollectionPage {
    collections: Vec<CollectionView>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Removal {
    /// Remove it even if people have added documents to it.
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct SyncRequest {
    /// Remove as many documents as the last sync held back.
    #[serde(default)]
    confirm: bool,
}

/// List the collections that you may read
#[utoipa::path(get, path = "/collections", tag = "collections", params(PageQuery), responses(
    (status = 200, description = "A page", body = CollectionPage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn list_collections(
    State(admin): State<Admin>,
    by: Identity,
    page: InQuery<PageQuery>,
) -> Result<Json<CollectionPage>, Problem> {
    let page = admin.collections.page(&by, page?.paging()).await?;
    Ok(Json(CollectionPage {
        collections: page.items,
        total: page.total,
        next_cursor: page.next_cursor,
    }))
}

/// Add a collection
#[utoipa::path(post, path = "/collections", tag = "collections", request_body = CollectionDefinition, responses(
    (status = 201, description = "The collection", body = CollectionView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn add_collection(
    State(admin): State<Admin>,
    by: Identity,
    Json(fields): Json<JsonObject>,
) -> Result<(StatusCode, Json<CollectionView>), Problem> {
    Ok((StatusCode::CREATED, put(&admin, &by, fields, None).await?))
}

/// Read a collection, with the state of its sync
#[utoipa::path(get, path = "/collections/{name}", tag = "collections", params(("name" = String, Path)), responses(
    (status = 200, description = "The collection", body = CollectionView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn read_collection(
    State(admin): State<Admin>,
    by: Identity,
    name: NameInPath,
) -> Result<Json<CollectionView>, Problem> {
    Ok(Json(admin.collections.read(&by, &name?).await?))
}

/// Add or replace a collection
///
/// A source that names no secret and no headers keeps those that it had.
#[utoipa::path(put, path = "/collections/{name}", tag = "collections", params(("name" = String, Path)),
    request_body = CollectionDefinition, responses(
    (status = 200, description = "The collection", body = CollectionView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn replace_collection(
    State(admin): State<Admin>,
    by: Identity,
    name: NameInPath,
    Json(fields): Json<JsonObject>,
) -> Result<Json<CollectionView>, Problem> {
    put(&admin, &by, fields, Some(&name?)).await
}

/// Change some of a collection's fields
#[utoipa::path(patch, path = "/collections/{name}", tag = "collections", params(("name" = String, Path)),
    request_body = Object, responses(
    (status = 200, description = "The collection", body = CollectionView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn change_collection(
    State(admin): State<Admin>,
    by: Identity,
    name: NameInPath,
    Json(changes): Json<JsonObject>,
) -> Result<Json<CollectionView>, Problem> {
    by.require(Scope::Admin)?;
    let name = name?.0;
    let present = json!(admin.collections.read(&by, &name).await?);
    let mut fields = present.as_object().cloned().unwrap_or_default();
    fields.extend(changes);
    put(&admin, &by, fields, Some(&name)).await
}

/// Remove a collection with its documents
#[utoipa::path(delete, path = "/collections/{name}", tag = "collections", params(("name" = String, Path), Removal), responses(
    (status = 204, description = "It is gone"),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn remove_collection(
    State(admin): State<Admin>,
    by: Identity,
    name: NameInPath,
    removal: InQuery<Removal>,
) -> Result<StatusCode, Problem> {
    admin.collections.remove(&by, &name?, removal?.force).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Start a sync
///
/// If one is running, another follows it. The collection shows its progress and its outcome.
#[utoipa::path(post, path = "/collections/{name}/sync", tag = "collections", params(("name" = String, Path), SyncRequest), responses(
    (status = 202, description = "The collection", body = CollectionView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn sync_collection(
    State(admin): State<Admin>,
    by: Identity,
    name: NameInPath,
    query: InQuery<SyncRequest>,
) -> Result<(StatusCode, Json<CollectionView>), Problem> {
    let name = name?.0;
    admin.collections.start_sync(&by, &name, query?.confirm).await?;
    Ok((StatusCode::ACCEPTED, Json(admin.collections.read(&by, &name).await?)))
}

/// With no `name_in_path`, the collection must be new.
async fn put(
    admin: &Admin,
    by: &Identity,
    mut fields: JsonObject,
    name_in_path: Option<&str>,
) -> Result<Json<CollectionView>, Problem> {
    by.require(Scope::Admin)?;
    fields.retain(|field, _| !CollectionView::DERIVED.contains(&field.as_str()));
    if name_in_path.is_some_and(|name| *fields.entry("name").or_insert_with(|| name.into()) != name)
    {
        return Err(Problem::bad_request(
            "`name` must be the one in the path, as it cannot change.",
        ));
    }
    let definition: CollectionDefinition = definitions::read(fields)
        .map_err(|problem| Problem::bad_request(format!("Invalid collection: {problem}.")))?;
    let name = definition.name.0.clone();
    admin.collections.put(by, definition, name_in_path.is_none()).await?;
    Ok(Json(admin.collections.read(by, &name).await?))
}
