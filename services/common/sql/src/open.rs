use std::{path::Path, sync::Arc, time::Duration};

use secrecy::{ExposeSecret, SecretString};
use sqlx::{
    AnyPool, AssertSqlSafe, Connection, SqlSafeStr,
    any::AnyPoolOptions,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

use crate::{disk::LogKeeper, file};

/// `FULL` makes an acknowledged write survive a power cut, not only a crash. Without a size
/// limit, the log would stay as long as the largest write.
const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; \
                            PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; \
                            PRAGMA journal_size_limit = 8388608";

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    #[error(
        "{store} has schema version {found}, but this Toolyard knows only versions up to {known}; \
         upgrade Toolyard to open it"
    )]
    Newer { store: String, found: i64, known: usize },
    // sqlx's messages already include their sources.
    #[error("cannot open {store}: {cause}")]
    Unusable { store: String, cause: Cause },
}

/// Opens the SQLite file at `path`, creating it if need be, and applies what is new in `migrations`.
///
/// A file that is empty or damaged is refused.
///
/// A migration's version is its position, from 1. Released migrations must never change.
pub async fn open_sqlite(path: &Path, migrations: &[&'static str]) -> Result<AnyPool, OpenError> {
    let opening = async {
        let path = std::path::absolute(path)?;
        if let Some(folder) = path.parent() {
            tokio::fs::create_dir_all(folder).await?;
        }
        // Processes that start together take turns, as sqlx locks no SQLite file while it migrates.
        let lock = std::fs::File::create(path.with_extension("lock"))?;
        let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;

        sqlx::any::install_default_drivers();
        file::ensure(&path).await?;
        // The log lies beside the file itself, not beside a link to it.
        let path = path.canonicalize()?;
        let (url, keeper) = (file::url(&path)?, Arc::new(LogKeeper::new(path.clone())));
        let mut first = sqlx::AnyConnection::connect(&url).await?;
        let checked = file::check(&path, &mut first).await;
        if checked.is_ok() {
            keeper.reclaim(&mut first).await;
        }
        first.close().await?;
        checked?;

        let pool = pool_options(SQLITE_SETUP.to_owned())
            .max_connections(4)
            .acquire_timeout(Duration::from_secs(10))
            .test_before_acquire(false)
            .after_release(move |connection, _| {
                let keeper = keeper.clone();
                Box::pin(async move {
                    keeper.reclaim(connection).await;
                    Ok(true)
                })
            })
            .connect(&url)
            .await?;
        migrator(migrations).run(&pool).await?;
        Ok(pool)
    };
    opening
        .await
        .map_err(|cause| explain(format!("the database {}", path.display()), cause, migrations))
}

pub(crate) async fn open_postgres(
    url: &SecretString,
    store: &'static str,
    migrations: &[&'static str],
) -> Result<AnyPool, OpenError> {
    // The wait includes opening a connection, which takes seconds on a busy machine.
    const LONGEST_WAIT: Duration = Duration::from_secs(5);
    let schema = format!("toolyard_{store}");
    let options =
        pool_options(format!("SET search_path TO {schema}; SET client_min_messages TO warning"));
    let opening = async {
        // A pool would retry a refused connection, and then report only that it timed out.
        let probe = sqlx::AnyConnection::connect(url.expose_secret());
        tokio::time::timeout(2 * LONGEST_WAIT, probe).await??.close().await?;
        let pool = options
            .max_connections(10)
            .acquire_timeout(LONGEST_WAIT)
            .connect(url.expose_secret())
            .await?;
        // sqlx holds an advisory lock while it migrates, so replicas may start together.
        migrator(migrations).create_schema(schema.clone()).run(&pool).await?;
        Ok(pool)
    };
    let described = format!("the PostgreSQL schema {schema} (DATABASE_URL)");
    opening.await.map_err(|cause| explain(described, cause, migrations))
}

fn pool_options(setup: String) -> AnyPoolOptions {
    sqlx::any::install_default_drivers();
    AnyPoolOptions::new().after_connect(move |connection, _| {
        let setup = sqlx::raw_sql(AssertSqlSafe(setup.clone()));
        Box::pin(async { setup.execute(connection).await.map(drop) })
    })
}

fn migrator(migrations: &[&'static str]) -> Migrator {
    let numbered = (1..).zip(migrations).map(|(version, sql)| {
        let description = format!("version {version}").into();
        Migration::new(version, description, MigrationType::Simple, sql.into_sql_str(), false)
    });
    Migrator::with_migrations(numbered.collect())
}

fn explain(store: String, cause: Cause, migrations: &[&str]) -> OpenError {
    match cause.downcast_ref() {
        Some(&MigrateError::VersionMissing(found)) => {
            OpenError::Newer { store, found, known: migrations.len() }
        }
        _ => OpenError::Unusable { store, cause },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept')";
    const SECOND: &str = "ALTER TABLE notes ADD COLUMN stars BIGINT NOT NULL DEFAULT 3";

    #[tokio::test]
    async fn an_older_store_is_migrated_and_a_newer_one_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("odd ?#%41 名前").join("notes.db");
        open_sqlite(&path, &[FIRST]).await.unwrap().close().await;
        assert!(path.exists());

        let pool = open_sqlite(&path, &[FIRST, SECOND]).await.unwrap();
        let rows: Vec<(String, i64)> =
            sqlx::query_as("SELECT text, stars FROM notes").fetch_all(&pool).await.unwrap();
        assert_eq!(rows, [("kept".to_owned(), 3)]);

        let error = open_sqlite(&path, &[FIRST]).await.unwrap_err();
        assert!(matches!(error, OpenError::Newer { found: 2, known: 1, .. }), "{error}");
    }

    #[tokio::test]
    async fn processes_that_start_together_all_open_the_store() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("notes.db");
        let open = || open_sqlite(&path, &[FIRST, SECOND]);
        tokio::try_join!(open(), open(), open()).unwrap();
    }

    #[tokio::test]
    #[ignore = "run by `make test-postgres`"]
    async fn a_query_outwaits_a_busy_postgres_that_the_health_check_gives_up_on() {
        let url = std::env::var("DATABASE_URL").expect("run this by scripts/with-postgres.sh");
        let pool = open_postgres(&url.into(), "busy", &[FIRST]).await.unwrap();
        let mut taken = Vec::new();
        for _ in 0..pool.options().get_max_connections() {
            taken.push(pool.acquire().await.unwrap());
        }
        let checking = async {
            let checks = crate::health_check(&pool).check().await;
            drop(taken);
            checks
        };
        let (answer, checks) = tokio::join!(sqlx::query("SELECT 1").execute(&pool), checking);
        answer.unwrap();
        assert_eq!(checks, [toolyard_base::Check::unhealthy("database", "it does not answer")]);
    }
}
