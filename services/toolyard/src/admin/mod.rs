//! `toolyard api`, `server`, `skill` and `agent`: clients of the gateway's admin API.

pub(crate) mod api;
pub(crate) mod connections;
pub(crate) mod script;
pub(crate) mod server;
mod server_import;
mod tool_changes;
pub(crate) mod usage;

use std::{fs, process::ExitCode};

use anyhow::Context;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Map, Value, json};

use self::connections::AuthArgs;
use crate::{
    chat::items,
    client::{Client, ClientArgs},
    output::{say, table},
};

pub(crate) const GATEWAY_PORT: u16 = 8080;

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

#[derive(Args)]
pub(crate) struct NewSkill {
    name: String,
    /// What it is for
    #[arg(long, default_value = "")]
    description: String,
    /// How a model should use its tools
    #[arg(long, default_value = "")]
    prompt: String,
    /// Its tools, with commas between; `pets__*` stands for all that start so
    #[arg(long, alias = "tool", value_delimiter = ',')]
    tools: Vec<String>,
}

#[derive(Args)]
pub(crate) struct NewAgent {
    name: String,
    /// [default: the name in lower case, with hyphens]
    #[arg(long)]
    id: Option<String>,
    /// What it is for
    #[arg(long, default_value = "")]
    description: String,
    /// Its skills, with commas between; with none it has every tool
    #[arg(long, alias = "skill", value_delimiter = ',')]
    skills: Vec<String>,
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

/// Every page of one of the gateway's lists.
pub(crate) async fn list_all(
    gateway: &Client,
    plural: &str,
    filter: &[(&str, &str)],
) -> anyhow::Result<Vec<Value>> {
    list_all_at(gateway, &[plural], filter).await
}

/// The same for any list that is named by the end of its path.
pub(crate) async fn list_all_at(
    service: &Client,
    path: &[&str],
    filter: &[(&str, &str)],
) -> anyhow::Result<Vec<Value>> {
    list_all_named(service, path, path.last().copied().unwrap_or_default(), filter).await
}

/// The same for a list that is named otherwise.
pub(crate) async fn list_all_named(
    service: &Client,
    path: &[&str],
    plural: &str,
    filter: &[(&str, &str)],
) -> anyhow::Result<Vec<Value>> {
    let (mut entries, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(start) = cursor {
        let request = service.request(Method::GET, path).query(filter);
        let page = service.json(request.query(&[("cursor", start)])).await?;
        entries.extend_from_slice(items(&page[plural]));
        cursor = page["next_cursor"].as_str().map(str::to_owned);
    }
    Ok(entries)
}

/// Deletes what `path` names, and says so with `verb`.
pub(crate) async fn remove(
    service: &Client,
    path: &[&str],
    verb: &str,
    as_json: bool,
) -> anyhow::Result<()> {
    service.send(service.request(Method::DELETE, path)).await?;
    let name = path.last().copied().unwrap_or_default();
    Ok(say(if as_json {
        json!({ verb.to_lowercase(): name }).to_string()
    } else {
        format!("{verb} {name}.")
    })?)
}

pub(crate) fn print_one(entry: Value, columns: &[&str], as_json: bool) -> std::io::Result<()> {
    if as_json { say(entry.to_string()) } else { print_list(&[entry], "", columns, false) }
}

pub(crate) fn print_list(
    entries: &[Value],
    plural: &str,
    columns: &[&str],
    as_json: bool,
) -> std::io::Result<()> {
    if as_json {
        return say(json!({ plural: entries }).to_string());
    }
    if entries.is_empty() {
        return say(format!("There are no {plural}."));
    }
    let heading = columns.iter().map(|column| column.replace('_', " ").to_uppercase()).collect();
    let rows = entries.iter().map(|entry| columns.iter().map(|&it| cell(&entry[it])).collect());
    table(&[heading].into_iter().chain(rows).collect::<Vec<_>>())
}

pub(crate) fn warn_of(entry: &Value, key: &str) -> std::io::Result<()> {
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

pub(crate) fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        Value::Array(list) => list.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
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

impl NewEntry for NewSkill {
    const PLURAL: &str = "skills";
    const COLUMNS: &[&str] = &["name", "description", "tools"];

    fn body(&self) -> anyhow::Result<Value> {
        let Self { name, description, prompt, tools } = self;
        Ok(
            json!({"name": name, "description": description, "prompt": prompt, "tools": trimmed(tools)}),
        )
    }
}

impl NewEntry for NewAgent {
    const PLURAL: &str = "agents";
    const COLUMNS: &[&str] = &["id", "name", "description", "skills"];

    fn body(&self) -> anyhow::Result<Value> {
        let Self { name, id, description, skills } = self;
        Ok(json!({"id": id, "name": name, "description": description, "skills": trimmed(skills)}))
    }
}

fn trimmed(names: &[String]) -> Vec<&str> {
    names.iter().map(|name| name.trim()).collect()
}
