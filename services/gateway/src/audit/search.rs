//! Finds records, and deletes old ones.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::{AnyPool, AssertSqlSafe};
use toolyard_sql::read_error;
use toolyard_tools::{ToolError, paging::PageSize};
use utoipa::{IntoParams, ToSchema};

use super::{Audit, Outcome, Record};
use crate::{
    access::{grants, keys},
    store::{self, storable},
};

const USUAL_PAGE: u16 = 100;
const LARGEST_PAGE: u16 = 1000;
const SLOWEST_PRUNING: Duration = Duration::from_secs(60);
const FASTEST_PRUNING: Duration = Duration::from_secs(1);
const PRUNED_AT_ONCE: i64 = 5000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct AuditFilter {
    /// A caller's id or name, or the id of a person's credential.
    caller: Option<String>,
    /// A tool's name, or its start followed by `*`.
    tool: Option<String>,
    /// An action, or its start followed by `*`.
    action: Option<String>,
    #[param(inline)]
    outcome: Option<Outcome>,
    trace_id: Option<String>,
    /// The id of a script's run.
    script: Option<String>,
    /// A time such as `2026-01-31T12:00:00Z`, or an age such as `2h`.
    since: Option<String>,
    /// As `since`.
    until: Option<String>,
    /// The most records on the page: by default 100, and up to 1000.
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct AuditPage {
    /// The newest first.
    records: Vec<Record>,
    total: i64,
    next_cursor: Option<String>,
}

/// SQL that is all ours, and the users' values that it refers to.
#[derive(Clone, Default)]
struct Conditions {
    sql: String,
    values: Vec<String>,
}

impl Audit {
    pub(crate) async fn search(&self, mut filter: AuditFilter) -> Result<AuditPage, ToolError> {
        self.flush().await?;
        let mut test_of_caller = "caller = ?".to_owned();
        if let Some(given) = filter.caller.clone() {
            // Lists show ids without their kind.
            for kind in ["", "person:", keys::CALLER_PREFIX, grants::CALLER_PREFIX] {
                let caller = format!("{kind}{given}");
                if let Some(test) = self.test_of_caller(&caller).await? {
                    (filter.caller, test_of_caller) = (Some(caller), test);
                    break;
                }
            }
        }
        let all = filter.conditions(&test_of_caller)?;
        let mut page = all.clone();
        page.add("id < ?", filter.cursor.as_deref().filter(|cursor| !cursor.is_empty()));
        let size = PageSize::new(filter.limit.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_PAGE));

        let select = format!(
            "SELECT record FROM audit WHERE 1 = 1{} ORDER BY id DESC LIMIT {}",
            page.sql,
            size.to_fetch()
        );
        let select = page
            .values
            .iter()
            .fold(sqlx::query_scalar(AssertSqlSafe(select)), |it, value| it.bind(value));
        let rows: Vec<String> = select.fetch_all(&self.pool).await.map_err(read_error)?;
        let count = AssertSqlSafe(format!("SELECT COUNT(*) FROM audit WHERE 1 = 1{}", all.sql));
        let count = all.values.iter().fold(sqlx::query_scalar(count), |it, value| it.bind(value));
        let total = count.fetch_one(&self.pool).await.map_err(read_error)?;

        let fetched = rows.iter().map(|row| store::parse(row)).collect::<Result<_, _>>()?;
        let (records, next_cursor) = size.cut(fetched, |last: &Record| last.id.clone());
        Ok(AuditPage { records, total, next_cursor })
    }

    /// One column's index gives its records in order, and an `OR` of several would sort them all.
    /// So only the columns that hold the value are asked.
    async fn test_of_caller(&self, caller: &str) -> Result<Option<String>, ToolError> {
        let mut tests = Vec::new();
        for column in ["caller", "caller_name", "credential"] {
            let any = format!("SELECT id FROM audit WHERE {column} = $1 ORDER BY id LIMIT 1");
            let any = sqlx::query(AssertSqlSafe(any)).bind(storable(caller));
            let is_held = any.fetch_optional(&self.pool).await.map_err(read_error)?.is_some();
            // Every record that is no person's has an empty credential.
            let counts = is_held && !(caller.is_empty() && column == "credential");
            tests.extend(counts.then(|| format!("{column} = ?")));
        }
        Ok((!tests.is_empty()).then(|| format!("({})", tests.join(" OR "))))
    }
}

impl AuditFilter {
    fn conditions(&self, test_of_caller: &str) -> Result<Conditions, ToolError> {
        let mut conditions = Conditions::default();
        conditions.add(test_of_caller, self.caller.as_deref());
        conditions.add("trace_id = ?", self.trace_id.as_deref());
        conditions.add("script <> '' AND script = ?", self.script.as_deref());
        for (column, wanted) in [("tool", &self.tool), ("action", &self.action)] {
            match wanted.as_deref().and_then(|text| text.strip_suffix('*')) {
                Some(start) => conditions.add(&starts_with(column), Some(start)),
                None => conditions.add(&format!("{column} = ?"), wanted.as_deref()),
            }
        }
        // The other indexes hold the outcome too. As an expression it cannot draw SQLite to its own.
        let test = if conditions.values.is_empty() { "outcome = ?" } else { "outcome || '' = ?" };
        conditions.add(test, json!(self.outcome).as_str());
        for (name, test, time) in
            [("since", "id >= ?", &self.since), ("until", "id < ?", &self.until)]
        {
            let time = time.as_deref().map(|time| read_time(name, time)).transpose()?;
            conditions.add(test, time.map(first_id_at).as_deref());
        }
        Ok(conditions)
    }
}

impl Conditions {
    fn add(&mut self, test: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.values.push(storable(value));
            self.sql += &format!(" AND {}", test.replace('?', &format!("${}", self.values.len())));
        }
    }
}

/// The two databases order text differently, so no range stands for a prefix in both. This steps
/// through the column's distinct values by its index instead.
fn starts_with(column: &str) -> String {
    format!(
        "{column} IN (WITH RECURSIVE names (name) AS (SELECT MIN({column}) FROM audit UNION ALL \
         SELECT (SELECT MIN({column}) FROM audit WHERE {column} > name) FROM names \
         WHERE name IS NOT NULL) SELECT name FROM names WHERE substr(name, 1, length(?)) = ?)"
    )
}

pub(super) async fn keep_pruning(pool: AnyPool, retention: Duration) {
    loop {
        let oldest = first_id_at(store::now() - store::millis(retention));
        let prune = "DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE id < $1 LIMIT $2)";
        let pruned = sqlx::query(prune).bind(oldest).bind(PRUNED_AT_ONCE).execute(&pool).await;
        // An outage is in the log already, and the next round makes up for this one.
        if !pruned.is_ok_and(|done| done.rows_affected() == PRUNED_AT_ONCE as u64) {
            tokio::time::sleep(retention.clamp(FASTEST_PRUNING, SLOWEST_PRUNING)).await;
        }
    }
}

fn read_time(field: &str, text: &str) -> Result<i64, ToolError> {
    let ago = humantime::parse_duration(text).map(|age| store::now() - store::millis(age));
    let time = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    ago.or(time.map(Timestamp::as_millisecond)).map_err(|_| {
        ToolError::invalid(format!(
            "`{field}` must be a time such as 2026-01-31T12:00:00Z, or an age such as 2h."
        ))
    })
}

fn first_id_at(time: i64) -> String {
    let millis = time.try_into().unwrap_or(0);
    uuid::Builder::from_unix_timestamp_millis(millis, &[0; 10]).into_uuid().to_string()
}
