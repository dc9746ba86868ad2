//! `toolyard server import`: the servers of another MCP client's file, into Toolyard.
//!
//! A server with a URL goes through the admin API. No request may declare a program, so this command
//! writes those into the config file itself, and the gateway notices.

mod client_file;
mod config_edit;
mod entry;
mod gateway;
mod mcp_remote;
mod names;
#[cfg(test)]
mod tests;
mod variables;

use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use self::{
    client_file::Surroundings,
    config_edit::ConfigEdit,
    entry::{Entry, Server},
    gateway::Gateway,
};
use crate::{
    client::Client,
    output::{cell, print_list, say, with_spinner},
};

#[derive(Args)]
pub(crate) struct ImportArgs {
    /// Such as mcp.json, claude_desktop_config.json, ~/.claude.json or settings.json
    file: PathBuf,
    /// Import only these servers, with commas between
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace a server that has the same name and another definition
    #[arg(long)]
    replace: bool,
    /// Write the values of a program's variables into the config file, and not their names
    #[arg(long)]
    copy_env: bool,
    /// What ${workspaceFolder} stands for [default: the project that holds the file]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The config file for programs [default: that of the gateway, if it runs on this machine]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Added,
    Replaced,
    Unchanged,
    Skipped,
    Failed,
}

#[derive(Serialize)]
struct Row {
    name: String,
    kind: Option<&'static str>,
    outcome: Outcome,
    /// Unknown in a dry run, and for a server that the gateway does not have.
    working: Option<bool>,
    tool_count: Option<u64>,
    notes: Vec<String>,
    /// Whether it is a program that takes variables from the gateway's environment.
    #[serde(skip)]
    has_references: bool,
}

pub(crate) async fn run(args: &ImportArgs, client: &Client, as_json: bool) -> anyhow::Result<()> {
    let (rows, config) = with_spinner(args.import(client)).await?;
    if as_json {
        say(json!({"servers": rows, "config": config, "dry_run": args.dry_run}).to_string())?;
    } else {
        let table: Vec<_> = rows.iter().map(Row::for_table).collect();
        print_list(&table, "servers", &["name", "kind", "outcome", "tool_count"], false)?;
        for row in &rows {
            row.notes.iter().try_for_each(|note| say(format!("{}: {note}", row.name)))?;
        }
        config
            .iter()
            .try_for_each(|path| say(format!("The config file for programs is {path}.")))?;
        if args.dry_run {
            say("This was a dry run, so nothing was changed.")?;
        }
    }
    let failed = rows.iter().filter(|row| row.outcome == Outcome::Failed).count();
    ensure!(failed == 0, "{failed} of the {} servers could not be imported", rows.len());
    Ok(())
}

impl Row {
    fn for_table(&self) -> Value {
        let mut row = json!(self);
        if self.working == Some(false) {
            row["outcome"] = format!("{}, but not working", cell(&row["outcome"])).into();
        }
        row
    }
}

impl ImportArgs {
    /// What became of each server, and the config file if it has any of them.
    async fn import(&self, client: &Client) -> anyhow::Result<(Vec<Row>, Option<String>)> {
        let entries = self.entries()?;
        let gateway = Gateway::ask(client).await?;
        let has_programs = entries.iter().any(|it| matches!(it.server, Ok(Server::Program(_))));
        let mut config = gateway.config_path(self.config.as_deref()).and_then(ConfigEdit::open);
        let mut rows = Vec::new();
        for Entry { name, server, mut notes, .. } in entries {
            let kind = server.as_ref().ok().and_then(Server::kind);
            let has_references = matches!(&server, Ok(Server::Program(it)) if json!(it).to_string().contains("${env:"));
            let outcome = match (server, &mut config) {
                (Err(problem), _) => Err(problem),
                (Ok(Server::Left(reason)), _) => {
                    notes.push(reason.to_owned());
                    Ok(Outcome::Skipped)
                }
                (Ok(Server::Remote(remote)), _) if gateway.is_at(&remote.url) => {
                    notes.push(entry::ITSELF.to_owned());
                    Ok(Outcome::Skipped)
                }
                (Ok(Server::Remote(remote)), _) => gateway.register(&name, &remote, self).await,
                (Ok(Server::Program(program)), Ok(config)) => gateway
                    .require_free(&name)
                    .and_then(|()| config.put(&name, &program, self.replace)),
                (Ok(Server::Program(_)), Err(problem)) => Err(anyhow!("{problem:#}")),
            };
            let outcome = outcome.unwrap_or_else(|error| {
                notes.push(format!("{error:#}"));
                Outcome::Failed
            });
            rows.push(Row {
                name,
                kind,
                outcome,
                working: None,
                tool_count: None,
                notes,
                has_references,
            });
        }
        let config = config.ok().filter(|_| has_programs);
        let path = config.as_ref().map(|config| config.path.display().to_string());
        if !self.dry_run {
            config.map(ConfigEdit::save).transpose()?;
            gateway.report_on(&mut rows).await?;
        }
        Ok((rows, path))
    }

    fn entries(&self) -> anyhow::Result<Vec<Entry>> {
        let surroundings = Surroundings {
            home: std::env::home_dir(),
            workspace: self.workspace.as_deref().map(std::path::absolute).transpose()?,
            variable: &|name| std::env::var(name).ok(),
            copies_variables: self.copy_env,
        };
        let mut entries = client_file::read(&self.file, &surroundings)
            .with_context(|| format!("cannot import {}", self.file.display()))?;
        let is_named =
            |entry: &Entry, name: &String| [&entry.name, &entry.written_name].contains(&name);
        for name in &self.only {
            ensure!(entries.iter().any(|it| is_named(it, name)), "the file has no server {name:?}");
        }
        entries
            .retain(|it| self.only.is_empty() || self.only.iter().any(|name| is_named(it, name)));
        Ok(entries)
    }
}
