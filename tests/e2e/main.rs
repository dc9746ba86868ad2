//! End-to-end tests of the built programs. Run `cargo build --workspace` first; `make test` does.

// A failed unwrap is how a test fails, in its helpers too.
#![allow(clippy::unwrap_used)]
#![allow(clippy::disallowed_methods, reason = "tests make HTTP clients of their own")]

mod access;
mod chat;
mod cli;
mod collection_command;
mod collections;
mod composition;
mod connections;
mod contracts;
mod demo;
mod dependencies;
mod eval;
mod gateway;
mod harness;
mod ingest;
mod knowledge;
mod lifecycle;
mod limits;
mod mcp;
mod models;
mod ocr;
mod page;
mod people;
mod planner;
mod readme;
mod release;
mod replicas;
mod scripts;
mod status;
mod stores;
mod third_party;
mod traces;
mod utility;
