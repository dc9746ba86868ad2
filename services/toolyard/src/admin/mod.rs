//! The commands that manage what stands behind the gateway, and the `add`, `list` and `remove` that
//! they share.

pub(crate) mod api;
pub(crate) mod connections;
pub(crate) mod script;
pub(crate) mod server;
mod server_import;
pub(crate) mod skill;
mod tool_changes;
pub(crate) mod usage;

use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Map, Value};

use crate::{
    client::{Client, ClientArgs, GATEWAY_PORT, list_all, remove},
    output::{cell, items, print_list, say},
};

/// The command for one kind of entry; `A` is the arguments that add one.
#[derive(Args)]
pub(crate) struct Manage<A: Args, M: Subcommand = NoMore> {
    #[command(subcommand)]
    action: Action<A, M>,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum Action<A: Args, M: Subcommand> {
    /// Add one
    Add(A),
    /// List them
    List,
    /// Remove one
    Remove {
        /// Its name; for an agent or a policy, its id
        name: String,
    },
    #[command(flatten)]
    More(M),
}

/// The commands that only one kind of entry has.
pub(crate) trait MoreActions: Subcommand {
    async fn run(&self, gateway: &Client, as_json: bool) -> anyhow::Result<()>;
}

#[derive(Subcommand)]
pub(crate) enum NoMore {}

impl MoreActions for NoMore {
    async fn run(&self, _: &Client, _: bool) -> anyhow::Result<()> {
        match *self {}
    }
}

pub(crate) trait NewEntry: Args {
    /// Names the route and the list.
    const PLURAL: &str;
    /// The fields that are printed. The first identifies an entry.
    const COLUMNS: &[&str];

    fn body(&self) -> anyhow::Result<Value>;
}

#[derive(Args)]
struct Headers {
    /// Send this header with every request; may be repeated
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
}

impl<A: NewEntry, M: MoreActions> Manage<A, M> {
    pub(crate) fn run(&self) -> ExitCode {
        self.client.run(GATEWAY_PORT, async |gateway| {
            let entries = match &self.action {
                Action::Add(new) => {
                    let request = gateway.request(Method::POST, &[A::PLURAL]).json(&new.body()?);
                    let added = gateway.json(request).await?;
                    if self.client.json {
                        return Ok(say(added.to_string())?);
                    }
                    vec![added]
                }
                Action::More(action) => return action.run(&gateway, self.client.json).await,
                Action::List => list_all(&gateway, A::PLURAL, &[]).await?,
                Action::Remove { name } => {
                    return remove(&gateway, &[A::PLURAL, name], "Removed", self.client.json).await;
                }
            };
            print_list(&entries, A::PLURAL, A::COLUMNS, self.client.json)?;
            if !self.client.json {
                entries.iter().try_for_each(|entry| warn_of(entry, A::COLUMNS[0]))?;
                if let Action::Add(_) = self.action {
                    entries.iter().try_for_each(connections::advise)?;
                }
            }
            Ok(())
        })
    }
}

fn warn_of(entry: &Value, key: &str) -> std::io::Result<()> {
    let skipped = items(&entry["skipped"]).iter().map(|skipped| {
        format!("skipped {}: {}", cell(&skipped["operation"]), cell(&skipped["reason"]))
    });
    let missing = ["missing_tools", "missing_skills"].into_iter().flat_map(|it| items(&entry[it]));
    (entry["error"].as_str().map(str::to_owned).into_iter())
        .chain(items(&entry["warnings"]).iter().map(cell))
        .chain(skipped)
        .chain(missing.map(|name| format!("{} is missing", cell(name))))
        .try_for_each(|warning| say(format!("warning: {}: {warning}", cell(&entry[key]))))
}

/// Parsed here, since clap would quote a bad value, and it may be a secret.
pub(crate) fn header_object(headers: &[String]) -> anyhow::Result<Map<String, Value>> {
    let pairs = headers.iter().map(|header| {
        let (name, value) = header.split_once(':').context("--header takes 'Name: value'")?;
        Ok((name.to_owned(), value.into()))
    });
    pairs.collect()
}

impl Headers {
    fn object(&self) -> anyhow::Result<Map<String, Value>> {
        header_object(&self.header)
    }
}
