//! The turns that can go on, kept so that any replica can take one up.

mod lease;
mod row;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use sqlx::{AnyPool, AssertSqlSafe};
use toolyard_runtime::Identity;
use toolyard_sql::store_error;
use toolyard_tools::{ErrorKind, Scope, ToolError};

pub(crate) use self::{
    lease::{LEASE_TIME, Lease},
    row::OpenRow,
};
use crate::{reply::Approval, turn::OpenTurn};

const MOST_WAITING_FOR_A_CALLER: i64 = 1000;
const MOST_OVERDUE_AT_ONCE: i64 = 100;
const MOST_WAITING_AT_ONCE: i64 = 20;
/// For this long, the same request with no conversation id is another try.
const RETRY_TIME: Duration = Duration::from_secs(10 * 60);
/// For this long, an approval's id tells what became of it.
const MEMORY_TIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

const SELECT: &str = "SELECT id, conversation_id, number, version, held_until, waits_until, turn, owner \
                      FROM open_turns";
const IS_LAST: &str = "number = (SELECT turns FROM conversations \
                       WHERE conversations.id = open_turns.conversation_id)";

#[derive(Clone)]
pub(crate) struct OpenTurns {
    pub(crate) pool: AnyPool,
    /// How long a turn waits for approval.
    pub(crate) timeout: Duration,
}

/// Where a turn is kept.
#[derive(Clone)]
pub(crate) struct TurnPlace {
    pub(crate) conversation_id: String,
    pub(crate) number: i64,
}

/// An open turn as it was read.
pub(crate) struct Found {
    id: String,
    version: i64,
    held_until: i64,
    waits_until: i64,
    /// `None` if the caller keeps the conversation.
    pub(crate) place: Option<TurnPlace>,
    /// `None` once it has finished.
    pub(crate) turn: Option<OpenTurn>,
}

type Row = (String, Option<String>, i64, i64, i64, i64, Option<String>, String);

impl OpenTurns {
    /// The turn, and whether this approval expired. To anyone but its caller and the admins, a turn
    /// does not exist.
    pub(crate) async fn by_approval(
        &self,
        approval_id: &str,
        by: &Identity,
    ) -> Result<(Found, bool), ToolError> {
        let unknown = || {
            ToolError::not_found(format!("No turn waits for the approval \"{approval_id:.64}\"."))
        };
        let select = format!(
            "{SELECT} WHERE id = (SELECT turn_id FROM turn_approvals WHERE approval_id = $1) \
             AND ($2 = 1 OR owner = $3)"
        );
        let row = sqlx::query_as(AssertSqlSafe(select))
            .bind(storable(approval_id))
            .bind(i64::from(by.has(Scope::Admin)))
            .bind(by.owner())
            .fetch_optional(&self.pool);
        let found = Found::read(row.await.map_err(store_error)?.ok_or_else(unknown)?)?;
        let found = Some(found).filter(|found| found.is_open_to(by)).ok_or_else(unknown)?;
        let expired = "SELECT has_expired FROM turn_approvals WHERE approval_id = $1";
        let expired = sqlx::query_scalar(expired).bind(approval_id).fetch_optional(&self.pool);
        Ok((found, expired.await.map_err(store_error)? == Some(1_i64)))
    }

    /// A conversation's last turn, unless it has finished.
    pub(crate) async fn at_end_of(
        &self,
        conversation_id: &str,
        caller: &Identity,
    ) -> Result<Option<Found>, ToolError> {
        let select = format!(
            "{SELECT} WHERE conversation_id = $1 AND owner = $2 AND turn IS NOT NULL AND {IS_LAST}"
        );
        let row = sqlx::query_as(AssertSqlSafe(select))
            .bind(storable(conversation_id))
            .bind(caller.owner())
            .fetch_optional(&self.pool);
        let found = row.await.map_err(store_error)?.map(Found::read).transpose()?;
        Ok(found.filter(|found| found.is_open_to(caller)))
    }

    /// The latest turn that began with this request a short while ago, wrote, and has no sequel.
    pub(crate) async fn by_opening(
        &self,
        opening: &str,
        even_finished: bool,
    ) -> Result<Option<Found>, ToolError> {
        let select = format!(
            "{SELECT} WHERE opening = $1 AND (updated_at > $2 OR held_until > $2) \
             AND ($3 = 1 OR turn IS NOT NULL) AND (conversation_id IS NULL OR {IS_LAST}) \
             ORDER BY updated_at DESC LIMIT 1"
        );
        let row = sqlx::query_as(AssertSqlSafe(select))
            .bind(opening)
            .bind(ago(RETRY_TIME))
            .bind(i64::from(even_finished))
            .fetch_optional(&self.pool);
        row.await.map_err(store_error)?.map(Found::read).transpose()
    }

