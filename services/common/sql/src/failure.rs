//! What a caller is told when a query fails. The detail goes to the log.

use std::io::ErrorKind;

use sqlx::{Error, postgres::PgDatabaseError, sqlite::SqliteError};
use toolyard_tools::{Effect, ToolError};

const SQLITE_IOERR: i32 = 10;
const SQLITE_CORRUPT: i32 = 11;
const SQLITE_FULL: i32 = 13;
const SQLITE_NOTADB: i32 = 26;
const SQLITE_IOERR_WRITE: i32 = 778;
const POSTGRES_DISK_FULL: &str = "53100";

/// What a caller is told when a query fails; the detail goes to the log. The effect is unknown
/// where the statement may have gone through, as when the connection was lost.
pub fn store_error(error: Error) -> ToolError {
    let effect = if leaves_doubt(&error) { Effect::Unknown } else { Effect::None };
    read_error(error).with_effect(effect)
}

/// The same for a query that changes nothing.
#[doc(hidden)]
pub fn read_error(error: Error) -> ToolError {
    tracing::error!(%error, "a database query failed");
    ToolError::unavailable(if is_full(&error) {
        "The disk of the service's database is full, or too full for this write."
    } else if is_damage(&error) {
        "The service's database is damaged; its log has the cause."
    } else {
        "The service's database is unavailable; its log has the cause."
    })
}

pub(crate) fn is_damage(error: &Error) -> bool {
    sqlite_code(error).is_some_and(|code| matches!(code & 0xff, SQLITE_CORRUPT | SQLITE_NOTADB))
}

fn is_full(error: &Error) -> bool {
    matches!(error, Error::Io(error) if error.kind() == ErrorKind::StorageFull)
        || sqlite_code(error) == Some(SQLITE_FULL)
        || postgres_code(error) == Some(POSTGRES_DISK_FULL)
}

fn leaves_doubt(error: &Error) -> bool {
    if let Some(code) = sqlite_code(error) {
        // A commit that was written and not synced may come back after a restart.
        return code & 0xff == SQLITE_IOERR && code != SQLITE_IOERR_WRITE;
    }
    if let Some(code) = postgres_code(error) {
        // A broken connection, "completion unknown", and a server that is stopped or crashes.
        return code.starts_with("08") || matches!(code, "40003" | "57P01" | "57P02");
    }
    match error {
        Error::Io(error) => {
            !matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::StorageFull)
        }
        Error::PoolTimedOut | Error::PoolClosed | Error::BeginFailed => false,
        Error::Configuration(_) | Error::Tls(_) | Error::Encode(_) | Error::RowNotFound => false,
        _ => true,
    }
}

fn sqlite_code(error: &Error) -> Option<i32> {
    let error = error.as_database_error()?;
    error.try_downcast_ref::<SqliteError>().and(error.code())?.parse().ok()
}

fn postgres_code(error: &Error) -> Option<&str> {
    Some(error.as_database_error()?.try_downcast_ref::<PgDatabaseError>()?.code())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Database, open_sqlite};

    const NOTES: &[&str] = &["CREATE TABLE IF NOT EXISTS notes (text TEXT NOT NULL)"];

    async fn failure(pool: &sqlx::AnyPool, statement: &'static str) -> ToolError {
        store_error(sqlx::raw_sql(statement).execute(pool).await.unwrap_err())
    }

    #[tokio::test]
    async fn a_write_that_was_refused_has_no_effect() {
        let folder = tempfile::tempdir().unwrap();
        let pool = open_sqlite(&folder.path().join("notes.db"), NOTES).await.unwrap();
        let large = "PRAGMA max_page_count = 9; INSERT INTO notes VALUES (hex(zeroblob(99999)))";
        let full = failure(&pool, large).await;
        assert!(full.message.contains("is full") && full.effect.is_none(), "{full:?}");
        pool.close().await;
        assert_eq!(failure(&pool, "DELETE FROM notes").await.effect, Effect::None);
    }

    #[tokio::test]
    #[ignore = "run by `make test-postgres`"]
    async fn only_a_lost_postgres_connection_leaves_doubt() {
        let url = std::env::var("DATABASE_URL").expect("run this by scripts/with-postgres.sh");
        let pool = Database::Postgres { url: url.into() }.open("doubt", NOTES).await.unwrap();
        assert_eq!(failure(&pool, "INSERT INTO notes VALUES (NULL)").await.effect, Effect::None);
        let cut = "BEGIN; INSERT INTO notes VALUES ('kept'); COMMIT; \
                   SELECT pg_terminate_backend(pg_backend_pid())";
        assert_eq!(failure(&pool, cut).await.effect, Effect::Unknown);
    }
}
