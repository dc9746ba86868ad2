//! The syncs' schedule, leases and memory, in the store that replicas share.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use sqlx::{Any, AnyPool, any::AnyArguments, query, query::Query, query_as, query_scalar};
use toolyard_sql::{read_error, store_error};
use toolyard_tools::ToolError;
use uuid::Uuid;

use super::report::{Activity, FileProblem, Outcome, Progress, Status, SyncState};
use crate::store::{millis, now, parse, show_time, storable};

pub(super) const LEASE: Duration = Duration::from_secs(15);
const NEVER: i64 = i64::MAX;
const MOST_PROBLEMS_SHOWN: i64 = 1000;

#[derive(Clone)]
pub(crate) struct Ledger(pub(crate) AnyPool);

type Columns = (String, String, i64, String, String, String, i64);

pub(crate) struct Row {
    pub(super) collection: String,
    pub(super) source: String,
    due_at: i64,
    is_running: bool,
    progress: String,
    outcome: String,
    succeeded_at: i64,
}

/// The right to run a collection's sync, for as long as its lease is renewed.
pub(super) struct Claim {
    pub(super) collection: String,
    pub(super) source: String,
    /// If a person asked for this run, how many removals they confirmed.
    pub(super) request: Option<usize>,
    pub(super) is_first: bool,
    run: String,
}

/// Something that is remembered of a file from one run to the next.
pub(super) trait Memory: Serialize + DeserializeOwned {
    const KIND: &str;
}

#[derive(Serialize, Deserialize)]
pub(super) struct Problem {
    pub(super) shown: FileProblem,
    /// Set if the file itself is at fault: its version and the parser's, which need no second try.
    pub(super) hopeless: Option<(String, u32)>,
}

impl Memory for Problem {
    const KIND: &str = "problem";
}

impl Row {
    fn of((collection, source, due_at, run, progress, outcome, succeeded_at): Columns) -> Self {
        let is_running = !run.is_empty();
        Self { collection, source, due_at, is_running, progress, outcome, succeeded_at }
    }
}

impl Ledger {
    pub(crate) async fn row(&self, collection: &str) -> Result<Option<Row>, ToolError> {
        let sql = "SELECT collection, source, due_at, run, progress, outcome, succeeded_at FROM syncs \
                   WHERE collection = $1";
        let row = query_as::<_, Columns>(sql).bind(storable(collection));
        Ok(row.fetch_optional(&self.0).await.map_err(read_error)?.map(Row::of))
    }

    /// By collection.
    pub(crate) async fn rows(&self) -> Result<HashMap<String, Row>, ToolError> {
        let sql =
            "SELECT collection, source, due_at, run, progress, outcome, succeeded_at FROM syncs";
        let rows = query_as::<_, Columns>(sql).fetch_all(&self.0).await.map_err(read_error)?;
        Ok(rows.into_iter().map(Row::of).map(|row| (row.collection.clone(), row)).collect())
    }

    pub(super) async fn state(&self, row: Row) -> Result<SyncState, ToolError> {
        let sql = "SELECT COUNT(*) FROM sync_files WHERE collection = $1 AND kind = $2";
        let problems = query_scalar::<_, i64>(sql).bind(&row.collection).bind(Problem::KIND);
        Ok(SyncState {
            state: match row.is_running {
                true => Activity::Running,
                false if row.due_at <= now() => Activity::Queued,
                false => Activity::Idle,
            },
            progress: parse_if_any(&row.progress)?.flatten(),
            last_success: (row.succeeded_at > 0).then(|| show_time(row.succeeded_at)),
            next_at: (row.due_at != NEVER).then(|| show_time(row.due_at.max(now()))),
            last: parse_if_any(&row.outcome)?,
            problems: problems.fetch_one(&self.0).await.map_err(read_error)? as usize,
            files: None,
        })
    }

