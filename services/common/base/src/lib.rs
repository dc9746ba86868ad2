//! What every part of a service stands on: settings, health checks and the HTTP client.
//!
//! A library takes these from here, so as not to depend on how services are run. A program that
//! embeds a service takes them from `toolyard-runtime`.

#[doc(hidden)]
pub mod child;
#[doc(hidden)]
pub mod folder;
mod health;
#[doc(hidden)]
pub mod outbound;
mod samples;
mod settings;
mod status;
pub mod telemetry;

pub use health::{Check, HealthCheck};
#[doc(hidden)]
pub use health::{Report, Status, report};
pub use outbound::TOOL_REQUEST_HEADER;
pub use samples::Samples;
pub use settings::{Settings, SettingsError, read_secret};
pub use status::ServiceStatus;

/// The version that every service reports.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
