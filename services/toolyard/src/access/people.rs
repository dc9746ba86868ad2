//! `toolyard person` and `toolyard client`.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};
use toolyard_tools::Scope;

use crate::{
    client::{Client, ClientArgs, GATEWAY_PORT, list_all, remove},
    output::{cell, print_list, print_one, printable, say},
};

const COLUMNS: &[&str] = &["id", "name", "email", "groups", "scopes"];
const CLIENT_COLUMNS: &[&str] = &["id", "name", "scopes", "redirect_uri", "created_at"];

#[derive(Args)]
pub(crate) struct PersonArgs {
    #[command(subcommand)]
    action: PersonAction,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum PersonAction {
    /// Add a person
    Add {
        name: String,
        /// [default: the name in lower case, with hyphens, and an ending if that is taken]
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// List the people
    List,
    /// Change a person; what is not given stays as it is
    Set {
        id: String,
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Print a link that signs a person in once
    Invite {
        id: String,
        /// How long the link lasts, up to 30d [default: 7d]
        #[arg(long, value_name = "TIME")]
        expires_in: Option<String>,
    },
    /// Remove a person, and end all their keys, sessions and clients
    Remove { id: String },
}

#[derive(Args, Serialize)]
struct Fields {
    /// Whoever first signs in at the issuer with this address is this person
    #[arg(long)]
    email: Option<String>,
    /// Their groups, with commas between; '' for none
    #[arg(long, alias = "group", value_delimiter = ',')]
    groups: Option<Vec<String>>,
    /// Any of read, write, approve and admin, with commas between; a new person has all but admin
    #[arg(long, alias = "scope", value_delimiter = ',')]
    scopes: Option<Vec<Scope>>,
}

#[derive(Args)]
pub(crate) struct ClientsArgs {
    #[command(subcommand)]
    action: ClientAction,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum ClientAction {
    /// List the MCP clients and browsers that act for you
    List {
        /// For an admin: list this person's
        #[arg(long, value_name = "ID")]
        person: Option<String>,
    },
    /// End a client's access, or sign a browser out
    Revoke { id: String },
}

pub(crate) fn person(PersonArgs { action, client }: &PersonArgs) -> ExitCode {
    client.run(GATEWAY_PORT, async |gateway| {
        let request = match action {
            PersonAction::Add { name, id, fields } => gateway
                .request(Method::POST, &["people"])
                .json(&fields.body(Some(name), id.as_ref())),
            PersonAction::Set { id, name, fields } => gateway
                .request(Method::PATCH, &["people", id])
                .json(&fields.body(name.as_ref(), None)),
            PersonAction::List => {
                let people = list_all(&gateway, "people", &[]).await?;
                return Ok(print_list(&people, "people", COLUMNS, client.json)?);
            }
            PersonAction::Invite { id, expires_in } => {
                return invite(&gateway, id, expires_in.as_deref(), client.json).await;
            }
            PersonAction::Remove { id } => {
                return remove(&gateway, &["people", id], "Removed", client.json).await;
            }
        };
        Ok(print_one(gateway.json(request).await?, COLUMNS, client.json)?)
    })
}

pub(crate) fn clients(ClientsArgs { action, client }: &ClientsArgs) -> ExitCode {
    client.run(GATEWAY_PORT, async |gateway| match action {
        ClientAction::List { person } => {
            let filter = Vec::from_iter(person.as_deref().map(|id| ("person", id)));
            let clients = list_all(&gateway, "clients", &filter).await?;
            Ok(print_list(&clients, "clients", CLIENT_COLUMNS, client.json)?)
        }
        ClientAction::Revoke { id } => {
            remove(&gateway, &["clients", id], "Revoked", client.json).await
        }
    })
}

/// Standard output has the link alone, for `$(...)`.
async fn invite(
    gateway: &Client,
    id: &str,
    expires_in: Option<&str>,
    as_json: bool,
) -> anyhow::Result<()> {
    let request = gateway.request(Method::POST, &["people", id, "invitations"]);
    let invitation = gateway.json(request.query(&[("expires_in", expires_in)])).await?;
    if as_json {
        return Ok(say(invitation.to_string())?);
    }
    let until = printable(&cell(&invitation["expires_at"]));
    eprintln!("Whoever opens this first, until {until}, is signed in as {}.", printable(id));
    Ok(say(cell(&invitation["url"]))?)
}

impl Fields {
    /// Only what was given.
    fn body(&self, name: Option<&String>, id: Option<&String>) -> Value {
        let mut body = json!(self);
        (body["name"], body["id"]) = (json!(name), json!(id));
        if let Some(groups) = body["groups"].as_array_mut() {
            groups.retain(|group| group != "");
        }
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        body
    }
}