    pub(crate) async fn problems_shown(
        &self,
        collection: &str,
    ) -> Result<Vec<FileProblem>, ToolError> {
        let sql = "SELECT record FROM sync_files WHERE collection = $1 AND kind = $2 ORDER BY path LIMIT $3";
        let records = query_scalar::<_, String>(sql).bind(collection).bind(Problem::KIND);
        let records =
            records.bind(MOST_PROBLEMS_SHOWN).fetch_all(&self.0).await.map_err(read_error)?;
        records.iter().map(|record| Ok(parse::<Problem>(record)?.shown)).collect()
    }

    /// A run of the source before stops, as it finds its lease taken, and the next waits until it has.
    pub(super) async fn put(&self, collection: &str, source: &str) -> Result<(), ToolError> {
        let sql = "INSERT INTO syncs VALUES ($1, $2, 0, '', '', 0, '', '', 0) \
                   ON CONFLICT (collection) DO UPDATE SET source = $2, due_at = 0, request = '', \
                   run = CASE WHEN syncs.source = $2 THEN syncs.run ELSE '' END";
        self.write(query(sql).bind(collection).bind(source)).await.map(drop)
    }

    pub(super) async fn remove(&self, collection: &str) -> Result<(), ToolError> {
        self.write(query("DELETE FROM syncs WHERE collection = $1").bind(collection)).await?;
        self.write(query("DELETE FROM sync_files WHERE collection = $1").bind(collection))
            .await
            .map(drop)
    }

    pub(super) async fn request(
        &self,
        collection: &str,
        confirmed: usize,
    ) -> Result<(), ToolError> {
        let sql = "UPDATE syncs SET due_at = 0, request = CASE WHEN $2 = '0' AND request <> '' \
                   THEN request ELSE $2 END WHERE collection = $1";
        self.write(query(sql).bind(collection).bind(confirmed.to_string())).await.map(drop)
    }

    /// Takes a run that is due. A source of the config file's is left to replicas that know it.
    pub(super) async fn claim(
        &self,
        is_declared: impl Fn(&str) -> bool,
    ) -> Result<Option<Claim>, ToolError> {
        let sql = "SELECT collection, source, request, succeeded_at FROM syncs \
                   WHERE lease_until < $1 AND (due_at <= $1 OR run <> '') ORDER BY due_at";
        let due = query_as::<_, (String, String, String, i64)>(sql).bind(now());
        for (collection, source, request, succeeded_at) in
            due.fetch_all(&self.0).await.map_err(read_error)?
        {
            if source.is_empty() && !is_declared(&collection) {
                continue;
            }
            let run = Uuid::now_v7().to_string();
            let sql = "UPDATE syncs SET run = $2, lease_until = $1 + $3, due_at = $4, request = '', progress = '' \
                       WHERE collection = $5 AND source = $6 AND request = $7 \
                       AND lease_until < $1 AND (due_at <= $1 OR run <> '')";
            let take = query(sql).bind(now()).bind(&run).bind(millis(LEASE)).bind(NEVER);
            if self.write(take.bind(&collection).bind(&source).bind(&request)).await? {
                let (request, is_first) = (request.parse().ok(), succeeded_at == 0);
                return Ok(Some(Claim { collection, source, request, is_first, run }));
            }
        }
        Ok(None)
    }

    /// Says whether the run is still the claim's.
    pub(super) async fn renew(
        &self,
        claim: &Claim,
        progress: Option<Progress>,
    ) -> Result<bool, ToolError> {
        let sql = "UPDATE syncs SET lease_until = $2, progress = $3 WHERE run = $1";
        let renew = query(sql).bind(&claim.run).bind(now() + millis(LEASE));
        self.write(renew.bind(json!(progress).to_string())).await
    }

    /// Lets the next run begin at once: another replica's, or that of a source which has changed.
    pub(super) async fn give_up(&self, claim: &Claim) -> Result<(), ToolError> {
        let sql = "UPDATE syncs SET lease_until = 0, progress = '' WHERE collection = $1 AND run IN ('', $2)";
        self.write(query(sql).bind(&claim.collection).bind(&claim.run)).await.map(drop)
    }