    /// A conversation's latest turns that wait for approval.
    pub(crate) async fn waiting_in(
        &self,
        conversation_id: &str,
        caller: &Identity,
    ) -> Result<Vec<Found>, ToolError> {
        let select = format!(
            "{SELECT} WHERE conversation_id = $1 AND owner = $2 AND waits_until > 0 \
             ORDER BY number DESC LIMIT $3"
        );
        let rows = sqlx::query_as(AssertSqlSafe(select))
            .bind(storable(conversation_id))
            .bind(caller.owner())
            .bind(MOST_WAITING_AT_ONCE)
            .fetch_all(&self.pool);
        let rows = rows.await.map_err(store_error)?.into_iter().map(Found::read);
        rows.filter(|found| found.as_ref().map_or(true, |it| it.is_open_to(caller))).collect()
    }

    /// The ids of some turns that have waited too long.
    pub(crate) async fn overdue(&self) -> Result<Vec<String>, ToolError> {
        // At random, so that turns which cannot be settled do not keep the others waiting.
        let select = "SELECT id FROM open_turns WHERE waits_until > 0 AND waits_until <= $1 \
                      ORDER BY RANDOM() LIMIT $2";
        let ids = sqlx::query_scalar(select).bind(now()).bind(MOST_OVERDUE_AT_ONCE);
        ids.fetch_all(&self.pool).await.map_err(store_error)
    }

    pub(crate) async fn by_id(&self, id: &str) -> Result<Option<Found>, ToolError> {
        let row = sqlx::query_as(AssertSqlSafe(format!("{SELECT} WHERE id = $1"))).bind(id);
        row.fetch_optional(&self.pool).await.map_err(store_error)?.map(Found::read).transpose()
    }

    pub(crate) async fn require_room_to_wait(&self, owner: &str) -> Result<(), ToolError> {
        let count = "SELECT COUNT(*) FROM open_turns \
                     WHERE owner = $1 AND waits_until > 0 AND waits_until > $2";
        let count = sqlx::query_scalar(count).bind(owner).bind(now()).fetch_one(&self.pool);
        let count: i64 = count.await.map_err(store_error)?;
        if count < MOST_WAITING_FOR_A_CALLER {
            return Ok(());
        }
        let message = format!(
            "You are at the limit of {MOST_WAITING_FOR_A_CALLER} turns that wait for approval. \
             Approve or reject some first."
        );
        Err(ToolError::new(ErrorKind::TooLarge, message))
    }

    /// A conversation's last turn stays for as long as it can be tried again.
    pub(crate) async fn prune(&self) -> sqlx::Result<()> {
        let forget = "UPDATE open_turns SET turn = NULL WHERE conversation_id IS NULL \
                      AND turn IS NOT NULL AND waits_until = 0 AND updated_at < $1 AND held_until < $1";
        sqlx::query(forget).bind(ago(self.timeout.max(RETRY_TIME))).execute(&self.pool).await?;
        let delete = format!(
            "DELETE FROM open_turns WHERE updated_at < $1 AND waits_until < $1 AND held_until < $1 \
             AND NOT (turn IS NOT NULL AND conversation_id IS NOT NULL AND {IS_LAST})"
        );
        let delete = sqlx::query(AssertSqlSafe(delete)).bind(ago(MEMORY_TIME));
        delete.execute(&self.pool).await.map(drop)
    }
}

impl Found {
    fn read(row: Row) -> Result<Self, ToolError> {
        let (id, conversation_id, number, version, held_until, waits_until, turn, owner) = row;
        let place = conversation_id.map(|conversation_id| TurnPlace { conversation_id, number });
        let turn = turn.as_deref().map(serde_json::from_str).transpose();
        let mut turn: Option<OpenTurn> = turn.map_err(ToolError::internal)?;
        // Its caller's key may have become a person's since.
        if let Some(caller) = turn.as_mut().and_then(|turn| turn.caller.as_mut()) {
            Arc::make_mut(caller).act_for(&owner);
        }
        Ok(Self { id, version, held_until, waits_until, place, turn })
    }

    /// A turn that has finished shows its reply only through its conversation, which has its own check.
    fn is_open_to(&self, by: &Identity) -> bool {
        let asker = self.turn.as_ref().and_then(|turn| turn.caller.as_ref());
        asker.is_none_or(|asker| ["", asker.credential()].contains(&by.confined_to()))
    }

    /// When its lease ends, if someone runs the turn.
    pub(crate) fn running_until(&self) -> Option<i64> {
        Some(self.held_until).filter(|&until| until > now())
    }

    pub(crate) fn waits(&self) -> bool {
        self.waits_until > 0
    }

    pub(crate) fn waiting_call(&self) -> Option<(&OpenTurn, &Approval)> {
        let turn = self.turn.as_ref().filter(|_| self.waits())?;
        Some((turn, turn.progress.approval()?))
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.waits() && self.waits_until <= now()
    }
}

fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

fn ago(time: Duration) -> i64 {
    now().saturating_sub(micros(time))
}

fn from_now(time: Duration) -> i64 {
    now().saturating_add(micros(time))
}

fn micros(time: Duration) -> i64 {
    time.as_micros().try_into().unwrap_or(i64::MAX)
}

/// PostgreSQL's text cannot hold a NUL.
fn storable(text: &str) -> String {
    text.replace('\0', " ")
}
