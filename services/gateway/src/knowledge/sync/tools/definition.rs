//! A source of the kind `tools` as it is written, and the jq programs that are made of its filters.

use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_tools::{JsonObject, Scope, ToolError};

use super::CALL_TIME;
use crate::{
    checkpoint::{Checkpoint, Request},
    knowledge::sync,
};

/// Every filter runs on the reply, or on one of its items, with these variables.
const VARIABLES: &str = ". as {$reply, $headers, $arguments, $item} | $reply";

/// All strings but the tools' names and `format` are jq filters.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::knowledge::sync) struct ToolsSource {
    pub(super) list: List,
    pub(super) read: Option<Read>,
    #[serde(default)]
    pub(super) format: Format,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct List {
    pub(super) tool: String,
    #[serde(default)]
    pub(super) arguments: JsonObject,
    items: Option<String>,
    /// Gives the arguments that differ for the next page, or nothing after the last.
    pub(super) next: Option<String>,
    id: String,
    version: Option<String>,
    title: Option<String>,
    text: Option<String>,
    url: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    pub(super) tool: String,
    /// Makes them from an item of the list.
    arguments: String,
    text: String,
    title: Option<String>,
    url: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    #[default]
    Markdown,
    Html,
    Text,
}

impl ToolsSource {
    pub(in crate::knowledge::sync) fn checked(self) -> Result<Self, String> {
        match (&self.read, &self.list.text) {
            (None, None) => {
                Err("give `read`, or `list.text` if the list has each item's text".to_owned())
            }
            _ => Ok(self),
        }
    }

    /// Fails unless the tools exist and only read, and the filters compile.
    pub(in crate::knowledge::sync) async fn check(
        &self,
        checkpoint: &Checkpoint,
        collection: &str,
    ) -> Result<(), ToolError> {
        let context = sync::context(collection, Scope::Admin).within(CALL_TIME);
        for tool in [&self.list.tool].into_iter().chain(self.read.as_ref().map(|read| &read.tool)) {
            let target = checkpoint.judge(Request::of_sync(tool), &context).await;
            if target.map_err(|error| ToolError::invalid(error.message))?.writes {
                return Err(ToolError::invalid(format!(
                    "A source's tools must be read-only, and {tool} is not. An MCP server's are only \
                     if it was added with `trust_annotations`."
                )));
            }
        }
        let all =
            self.page_filters().into_iter().chain(self.item_filters()).chain(self.read_filters());
        for (name, filter) in all.filter_map(|(name, filter)| Some((name, filter?))) {
            let compiled = checkpoint
                .sandbox
                .check_filter(&format!("{VARIABLES} | ({filter}\n)"), &context)
                .await;
            compiled.map_err(|error| ToolError::new(error.kind, format!("`{name}`: {error}")))?;
        }
        Ok(())
    }

    fn page_filters(&self) -> [(&str, Option<&str>); 2] {
        [
            ("list.items", self.list.items.as_deref().or(Some(".[]"))),
            ("list.next", self.list.next.as_deref()),
        ]
    }

    fn item_filters(&self) -> [(&str, Option<&str>); 6] {
        let List { id, version, title, text, url, .. } = &self.list;
        [
            ("list.id", Some(id)),
            ("list.version", version.as_deref()),
            ("list.title", title.as_deref()),
            ("list.text", text.as_deref()),
            ("list.url", url.as_deref()),
            ("read.arguments", self.read.as_ref().map(|read| &*read.arguments)),
        ]
    }

    fn read_filters(&self) -> [(&str, Option<&str>); 3] {
        let read = self.read.as_ref();
        [
            ("read.text", read.map(|read| &*read.text)),
            ("read.title", read.and_then(|read| read.title.as_deref())),
            ("read.url", read.and_then(|read| read.url.as_deref())),
        ]
    }

    /// Changes with any filter that a document is made by, so that the change reaches every item.
    pub(super) fn recipe(&self) -> Value {
        json!([self.item_filters(), self.read_filters(), format!("{:?}", self.format)])
    }

    pub(super) fn read_program(&self) -> String {
        format!("{VARIABLES} | {{{}}}", fields(&self.read_filters()))
    }

    pub(super) fn page_program(&self) -> String {
        let [items, next] = self.page_filters();
        let kept = if self.read.is_some() { "item: ., " } else { "" };
        let (items, fields) = (named(items), fields(&self.item_filters()));
        format!(
            "{VARIABLES} | {{items: [{items} | . as $item | {{{kept}{fields}}}], next: [{}][0]}}",
            named(next)
        )
    }
}

/// A filter whose errors say which it is.
fn named((name, filter): (&str, Option<&str>)) -> String {
    format!("(try ({}\n) catch error(\"`{name}` failed: \\(.)\"))", filter.unwrap_or("empty"))
}

/// The fields of a jq object, each with its filter's first output.
fn fields(filters: &[(&str, Option<&str>)]) -> String {
    let field = |&(name, filter): &(&str, _)| {
        format!("{}: [{}][0]", name.rsplit('.').next().unwrap_or(name), named((name, filter)))
    };
    filters.iter().map(field).collect::<Vec<_>>().join(", ")
}