    pub(super) async fn finish(
        &self,
        claim: &Claim,
        outcome: &Outcome,
        every: Option<Duration>,
    ) -> Result<(), ToolError> {
        let sql = "UPDATE syncs SET run = '', lease_until = 0, progress = '', outcome = $2, \
                   due_at = CASE WHEN due_at < $3 THEN due_at ELSE $3 END, \
                   succeeded_at = CASE WHEN succeeded_at > $4 THEN succeeded_at ELSE $4 END WHERE run = $1";
        let next = every.map_or(NEVER, |every| now() + millis(every));
        let succeeded_at = if outcome.status == Status::Succeeded { now() } else { 0 };
        let finish = query(sql).bind(&claim.run).bind(json!(outcome).to_string());
        match self.write(finish.bind(next).bind(succeeded_at)).await? {
            true => Ok(()),
            false => self.give_up(claim).await,
        }
    }

    /// By path.
    pub(super) async fn recall_all<M: Memory>(
        &self,
        collection: &str,
    ) -> Result<HashMap<String, M>, ToolError> {
        let sql = "SELECT path, record FROM sync_files WHERE collection = $1 AND kind = $2";
        let rows = query_as::<_, (String, String)>(sql).bind(collection).bind(M::KIND);
        let rows = rows.fetch_all(&self.0).await.map_err(read_error)?;
        rows.into_iter().map(|(path, record)| Ok((path, parse(&record)?))).collect()
    }

    pub(super) async fn recall<M: Memory>(
        &self,
        collection: &str,
        path: &str,
    ) -> Result<Option<M>, ToolError> {
        let sql = "SELECT record FROM sync_files WHERE collection = $1 AND kind = $2 AND path = $3";
        let record = query_scalar::<_, String>(sql).bind(collection).bind(M::KIND).bind(path);
        record.fetch_optional(&self.0).await.map_err(read_error)?.as_deref().map(parse).transpose()
    }

    pub(super) async fn remembered_paths<M: Memory>(
        &self,
        collection: &str,
    ) -> Result<Vec<String>, ToolError> {
        let sql = "SELECT path FROM sync_files WHERE collection = $1 AND kind = $2";
        query_scalar(sql)
            .bind(collection)
            .bind(M::KIND)
            .fetch_all(&self.0)
            .await
            .map_err(read_error)
    }

    /// Nothing is kept for a collection that has lost its source meanwhile.
    pub(super) async fn remember<M: Memory>(
        &self,
        collection: &str,
        path: &str,
        memory: &M,
    ) -> Result<(), ToolError> {
        let sql = "INSERT INTO sync_files SELECT collection, $2, $3, $4 FROM syncs WHERE collection = $1 \
                   ON CONFLICT (collection, kind, path) DO UPDATE SET record = $4";
        let put = query(sql).bind(collection).bind(M::KIND).bind(path);
        self.write(put.bind(json!(memory).to_string())).await.map(drop)
    }

    pub(super) async fn forget<M: Memory>(
        &self,
        collection: &str,
        path: &str,
    ) -> Result<(), ToolError> {
        let sql = "DELETE FROM sync_files WHERE collection = $1 AND kind = $2 AND path = $3";
        self.write(query(sql).bind(collection).bind(M::KIND).bind(path)).await.map(drop)
    }

    /// Says whether it changed a row.
    async fn write(&self, statement: Query<'_, Any, AnyArguments>) -> Result<bool, ToolError> {
        Ok(statement.execute(&self.0).await.map_err(store_error)?.rows_affected() > 0)
    }
}

fn parse_if_any<T: DeserializeOwned>(record: &str) -> Result<Option<T>, ToolError> {
    (!record.is_empty()).then(|| parse(record)).transpose()
}
