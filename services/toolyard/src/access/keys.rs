//! `toolyard key`.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Value, json};
use toolyard_tools::Scope;

use crate::{
    client::{ClientArgs, GATEWAY_PORT, list_all, remove},
    output::{cell, print_list, print_one, printable, say},
};

const COLUMNS: &[&str] =
    &["id", "name", "person", "status", "scopes", "agents", "tools", "expires_at"];

#[derive(Args)]
pub(crate) struct KeyArgs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum Action {
    /// Create a key, and print it this once
    Create(NewKey),
    /// List your keys; an admin gets everyone's
    List {
        /// Only this person's
        #[arg(long, value_name = "ID")]
        person: Option<String>,
    },
    /// Give a key a new secret, and print it this once
    Rotate { id: String },
    /// Make a key, and its conversations, a person's
    Attach { id: String, person: String },
    /// Revoke a key
    Revoke { id: String },
}

#[derive(Args)]
struct NewKey {
    /// Who or what it is for
    name: String,
    /// The person whom it acts for [default: you, if you are one]
    #[arg(long, value_name = "ID")]
    person: Option<String>,
    /// For an admin: make it no person's, as for a service
    #[arg(long, conflicts_with = "person")]
    no_person: bool,
    /// Any of read, write, approve and admin, with commas between
    #[arg(long, alias = "scope", value_delimiter = ',', default_value = "read")]
    scopes: Vec<Scope>,
    /// Limit it to this agent's tools; may be repeated
    #[arg(long, alias = "agents", value_name = "ID")]
    agent: Vec<String>,
    /// Limit it to the tools that match this glob; may be repeated
    #[arg(long, alias = "tools", value_name = "GLOB")]
    tool: Vec<String>,
    /// How long it lasts [default: 90d]
    #[arg(long, value_name = "TIME")]
    expires_in: Option<String>,
}

pub(crate) fn run(KeyArgs { action, client }: &KeyArgs) -> ExitCode {
    client.run(GATEWAY_PORT, async |gateway| match action {
        Action::Create(new) => {
            let request = gateway.request(Method::POST, &["keys"]).json(&new.body());
            print_secret(&gateway.json(request).await?, "Created", client.json)
        }
        Action::List { person } => {
            let filter = Vec::from_iter(person.as_deref().map(|id| ("person", id)));
            Ok(print_list(
                &list_all(&gateway, "keys", &filter).await?,
                "keys",
                COLUMNS,
                client.json,
            )?)
        }
        Action::Rotate { id } => {
            let request = gateway.request(Method::POST, &["keys", id, "rotate"]);
            print_secret(&gateway.json(request).await?, "Rotated", client.json)
        }
        Action::Attach { id, person } => {
            let request =
                gateway.request(Method::PATCH, &["keys", id]).json(&json!({"person": person}));
            Ok(print_one(gateway.json(request).await?, COLUMNS, client.json)?)
        }
        Action::Revoke { id } => remove(&gateway, &["keys", id], "Revoked", client.json).await,
    })
}

impl NewKey {
    fn body(&self) -> Value {
        let Self { name, person, no_person, scopes, agent, tool, expires_in } = self;
        let mut body = json!({
            "name": name, "scopes": scopes, "agents": agent, "tools": tool, "expires_in": expires_in,
        });
        if person.is_some() || *no_person {
            body["person"] = json!(person);
        }
        body
    }
}

/// Standard output has the key alone, for `$(...)`.
fn print_secret(key: &Value, verb: &str, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        return Ok(say(key.to_string())?);
    }
    let [id, expires_at] = ["id", "expires_at"].map(|field| printable(&cell(&key[field])));
    eprintln!("{verb} the key {id}, which expires at {expires_at}. It is not shown again.");
    Ok(say(cell(&key["key"]))?)
}
