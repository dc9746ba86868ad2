//! The calls that are held, and what became of them.

mod held;
mod trail;
mod view;

use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use sqlx::{AnyPool, AssertSqlSafe};
use toolyard_runtime::Identity;
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{
    Caller, ErrorKind, JsonObject, PendingApproval, Scope, ToolError, paging::PageSize,
};
use utoipa::ToSchema;
use uuid::Uuid;

use self::view::{Row, show};
pub(crate) use self::{
    held::{Form, Held},
    trail::{Fate, Trail, Write},
    view::{Approval, Status},
};
use crate::{
    catalogue::no_such,
    store::{self, millis, now, storable, vault::Vault},
};

const MOST_PENDING_FOR_A_CALLER: i64 = 1000;
/// Each keeps all that it has read.
const MOST_PENDING_BESIDE_A_SCRIPT: i64 = 100;
/// The audit trail remembers for longer.
const KEPT_PAST_DEADLINE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A list leaves longer arguments out.
const LONGEST_LISTED: usize = 16 << 10;
/// Time changes a status without a write: `$1` is now.
const STATUS: &str = "CASE WHEN deadline > $1 THEN status WHEN status = 'pending' THEN 'expired' \
                      WHEN status = 'running' THEN 'unknown' ELSE status END";
/// `$2` is 1 for an admin, `$3` the owner, and `$4` what the credential is confined to.
const IS_SEEN: &str = "($2 = 1 OR owner = $3 AND $4 IN ('', credential))";

#[derive(Clone)]
pub(crate) struct Approvals {
    pub(crate) pool: AnyPool,
    pub(crate) vault: Vault,
    /// How long a call may wait.
    pub(crate) timeout: Duration,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ApprovalPage {
    /// The newest first.
    approvals: Vec<Approval>,
    total: i64,
    next_cursor: Option<String>,
}

impl Approvals {
    /// Stores a call, and returns the error that tells its caller so.
    pub(crate) async fn hold(&self, held: Held, arguments: JsonObject) -> ToolError {
        self.insert(Uuid::now_v7().to_string(), held, arguments, None).await
    }

    /// The same for a script that has paused, with all that is needed to replay it.
    pub(crate) async fn hold_script(
        &self,
        held: Held,
        shown: JsonObject,
        journal: &(impl Serialize + Sync),
    ) -> ToolError {
        let id = Uuid::now_v7().to_string();
        match self.vault.encrypt_as_text(&journal_purpose(&id), journal) {
            Ok(journal) => self.insert(id, held, shown, Some(journal)).await,
            Err(error) => error,
        }
    }

    pub(crate) async fn journal<T: DeserializeOwned>(&self, id: &str) -> Result<T, ToolError> {
        let journal = self.column("SELECT journal FROM approvals WHERE id = $1", id).await?;
        let journal = journal.and_then(|text| self.vault.decrypt_text(&journal_purpose(id), &text));
        journal.ok_or_else(|| {
            ToolError::conflict("The paused script can no longer be read, so it did not go on.")
        })
    }

    pub(crate) async fn trail(&self, id: &str) -> Result<Trail, ToolError> {
        let trail = self.column("SELECT trail FROM approvals WHERE id = $1", id).await?;
        Ok(trail.as_deref().map(store::parse).transpose()?.unwrap_or_default())
    }

    pub(crate) async fn note(&self, id: &str, trail: &Trail) -> Result<(), ToolError> {
        let note = sqlx::query("UPDATE approvals SET trail = $1 WHERE id = $2")
            .bind(json!(trail).to_string());
        note.bind(id).execute(&self.pool).await.map(drop).map_err(read_error)
    }

    async fn column(&self, select: &'static str, id: &str) -> Result<Option<String>, ToolError> {
        sqlx::query_scalar(select).bind(id).fetch_one(&self.pool).await.map_err(read_error)
    }

    async fn insert(
        &self,
        id: String,
        held: Held,
        arguments: JsonObject,
        journal: Option<String>,
    ) -> ToolError {
        let owner = held.caller.as_ref().map_or("", |it| &it.id);
        let most = if journal.is_some() {
            MOST_PENDING_BESIDE_A_SCRIPT
        } else {
            MOST_PENDING_FOR_A_CALLER
        };
        let storing = async {
            let old = now() - millis(KEPT_PAST_DEADLINE);
            sqlx::query("DELETE FROM approvals WHERE deadline < $1")
                .bind(old)
                .execute(&self.pool)
                .await?;
            let spent = sqlx::query(
                "UPDATE approvals SET journal = NULL WHERE deadline < $1 AND journal IS NOT NULL",
            );
            spent.bind(now()).execute(&self.pool).await?;
            sqlx::query(
                "INSERT INTO approvals (id, owner, request, arguments, status, created_at, deadline, \
                 credential, journal) SELECT $1, $2, $3, $4, 'pending', $5, $6, $8, NULLIF($9, '') \
                 WHERE $7 > (SELECT COUNT(*) FROM approvals \
                 WHERE owner = $2 AND status = 'pending' AND deadline > $5)",
            )
            .bind(&id)
            .bind(storable(owner))
            .bind(json!(held).to_string())
            .bind(json!(arguments).to_string())
            .bind(now())
            .bind(now() + millis(self.timeout))
            .bind(most)
            .bind(storable(held.caller.as_deref().map_or("", Caller::credential)))
            .bind(journal.unwrap_or_default())
            .execute(&self.pool)
            .await
        };
        match storing.await.map(|done| done.rows_affected()) {
            Ok(1) => ToolError::needs_approval(PendingApproval {
                id,
                name: held.shown_name(),
                arguments,
            }),
            Ok(_) => ToolError::new(
                ErrorKind::TooLarge,
                format!(
                    "{} needs approval, and you are at the limit of {most} \
                     calls that wait. Approve or reject some first.",
                    held.name
                ),
            ),
            Err(error) => store_error(error),
        }
    }

