//! Stores records in batches. Writes that wait together share one commit.

use std::{collections::HashMap, sync::Arc, time::Duration};

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::json;
use sqlx::{AnyPool, AssertSqlSafe};
use tokio::sync::{mpsc, oneshot};
use toolyard_sql::{ROWS_IN_A_STATEMENT, placeholders};
use toolyard_tools::ToolError;

use super::{Outcome, Record};
use crate::store::storable;

/// The longest that a read's record waits, and so the most that a crash can lose.
const INTERVAL: Duration = Duration::from_millis(250);
const MOST_WAITING: usize = 50_000;
const MOST_FLUSHES: usize = 4096;
const COLUMNS: usize = 10;

#[derive(Clone)]
pub(super) struct Writer {
    waiting: Arc<Mutex<Waiting>>,
    flushes: mpsc::Sender<oneshot::Sender<bool>>,
}

#[derive(Default)]
struct Waiting {
    /// By id: a write's record comes twice, and the later one counts.
    records: IndexMap<String, Record>,
    /// How many found no room.
    lost: u64,
}

impl Writer {
    /// Runs until every handle is gone, as calls still end while the gateway drains.
    pub(super) fn start(pool: AnyPool) -> Self {
        let (flushes, asked) = mpsc::channel(MOST_FLUSHES);
        let waiting = Arc::<Mutex<Waiting>>::default();
        tokio::spawn(keep_writing(pool, waiting.clone(), asked));
        Self { waiting, flushes }
    }

    pub(super) fn keep(&self, record: Record) {
        self.waiting.lock().records.insert(record.id.clone(), record);
    }

    /// Reads go on while the store is down. Past a bound, only their number is recorded.
    pub(super) fn keep_if_room(&self, record: Record) {
        let mut waiting = self.waiting.lock();
        if waiting.records.len() < MOST_WAITING {
            waiting.records.insert(record.id.clone(), record);
        } else {
            waiting.records.swap_remove(&record.id);
            waiting.lost += 1;
        }
    }

    pub(super) async fn flush(&self) -> Result<(), ToolError> {
        let (done, outcome) = oneshot::channel();
        if self.flushes.try_send(done).is_ok() && outcome.await == Ok(true) {
            return Ok(());
        }
        Err(ToolError::unavailable("The gateway's database is unavailable; its log has the cause."))
    }
}

async fn keep_writing(
    pool: AnyPool,
    waiting: Arc<Mutex<Waiting>>,
    mut asked: mpsc::Receiver<oneshot::Sender<bool>>,
) {
    let mut was_stored = true;
    loop {
        let mut flushes = Vec::new();
        let received = tokio::time::timeout(INTERVAL, asked.recv_many(&mut flushes, MOST_FLUSHES));
        let is_last = received.await == Ok(0);
        let batch = std::mem::take(&mut *waiting.lock());
        let outcome = store(&pool, &batch).await;
        if let Err(error) = &outcome {
            if was_stored {
                tracing::error!(%error, "cannot write the audit trail; writes are refused");
            }
            let mut waiting = waiting.lock();
            let newer = std::mem::replace(&mut *waiting, batch);
            waiting.lost += newer.lost;
            waiting.records.extend(newer.records);
            waiting.lost += waiting.records.len().saturating_sub(MOST_WAITING) as u64;
            waiting.records.truncate(MOST_WAITING);
        }
        was_stored = outcome.is_ok();
        // A caller that has gone needs no answer.
        flushes.into_iter().for_each(|flush| _ = flush.send(was_stored));
        if is_last {
            return;
        }
    }
}

async fn store(pool: &AnyPool, batch: &Waiting) -> sqlx::Result<()> {
    let gap = (batch.lost > 0).then(|| Record {
        outcome: Outcome::Error,
        detail: Some(format!("{} records were lost, as the store did not keep up.", batch.lost)),
        ..Record::new("gap")
    });
    let records: Vec<&Record> = batch.records.values().chain(&gap).collect();
    if records.is_empty() {
        return Ok(());
    }
    let mut transaction = pool.begin().await?;
    let mut statements = HashMap::<usize, Arc<str>>::new();
    for rows in records.chunks(ROWS_IN_A_STATEMENT) {
        let statement =
            statements.entry(rows.len()).or_insert_with(|| insert_statement(rows.len()).into());
        let mut query = sqlx::query(AssertSqlSafe(statement.clone()));
        for value in rows.iter().flat_map(|record| columns(record)) {
            query = query.bind(value);
        }
        query.execute(&mut *transaction).await?;
    }
    transaction.commit().await
}

fn insert_statement(rows: usize) -> String {
    format!(
        "INSERT INTO audit (id, caller, caller_name, credential, action, tool, outcome, trace_id, script, record) \
         VALUES {} ON CONFLICT (id) DO UPDATE SET outcome = excluded.outcome, \
         script = excluded.script, record = excluded.record",
        placeholders(rows, COLUMNS)
    )
}

fn columns(record: &Record) -> [String; COLUMNS] {
    let text = |text: &Option<String>| storable(text.as_deref().unwrap_or_default());
    [
        record.id.clone(),
        text(&record.caller),
        text(&record.caller_name),
        text(&record.credential),
        storable(&record.action),
        text(&record.tool),
        json!(record.outcome).as_str().unwrap_or_default().to_owned(),
        record.trace_id.clone(),
        text(&record.script),
        serde_json::to_string(record).unwrap_or_default(),
    ]
}
