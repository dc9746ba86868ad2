//! A knowledge base of documents, searched by meaning, by word and along the links between them.

mod base;
mod chunking;
mod collection;
mod document;
mod file_names;
mod formats;
mod graph;
mod grpc;
mod index;
mod ingest;
mod layout;
mod maintenance;
mod rights;
mod samples;
mod search;
mod service;
mod store;
#[cfg(test)]
mod tests;
mod tools;
mod writer;

pub use formats::parse_if_asked;
pub use service::Knowledge;
