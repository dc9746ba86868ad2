//! A server's lists, read so that one untidy entry or cursor costs none of the others.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{ClientRequest, CustomRequest, ErrorCode, ServerCapabilities, Tool},
};
use serde_json::{Value, json};
use tokio::time::Instant;
use toolyard_tools::{JsonObject, Shelf, ToolList};

use super::{
    convert,
    transport::{HasTasks, NEEDS_TASK},
};

const MOST_PAGES: usize = 1000;
const MOST_TOOLS: usize = 50_000;
const MOST_ON_A_SHELF: usize = 10_000;
/// Every client asks for these lists as it connects, and a link's source is found by them.
const SHELF_LIFE: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(5)..=Duration::from_secs(60 * 60);

pub(super) struct Listing {
    pub(super) tools: ToolList,
    /// The tools that can only be called as a task.
    pub(super) tasks: Arc<HashSet<String>>,
    /// How long the server says that the list will hold.
    pub(super) fresh_for: Duration,
}

/// The lists of resources, templates and prompts that were read lately, each with its expiry.
#[derive(Clone, Default)]
pub(super) struct Shelves(Arc<Mutex<BTreeMap<Shelf, Fresh>>>);

type Fresh = (Instant, Vec<Value>);

struct List {
    request: CustomRequest,
    field: &'static str,
    key: &'static str,
    most: usize,
}

pub(super) async fn tools(
    server: &Peer<RoleClient>,
    capabilities: &ServerCapabilities,
) -> Result<Listing, ServiceError> {
    let mut request = CustomRequest::new("tools/list", None);
    if capabilities.extra.contains_key("tasks") {
        request.extensions.insert(HasTasks);
    }
    let (entries, fresh_for) =
        List { request, field: "tools", key: "name", most: MOST_TOOLS }.read(server).await?;
    let tasks = entries.iter().filter(|entry| entry["_meta"][NEEDS_TASK] == true);
    let tasks = Arc::new(tasks.filter_map(|it| Some(it["name"].as_str()?.to_owned())).collect());
    let tools = entries.into_iter().filter_map(tool).map(convert::spec).collect();
    Ok(Listing { tools, tasks, fresh_for })
}

impl Shelves {
    pub(super) async fn read(
        &self,
        server: &Peer<RoleClient>,
        shelf: Shelf,
    ) -> Result<Vec<Value>, ServiceError> {
        if let Some((_, entries)) = self.0.lock().get(&shelf).filter(|it| it.0 > Instant::now()) {
            return Ok(entries.clone());
        }
        let field = match shelf {
            Shelf::Resources => "resources",
            Shelf::Templates => "resourceTemplates",
            Shelf::Prompts => "prompts",
        };
        let request = CustomRequest::new(shelf.method(), None);
        let (entries, fresh_for) =
            List { request, field, key: shelf.key(), most: MOST_ON_A_SHELF }.read(server).await?;
        let expiry = Instant::now() + fresh_for.clamp(*SHELF_LIFE.start(), *SHELF_LIFE.end());
        self.0.lock().insert(shelf, (expiry, entries.clone()));
        Ok(entries)
    }

    pub(super) fn forget(&self) {
        self.0.lock().clear();
    }
}

impl List {
    /// Every page's entries, and how long they will hold. A server without the list has none.
    async fn read(
        mut self,
        server: &Peer<RoleClient>,
    ) -> Result<(Vec<Value>, Duration), ServiceError> {
        let (mut all, mut keys, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut fresh_for = Duration::MAX;
        self.request.params = Some(json!({}));
        while cursors.len() < MOST_PAGES && all.len() < self.most {
            // rmcp's own type for a page refuses all of it over one entry.
            let request = ClientRequest::CustomRequest(self.request.clone());
            let mut page = match server.send_request(request).await {
                Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                    return Ok((all, Duration::ZERO));
                }
                page => json!(page?),
            };
            let Some(Value::Array(entries)) = page.get_mut(self.field).map(Value::take) else {
                return Err(ServiceError::UnexpectedResponse);
            };
            let (before, is_empty) = (all.len(), entries.is_empty());
            let is_new = |entry: &Value| {
                entry[self.key].as_str().is_some_and(|it| keys.insert(it.to_owned()))
            };
            all.extend(entries.into_iter().filter(is_new));
            fresh_for = fresh_for.min(Duration::from_millis(page["ttlMs"].as_u64().unwrap_or(0)));
            let has_advanced = is_empty || all.len() > before;
            match page["nextCursor"].as_str().filter(|next| has_advanced && !next.is_empty()) {
                Some(next) if cursors.insert(next.to_owned()) => {
                    self.request.params = Some(json!({"cursor": next}));
                }
                _ => break,
            }
        }
        Ok((all, fresh_for))
    }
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
