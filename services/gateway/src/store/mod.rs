//! The gateway's database, which all that it keeps shares.

pub(crate) mod mailboxes;
pub(crate) mod vault;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use sqlx::AnyPool;
use toolyard_sql::{Database, OpenError};
use toolyard_tools::ToolError;

const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/1_registry.sql"),
    include_str!("../../migrations/2_access.sql"),
    include_str!("../../migrations/3_samples.sql"),
    include_str!("../../migrations/4_people.sql"),
    include_str!("../../migrations/5_syncs.sql"),
    include_str!("../../migrations/6_connections.sql"),
    include_str!("../../migrations/7_relay.sql"),
    include_str!("../../migrations/8_scripts.sql"),
];

pub(crate) async fn open(database: &Database) -> Result<AnyPool, OpenError> {
    database.open("gateway", MIGRATIONS).await
}

pub(crate) fn parse<T: DeserializeOwned>(record: &str) -> Result<T, ToolError> {
    serde_json::from_str(record).map_err(ToolError::internal)
}

/// The time as the tables hold it.
pub(crate) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

pub(crate) fn millis(duration: std::time::Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX / 2)
}

pub(crate) fn show_time(stored: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(stored).unwrap_or_default())
}

/// PostgreSQL's text cannot hold a NUL.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
