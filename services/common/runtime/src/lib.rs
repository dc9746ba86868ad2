//! How a Toolyard service runs: settings, HTTP, MCP, gRPC, health, telemetry and shutdown.
//!
//! A service implements [`Service`], which turns its settings into an [`App`]. [`main`] runs it as
//! a program, and [`Server`] runs it inside another one.

mod access;
mod budget;
mod calls;
mod cli;
mod config;
pub mod grpc;
mod health;
pub mod http;
mod load;
mod mcp;
mod mcp_client;
mod metrics;
mod secret;
mod server;
mod service;
mod shared_reads;
mod status;
pub mod telemetry;

pub use access::{Audience, Identity, KeyCheck, mint_token};
pub use cli::{CommonArgs, ServeArgs, main, run_program, serve, termination};
pub use config::Limits;
pub use mcp_client::McpToolset;
pub use metrics::ModelMetrics;
pub use server::{Listeners, Server, Started};
pub use service::{App, Host, Service};
#[doc(hidden)]
pub use shared_reads::SharedReads;
pub use status::StackStatus;
pub use toolyard_base::{
    Check, HealthCheck, ServiceStatus, Settings, SettingsError, TOOL_REQUEST_HEADER, VERSION,
};

/// What the gateway needs in order to pass on more of a server than its tools.
#[doc(hidden)]
pub mod relay {
    pub use crate::mcp::{Found, Mailboxes, OwnResources};
}

/// What the backend and the gateway share in order to know people.
#[doc(hidden)]
pub mod people {
    pub use crate::access::{
        Doorkeeper, Oidc, OidcConfig, PrivateCookie, PublicAddress, SESSION_PREFIX, scope_named,
    };
}
