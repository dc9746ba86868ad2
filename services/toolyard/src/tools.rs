//! `toolyard tools` and `toolyard call`.

use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use reqwest::{Method, StatusCode};
use serde_json::{Map, Value};

use crate::{
    chat::Approval,
    client::{ClientArgs, GATEWAY_PORT, list_all},
    output::{items, print_list, say},
};

const BEST_MATCHES: &str = "10";

#[derive(Args)]
pub(crate) struct ToolsArgs {
    /// Show the ten best matches for this, in place of all tools
    query: Vec<String>,
    /// Show only this API's or server's tools
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Show this tool's description and schemas
    #[arg(long, value_name = "TOOL", conflicts_with_all = ["query", "source"])]
    schema: Option<String>,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Args)]
pub(crate) struct CallArgs {
    /// The tool's name
    tool: String,
    /// Its arguments, as a JSON object
    #[arg(default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    client: ClientArgs,
}

pub(crate) fn list(args: &ToolsArgs) -> ExitCode {
    args.client.run(GATEWAY_PORT, async |gateway| {
        if let Some(tool) = &args.schema {
            let details = gateway.json(gateway.request(Method::GET, &["tools", tool])).await?;
            return print_json(&details, args.client.json);
        }
        let filter = Vec::from_iter(args.source.as_deref().map(|source| ("source", source)));
        let tools = if args.query.is_empty() {
            list_all(&gateway, "tools", &filter).await?
        } else {
            let search = [("query", &*args.query.join(" ")), ("limit", BEST_MATCHES)];
            let request = gateway.request(Method::GET, &["tools"]).query(&filter).query(&search);
            items(&gateway.json(request).await?["tools"]).to_vec()
        };
        Ok(print_list(&tools, "tools", &["name", "summary"], args.client.json)?)
    })
}

pub(crate) fn call(args: &CallArgs) -> ExitCode {
    args.client.run(GATEWAY_PORT, async |gateway| {
        let arguments: Map<String, Value> = serde_json::from_str(&args.arguments)
            .context(r#"the arguments must be one JSON object, such as '{"a": 1, "b": 2}'"#)?;
        let request = gateway.request(Method::POST, &["mcp", "call", &args.tool]).json(&arguments);
        let response = gateway.send(request).await?;
        let is_held = response.status() == StatusCode::ACCEPTED;
        let reply = gateway.read_json(response).await?;
        print_json(&reply, args.client.json)?;
        if is_held { Approval::ensure_none(&reply) } else { Ok(()) }
    })
}

fn print_json(value: &Value, on_one_line: bool) -> anyhow::Result<()> {
    Ok(say(if on_one_line { value.to_string() } else { format!("{value:#}") })?)
}
