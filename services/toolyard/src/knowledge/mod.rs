//! The commands for documents and their search.

pub(crate) mod collection;
pub(crate) mod eval;
pub(crate) mod ingest;
pub(crate) mod model;
pub(crate) mod store;
