//! A server's list of tools, read so that one untidy entry or cursor costs none of the others.

use std::{collections::HashSet, time::Duration};

use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, Tool},
};
use serde_json::{Value, json};
use toolyard_tools::{JsonObject, ToolList};

use super::convert;

const MOST_PAGES: usize = 1000;
const MOST_TOOLS: usize = 50_000;

pub(super) struct Listing {
    pub(super) tools: ToolList,
    /// How long the server says that the list will hold.
    pub(super) fresh_for: Duration,
}

pub(super) async fn read(server: &Peer<RoleClient>) -> Result<Listing, ServiceError> {
    let (mut tools, mut names, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
    let (mut cursor, mut fresh_for) = (None, Duration::MAX);
    while cursors.len() < MOST_PAGES && tools.len() < MOST_TOOLS {
        let request =
            ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        // rmcp's own type for a page refuses all of it over one tool.
        let mut page = json!(server.send_request(ClientRequest::ListToolsRequest(request)).await?);
        let Some(Value::Array(entries)) = page.get_mut("tools").map(Value::take) else {
            return Err(ServiceError::UnexpectedResponse);
        };
        let (before, is_empty) = (tools.len(), entries.is_empty());
        let entries = entries.into_iter().filter_map(tool).map(convert::spec);
        tools.extend(entries.filter(|spec| names.insert(spec.name.clone())));
        fresh_for = fresh_for.min(Duration::from_millis(page["ttlMs"].as_u64().unwrap_or(0)));
        let next = page["nextCursor"].as_str().filter(|next| !next.is_empty());
        let has_advanced = is_empty || tools.len() > before;
        cursor =
            next.filter(|next| has_advanced && cursors.insert(next.to_string())).map(str::to_owned);
        if cursor.is_none() {
            break;
        }
    }
    Ok(Listing { tools: tools.into(), fresh_for })
}

/// `None` only for an entry with no name. A part that cannot be read is left out.
fn tool(entry: Value) -> Option<Tool> {
    let mut schema = entry["inputSchema"].as_object().cloned().unwrap_or_default();
    tidy(&mut schema);
    let mut tool = Tool::new_with_raw(entry["name"].as_str()?.to_owned(), None, schema);
    tool.title = entry["title"].as_str().map(str::to_owned);
    tool.description = entry["description"].as_str().map(|text| text.to_owned().into());
    tool.output_schema = entry["outputSchema"].as_object().cloned().map(Into::into);
    tool.annotations = serde_json::from_value(entry["annotations"].clone()).ok();
    Some(tool)
}

/// Strict clients refuse a whole list over one of these. PHP, for one, writes an empty object as `[]`.
fn tidy(schema: &mut JsonObject) {
    schema.retain(|keyword, value| match keyword.as_str() {
        "properties" => value.is_object(),
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        _ => true,
    });
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(|all| all.values_mut()) {
        match property {
            Value::Object(inner) => tidy(inner),
            Value::Bool(false) => *property = json!({"not": {}}),
            _ => *property = json!({}),
        }
    }
}
