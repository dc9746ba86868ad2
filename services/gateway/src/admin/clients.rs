//! `/clients`: the MCP clients and the browsers that can act for a person.

use axum::{extract::State, http::StatusCode};
use serde::Serialize;
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::Scope;
use utoipa::ToSchema;

use super::{Admin, InQuery, NameInPath, PageQuery, Whose};
use crate::{
    access::grants::{self, Grant, Terms},
    catalogue::no_such,
    paging::Page,
    store::show_time,
};

#[derive(Serialize, ToSchema)]
pub(super) struct ClientPage {
    /// The newest first.
    clients: Vec<ClientView>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ClientView {
    id: String,
    /// `client`, `browser`, or `invitation` for a link that has not been opened.
    kind: &'static str,
    /// What a client calls itself.
    name: String,
    redirect_uri: Option<String>,
    /// Null if it has all the person's.
    #[schema(value_type = Option<Vec<String>>)]
    scopes: Option<Vec<Scope>>,
    /// Whether this request came from it.
    is_current: bool,
    created_at: String,
    expires_at: String,
}

/// List the clients and browsers that act for you
#[utoipa::path(get, path = "/clients", tag = "people", params(PageQuery, Whose), responses(
    (status = 200, description = "A page", body = ClientPage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn list_clients(
    State(admin): State<Admin>,
    by: Identity,
    whose: InQuery<Whose>,
    query: InQuery<PageQuery>,
) -> Result<Json<ClientPage>, Problem> {
    let owner = match &whose?.person {
        Some(id) => admin.person_for(&by, id).await?.owner,
        None => by.owner().to_owned(),
    };
    let grants = admin.checkpoint.callers.grants.list(&owner).await?;
    let Page { items, total, next_cursor } = query?.paging().take(&grants, |it| view(it, &by))?;
    Ok(Json(ClientPage { clients: items, total, next_cursor }))
}

/// Revoke a client's access, or sign a browser out
#[utoipa::path(delete, path = "/clients/{id}", tag = "people", params(("id" = String, Path)), responses(
    (status = 204, description = "It stops working on every replica within 2 seconds"),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn revoke_client(
    State(admin): State<Admin>,
    by: Identity,
    id: NameInPath,
) -> Result<StatusCode, Problem> {
    let (id, callers) = (id?.0, &admin.checkpoint.callers);
    let grant = callers.grants.read(&id).await?;
    let grant = grant.filter(|it| by.has(Scope::Admin) || it.owner == by.owner());
    let grant = grant.ok_or_else(|| no_such("client", &id))?;
    let scopes = view(&grant, &by).scopes.unwrap_or(Scope::ALL.into());
    admin.require_may_end(&by, &format!("{}{id}", grants::CALLER_PREFIX), &scopes).await?;
    callers.grants.revoke(&grant.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn view(grant: &Grant, by: &Identity) -> ClientView {
    let (kind, name, client) = match &grant.terms {
        Terms::Client(terms) => ("client", terms.client_name.as_str(), Some(terms)),
        _ if grant.used_at == 0 => ("invitation", "An unused invitation", None),
        _ => ("browser", "A browser", None),
    };
    let own = by.caller().and_then(|it| it.credential().strip_prefix(grants::CALLER_PREFIX));
    ClientView {
        id: grant.id.clone(),
        kind,
        name: name.to_owned(),
        redirect_uri: client.map(|terms| terms.redirect_uri.clone()),
        scopes: client.map(|terms| terms.scopes.clone()),
        is_current: own == Some(&grant.id),
        created_at: show_time(grant.created_at),
        expires_at: show_time(grant.expires_at),
    }
}
