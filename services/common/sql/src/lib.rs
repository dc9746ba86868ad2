//! Opens and migrates a service's SQL store.
//!
//! Stores use sqlx's `Any` driver, so that one implementation serves SQLite and PostgreSQL. That
//! driver reads neither booleans nor timestamps from SQLite: store both as `BIGINT`.

mod open;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
pub use open::{OpenError, open_sqlite};
use secrecy::{ExposeSecret, SecretString};
use sqlx::AnyPool;
use toolyard_base::{Check, HealthCheck, Settings};
use toolyard_tools::ToolError;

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

/// A check, named `database`, that the store answers.
pub fn health_check(pool: &AnyPool) -> Arc<dyn HealthCheck> {
    Arc::new(Ping(pool.clone()))
}

/// What a caller is told when a query fails; the detail goes to the log.
pub fn store_error(error: sqlx::Error) -> ToolError {
    tracing::error!(%error, "a database query failed");
    ToolError::unavailable("The service's database is unavailable; its log has the cause.")
}

struct Ping(AnyPool);

#[async_trait]
impl HealthCheck for Ping {
    async fn check(&self) -> Vec<Check> {
        vec![match sqlx::query("SELECT 1").execute(&self.0).await {
            Ok(_) => Check::healthy("database"),
            Err(error) => Check::unhealthy("database", error.to_string()),
        }]
    }
}
