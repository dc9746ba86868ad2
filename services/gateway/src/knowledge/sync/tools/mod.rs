//! Any API or MCP server as a source, through a tool that lists and a tool that reads.

mod definition;

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_tools::{CallContext, JsonObject, Scope, ToolError};
use url::Url;

pub(super) use self::definition::ToolsSource;
use self::definition::{Format, List, Read};
use super::feed::{Feed, File, Item, Listing, Version, digest};
use crate::{
    checkpoint::{Checkpoint, Request},
    sandbox::Outputs,
};

const CALL_TIME: Duration = Duration::from_secs(120);
const LARGEST_REPLY: usize = 16 << 20;
const MOST_PAGES: usize = 10_000;
/// Of all that is kept from the pages until the items are read.
const LARGEST_LISTING: usize = 256 << 20;

/// What the filters pick for one item.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Picked {
    id: Value,
    version: Value,
    title: Value,
    text: Value,
    url: Value,
    arguments: Value,
    item: Value,
}

#[derive(Deserialize)]
struct Page {
    items: Vec<Picked>,
    next: Value,
}

pub(super) struct Tools<'a> {
    source: &'a ToolsSource,
    checkpoint: &'a Checkpoint,
    context: CallContext,
    /// By path.
    listed: HashMap<String, Picked>,
}

impl<'a> Tools<'a> {
    pub(super) fn new(
        source: &'a ToolsSource,
        checkpoint: &'a Checkpoint,
        collection: &str,
    ) -> Self {
        // With this scope the checkpoint refuses a tool that has come to write.
        let mut context = super::context(collection, Scope::Read);
        context.whole_result = Some(LARGEST_REPLY);
        Self { source, checkpoint, context, listed: HashMap::new() }
    }

    async fn call(
        &self,
        tool: &str,
        arguments: &JsonObject,
        item: &Value,
        program: &str,
    ) -> Result<Value, ToolError> {
        let context = self.context.within(CALL_TIME);
        let called = self.checkpoint.run(Request::of_sync(tool), arguments.clone(), &context).await;
        let failed = |error: ToolError| {
            ToolError::unavailable(format!("{tool} failed: {:.500}", error.message))
        };
        let (reply, headers) = called.map_err(failed)?.into_reply();
        let input =
            json!({"reply": reply, "headers": headers, "arguments": arguments, "item": item});
        self.checkpoint.sandbox.filter(program, &input, Outputs::First, &context).await
    }

    fn item(&self, picked: &Picked) -> Result<Item, ToolError> {
        let path = text_of(&picked.id).filter(|id| !id.trim().is_empty());
        let path =
            path.ok_or_else(|| ToolError::invalid("`list.id` gave an item no string or number."))?;
        let stamp = json!([
            self.source.recipe(),
            picked.version,
            picked.title,
            picked.text,
            picked.arguments
        ])
        .to_string();
        let version = match picked.version.is_null() && self.source.read.is_some() {
            true => Version::Unknown,
            false => Version::Stamp(digest(&[stamp.as_bytes()])),
        };
        Ok(Item { path, version, url: web_address(&picked.url) })
    }
}

#[async_trait]
impl Feed for Tools<'_> {
    async fn list(&mut self) -> Result<Listing, ToolError> {
        let (List { tool, arguments, .. }, program) =
            (&self.source.list, self.source.page_program());
        let (mut listing, mut arguments, mut size) = (Listing::default(), arguments.clone(), 0);
        self.listed.clear();
        for _ in 0..MOST_PAGES {
            let page = self.call(tool, &arguments, &Value::Null, &program).await?;
            size += page.to_string().len();
            if size > LARGEST_LISTING {
                return Err(ToolError::invalid(
                    "The list is over the limit of 256 MiB. Pick less in `list.items`.",
                ));
            }
            let Page { items, next } = serde_json::from_value(page).map_err(ToolError::internal)?;
            let (before, on_page) = (listing.items.len(), items.len());
            let mut paths = HashSet::new();
            for picked in items {
                let item = self.item(&picked)?;
                if !paths.insert(item.path.clone()) {
                    return Err(ToolError::invalid(format!(
                        "`list.id` gives two items the id {:?}.",
                        item.path
                    )));
                }
                // An item that is added meanwhile pushes another onto the next page too.
                if !self.listed.contains_key(&item.path) {
                    self.listed.insert(item.path.clone(), picked);
                    listing.add(item)?;
                }
            }
            let previous = arguments.clone();
            match next {
                Value::Null | Value::Bool(false) => return Ok(listing),
                Value::Object(changes) => arguments.extend(changes),
                _ => {
                    return Err(ToolError::invalid(
                        "`list.next` must give an object of arguments, or null.",
                    ));
                }
            }
            if arguments == previous || (on_page > 0 && listing.items.len() == before) {
                return Err(ToolError::invalid(
                    "`list.next` leads to a page that was read already.",
                ));
            }
        }
        Err(ToolError::invalid(format!("`list.next` did not end within {MOST_PAGES} pages.")))
    }

    async fn read(&mut self, item: &Item, _: &[Item]) -> Result<File, ToolError> {
        let listed = self.listed.remove(&item.path).unwrap_or_default();
        let mut read = Picked::default();
        if let Some(Read { tool, .. }) = &self.source.read {
            let no_object = || ToolError::invalid("`read.arguments` must give an object.");
            let program = self.source.read_program();
            let picked = self.call(
                tool,
                listed.arguments.as_object().ok_or_else(no_object)?,
                &listed.item,
                &program,
            );
            read = serde_json::from_value(picked.await?).map_err(ToolError::internal)?;
        }
        let title = text_of(&read.title).or_else(|| text_of(&listed.title));
        let text = text_of(&read.text).or_else(|| text_of(&listed.text));
        let text =
            text.ok_or_else(|| ToolError::invalid("The filter `text` gave no string for it."))?;
        let extension = match self.source.format {
            Format::Markdown => "md",
            Format::Html => "html",
            Format::Text => "txt",
        };
        // An issue may say all that it has to say in its title.
        let text = if text.trim().is_empty() { title.clone().unwrap_or_default() } else { text };
        let changed_at = listed.version.as_str().and_then(|time| time.parse().ok());
        Ok(File {
            name: format!("{}.{extension}", item.file_name()),
            // The mark says that it is UTF-8, whatever a page's own tag claims.
            content: format!("\u{feff}{text}").into_bytes(),
            title,
            url: web_address(&read.url),
            changed_at: changed_at.map(Timestamp::as_millisecond),
        })
    }

    fn may_overlook(&self) -> bool {
        self.source.list.next.is_some()
    }
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The page makes a link of it, so it must be nothing that a browser would run.
fn web_address(value: &Value) -> Option<String> {
    let url = Url::parse(value.as_str().filter(|text| text.len() <= 2048)?).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| url.into())
}
