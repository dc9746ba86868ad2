//! `/people`.

use std::time::Duration;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header::CACHE_CONTROL},
    response::IntoResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{JsonObject, Scope, ToolError};
use utoipa::{IntoParams, ToSchema};

use super::{Admin, InQuery, NameInPath, PageQuery, require_as_strong};
use crate::{
    access::people::{PeoplePage, Person, PersonDefinition, PersonView},
    definitions, store,
};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Fields that are shown but never given, so that what was read can be sent back.
const DERIVED: [&str; 2] = ["issuer_groups", "created_at"];

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct InvitationQuery {
    /// A time such as `1h`, up to 30 days; by default 7 days.
    expires_in: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Invitation {
    person: String,
    /// Whoever opens it first is signed in as the person.
    url: String,
    expires_at: String,
}

/// List the people
#[utoipa::path(get, path = "/people", tag = "people", params(PageQuery), responses(
    (status = 200, description = "A page", body = PeoplePage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn list_people(
    State(admin): State<Admin>,
    page: InQuery<PageQuery>,
) -> Result<Json<PeoplePage>, Problem> {
    let (page, people) = (page?.0, &admin.checkpoint.callers.people);
    Ok(Json(people.list(page.cursor.as_deref().unwrap_or_default(), page.stored_limit()).await?))
}

/// Add a person
#[utoipa::path(post, path = "/people", tag = "people", request_body = PersonDefinition, responses(
    (status = 201, description = "The person", body = PersonView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn add_person(
    State(admin): State<Admin>,
    Json(fields): Json<JsonObject>,
) -> Result<(StatusCode, Json<PersonView>), Problem> {
    let person = admin.checkpoint.callers.people.create(definition(fields)?).await?;
    Ok((StatusCode::CREATED, Json(person.view())))
}

/// Read a person
#[utoipa::path(get, path = "/people/{id}", tag = "people", params(("id" = String, Path)), responses(
    (status = 200, description = "The person", body = PersonView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn read_person(
    State(admin): State<Admin>,
    id: NameInPath,
) -> Result<Json<PersonView>, Problem> {
    Ok(Json(admin.checkpoint.callers.people.read(&id?).await?.view()))
}

/// Replace a person's fields
#[utoipa::path(put, path = "/people/{id}", tag = "people", params(("id" = String, Path)), request_body = PersonDefinition, responses(
    (status = 200, description = "The person", body = PersonView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn replace_person(
    State(admin): State<Admin>,
    id: NameInPath,
    Json(fields): Json<JsonObject>,
) -> Result<Json<PersonView>, Problem> {
    update(&admin, &admin.checkpoint.callers.people.read(&id?).await?, fields).await
}

/// Change some of a person's fields
#[utoipa::path(patch, path = "/people/{id}", tag = "people", params(("id" = String, Path)), request_body = Object, responses(
    (status = 200, description = "The person", body = PersonView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn change_person(
    State(admin): State<Admin>,
    id: NameInPath,
    Json(changes): Json<JsonObject>,
) -> Result<Json<PersonView>, Problem> {
    let person = admin.checkpoint.callers.people.read(&id?).await?;
    let mut fields = json!(person.definition).as_object().cloned().unwrap_or_default();
    fields.extend(changes);
    update(&admin, &person, fields).await
}

/// Remove a person
#[utoipa::path(delete, path = "/people/{id}", tag = "people", params(("id" = String, Path)), responses(
    (status = 204, description = "All their credentials stop working on every replica within 2 seconds"),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn remove_person(
    State(admin): State<Admin>,
    by: Identity,
    id: NameInPath,
) -> Result<StatusCode, Problem> {
    let people = &admin.checkpoint.callers.people;
    let person = people.read(&id?).await?;
    if person.owner == by.owner() {
        return Err(Problem::bad_request("You cannot remove yourself. Another admin can."));
    }
    people.remove(&person).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Make a link that signs a person in once
///
/// A person may make one for themselves, to sign in on another device.
#[utoipa::path(post, path = "/people/{id}/invitations", tag = "people", params(("id" = String, Path), InvitationQuery), responses(
    (status = 201, description = "The link, which is shown only now", body = Invitation),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn invite_person(
    State(admin): State<Admin>,
    by: Identity,
    id: NameInPath,
    query: InQuery<InvitationQuery>,
    request: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let person = admin.person_for(&by, &id?).await?;
    require_as_strong(&by, &person.scopes())?;
    // An invitation's session never goes back to the issuer, so their groups would stand for ever.
    if !by.has(Scope::Admin) && admin.checkpoint.callers.people.signs_in_at_issuer(&person).await? {
        return Err(ToolError::denied(
            "Your account uses single sign-on. Use that on the other device too.",
        )
        .into());
    }
    let life = definitions::life(query?.expires_in.as_deref(), 7 * DAY, (30 * DAY, "30 days"))?;
    let page = admin.address.page(&request);
    let url = admin.checkpoint.callers.invite(&person.owner, &page, life).await?;
    let expires_at = store::show_time(store::now() + store::millis(life));
    let invitation = Invitation { person: person.id().to_owned(), url, expires_at };
    Ok((StatusCode::CREATED, [(CACHE_CONTROL, "no-store")], Json(invitation)))
}

async fn update(
    admin: &Admin,
    person: &Person,
    mut fields: JsonObject,
) -> Result<Json<PersonView>, Problem> {
    fields.retain(|field, _| !DERIVED.contains(&field.as_str()));
    if fields.remove("id").is_some_and(|id| id != person.id()) {
        return Err(Problem::bad_request("`id` must be the one in the path, as it cannot change."));
    }
    Ok(Json(admin.checkpoint.callers.people.update(person, definition(fields)?).await?.view()))
}

fn definition(fields: JsonObject) -> Result<PersonDefinition, Problem> {
    let invalid = |problem| Problem::bad_request(format!("Invalid person: {problem}."));
    definitions::read(fields).map_err(invalid)
}
