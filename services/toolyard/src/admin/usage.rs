//! `toolyard usage` and `toolyard budget`.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use crate::{
    client::{BACKEND_PORT, ClientArgs, list_all_at, remove},
    output::{print_list, print_one},
};

const COLUMNS: &[&str] =
    &["day", "person", "name", "model", "turns", "calls", "input_tokens", "output_tokens"];
const BUDGET_COLUMNS: &[&str] = &["holder", "daily_tokens", "spent_today"];

#[derive(Args)]
pub(crate) struct UsageArgs {
    /// Only this person's
    #[arg(long, value_name = "ID")]
    person: Option<String>,
    #[arg(long)]
    model: Option<String>,
    /// From this day in UTC, such as 2026-01-31
    #[arg(long, value_name = "DAY")]
    since: Option<String>,
    /// Up to this day, and with it
    #[arg(long, value_name = "DAY")]
    until: Option<String>,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Args)]
pub(crate) struct BudgetArgs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum Action {
    /// Set a budget; a group's is one pool for all its members
    Set {
        /// person:ID, group:NAME or key:ID
        holder: String,
        /// Input and output tokens together, in a day of UTC
        daily_tokens: u64,
    },
    /// List the budgets, and what is spent today
    List,
    /// Remove a budget
    Remove { holder: String },
}

pub(crate) fn usage(UsageArgs { person, model, since, until, client }: &UsageArgs) -> ExitCode {
    client.run(BACKEND_PORT, async |backend| {
        let filter = [("person", person), ("model", model), ("since", since), ("until", until)];
        let filter: Vec<_> =
            filter.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))).collect();
        let lines = list_all_at(&backend, &["api", "usage"], &filter).await?;
        let plural = if client.json { "usage" } else { "turns to count" };
        Ok(print_list(&lines, plural, COLUMNS, client.json)?)
    })
}

pub(crate) fn budget(BudgetArgs { action, client }: &BudgetArgs) -> ExitCode {
    client.run(BACKEND_PORT, async |backend| match action {
        Action::Set { holder, daily_tokens } => {
            let request = backend.request(Method::PUT, &["api", "budgets", holder]);
            let budget = backend.json(request.json(&json!({"daily_tokens": daily_tokens}))).await?;
            Ok(print_one(budget, BUDGET_COLUMNS, client.json)?)
        }
        Action::List => {
            let budgets = list_all_at(&backend, &["api", "budgets"], &[]).await?;
            Ok(print_list(&budgets, "budgets", BUDGET_COLUMNS, client.json)?)
        }
        Action::Remove { holder } => {
            remove(&backend, &["api", "budgets", holder], "Removed", client.json).await
        }
    })
}
