//! `toolyard collection`: who may read which documents, and where they come from.

mod source;
mod view;
mod wait;

use std::process::ExitCode;

use anyhow::ensure;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Map, Value};

use self::{source::SourceArgs, wait::WaitArgs};
use crate::{
    client::{BACKEND_PORT, Client, ClientArgs, list_all_at},
    output::say,
};

const COLLECTIONS: [&str; 2] = ["api", "collections"];

#[derive(Args)]
pub(crate) struct CollectionArgs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum Action {
    /// List those that you may read
    List,
    /// Show one's rights, source and last sync
    Show { name: String },
    /// Add one, and wait for its first sync
    Add(Fields),
    /// Change what the flags name, and keep the rest
    Set(Changes),
    /// Sync one with its source now
    Sync {
        name: String,
        /// Remove the documents that the last sync held back
        #[arg(long)]
        confirm: bool,
        #[command(flatten)]
        wait: WaitArgs,
    },
    /// Remove one with its documents
    Remove {
        name: String,
        /// Remove it even if people have added documents to it
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
struct Fields {
    /// Lower-case letters, digits, hyphens and underscores
    name: String,
    /// What it holds
    #[arg(long)]
    description: Option<String>,
    /// Who may read it: everyone, group:NAME or person:ID; may be repeated
    #[arg(long = "reader", value_name = "WHO")]
    readers: Vec<String>,
    /// Who may also add and delete documents, and start a sync; may be repeated
    #[arg(long = "writer", value_name = "WHO")]
    writers: Vec<String>,
    #[command(flatten)]
    wait: WaitArgs,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Args)]
struct Changes {
    /// Leave it to admins and its writers to read
    #[arg(long, conflicts_with = "readers")]
    no_readers: bool,
    /// Leave it to admins to change
    #[arg(long, conflicts_with = "writers")]
    no_writers: bool,
    /// Stop syncing, and keep the documents
    #[arg(long, conflicts_with = "SourceArgs")]
    no_source: bool,
    #[command(flatten)]
    fields: Fields,
}

pub(crate) fn run(CollectionArgs { action, client }: &CollectionArgs) -> ExitCode {
    client.run(BACKEND_PORT, async |backend| match action {
        Action::List => {
            Ok(view::list(&list_all_at(&backend, &COLLECTIONS, &[]).await?, client.json)?)
        }
        Action::Show { name } => Ok(view::show(&read(&backend, name).await?, client.json)?),
        Action::Add(fields) => {
            let mut body = fields.body(&Value::Null)?;
            body.insert("name".into(), fields.name.as_str().into());
            let added = backend.json(backend.request(Method::POST, &COLLECTIONS).json(&body));
            fields.wait.conclude(&backend, added.await?, client.json).await
        }
        Action::Set(changes) => set(&backend, changes, client.json).await,
        Action::Sync { name, confirm, wait } => {
            let request = backend.request(Method::POST, &["api", "collections", name, "sync"]);
            let started = backend.json(request.query(&[("confirm", confirm)])).await?;
            wait.conclude(&backend, started, client.json).await
        }
        Action::Remove { name, force } => {
            let request = backend.request(Method::DELETE, &["api", "collections", name]);
            backend.send(request.query(&[("force", force)])).await?;
            Ok(say(match client.json {
                true => serde_json::json!({ "removed": name }).to_string(),
                false => format!("Removed {name}."),
            })?)
        }
    })
}

pub(crate) async fn read(backend: &Client, name: &str) -> anyhow::Result<Value> {
    // These would name another route.
    ensure!(!["", ".", ".."].contains(&name), "There is no collection named {name:?}.");
    backend.json(backend.request(Method::GET, &["api", "collections", name])).await
}

/// Whether the caller can see any collection but the default one. In doubt, it says no.
pub(crate) async fn has_others(backend: &Client) -> bool {
    list_all_at(backend, &COLLECTIONS, &[]).await.is_ok_and(|all| all.len() > 1)
}

async fn set(backend: &Client, changes: &Changes, as_json: bool) -> anyhow::Result<()> {
    let Changes { no_readers, no_writers, no_source, fields } = changes;
    let mut body = fields.body(&read(backend, &fields.name).await?["source"])?;
    let starts_sync = body.contains_key("source");
    let cleared = [("readers", no_readers), ("writers", no_writers), ("source", no_source)];
    let cleared = cleared.into_iter().filter(|(_, is_cleared)| **is_cleared);
    body.extend(cleared.map(|(field, _)| (field.to_owned(), Value::Null)));
    ensure!(!body.is_empty(), "Name what to change; `toolyard collection set --help` lists it.");

    let request = backend.request(Method::PATCH, &["api", "collections", &fields.name]);
    let changed = backend.json(request.json(&body)).await?;
    match starts_sync {
        true => fields.wait.conclude(backend, changed, as_json).await,
        false => Ok(view::show(&changed, as_json)?),
    }
}

impl Fields {
    /// Only the fields that a flag names.
    fn body(&self, present_source: &Value) -> anyhow::Result<Map<String, Value>> {
        Ok(given([
            ("description", self.description.clone().map(Value::from)),
            ("readers", list(&self.readers)),
            ("writers", list(&self.writers)),
            ("source", self.source.applied_to(present_source)?),
        ]))
    }
}

fn given<const N: usize>(fields: [(&str, Option<Value>); N]) -> Map<String, Value> {
    fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

fn list(values: &[String]) -> Option<Value> {
    (!values.is_empty()).then(|| values.into())
}
