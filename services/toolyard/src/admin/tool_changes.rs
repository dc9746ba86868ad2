//! `toolyard server changes` and `toolyard server accept`.

use anyhow::Context;
use reqwest::Method;
use serde_json::json;

use crate::{
    client::{Client, list_all_named},
    output::{cell, say},
};

const ROUTE: &str = "tool-changes";
const SHORT_DIGEST: usize = 12;

pub(crate) async fn show(gateway: &Client, as_json: bool) -> anyhow::Result<()> {
    let changes = list_all_named(gateway, &[ROUTE], "changes", &[]).await?;
    if as_json {
        return Ok(say(json!({"changes": changes}).to_string())?);
    }
    if changes.is_empty() {
        say("No server has changed a tool.")?;
    }
    for change in &changes {
        let [tool, kind, time, digest] =
            ["tool", "kind", "noticed_at", "digest"].map(|it| cell(&change[it]));
        say(format!(
            "{tool} was {kind}, as noticed at {time}.\n{}",
            change["diff"].as_str().unwrap_or_default()
        ))?;
        if change["withheld"] == true {
            say(format!(
                "It is withheld. To serve it, run: toolyard server accept {tool} {digest:.SHORT_DIGEST$}\n"
            ))?;
        }
    }
    Ok(())
}

pub(crate) async fn accept(
    gateway: &Client,
    tool: &str,
    digest: &str,
    as_json: bool,
) -> anyhow::Result<()> {
    let changes = list_all_named(gateway, &[ROUTE], "changes", &[]).await?;
    let change =
        changes.iter().find(|it| it["tool"] == tool && cell(&it["digest"]).starts_with(digest));
    let change = change.filter(|_| digest.len() >= SHORT_DIGEST).with_context(|| {
        format!("{tool} has no change with that digest; `toolyard server changes` shows what waits")
    })?;
    let request = gateway.request(Method::POST, &[ROUTE, tool, "accept"]);
    gateway.send(request.json(&json!({"digest": change["digest"]}))).await?;
    Ok(say(if as_json {
        json!({"accepted": tool}).to_string()
    } else {
        format!("Accepted {tool}.")
    })?)
}
