//! gRPC between services: the door that serves a toolset, and the client that reaches one.

mod access;
mod address;
mod channel;
mod connection;
mod convert;
mod health;
mod relay;
mod remote;
mod replay;
mod replicas;
mod server;
mod span;
#[cfg(test)]
mod tests;
mod tool_service;

pub use address::Address;
pub use channel::{Channel, broke_off, request, status_error};
pub use convert::{
    decode_context, decode_error, decode_ingest_failure, decode_tool, document_error,
    encode_context, encode_error, encode_ingest_failure, encode_tool, failed_document,
};
pub use remote::RemoteToolset;
pub(crate) use server::{guard, routes, serve};

/// A service's gRPC port is its HTTP port plus this.
pub(crate) const PORT_DISTANCE: u16 = 10_000;
/// Marks the answer to a call that was refused before any of it ran.
const REFUSED_HEADER: &str = "toolyard-refused";
/// A catalogue of many thousand tools travels as one message.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;
