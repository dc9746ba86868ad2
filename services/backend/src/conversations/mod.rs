//! The conversations that the backend keeps. A turn is stored whole or not at all.

mod writer;

use futures::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sqlx::AnyPool;
use toolyard_runtime::Identity;
use toolyard_sql::{Database, OpenError, read_error, store_error};
use toolyard_tools::{
    ToolError,
    paging::{PageSize, bad_cursor},
};
use utoipa::ToSchema;

pub(crate) use self::writer::{Placing, TurnWriter};
use crate::{
    model::{Entry, context::History},
    reply::ChatReply,
};

const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/1_conversations.sql"),
    include_str!("../../migrations/2_callers.sql"),
    include_str!("../../migrations/3_open_turns.sql"),
    include_str!("../../migrations/4_people.sql"),
];

/// One caller's conversations.
pub(crate) struct Conversations<'a> {
    pool: &'a AnyPool,
    owner: &'a str,
    /// Unless empty, only those that this credential began.
    credential: &'a str,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct ConversationSummary {
    pub(crate) conversation_id: String,
    /// The start of the first message.
    pub(crate) title: String,
    pub(crate) created_at: String,
    pub(crate) updated_at: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct ConversationList {
    /// The most recently used first.
    pub(crate) conversations: Vec<ConversationSummary>,
    pub(crate) total: i64,
    pub(crate) next_cursor: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Conversation {
    #[serde(flatten)]
    pub(crate) summary: ConversationSummary,
    /// The oldest first.
    pub(crate) turns: Vec<Exchange>,
    pub(crate) total: i64,
    pub(crate) next_cursor: Option<String>,
}

/// A message and its reply.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Exchange {
    pub(crate) message: String,
    /// The agent that it was put to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) agent: Option<String>,
    #[serde(flatten)]
    pub(crate) reply: ChatReply,
    /// Why the turn has no answer. If it is the last, sending its message again resumes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    /// Set if the cause is only that its call was decided at the gateway.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) decided_elsewhere: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Page<'a> {
    pub(crate) cursor: Option<&'a str>,
    pub(crate) limit: u16,
}

/// The id, the title, and when it was created and updated.
type SummaryRow = (String, String, i64, i64);

pub(crate) async fn open_store(database: &Database) -> Result<AnyPool, OpenError> {
    database.open("backend", MIGRATIONS).await
}

impl<'a> Conversations<'a> {
    pub(crate) fn of(caller: &'a Identity, pool: &'a AnyPool) -> Self {
        Self { pool, owner: caller.owner(), credential: caller.confined_to() }
    }

    /// The turn with this number, or else the last.
    pub(crate) async fn turn(
        &self,
        id: &str,
        number: Option<i64>,
    ) -> Result<Option<Exchange>, ToolError> {
        let exchange = sqlx::query_scalar::<_, String>(
            "SELECT exchange FROM turns JOIN conversations ON id = conversation_id \
             WHERE id = $1 AND owner = $2 AND $3 IN ('', credential) \
             AND number = COALESCE(NULLIF($4, 0), conversations.turns)",
        );
        let exchange = exchange
            .bind(id)
            .bind(self.owner)
            .bind(self.credential)
            .bind(number.unwrap_or_default());
        let exchange = exchange.fetch_optional(self.pool).await.map_err(read_error)?;
        exchange.as_deref().map(parse).transpose()
    }

    /// The newest turns that fit `budget`. Older ones are not read.
    pub(crate) async fn history(&self, id: &str, budget: usize) -> Result<Vec<Entry>, ToolError> {
        let mut turns = sqlx::query_scalar::<_, String>(
            "SELECT transcript FROM turns JOIN conversations ON id = conversation_id \
             WHERE id = $1 AND owner = $2 AND $3 IN ('', credential) ORDER BY number DESC",
        )
        .bind(id)
        .bind(self.owner)
        .bind(self.credential)
        .fetch(self.pool)
        .map_err(read_error);
        let mut history = History::new(budget);
        let mut turn = Some(turns.try_next().await?.ok_or_else(|| unknown(id))?);
        while let Some(json) = &turn
            && history.add_older(parse(json)?)
        {
            turn = turns.try_next().await?;
        }
        Ok(history.into_transcript())
    }

