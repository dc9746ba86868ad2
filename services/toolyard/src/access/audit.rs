//! `toolyard audit`.

use std::process::ExitCode;

use clap::Args;
use reqwest::Method;
use serde::Serialize;

use crate::{
    client::{ClientArgs, GATEWAY_PORT},
    output::{items, print_list, say},
};

const COLUMNS: &[&str] =
    &["time", "caller_name", "action", "tool", "outcome", "duration_ms", "trace_id", "count"];

#[derive(Args)]
pub(crate) struct AuditArgs {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Args, Serialize)]
struct Filter {
    /// Only this caller's, by id or by name
    #[arg(long)]
    caller: Option<String>,
    /// Only this tool's; 'shop__*' stands for all that start so
    #[arg(long)]
    tool: Option<String>,
    /// Only this action, such as call, 'sign in', 'refuse*' or 'DELETE /keys*'
    #[arg(long)]
    action: Option<String>,
    #[arg(long, value_parser = ["ok", "error", "denied", "pending", "unknown"])]
    outcome: Option<String>,
    #[arg(long, value_name = "ID")]
    trace_id: Option<String>,
    /// From this time, such as 2026-01-31T12:00:00Z, or from this long ago, such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time, or to this long ago
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// How many of the newest to print
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
}

pub(crate) fn run(AuditArgs { filter, client }: &AuditArgs) -> ExitCode {
    client.run(GATEWAY_PORT, async |gateway| {
        let page = gateway.json(gateway.request(Method::GET, &["audit"]).query(filter)).await?;
        if client.json {
            return Ok(say(page.to_string())?);
        }
        let records = items(&page["records"]);
        print_list(records, "records", COLUMNS, false)?;
        if let Some(total) = page["total"].as_u64().filter(|_| !page["next_cursor"].is_null()) {
            eprintln!("These are the newest {} of {total}.", records.len());
        }
        Ok(())
    })
}
