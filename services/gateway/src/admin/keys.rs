//! `/keys`. A person manages their own, and an admin everyone's.

use axum::{
    extract::State,
    http::{StatusCode, header::CACHE_CONTROL},
    response::IntoResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{JsonObject, Scope, ToolError};
use utoipa::ToSchema;

use super::{Admin, InQuery, NameInPath, PageQuery, Whose, require_as_strong};
use crate::{
    access::keys::{Key, KeyDefinition, KeyView, no_such_key},
    catalogue::no_such,
    definitions,
    paging::Page,
    secrets,
};

#[derive(Serialize, ToSchema)]
pub(super) struct KeyPage {
    /// The newest first.
    #[schema(value_type = Vec<KeyView>)]
    keys: Vec<Value>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Attachment {
    /// A person's id.
    person: String,
}

/// List the API keys
#[utoipa::path(get, path = "/keys", tag = "keys", params(PageQuery, Whose), responses(
    (status = 200, description = "A page", body = KeyPage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn list_keys(
    State(admin): State<Admin>,
    by: Identity,
    whose: InQuery<Whose>,
    query: InQuery<PageQuery>,
) -> Result<Json<KeyPage>, Problem> {
    let owner = match &whose?.person {
        Some(id) => Some(admin.person_for(&by, id).await?.owner),
        None => (!by.has(Scope::Admin)).then(|| by.owner().to_owned()),
    };
    let keys = admin.checkpoint.callers.keys.list(owner.as_deref()).await?;
    let Page { items, total, next_cursor } =
        query?.paging().take(&keys, |key| json!(key.view()))?;
    Ok(Json(KeyPage { keys: items, total, next_cursor }))
}

/// Create an API key
#[utoipa::path(post, path = "/keys", tag = "keys", request_body = KeyDefinition, responses(
    (status = 201, description = "The key, which is shown only now", body = KeyView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn create_key(
    State(admin): State<Admin>,
    by: Identity,
    Json(mut fields): Json<JsonObject>,
) -> Result<impl IntoResponse, Problem> {
    fields.entry("person").or_insert_with(|| json!(by.caller().and_then(|it| it.person())));
    let invalid = |problem| Problem::bad_request(format!("Invalid key: {problem}."));
    let definition: KeyDefinition = definitions::read(fields).map_err(invalid)?;
    let scopes = definition.scopes.as_deref().unwrap_or_default();
    require_as_strong(&by, scopes)?;
    let owner = match &definition.person {
        Some(id) => {
            let person = admin.person_for(&by, id).await?;
            if let Some(scope) = scopes.iter().find(|it| !it.is_given_by(&person.scopes())) {
                return Err(invalid(format!(
                    "{id} lacks the scope `{scope}`, so their key cannot have it"
                )));
            }
            person.owner
        }
        None => by.require(Scope::Admin).map(|()| String::new())?,
    };
    let agents = admin.registry.current().await?.contents.agents.clone();
    if let Some(id) = definition.agents.iter().find(|id| !agents.contains_key(*id)) {
        return Err(Problem::bad_request(format!("`agents`: {}", no_such("agent", id))));
    }
    let key = admin.checkpoint.callers.keys.create(definition, &owner).await?;
    Ok((StatusCode::CREATED, [(CACHE_CONTROL, "no-store")], Json(key)))
}

/// Read what an API key allows
#[utoipa::path(get, path = "/keys/{id}", tag = "keys", params(("id" = String, Path)), responses(
    (status = 200, description = "All but the key itself", body = KeyView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn read_key(
    State(admin): State<Admin>,
    by: Identity,
    id: NameInPath,
) -> Result<Json<KeyView>, Problem> {
    Ok(Json(find(&admin, &by, &id?).await?.view()))
}

/// Attach an API key to a person
///
/// Its conversations and approvals become theirs, even if it has ended. Only an admin may do this.
#[utoipa::path(patch, path = "/keys/{id}", tag = "keys", params(("id" = String, Path)), request_body = Attachment, responses(
    (status = 200, description = "All but the key itself", body = KeyView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn attach_key(
    State(admin): State<Admin>,
    by: Identity,
    id: NameInPath,
    Json(Attachment { person }): Json<Attachment>,
) -> Result<Json<KeyView>, Problem> {
    by.require(Scope::Admin)?;
    let (key, person) = (find(&admin, &by, &id?).await?, admin.person_for(&by, &person).await?);
    Ok(Json(admin.checkpoint.callers.keys.attach(key, &person.owner).await?))
}

/// Replace an API key's secret
///
/// The old one stops working within 2 seconds. The key keeps its id, rights and conversations.
#[utoipa::path(post, path = "/keys/{id}/rotate", tag = "keys", params(("id" = String, Path)), responses(
    (status = 200, description = "The key, which is shown only now", body = KeyView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn rotate_key(
    State(admin): State<Admin>,
    by: Identity,
    id: NameInPath,
) -> Result<impl IntoResponse, Problem> {
    let key = find(&admin, &by, &id?).await?;
    require_as_strong(&by, &key.caller.scopes)?;
    Ok(([(CACHE_CONTROL, "no-store")], Json(admin.checkpoint.callers.keys.rotate(key).await?)))
}

/// Revoke an API key
#[utoipa::path(delete, path = "/keys/{id}", tag = "keys", params(("id" = String, Path)), responses(
    (status = 204, description = "It stops working on every replica within 2 seconds"),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn revoke_key(
    State(admin): State<Admin>,
    by: Identity,
    id: NameInPath,
) -> Result<StatusCode, Problem> {
    let key = find(&admin, &by, &id?).await?;
    admin.require_may_end(&by, &key.caller.id, &key.caller.scopes).await?;
    admin.checkpoint.callers.keys.revoke(&key).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// To anyone but its person and the admins, a key does not exist. After a leak, the secret is all
/// that one has in hand.
async fn find(admin: &Admin, by: &Identity, id: &str) -> Result<Key, ToolError> {
    let keys = &admin.checkpoint.callers.keys;
    let is_secret = id.starts_with(secrets::KEY);
    let key = if is_secret { keys.by_secret(id).await? } else { keys.read(id).await? };
    key.filter(|key| by.has(Scope::Admin) || key.owner == by.owner()).ok_or_else(|| no_such_key(id))
}
