//! `toolyard server`.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{
    Headers, MoreActions, NewEntry,
    connections::AuthArgs,
    server_import::{self, ImportArgs},
    tool_changes,
};
use crate::client::Client;

#[derive(Args)]
pub(crate) struct NewServer {
    /// Starts its tools' names: letters, digits and hyphens
    name: String,
    /// The URL of its endpoint
    endpoint: String,
    /// Believe the server when it calls a tool read-only
    #[arg(long)]
    trust_annotations: bool,
    /// How long a call may go without reporting progress, such as 2m
    #[arg(long, value_name = "TIME")]
    timeout: Option<String>,
    /// Withhold a new or changed tool until an admin accepts it
    #[arg(long)]
    pin: bool,
    #[command(flatten)]
    headers: Headers,
    #[command(flatten)]
    auth: AuthArgs,
}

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

impl NewEntry for NewServer {
    const PLURAL: &str = "servers";
    const COLUMNS: &[&str] = &["name", "tool_count", "url"];

    fn body(&self) -> anyhow::Result<Value> {
        self.auth.add_to(json!({
            "name": self.name,
            "url": self.endpoint,
            "headers": self.headers.object()?,
            "trust_annotations": self.trust_annotations,
            "timeout": self.timeout,
            "pin": self.pin,
        }))
    }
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
