//! The admin API: create, read, update and delete what stands behind the gateway.

pub(crate) mod approvals;
mod audit;
mod clients;
mod collections;
mod config;
mod connections;
mod entries;
mod keys;
mod people;
mod policies;
mod scripts;
mod skills;
mod sources;
mod tool_changes;
mod tools;

use std::sync::Arc;

use axum::extract::{
    Path, Query,
    rejection::{PathRejection, QueryRejection},
};
use serde::Deserialize;
use toolyard_runtime::{Identity, people::PublicAddress};
use toolyard_tools::{Scope, ToolError};
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use self::{
    entries::routes_of,
    policies::PolicyView,
    scripts::ScriptView,
    skills::{AgentView, SkillView},
    sources::{ApiView, ServerView},
};
use crate::{
    access::people::Person, catalogue::Search, checkpoint::Checkpoint, config_file::ConfigWatcher,
    knowledge::collections::Collections, paging::Paging, registry::Registry,
};

/// The routes that any caller may use, and those where people manage what is their own.
pub(crate) const FOR_CALLERS: &[&str] =
    &["/tools", "/tools/{name}", "/collections", "/collections/{name}", "/collections/{name}/sync"];
pub(crate) const FOR_PEOPLE: &[&str] = &[
    "/keys",
    "/keys/{id}",
    "/keys/{id}/rotate",
    "/clients",
    "/clients/{id}",
    "/people/{id}/invitations",
    "/connections",
    "/connections/{source}",
    "/connections/{source}/authorize",
];
const LARGEST_STORED_PAGE: usize = 256;
const USUAL_PAGE: usize = 100;
const LARGEST_PAGE_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(crate) struct Admin {
    pub(crate) registry: Arc<Registry>,
    pub(crate) search: Arc<Search>,
    pub(crate) checkpoint: Arc<Checkpoint>,
    pub(crate) collections: Arc<Collections>,
    pub(crate) config: Arc<ConfigWatcher>,
    pub(crate) address: PublicAddress,
    /// The most bytes in a request that may hold an OpenAPI document.
    pub(crate) document_limit: usize,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PageQuery {
    /// The most entries on the page; by default 100.
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// A person's id. Only an admin may name another's.
    person: Option<String>,
}

type NameInPath = Result<Path<String>, PathRejection>;
type InQuery<T> = Result<Query<T>, QueryRejection>;

pub(crate) fn routes(admin: Admin) -> OpenApiRouter {
    OpenApiRouter::new()
        .merge(routes_of::<ApiView>())
        .routes(routes!(sources::sync_api))
        .merge(routes_of::<ServerView>())
        .merge(routes_of::<SkillView>())
        .merge(routes_of::<AgentView>())
        .merge(routes_of::<ScriptView>())
        .routes(routes!(tools::list_catalogue))
        .routes(routes!(tools::read_tool, tools::delete_tool))
        .routes(routes!(tools::restore_tool))
        .routes(routes!(tool_changes::list_tool_changes))
        .routes(routes!(tool_changes::accept_tool_change))
        .merge(routes_of::<PolicyView>())
        .routes(routes!(collections::list_collections, collections::add_collection))
        .routes(routes!(
            collections::read_collection,
            collections::replace_collection,
            collections::change_collection,
            collections::remove_collection
        ))
        .routes(routes!(collections::sync_collection))
        .routes(routes!(keys::list_keys, keys::create_key))
        .routes(routes!(keys::read_key, keys::attach_key, keys::revoke_key))
        .routes(routes!(keys::rotate_key))
        .routes(routes!(people::list_people, people::add_person))
        .routes(routes!(
            people::read_person,
            people::replace_person,
            people::change_person,
            people::remove_person
        ))
        .routes(routes!(people::invite_person))
        .routes(routes!(clients::list_clients))
        .routes(routes!(clients::revoke_client))
        .routes(routes!(connections::list_connections))
        .routes(routes!(
            connections::read_connection,
            connections::put_connection,
            connections::end_connection
        ))
        .routes(routes!(connections::begin_authorization, connections::finish_authorization))
        .routes(routes!(config::read_config_state))
        .routes(routes!(audit::search_audit))
        .route_layer(axum::middleware::from_fn_with_state(
            admin.checkpoint.audit.clone(),
            audit::record_change,
        ))
        .with_state(admin)
}

impl Admin {
    /// Anyone may name themselves, and only an admin another person.
    async fn person_for(&self, by: &Identity, id: &str) -> Result<Person, ToolError> {
        if by.caller().and_then(|caller| caller.person()) != Some(id) {
            by.require(Scope::Admin)?;
        }
        self.checkpoint.callers.people.read(id).await
    }

    /// A credential may end itself, and another of its person's that can do no more today.
    async fn require_may_end(
        &self,
        by: &Identity,
        credential: &str,
        scopes: &[Scope],
    ) -> Result<(), ToolError> {
        if by.has(Scope::Admin) || by.caller().is_some_and(|it| it.credential() == credential) {
            return Ok(());
        }
        let most = self.checkpoint.callers.people.owning(by.owner()).await?.scopes();
        let today: Vec<_> = scopes.iter().copied().filter(|it| it.is_given_by(&most)).collect();
        require_as_strong(by, &today)
    }
}

/// A credential makes, renews or ends no other that has more rights than itself.
fn require_as_strong(by: &Identity, scopes: &[Scope]) -> Result<(), ToolError> {
    if by.caller().is_some_and(|caller| caller.is_limited()) {
        return Err(ToolError::denied(
            "A key that is limited to agents or tools cannot manage credentials.",
        ));
    }
    scopes.iter().try_for_each(|&scope| by.require(scope))
}

impl PageQuery {
    /// For a list that the store pages.
    fn stored_limit(&self) -> u16 {
        self.limit.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_STORED_PAGE) as u16
    }

    fn paging(&self) -> Paging<'_> {
        let most_items = self.limit.unwrap_or(USUAL_PAGE);
        Paging { cursor: self.cursor.as_deref(), most_items, most_bytes: LARGEST_PAGE_BYTES }
    }
}
