//! The commands of `toolyard server` that no other kind of entry has.

use clap::Subcommand;

use super::{
    MoreActions,
    server_import::{self, ImportArgs},
    tool_changes,
};
use crate::client::Client;

#[derive(Subcommand)]
pub(crate) enum ServerAction {
    /// Add the servers in a file of Claude Desktop, Claude Code, Cursor or VS Code
    Import(ImportArgs),
    /// Show how servers have changed their tools
    Changes,
    /// Serve a pinned server's changed tool
    Accept {
        tool: String,
        /// The version, as `toolyard server changes` names it
        digest: String,
    },
}

impl MoreActions for ServerAction {
    async fn run(&self, gateway: &Client, as_json: bool) -> anyhow::Result<()> {
        match self {
            Self::Import(args) => server_import::run(args, gateway, as_json).await,
            Self::Changes => tool_changes::show(gateway, as_json).await,
            Self::Accept { tool, digest } => {
                tool_changes::accept(gateway, tool, digest, as_json).await
            }
        }
    }
}
