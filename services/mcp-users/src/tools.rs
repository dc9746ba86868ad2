use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{
    CallContext, LocalTools, Tool, ToolError,
    paging::{PageSize, bad_cursor},
};

use crate::{
    store::{Changes, Store},
    user::{Email, Line, User},
};

const OLDEST_AGE: i64 = 150;
const USUAL_PAGE: u16 = 50;
const LARGEST_PAGE: u16 = 500;

pub(crate) fn tools(store: Store) -> LocalTools<Store> {
    LocalTools::new(Arc::new(store))
        .with(
            Tool::read_only("get_user", "Read one user by id: their name, email and age."),
            get_user,
        )
        .with(
            Tool::read_only("list_users", "List all users, a page at a time, and count them."),
            list_users,
        )
        .with(
            Tool::additive(
                "create_user",
                "Create a new user with a name and an email. Fails if the id exists.",
            ),
            create_user,
        )
        .with(
            Tool::destructive(
                "update_user",
                "Update a user's name, email or age. Other fields stay as they are.",
            )
            .idempotent(),
            update_user,
        )
        .with(
            Tool::destructive(
                "delete_user",
                "Delete a user by id, for good, and return what was deleted.",
            )
            .idempotent(),
            delete_user,
        )
}

#[derive(Deserialize, JsonSchema)]
struct ById {
    /// The user's id.
    user_id: Line,
}

async fn get_user(
    store: Arc<Store>,
    ById { user_id }: ById,
    _: CallContext,
) -> Result<User, ToolError> {
    found(store.get(&user_id.0).await.map_err(read_error)?, &user_id)
}

async fn delete_user(
    store: Arc<Store>,
    ById { user_id }: ById,
    _: CallContext,
) -> Result<User, ToolError> {
    found(store.delete(&user_id.0).await.map_err(store_error)?, &user_id)
}

#[derive(Deserialize, JsonSchema)]
struct NewUser {
    /// The new user's id. Leave it out to have one made.
    user_id: Option<Line>,
    /// The user's full name.
    name: Line,
    /// The user's email address.
    email: Email,
    /// The user's age in years.
    #[schemars(range(min = 0, max = OLDEST_AGE))]
    age: Option<i64>,
}

async fn create_user(store: Arc<Store>, new: NewUser, _: CallContext) -> Result<User, ToolError> {
    let is_named = new.user_id.is_some();
    let user_id = new.user_id.map_or_else(random_id, |id| id.0);
    let mut user = User { user_id, name: new.name.0, email: new.email.0, age: new.age };
    while !store.insert(&user).await.map_err(store_error)? {
        if is_named {
            return Err(ToolError::conflict(format!(
                "A user with id {:?} already exists. Choose another id, or leave it out.",
                user.user_id
            )));
        }
        user.user_id = random_id();
    }
    Ok(user)
}

/// Random, not the next in line, so that a deleted user's id does not pass to someone else.
fn random_id() -> String {
    rand::random_range(100_000_000..1_000_000_000_u32).to_string()
}

#[derive(Deserialize, JsonSchema)]
struct Update {
    /// The user's id.
    user_id: Line,
    /// The new name.
    name: Option<Line>,
    /// The new email address.
    email: Option<Email>,
    /// The new age in years.
    #[schemars(range(min = 0, max = OLDEST_AGE))]
    age: Option<i64>,
}

async fn update_user(store: Arc<Store>, update: Update, _: CallContext) -> Result<User, ToolError> {
    let Update { user_id, name, email, age } = update;
    if name.is_none() && email.is_none() && age.is_none() {
        return Err(ToolError::invalid("Give at least one of name, email and age to change."));
    }
    let changes = Changes { name: name.map(|name| name.0), email: email.map(|email| email.0), age };
    found(store.update(&user_id.0, changes).await.map_err(store_error)?, &user_id)
}

#[derive(Deserialize, JsonSchema)]
struct PageRequest {
    /// The most users to return; 50 if left out.
    #[schemars(range(min = 1, max = LARGEST_PAGE))]
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct UserPage {
    users: Vec<User>,
    total: i64,
    next_cursor: Option<String>,
}

async fn list_users(
    store: Arc<Store>,
    page: PageRequest,
    _: CallContext,
) -> Result<UserPage, ToolError> {
    let (limit, after) = (page.limit.unwrap_or(USUAL_PAGE), page.cursor.unwrap_or_default());
    if after.contains(char::is_control) {
        return Err(bad_cursor());
    }
    let size = PageSize::new(limit);
    let fetched = store.list(&after, size.to_fetch()).await.map_err(read_error)?;
    let (users, next_cursor) = size.cut(fetched, |last| last.user_id.clone());
    Ok(UserPage { users, total: store.count().await.map_err(read_error)?, next_cursor })
}

fn found(user: Option<User>, id: &Line) -> Result<User, ToolError> {
    user.ok_or_else(|| ToolError::not_found(format!("There is no user with id {:?}.", id.0)))
}