    /// To anyone but its caller and the admins, an approval does not exist.
    pub(crate) async fn read(&self, id: &str, by: &Identity) -> Result<Approval, ToolError> {
        let select = format!(
            "SELECT id, request, arguments, {STATUS}, created_at, deadline, decided_by, outcome, trail \
             FROM approvals WHERE {IS_SEEN} AND id = $5"
        );
        let row = sqlx::query_as(AssertSqlSafe(select))
            .bind(now())
            .bind(i64::from(by.has(Scope::Admin)))
            .bind(storable(by.owner()))
            .bind(by.confined_to())
            .bind(storable(id))
            .fetch_optional(&self.pool)
            .await;
        show(row.map_err(read_error)?.ok_or_else(|| no_such("approval", id))?)
    }

    pub(crate) async fn list(
        &self,
        by: &Identity,
        status: Option<Status>,
        cursor: Option<&str>,
        limit: u16,
    ) -> Result<ApprovalPage, ToolError> {
        let chosen = format!("FROM approvals WHERE {IS_SEEN} AND $5 IN ('', {STATUS})");
        let (is_admin, owner) = (i64::from(by.has(Scope::Admin)), storable(by.owner()));
        let status = status.map(Status::label).unwrap_or_default();
        let select = format!(
            "SELECT id, request, \
             CASE WHEN length(arguments) > {LONGEST_LISTED} THEN 'null' ELSE arguments END, {STATUS}, \
             created_at, deadline, decided_by, CAST(NULL AS TEXT), CAST(NULL AS TEXT) \
             {chosen} AND ($6 = '' OR id < $6) ORDER BY id DESC LIMIT $7"
        );
        let rows = sqlx::query_as(AssertSqlSafe(select))
            .bind(now())
            .bind(is_admin)
            .bind(&owner)
            .bind(by.confined_to())
            .bind(&status);
        let size = PageSize::new(limit);
        let rows = rows.bind(storable(cursor.unwrap_or_default())).bind(i64::from(size.to_fetch()));
        let rows: Vec<Row> = rows.fetch_all(&self.pool).await.map_err(read_error)?;
        let total = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) {chosen}")));
        let total = total
            .bind(now())
            .bind(is_admin)
            .bind(&owner)
            .bind(by.confined_to())
            .bind(&status)
            .fetch_one(&self.pool);
        let (rows, next_cursor) = size.cut(rows, |last| last.0.clone());
        Ok(ApprovalPage {
            next_cursor,
            approvals: rows.into_iter().map(show).collect::<Result<_, _>>()?,
            total: total.await.map_err(read_error)?,
        })
    }

    /// Moves a pending call to `status`, for `time`. Of all who try, on any replica, one gets true.
    pub(crate) async fn claim(
        &self,
        id: &str,
        status: Status,
        by: &Identity,
        time: Duration,
    ) -> Result<bool, ToolError> {
        let claim = sqlx::query(
            "UPDATE approvals SET status = $1, decided_by = $2, deadline = $3 \
             WHERE id = $4 AND status = 'pending' AND deadline > $5",
        );
        let claim = claim.bind(status.label()).bind(by.caller().map(|caller| storable(&caller.id)));
        let done = claim.bind(now() + millis(time)).bind(id).bind(now()).execute(&self.pool).await;
        Ok(done.map_err(store_error)?.rows_affected() == 1)
    }

    /// Shows that a claimed call is still running, for `time` more.
    pub(crate) async fn renew(&self, id: &str, time: Duration) -> sqlx::Result<()> {
        let renew =
            sqlx::query("UPDATE approvals SET deadline = $1 WHERE id = $2 AND status = 'running'");
        renew.bind(now() + millis(time)).bind(id).execute(&self.pool).await.map(drop)
    }

    pub(crate) async fn finish(
        &self,
        id: &str,
        status: Status,
        outcome: &Result<Value, String>,
    ) -> Result<(), ToolError> {
        let finish = sqlx::query(
            "UPDATE approvals SET status = $1, outcome = $2, journal = NULL WHERE id = $3",
        );
        let finish = finish.bind(status.label()).bind(json!(outcome).to_string()).bind(id);
        finish.execute(&self.pool).await.map(drop).map_err(store_error)
    }
}

fn journal_purpose(id: &str) -> String {
    format!("journal {id}")
}
