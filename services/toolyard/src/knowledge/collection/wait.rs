//! Following a sync to its end.

use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{read, view};
use crate::{
    client::Client,
    output::{cell, printable},
};

const POLL: Duration = Duration::from_millis(400);

#[derive(Args)]
pub(super) struct WaitArgs {
    /// Return as soon as the sync is queued
    #[arg(long)]
    no_wait: bool,
    /// Stop waiting for the sync after this long; it goes on
    #[arg(long, value_name = "TIME", default_value = "6h", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

impl WaitArgs {
    /// Shows `collection` once its sync has ended, and fails unless that succeeded.
    pub(super) async fn conclude(
        &self,
        backend: &Client,
        collection: Value,
        as_json: bool,
    ) -> anyhow::Result<()> {
        if self.no_wait || collection["sync"].is_null() {
            return Ok(view::show(&collection, as_json)?);
        }
        let name = cell(&collection["name"]);
        let waited = timeout(self.timeout, until_idle(backend, &name, collection)).await;
        let collection = waited.context("--timeout has passed").flatten().with_context(|| {
            format!("stopped waiting for the sync, which `toolyard collection show {name}` follows")
        })?;
        view::show(&collection, as_json)?;
        let last = &collection["sync"]["last"];
        let cause = printable(&cell(&last["error"]));
        match last["status"].as_str() {
            Some("succeeded") => Ok(()),
            Some("held") => bail!(
                "The sync was held. {cause}\nTo remove them: toolyard collection sync {name} --confirm"
            ),
            Some(_) => bail!("The sync failed. {cause}"),
            None => bail!("The collection lost its source before the sync ended."),
        }
    }
}

async fn until_idle(backend: &Client, name: &str, mut collection: Value) -> anyhow::Result<Value> {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    while collection["sync"]["state"].as_str().is_some_and(|state| state != "idle") {
        spinner.set_message(printable(&view::state(&collection["sync"])));
        sleep(POLL).await;
        collection = read(backend, name).await?;
    }
    Ok(collection)
}
