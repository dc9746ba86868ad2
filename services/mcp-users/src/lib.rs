//! A directory of users, as tools.

mod store;
#[cfg(test)]
mod tests;
mod tools;
mod user;

use std::sync::Arc;

use toolyard_base::Samples;
use toolyard_runtime::{App, Host, Service, Settings};
use toolyard_sql::Database;

use crate::store::Store;

/// The mcp-users service.
pub struct Users {
    database: Database,
    samples: Samples,
}

impl Service for Users {
    const NAME: &str = "mcp-users";
    const ABOUT: &str = "A directory of users: read, create, update and delete them.";
    const PORT: u16 = 8090;

    fn configure(settings: &Settings) -> Self {
        Self { database: Database::configure(settings), samples: Samples::read(settings) }
    }

    async fn start(self, _: &Host) -> anyhow::Result<App> {
        let store = Store::open(&self.database).await?;
        let pool = store.0.clone();
        if self.samples.are_due(toolyard_sql::had_samples(&pool)).await? {
            for sample in user::samples() {
                store.insert(&sample).await?;
            }
            toolyard_sql::note_samples(&pool).await?;
        }
        Ok(App::new(Arc::new(tools::tools(store)))
            .with_health(toolyard_sql::health_check(&pool))
            .with_closing(|| toolyard_sql::close(pool)))
    }
}
