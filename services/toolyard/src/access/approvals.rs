//! `toolyard approvals`.

use std::process::ExitCode;

use anyhow::bail;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::{
    chat::Approval,
    client::{Client, ClientArgs, GATEWAY_PORT, list_all},
    output::{cell, print_list, printable, say},
};

const COLUMNS: &[&str] = &["id", "status", "caller_name", "name", "arguments"];

#[derive(Args)]
pub(crate) struct ApprovalsArgs {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum Action {
    /// List the calls that wait; this is the default
    List {
        /// Also list those that are decided or expired
        #[arg(long)]
        all: bool,
    },
    /// Show a call's exact arguments, and its outcome if it has run
    Show { id: String },
    /// Run a call that waits
    Approve { id: String },
    /// Discard a call that waits
    Reject { id: String },
}

pub(crate) fn run(ApprovalsArgs { action, client }: &ApprovalsArgs) -> ExitCode {
    client.run(GATEWAY_PORT, async |gateway| {
        match action.as_ref().unwrap_or(&Action::List { all: false }) {
            Action::List { all } => {
                let filter: &[_] = if *all { &[] } else { &[("status", "pending")] };
                let approvals = list_all(&gateway, "approvals", filter).await?;
                Ok(print_list(&approvals, "approvals", COLUMNS, client.json)?)
            }
            Action::Show { id } => {
                let approval =
                    gateway.json(gateway.request(Method::GET, &["approvals", id])).await?;
                Ok(say(if client.json { approval.to_string() } else { format!("{approval:#}") })?)
            }
            Action::Approve { id } => decide(&gateway, id, true, client.json).await,
            Action::Reject { id } => decide(&gateway, id, false, client.json).await,
        }
    })
}

async fn decide(gateway: &Client, id: &str, approve: bool, as_json: bool) -> anyhow::Result<()> {
    let request = gateway.request(Method::POST, &["approvals", id]);
    let approval = gateway.json(request.json(&json!({ "approve": approve }))).await?;
    let name = printable(&cell(&approval["name"]));
    match (as_json, approval.get("result")) {
        (true, _) => say(approval.to_string())?,
        (false, _) if approval["next_approval"].is_object() => {}
        (false, Some(result)) => say(format!("{result:#}"))?,
        (false, None) if !approve => say(format!("Rejected the call of {name}."))?,
        (false, None) => {}
    }
    if let Ok(next) = Approval::deserialize(&approval["next_approval"]) {
        return Err(next.into());
    }
    match approval["error"].as_str() {
        Some(error) if approval["status"] == "failed" => {
            bail!("{name} was approved, and failed: {}", printable(error))
        }
        Some(error) => bail!("{name} was approved, and gave no result: {}", printable(error)),
        None => Ok(()),
    }
}
