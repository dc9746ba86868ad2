//! The gRPC services that the gateway uses beside the tools.

mod collections;
mod ingest;

pub(crate) use collections::Collections;
pub(crate) use ingest::Ingest;
