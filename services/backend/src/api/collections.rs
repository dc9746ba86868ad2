//! `/api/collections`. The gateway answers each, and describes their bodies in full.

use axum::{
    extract::{Request, State},
    response::Response,
};
use toolyard_runtime::{Identity, http::Problem};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Failures,
    relay::{Relay, relayed},
};

pub(crate) fn routes(relay: Relay) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(list_collections, add_collection))
        .routes(routes!(read_collection, replace_collection, change_collection, remove_collection))
        .routes(routes!(sync_collection))
        .with_state(relay)
}

relayed! {
    /// List the collections that you may read
    #[utoipa::path(get, path = "/api/collections", tag = "collections",
        params(("limit" = Option<usize>, Query), ("cursor" = Option<String>, Query)),
        responses((status = 200, description = "A page", body = Object), Failures))]
    list_collections
}

relayed! {
    /// Add a collection
    #[utoipa::path(post, path = "/api/collections", tag = "collections", request_body = Object,
        responses((status = 201, description = "The collection", body = Object), Failures))]
    add_collection
}

relayed! {
    /// Read a collection, with the state of its sync
    #[utoipa::path(get, path = "/api/collections/{name}", tag = "collections",
        params(("name" = String, Path)),
        responses((status = 200, description = "The collection", body = Object), Failures))]
    read_collection
}

relayed! {
    /// Add or replace a collection
    #[utoipa::path(put, path = "/api/collections/{name}", tag = "collections",
        params(("name" = String, Path)), request_body = Object,
        responses((status = 200, description = "The collection", body = Object), Failures))]
    replace_collection
}

relayed! {
    /// Change some of a collection's fields
    #[utoipa::path(patch, path = "/api/collections/{name}", tag = "collections",
        params(("name" = String, Path)), request_body = Object,
        responses((status = 200, description = "The collection", body = Object), Failures))]
    change_collection
}

relayed! {
    /// Remove a collection with its documents
    #[utoipa::path(delete, path = "/api/collections/{name}", tag = "collections",
        params(("name" = String, Path),
            ("force" = Option<bool>, Query, description = "Also if people added documents to it")),
        responses((status = 204, description = "It is gone"), Failures))]
    remove_collection
}

relayed! {
    /// Start a sync
    #[utoipa::path(post, path = "/api/collections/{name}/sync", tag = "collections",
        params(("name" = String, Path),
            ("confirm" = Option<bool>, Query, description = "Remove what the last sync held back")),
        responses((status = 202, description = "The collection", body = Object), Failures))]
    sync_collection
}
