//! `toolyard api`.

use std::fs;

use anyhow::Context;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Headers, MoreActions, NewEntry, connections::AuthArgs, warn_of};
use crate::{
    client::Client,
    output::{cell, items, say, with_spinner},
};

#[derive(Args)]
pub(crate) struct NewApi {
    /// Starts its tools' names: letters, digits and hyphens
    name: String,
    /// The URL or the file of its Swagger or OpenAPI document
    spec: String,
    /// Send calls here, whatever the document's servers are
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Take only the operations with this tag, or with `!TAG` all others; may be repeated
    #[arg(long, value_name = "TAG")]
    tag: Vec<String>,
    /// The same by id, path, or method and path, such as 'GET /pets*'
    #[arg(long, value_name = "PATTERN")]
    operation: Vec<String>,
    /// How long a call may take, such as 2m
    #[arg(long, value_name = "TIME")]
    timeout: Option<String>,
    #[command(flatten)]
    headers: Headers,
    #[command(flatten)]
    auth: AuthArgs,
}

#[derive(Subcommand)]
pub(crate) enum ApiAction {
    /// Read its document again, and list the tools that changed
    Sync { name: String },
}

impl NewEntry for NewApi {
    const PLURAL: &str = "apis";
    const COLUMNS: &[&str] = &["name", "tool_count", "title", "spec_url"];

    fn body(&self) -> anyhow::Result<Value> {
        let Self { name, spec, base_url, tag, operation, timeout, headers, auth } = self;
        let mut body = json!({"name": name, "base_url": base_url, "timeout": timeout, "headers": headers.object()?});
        for (field, patterns) in [("tags", tag), ("operations", operation)] {
            if !patterns.is_empty() {
                body[field] = json!(patterns);
            }
        }
        if spec.contains("://") {
            body["spec_url"] = spec.as_str().into();
        } else {
            let text = fs::read_to_string(spec).with_context(|| format!("cannot read {spec}"))?;
            body["spec"] = text.into();
        }
        auth.add_to(body)
    }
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
