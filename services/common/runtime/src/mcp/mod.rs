//! The MCP doors. The transports serve any rmcp handler, and [`ToolsetHandler`] makes one of a
//! toolset.

mod connect_link;
mod exchange;
mod handler;
mod lists;
mod mail;
mod message;
mod own_resources;
mod questions;
mod results;
mod session_id;
mod sessions;
mod span;
mod stdio;
mod streamable_http;

pub(crate) use connect_link::URL_ELICITATION_REQUIRED;
pub(crate) use handler::ToolsetHandler;
pub(crate) use lists::ListChanges;
pub(crate) use mail::Mail;
pub use mail::{Found, Mailboxes};
pub use own_resources::OwnResources;
use results::protocol_error;
pub(crate) use results::{typed, wire_tool};
pub(crate) use stdio::serve_stdio;
pub(crate) use streamable_http::Transport;
use toolyard_tools::Changes;

/// Where the `_meta` of a failed call says that it may have taken effect, or has.
pub(crate) const EFFECT_KEY: &str = "toolyard/effect";

/// Resolves at the next change, and never for a list that cannot change any more.
pub(crate) async fn next_change(changes: &mut Option<Changes>) {
    if let Some(changes) = changes
        && changes.changed().await.is_ok()
    {
        return;
    }
    std::future::pending().await
}
