//! Adds spending to the store. What is spent together shares one commit.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use sqlx::{AnyConnection, AnyPool};
use toolyard_runtime::SharedReads;
use toolyard_tools::{Caller, ToolError};

use super::{Budgets, Usage, between_lines, today};

/// The longest that spending waits, and so the most that a crash can lose.
const INTERVAL: Duration = Duration::from_millis(250);
/// While the store is down, the spending of any more callers is dropped.
const MOST_WAITING: usize = 50_000;

pub(crate) struct Ledger {
    pub(crate) pool: AnyPool,
    /// By day, owner and model. In this order replicas lock rows, so that they cannot deadlock.
    waiting: Mutex<BTreeMap<[String; 3], Line>>,
    writing: tokio::sync::Mutex<()>,
    rooms: SharedReads<Caller, Result<bool, ToolError>>,
}

#[derive(Default)]
struct Line {
    name: String,
    member_of: String,
    usage: Usage,
}

impl Line {
    fn new(caller: &Caller, usage: Usage) -> Self {
        Self {
            name: caller.name.replace('\0', " "),
            member_of: between_lines(&caller.groups),
            usage,
        }
    }
}

impl Ledger {
    pub(crate) fn new(pool: AnyPool) -> Self {
        Self {
            pool,
            waiting: Mutex::default(),
            writing: Default::default(),
            rooms: SharedReads::default(),
        }
    }

    /// Whether the caller has a budget at all.
    pub(super) async fn require_room(&self, caller: &Caller) -> Result<bool, ToolError> {
        self.rooms.get(caller.clone(), Budgets(&self.pool).require_room(caller)).await
    }

    pub(crate) async fn keep_flushing(self: Arc<Self>) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.flush().await;
        }
    }

    pub(super) fn add(&self, caller: Option<&Caller>, model: &str, usage: Usage) {
        if usage != Usage::default() {
            let nobody = Caller::default();
            let caller = caller.unwrap_or(&nobody);
            let key = [today().to_string(), caller.id.replace('\0', " "), model.to_owned()];
            self.put(key, Line::new(caller, usage));
        }
    }

    /// Stores all that was added before. What cannot be stored waits for the next time.
    pub(crate) async fn flush(self: &Arc<Self>) {
        // In a task of its own, so that a caller who leaves cannot drop a batch.
        let ledger = self.clone();
        let _ = tokio::spawn(async move { ledger.write().await }).await;
    }

    async fn write(&self) {
        let _writing = self.writing.lock().await;
        let batch = std::mem::take(&mut *self.waiting.lock());
        if batch.is_empty() {
            return;
        }
        let storing = async {
            let mut transaction = self.pool.begin().await?;
            for (key, line) in &batch {
                store(&mut transaction, key, line).await?;
            }
            transaction.commit().await
        };
        if let Err(error) = storing.await {
            tracing::debug!(%error, "usage cannot be stored yet");
            batch.into_iter().for_each(|(key, line)| self.put(key, line));
        }
    }

    fn put(&self, key: [String; 3], mut line: Line) {
        let mut waiting = self.waiting.lock();
        line.usage += waiting.remove(&key).unwrap_or_default().usage;
        if waiting.len() < MOST_WAITING {
            waiting.insert(key, line);
        }
    }
}

/// Counts what `former` has spent as the person's. Of replicas that race, one gets the rows.
pub(crate) async fn hand_over(
    connection: &mut AnyConnection,
    former: &str,
    person: &Caller,
) -> sqlx::Result<()> {
    let take = "DELETE FROM usage WHERE owner = $1 \
                RETURNING day, model, turns, calls, input_tokens, output_tokens";
    let rows: Vec<(String, String, i64, i64, i64, i64)> =
        sqlx::query_as(take).bind(former).fetch_all(&mut *connection).await?;
    for (day, model, turns, calls, input, output) in rows {
        let line = Line::new(person, Usage::of_columns([turns, calls, input, output]));
        store(connection, &[day, person.id.clone(), model], &line).await?;
    }
    Ok(())
}

impl Usage {
    pub(super) fn of_columns(columns: [i64; 4]) -> Self {
        let [turns, calls, input_tokens, output_tokens] = columns.map(i64::unsigned_abs);
        Self { input_tokens, output_tokens, calls, turns }
    }
}

async fn store(connection: &mut AnyConnection, key: &[String; 3], line: &Line) -> sqlx::Result<()> {
    let mut add = sqlx::query(
        "INSERT INTO usage (day, owner, model, name, member_of, turns, calls, input_tokens, output_tokens) \
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (day, owner, model) DO UPDATE SET \
         name = excluded.name, member_of = excluded.member_of, \
         turns = usage.turns + excluded.turns, calls = usage.calls + excluded.calls, \
         input_tokens = usage.input_tokens + excluded.input_tokens, \
         output_tokens = usage.output_tokens + excluded.output_tokens",
    );
    for text in key.iter().chain([&line.name, &line.member_of]) {
        add = add.bind(text);
    }
    let Usage { turns, calls, input_tokens, output_tokens } = line.usage;
    for count in [turns, calls, input_tokens, output_tokens] {
        add = add.bind(count.cast_signed());
    }
    add.execute(connection).await.map(drop)
}
