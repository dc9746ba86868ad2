//! The calls that are held, and what became of them.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use sqlx::{AnyPool, AssertSqlSafe};
use toolyard_runtime::Identity;
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{
    CallContext, Caller, Effect, Errand, ErrorKind, JsonObject, Origin, PendingApproval, Scope,
    ToolError, paging::PageSize,
};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    catalogue::{Target, no_such},
    store::{self, millis, now, show_time, storable},
};

const MOST_PENDING_FOR_A_CALLER: i64 = 1000;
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
    /// How long a call may wait.
    pub(crate) timeout: Duration,
}

/// All of a held call but its arguments.
#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    pub(crate) name: String,
    is_upload: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    errand: Option<Errand>,
    /// The target's [binding](Target::binding). The first release kept none.
    binding: Option<String>,
    caller: Option<Arc<Caller>>,
    agent: Option<String>,
    is_from_chat: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Call,
    /// It is judged as a tool, but is not run as one.
    Upload,
    /// An admin has set it up, which stands for any approval that a policy asks for.
    Sync,
    /// A server's prompt or resource, which is judged by a name like a tool's.
    Errand(Errand),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ApprovalStatus)]
pub(crate) enum Status {
    Pending,
    Running,
    Succeeded,
    Failed,
    Rejected,
    Expired,
    /// It went out, and may have taken effect. It is not run again.
    Unknown,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Approval {
    pub(crate) id: String,
    name: String,
    /// Exactly as they will be sent. A list leaves them out if they pass 16 KiB.
    #[schema(value_type = Option<Object>)]
    pub(crate) arguments: Option<JsonObject>,
    pub(crate) status: Status,
    caller: Option<String>,
    caller_name: Option<String>,
    /// `direct` or `chat`.
    origin: &'static str,
    created_at: String,
    /// Set while it is pending.
    expires_at: Option<String>,
    decided_by: Option<String>,
    /// Not in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "explanation")]
    #[schema(value_type = Option<String>)]
    pub(crate) error: Option<ToolError>,
    #[serde(skip)]
    pub(crate) held: Held,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ApprovalPage {
    /// The newest first.
    approvals: Vec<Approval>,
    total: i64,
    next_cursor: Option<String>,
}

/// Id, request, arguments, status, created at, deadline, decided by, outcome.
type Row = (String, String, String, String, i64, i64, Option<String>, Option<String>);

impl Held {
    pub(crate) fn new(form: Form, target: &Target, context: &CallContext) -> Self {
        Self {
            name: target.name.clone(),
            is_upload: form == Form::Upload,
            errand: if let Form::Errand(errand) = form { Some(errand) } else { None },
            binding: Some(target.binding()),
            caller: context.caller.clone(),
            agent: context.agent.clone(),
            is_from_chat: context.origin == Origin::Chat,
        }
    }

    pub(crate) fn form(&self) -> Form {
        if self.is_upload { Form::Upload } else { self.errand.map_or(Form::Call, Form::Errand) }
    }

    /// Fails if the call would now go elsewhere than where it would have when it was held.
    pub(crate) fn require_same(&self, target: &Target) -> Result<(), ToolError> {
        if self.binding.as_ref().is_none_or(|binding| *binding == target.binding()) {
            return Ok(());
        }
        Err(ToolError::conflict(format!(
            "{} did not run, as {} was changed while the call waited, and it would now go \
             elsewhere. Make the call again.",
            self.name,
            target.source()
        )))
    }

    /// An approved call runs with the rights of whoever asked for it.
    pub(crate) fn context(&self, timeout: Duration) -> CallContext {
        let mut context = CallContext::new(timeout);
        (context.caller, context.agent) = (self.caller.clone(), self.agent.clone());
        context.origin = if self.is_from_chat { Origin::Chat } else { Origin::Direct };
        context
    }
}

impl Approvals {
    /// Stores a call, and returns the error that tells its caller so.
    pub(crate) async fn hold(&self, held: Held, arguments: JsonObject) -> ToolError {
        let (id, owner) =
            (Uuid::now_v7().to_string(), held.caller.as_ref().map_or("", |it| &it.id));
        let storing = async {
            let old = now() - millis(KEPT_PAST_DEADLINE);
            sqlx::query("DELETE FROM approvals WHERE deadline < $1")
                .bind(old)
                .execute(&self.pool)
                .await?;
            sqlx::query(
                "INSERT INTO approvals (id, owner, request, arguments, status, created_at, deadline, \
                 credential) SELECT $1, $2, $3, $4, 'pending', $5, $6, $8 WHERE $7 > (SELECT COUNT(*) FROM approvals \
                 WHERE owner = $2 AND status = 'pending' AND deadline > $5)",
            )
            .bind(&id)
            .bind(storable(owner))
            .bind(json!(held).to_string())
            .bind(json!(arguments).to_string())
            .bind(now())
            .bind(now() + millis(self.timeout))
            .bind(MOST_PENDING_FOR_A_CALLER)
            .bind(storable(held.caller.as_deref().map_or("", Caller::credential)))
            .execute(&self.pool)
            .await
        };
        match storing.await.map(|done| done.rows_affected()) {
            Ok(1) => ToolError::needs_approval(PendingApproval { id, name: held.name, arguments }),
            Ok(_) => ToolError::new(
                ErrorKind::TooLarge,
                format!(
                    "{} needs approval, and you are at the limit of {MOST_PENDING_FOR_A_CALLER} \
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
            "SELECT id, request, arguments, {STATUS}, created_at, deadline, decided_by, outcome \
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
             created_at, deadline, decided_by, CAST(NULL AS TEXT) \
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
        let finish = sqlx::query("UPDATE approvals SET status = $1, outcome = $2 WHERE id = $3");
        let finish = finish.bind(status.label()).bind(json!(outcome).to_string()).bind(id);
        finish.execute(&self.pool).await.map(drop).map_err(store_error)
    }
}

impl Approval {
    pub(crate) fn decided(mut self, by: &Identity, status: Status) -> Self {
        (self.status, self.expires_at) = (status, None);
        self.decided_by = by.caller().map(|caller| caller.id.clone());
        self
    }

    /// Adds what the call gave. Its status says what a call that gave an error has changed.
    pub(crate) fn ended(mut self, outcome: Option<Result<Value, String>>) -> Self {
        let (effect, silence) = match self.status {
            Status::Succeeded => (Effect::Done, None),
            Status::Unknown => (Effect::Unknown, Some("The call went out, but no answer came.")),
            _ => (Effect::None, None),
        };
        match outcome.or_else(|| silence.map(|cause| Err(cause.to_owned()))) {
            Some(Ok(result)) => self.result = Some(result),
            Some(Err(cause)) => {
                self.error = Some(ToolError::new(ErrorKind::Upstream, cause).with_effect(effect));
            }
            None => {}
        }
        self
    }
}

impl Status {
    pub(crate) fn label(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

fn show(row: Row) -> Result<Approval, ToolError> {
    let (id, request, arguments, status, created_at, deadline, decided_by, outcome) = row;
    let (held, status): (Held, Status) =
        (store::parse(&request)?, store::parse(&json!(status).to_string())?);
    let outcome: Option<Result<Value, String>> =
        outcome.as_deref().map(store::parse).transpose()?;
    let approval = Approval {
        id,
        name: held.name.clone(),
        arguments: store::parse(&arguments)?,
        status,
        caller: held.caller.as_ref().map(|caller| caller.id.clone()),
        caller_name: held.caller.as_ref().map(|caller| caller.name.clone()),
        origin: if held.is_from_chat { "chat" } else { "direct" },
        created_at: show_time(created_at),
        expires_at: (status == Status::Pending).then(|| show_time(deadline)),
        decided_by,
        error: None,
        result: None,
        held,
    };
    Ok(approval.ended(outcome))
}

fn explanation<S: Serializer>(error: &Option<ToolError>, to: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(ToolError::explanation).serialize(to)
}
