//! `/api/conversations`.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{
        Path, Query, State,
        rejection::{PathRejection, QueryRejection},
    },
    http::StatusCode,
};
use serde::Deserialize;
use sqlx::AnyPool;
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::Failures;
use crate::chat::Chat;
use crate::conversations::{Conversation, ConversationList, Conversations, Page};

const USUAL_PAGE: u16 = 50;
const LARGEST_PAGE: u16 = 200;

pub(crate) fn routes(chat: Arc<Chat>, store: AnyPool) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(list_conversations))
        .routes(routes!(get_conversation, delete_conversation))
        .layer(Extension(chat))
        .with_state(store)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PageQuery {
    /// From 1 to 200; 50 by default.
    limit: Option<u64>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl PageQuery {
    fn page(&self) -> Result<Page<'_>, Problem> {
        match self.limit.map_or(Ok(USUAL_PAGE), u16::try_from) {
            Ok(limit @ 1..=LARGEST_PAGE) => Ok(Page { cursor: self.cursor.as_deref(), limit }),
            _ => Err(Problem::bad_request(format!("`limit` must be from 1 to {LARGEST_PAGE}."))),
        }
    }
}

/// List your conversations
#[utoipa::path(get, path = "/api/conversations", tag = "conversations", params(PageQuery), responses(
    (status = 200, description = "A page of conversations", body = ConversationList),
    Failures,
))]
async fn list_conversations(
    State(store): State<AnyPool>,
    caller: Identity,
    query: Result<Query<PageQuery>, QueryRejection>,
) -> Result<Json<ConversationList>, Problem> {
    Ok(Json(Conversations::of(&caller, &store).list(query?.page()?).await?))
}

/// Read a conversation
#[utoipa::path(get, path = "/api/conversations/{id}", tag = "conversations",
    params(("id" = String, Path), PageQuery),
    responses((status = 200, description = "A page of its turns", body = Conversation), Failures),
)]
async fn get_conversation(
    Extension(chat): Extension<Arc<Chat>>,
    State(store): State<AnyPool>,
    caller: Identity,
    id: Result<Path<String>, PathRejection>,
    query: Result<Query<PageQuery>, QueryRejection>,
) -> Result<Json<Conversation>, Problem> {
    let id = id?;
    chat.catch_up(&id, &caller).await;
    Ok(Json(Conversations::of(&caller, &store).read(&id, query?.page()?).await?))
}

/// Delete a conversation
#[utoipa::path(delete, path = "/api/conversations/{id}", tag = "conversations",
    params(("id" = String, Path)),
    responses((status = 204, description = "It is deleted"), Failures),
)]
async fn delete_conversation(
    Extension(chat): Extension<Arc<Chat>>,
    State(store): State<AnyPool>,
    caller: Identity,
    id: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Problem> {
    let id = id?;
    chat.withdraw_calls(&id, &caller).await;
    Conversations::of(&caller, &store).delete(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
