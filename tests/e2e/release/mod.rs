//! The two promises: what a release stored still opens, and what it offered is still there.
//! `tests/releases/record.py` made the files that these tests read, with the release's own program.

mod contracts;
mod data;
mod moved;
mod narrowing;
mod protos;

use std::path::{Path, PathBuf};

use serde_json::Value;

fn recorded(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("releases/0.1").join(file)
}

fn recorded_json(file: &str) -> Value {
    serde_json::from_slice(&std::fs::read(recorded(file)).unwrap()).unwrap()
}