    pub(crate) async fn list(&self, page: Page<'_>) -> Result<ConversationList, ToolError> {
        let (before, last_id) = match page.cursor {
            Some(cursor) => cursor
                .split_once('_')
                .and_then(|(time, id)| Some((time.parse().ok()?, id)))
                .ok_or_else(bad_cursor)?,
            None => (i64::MAX, ""),
        };
        let size = PageSize::new(page.limit);
        let rows: Vec<SummaryRow> = sqlx::query_as(
            "SELECT id, title, created_at, updated_at FROM conversations \
             WHERE owner = $4 AND $5 IN ('', credential) AND (updated_at, id) < ($1, $2) \
             ORDER BY updated_at DESC, id DESC LIMIT $3",
        )
        .bind(before)
        .bind(last_id)
        .bind(i64::from(size.to_fetch()))
        .bind(self.owner)
        .bind(self.credential)
        .fetch_all(self.pool)
        .await
        .map_err(read_error)?;
        let (rows, next_cursor) =
            size.cut(rows, |(id, .., updated_at)| format!("{updated_at}_{id}"));
        let total = sqlx::query_scalar(
            "SELECT COUNT(*) FROM conversations WHERE owner = $1 AND $2 IN ('', credential)",
        )
        .bind(self.owner)
        .bind(self.credential)
        .fetch_one(self.pool)
        .await
        .map_err(read_error)?;
        let conversations = rows.into_iter().map(summary).collect();
        Ok(ConversationList { conversations, total, next_cursor })
    }

    pub(crate) async fn read(&self, id: &str, page: Page<'_>) -> Result<Conversation, ToolError> {
        let after: u32 = page.cursor.map_or(Ok(0), str::parse).map_err(|_| bad_cursor())?;
        let last = i64::from(after) + i64::from(page.limit);
        let (title, created_at, updated_at, total) = sqlx::query_as(
            "SELECT title, created_at, updated_at, turns FROM conversations \
             WHERE id = $1 AND owner = $2 AND $3 IN ('', credential)",
        )
        .bind(id)
        .bind(self.owner)
        .bind(self.credential)
        .fetch_optional(self.pool)
        .await
        .map_err(read_error)?
        .ok_or_else(|| unknown(id))?;
        let exchanges: Vec<String> = sqlx::query_scalar(
            "SELECT exchange FROM turns \
             WHERE conversation_id = $1 AND number > $2 AND number <= $3 ORDER BY number",
        )
        .bind(id)
        .bind(i64::from(after))
        .bind(last)
        .fetch_all(self.pool)
        .await
        .map_err(read_error)?;
        Ok(Conversation {
            summary: summary((id.to_owned(), title, created_at, updated_at)),
            turns: exchanges.iter().map(|json| parse(json)).collect::<Result<_, _>>()?,
            total,
            next_cursor: (last < total).then(|| last.to_string()),
        })
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<(), ToolError> {
        let delete = sqlx::query(
            "DELETE FROM conversations WHERE id = $1 AND owner = $2 AND $3 IN ('', credential)",
        )
        .bind(id)
        .bind(self.owner)
        .bind(self.credential);
        match delete.execute(self.pool).await.map_err(store_error)?.rows_affected() {
            0 => Err(unknown(id)),
            _ => Ok(()),
        }
    }
}

fn summary((conversation_id, title, created_at, updated_at): SummaryRow) -> ConversationSummary {
    let time = |micros| format!("{:.0}", Timestamp::from_microsecond(micros).unwrap_or_default());
    ConversationSummary {
        conversation_id,
        title,
        created_at: time(created_at),
        updated_at: time(updated_at),
    }
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, ToolError> {
    serde_json::from_str(json).map_err(ToolError::internal)
}

fn unknown(id: &str) -> ToolError {
    ToolError::not_found(format!(
        "There is no conversation \"{id:.64}\". Leave `conversation_id` out to start one."
    ))
}
