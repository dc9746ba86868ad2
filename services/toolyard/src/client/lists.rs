//! Reading a service's paged lists, and removing an entry from one.

use reqwest::Method;
use serde_json::{Value, json};

use super::Client;
use crate::output::{items, say};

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
