//! The stores through stops, damage and a disk that fills up.

mod files;
mod full_disk;
mod samples;

use std::path::PathBuf;

use crate::harness::{Process, Site};

/// Each SQLite store's service and file.
const STORES: [(&str, &str); 4] = [
    ("mcp-users", "users.db"),
    ("mcp-knowledge", "knowledge.db"),
    ("gateway", "gateway.db"),
    ("backend", "backend.db"),
];

fn data(site: &Site) -> PathBuf {
    site.setting("TOOLYARD_DATA_DIR").into()
}

async fn up(site: &Site) -> Process {
    site.toolyard(&["up", "--samples"]).start_until("Toolyard is up").await
}
