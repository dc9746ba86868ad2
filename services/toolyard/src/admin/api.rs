//! `toolyard api sync`.

use clap::Subcommand;
use reqwest::Method;

use super::{MoreActions, cell, warn_of};
use crate::{
    chat::items,
    client::Client,
    output::{say, with_spinner},
};

#[derive(Subcommand)]
pub(crate) enum ApiAction {
    /// Read its document again, and list the tools that changed
    Sync { name: String },
}

impl MoreActions for ApiAction {
    async fn run(&self, gateway: &Client, as_json: bool) -> anyhow::Result<()> {
        let Self::Sync { name } = self;
        let request = gateway.request(Method::POST, &["apis", name, "sync"]);
        let report = with_spinner(gateway.json(request)).await?;
        if as_json {
            return Ok(say(report.to_string())?);
        }
        let counts = ["added", "removed", "changed"].map(|change| (change, items(&report[change])));
        for (change, tools) in counts {
            tools.iter().try_for_each(|tool| say(format!("{change:8} {}", cell(tool))))?;
        }
        let counts = counts.map(|(change, tools)| format!("{} {change}", tools.len())).join(", ");
        say(format!("Synced {name}: {counts}, {} in all.", report["tool_count"]))?;
        if report["spec_url"].is_null() {
            say(format!(
                "note: {name} has no URL to read, so its document is the one that the gateway holds"
            ))?;
        }
        for skill in items(&report["broken_skills"]) {
            warn_of(skill, "name")?;
        }
        Ok(warn_of(&report, "name")?)
    }
}
