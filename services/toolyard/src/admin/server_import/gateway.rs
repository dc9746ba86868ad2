//! What an import asks of the running gateway.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;
use url::Url;

use super::{ImportArgs, Outcome, Row, entry::Remote};
use crate::{
    client::{Client, is_local, list_all},
    output::{cell, items},
};

const RELOAD_TIME: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Gateway<'a> {
    client: &'a Client,
    address: Url,
    config: Value,
    apis: Vec<Value>,
    servers: Vec<Value>,
}

impl<'a> Gateway<'a> {
    pub(super) async fn ask(client: &'a Client) -> anyhow::Result<Self> {
        Ok(Self {
            servers: list_all(client, "servers", &[]).await?,
            apis: list_all(client, "apis", &[]).await?,
            config: config_state(client).await?,
            address: client.address().parse()?,
            client,
        })
    }

    pub(super) fn is_at(&self, url: &Url) -> bool {
        let own = &self.address;
        let is_same_host = url.host() == own.host() || (is_local(url) && is_local(own));
        is_same_host && url.port_or_known_default() == own.port_or_known_default()
    }

    /// Another machine's gateway does not get to say which file is written here.
    pub(super) fn config_path(&self, named: Option<&Path>) -> anyhow::Result<PathBuf> {
        if let Some(path) = named {
            return Ok(path.to_owned());
        }
        let path = PathBuf::from(self.config["path"].as_str().unwrap_or_default());
        ensure!(
            is_local(&self.address) && path.parent().is_some_and(Path::is_dir),
            "A program goes into the gateway's config file, which is not on this machine. Import it \
             where the gateway runs, or name the file with --config."
        );
        Ok(path)
    }

    /// A program would hide an API or a server of its name.
    pub(super) fn require_free(&self, name: &str) -> anyhow::Result<()> {
        let with_urls = self.servers.iter().filter(|server| !server["url"].is_null());
        let is_taken = with_urls.chain(&self.apis).any(|source| source["name"] == name);
        ensure!(!is_taken, "An API or a server with a URL has this name. Remove that first.");
        Ok(())
    }

    pub(super) async fn register(
        &self,
        name: &str,
        remote: &Remote,
        args: &ImportArgs,
    ) -> anyhow::Result<Outcome> {
        ensure!(self.apis.iter().all(|api| api["name"] != name), "An API has this name.");
        let mut body = json!({"name": name, "url": remote.url, "headers": remote.headers});
        let (request, outcome) = match self.servers.iter().find(|server| server["name"] == name) {
            None => (self.client.request(Method::POST, &["servers"]), Outcome::Added),
            Some(old) if old["url"].is_null() => {
                bail!("A program in the config file has this name.")
            }
            Some(old) if args.replace => {
                // What was set since the first import stays.
                let mut whole = old.clone();
                if let (Some(whole), Some(new)) = (whole.as_object_mut(), body.as_object_mut()) {
                    whole.shift_remove("auth");
                    whole.append(new);
                }
                body = whole;
                (self.client.request(Method::PUT, &["servers", name]), Outcome::Replaced)
            }
            Some(old) if looks_like(old, remote) => return Ok(Outcome::Unchanged),
            Some(_) => bail!("Another server has this name. Pass --replace to change it."),
        };
        if !args.dry_run {
            self.client.send(request.json(&body)).await?;
        }
        Ok(outcome)
    }

    /// Waits until the gateway has read its config file, and adds what it says of each server.
    pub(super) async fn report_on(&self, rows: &mut [Row]) -> anyhow::Result<()> {
        let reloading = async {
            loop {
                let state = config_state(self.client).await?;
                if state["pending"] != true {
                    return anyhow::Ok(state);
                }
                sleep(POLL_INTERVAL).await;
            }
        };
        let state = tokio::time::timeout(RELOAD_TIME, reloading).await;
        let state = state.context("the gateway has not read its config file; see its log")??;
        let is_in = |row: &Row| !matches!(row.outcome, Outcome::Skipped | Outcome::Failed);
        let servers = list_all(self.client, "servers", &[]).await?;
        for row in rows.iter_mut().filter(|row| is_in(row)) {
            let server = servers.iter().find(|server| server["name"] == row.name);
            match (server, state["error"].as_str().filter(|_| row.kind == Some("program"))) {
                (_, Some(error)) => {
                    row.outcome = Outcome::Failed;
                    row.notes.push(format!(
                        "It is written, but the gateway cannot use its config file: {error}"
                    ));
                }
                (None, _) => row.notes.push(format!(
                    "It is written, but this gateway reads {}.",
                    cell(&state["path"])
                )),
                (Some(server), _) => row.add_state(server),
            }
        }
        Ok(())
    }
}

impl Row {
    fn add_state(&mut self, server: &Value) {
        self.working = Some(server["error"].is_null());
        self.tool_count = server["tool_count"].as_u64();
        self.notes.extend(server["error"].as_str().map(str::to_owned));
        if self.has_references && server["error"].is_string() {
            self.notes.push("Its variables come from the gateway's environment. To use this shell's, import with --copy-env --replace.".into());
        }
        if server["auth"]["per_person"] == true {
            self.notes.push(format!(
                "Each person connects their own account: toolyard connection add {}",
                self.name
            ));
        }
    }
}

async fn config_state(client: &Client) -> anyhow::Result<Value> {
    client.json(client.request(Method::GET, &["config"])).await
}

/// The values of headers, and keys in a URL, are never shown, so they cannot be compared.
fn looks_like(shown: &Value, remote: &Remote) -> bool {
    let Some(url) = shown["url"].as_str().and_then(|url| Url::parse(url).ok()) else {
        return false;
    };
    let (old, new) = (url.query_pairs(), remote.url.query_pairs());
    let has_header =
        |name: &String| items(&shown["header_names"]).contains(&name.trim().to_lowercase().into());
    (url.origin(), url.path(), old.count()) == (remote.url.origin(), remote.url.path(), new.count())
        && old.zip(new).all(|(old, new)| old == new || (old.0 == new.0 && old.1 == "[hidden]"))
        && remote.headers.keys().all(has_header)
}
