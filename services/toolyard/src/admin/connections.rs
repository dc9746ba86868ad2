//! `toolyard connection`, and the flags that give an API or a server its `auth`.

use std::{
    io::{self, IsTerminal, Read},
    process::ExitCode,
};

use anyhow::Context;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    client::{Client, ClientArgs, GATEWAY_PORT, list_all, remove},
    output::{cell, items, print_list, print_one, say},
};

const COLUMNS: &[&str] = &["source", "type", "status", "link"];
const LONGEST_INPUT: u64 = 64 << 10;

#[derive(Args)]
pub(crate) struct ConnectionArgs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum Action {
    /// Connect your account: with the secret on standard input, or else in your browser
    Add {
        /// The name of the API or the server
        source: String,
    },
    /// List what you can connect, and what you have
    List,
    /// End a connection, and delete its secret or its tokens
    Remove {
        /// The name of the API or the server
        source: String,
    },
}

#[derive(Args)]
pub(crate) struct AuthArgs {
    /// How calls prove themselves
    #[arg(long, value_name = "TYPE", value_parser = ["header", "query", "basic", "client_credentials", "oauth", "none"])]
    auth: Option<String>,
    /// The name of the header, or of the key in the query
    #[arg(long, value_name = "NAME", requires = "auth")]
    auth_name: Option<String>,
    /// What goes before the secret, such as Bearer
    #[arg(long, value_name = "TEXT", requires = "auth")]
    auth_prefix: Option<String>,
    /// The shared secret, or the OAuth client's; `-` reads it from standard input, which is safer
    #[arg(long, requires = "auth")]
    secret: Option<String>,
    /// Where OAuth sends the browser
    #[arg(long, value_name = "URL", requires = "auth")]
    authorization_url: Option<String>,
    /// Where OAuth's tokens come from
    #[arg(long, value_name = "URL", requires = "auth")]
    token_url: Option<String>,
    /// Toolyard's id at the authorization server
    #[arg(long, value_name = "ID", requires = "auth")]
    client_id: Option<String>,
    /// The OAuth scopes to ask for, with commas between
    #[arg(long, value_delimiter = ',', requires = "auth")]
    scopes: Vec<String>,
    /// Each person connects an account of their own
    #[arg(long, requires = "auth")]
    per_person: bool,
}

pub(crate) fn run(args: &ConnectionArgs) -> ExitCode {
    let as_json = args.client.json;
    args.client.run(GATEWAY_PORT, async |gateway| match &args.action {
        Action::Add { source } => add(&gateway, source, as_json).await,
        Action::List => {
            let connections = list_all(&gateway, "connections", &[]).await?;
            Ok(print_list(&connections, "connections", COLUMNS, as_json)?)
        }
        Action::Remove { source } => {
            remove(&gateway, &["connections", source], "Disconnected", as_json).await
        }
    })
}

/// Says what is left to do for a source that was just added.
pub(crate) fn advise(source: &Value) -> io::Result<()> {
    let name = cell(&source["name"]);
    if source["auth"]["per_person"] == true {
        say(format!("Each person connects their own account: toolyard connection add {name}"))?;
    }
    items(&source["proposed_auth"]).iter().try_for_each(|auth| {
        let flags = [
            ("auth", "type"),
            ("auth-name", "name"),
            ("auth-prefix", "prefix"),
            ("authorization-url", "authorization_url"),
            ("token-url", "token_url"),
        ];
        let flags = flags.map(|(flag, field)| match auth[field].is_null() {
            true => String::new(),
            false => format!(" --{flag} {}", cell(&auth[field])),
        });
        say(format!("note: {name} has no credential. Its document offers{}", flags.concat()))
    })
}

impl AuthArgs {
    /// Adds `auth` to a source's definition, if it was given.
    pub(crate) fn add_to(&self, mut source: Value) -> anyhow::Result<Value> {
        let Some(kind) = &self.auth else { return Ok(source) };
        let secret = match self.secret.as_deref() {
            Some("-") => Some(read_secret()?),
            given => given.map(str::to_owned),
        };
        source["auth"] = json!({
            "type": kind,
            "name": self.auth_name,
            "prefix": self.auth_prefix,
            "secret": secret,
            "authorization_url": self.authorization_url,
            "token_url": self.token_url,
            "client_id": self.client_id,
            "scopes": self.scopes,
            "per_person": self.per_person,
        });
        Ok(source)
    }
}

async fn add(gateway: &Client, source: &str, as_json: bool) -> anyhow::Result<()> {
    let path = ["connections", source];
    let connection = gateway.json(gateway.request(Method::GET, &path)).await?;
    if connection["type"] != "oauth" && !io::stdin().is_terminal() {
        let request = gateway.request(Method::PUT, &path).json(&json!({"secret": read_secret()?}));
        return Ok(print_one(gateway.json(request).await?, &COLUMNS[..3], as_json)?);
    }
    Ok(say(match as_json {
        true => connection.to_string(),
        false => format!("Open this in your browser to connect: {}", cell(&connection["link"])),
    })?)
}

fn read_secret() -> anyhow::Result<String> {
    io::read_to_string(io::stdin().take(LONGEST_INPUT))
        .context("cannot read the secret from standard input")
}
