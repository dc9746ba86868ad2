//! Opens and migrates a service's SQL store.
//!
//! Stores use sqlx's `Any` driver, so that one implementation serves SQLite and PostgreSQL. That
//! driver reads neither booleans nor timestamps from SQLite: store both as `BIGINT`.

mod disk;
mod failure;
mod file;
mod open;

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
#[doc(hidden)]
pub use disk::{close, commit, fullness, reclaim};
pub use failure::{read_error, store_error};
pub use open::{OpenError, open_sqlite};
use secrecy::{ExposeSecret, SecretString};
use sqlx::AnyPool;
use toolyard_base::{Check, HealthCheck, Settings};

/// Each statement is a round trip, but SQLite takes quadratic time to bind one's parameters.
#[doc(hidden)]
pub const ROWS_IN_A_STATEMENT: usize = 16;

/// Where a deployment keeps its SQL stores: PostgreSQL if `DATABASE_URL` is set, else SQLite files.
pub enum Database {
    Sqlite { folder: PathBuf },
    Postgres { url: SecretString },
}

impl Database {
    pub fn configure(settings: &Settings) -> Self {
        let Some(url) = settings.secret("DATABASE_URL") else {
            return Self::Sqlite { folder: settings.data_dir() };
        };
        if !["postgres://", "postgresql://"].iter().any(|s| url.expose_secret().starts_with(s)) {
            settings.reject("DATABASE_URL", "expected a URL that starts with postgres://");
        }
        Self::Postgres { url }
    }

    /// Opens the file `{store}.db` or the schema `toolyard_{store}`; see [`open_sqlite`].
    pub async fn open(
        &self,
        store: &'static str,
        migrations: &[&'static str],
    ) -> Result<AnyPool, OpenError> {
        match self {
            Self::Sqlite { folder } => {
                open_sqlite(&folder.join(format!("{store}.db")), migrations).await
            }
            Self::Postgres { url } => open::open_postgres(url, store, migrations).await,
        }
    }
}

/// A check, named `database`, that the store answers and that its disk has room.
pub fn health_check(pool: &AnyPool) -> Arc<dyn HealthCheck> {
    Arc::new(Ping(pool.clone()))
}

/// Whether a store's table `samples` says that it has had its sample data.
#[doc(hidden)]
pub async fn had_samples(pool: &AnyPool) -> sqlx::Result<bool> {
    Ok(sqlx::query("SELECT 1 FROM samples").fetch_optional(pool).await?.is_some())
}

#[doc(hidden)]
pub async fn note_samples(pool: &AnyPool) -> sqlx::Result<()> {
    sqlx::query("INSERT INTO samples VALUES (1) ON CONFLICT DO NOTHING")
        .execute(pool)
        .await
        .map(drop)
}

/// What follows `VALUES` in a statement that inserts several rows, as in `($1,$2),($3,$4)`.
#[doc(hidden)]
pub fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row: usize| {
        let places: Vec<_> = (1..=columns).map(|n| format!("${}", row * columns + n)).collect();
        format!("({})", places.join(","))
    };
    (0..rows).map(row).collect::<Vec<_>>().join(",")
}

struct Ping(AnyPool);

#[async_trait]
impl HealthCheck for Ping {
    async fn check(&self) -> Vec<Check> {
        // Less than a health report allows its checks, so that the report names the database.
        const LONGEST_WAIT: Duration = Duration::from_millis(2500);
        let answer = sqlx::query("SELECT 1").execute(&self.0);
        vec![match tokio::time::timeout(LONGEST_WAIT, answer).await {
            Ok(Ok(_)) => fullness(&self.0)
                .map_or(Check::healthy("database"), |full| Check::degraded("database", full)),
            Ok(Err(error)) => Check::unhealthy("database", error.to_string()),
            Err(_) => Check::unhealthy("database", "it does not answer"),
        }]
    }
}
