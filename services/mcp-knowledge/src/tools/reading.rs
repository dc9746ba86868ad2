//! Listing documents, and reading one.

use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_tools::paging::bad_cursor;
use toolyard_tools::{CallContext, ErrorKind, ToolError};

use super::view;
use crate::base::{KnowledgeBase, changed};
use crate::document::Label;
use crate::graph::Neighbour;
use crate::layout::Layout;
use crate::rights::View;
use crate::store::{Result, Revision, Summary};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListDocuments {
    /// List only the documents that have all of these tags.
    tags: Option<Vec<String>>,
    /// List only these collections.
    collections: Option<Vec<String>>,
    /// List only the documents that changed since then: a date or a time in RFC 3339, or a span
    /// before now, such as 7d or 12h.
    updated_since: Option<String>,
    /// The most documents to return.
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = 1000))]
    limit: usize,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

fn default_limit() -> usize {
    50
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Documents {
    documents: Vec<Listed>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Listed {
    document_id: String,
    title: String,
    tags: Vec<String>,
    /// How many passages the document has.
    chunks: usize,
    #[serde(flatten)]
    label: Label,
    /// What of its file could not be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl From<Summary> for Listed {
    fn from(summary: Summary) -> Self {
        let (label, Summary { id, title, tags, chunks, origin, .. }) = (summary.label(), summary);
        Self { document_id: id, title, tags, chunks, label, warnings: origin.warnings }
    }
}

pub(super) async fn list_documents(
    base: Arc<KnowledgeBase>,
    list: ListDocuments,
    context: CallContext,
) -> Result<Documents> {
    let mut view = view(&base, &context, list.collections, list.tags).await?;
    let since = list.updated_since.as_deref().map(str::trim).filter(|text| !text.is_empty());
    view.updated_since = since.map(read_time).transpose()?.map(Timestamp::as_millisecond);
    let page = base.page(&view, list.cursor.as_deref(), list.limit);
    let ((summaries, next_cursor), total) = tokio::try_join!(page, base.store.count(&view))?;
    Ok(Documents {
        documents: summaries.into_iter().map(Listed::from).collect(),
        total,
        next_cursor,
    })
}

/// A time with no offset is in UTC.
fn read_time(text: &str) -> Result<Timestamp> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let ago = || {
        let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
        Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp())
    };
    text.parse().ok().or_else(in_utc).or_else(ago).ok_or_else(|| {
        ToolError::invalid(
            "`updated_since` must be a date such as 2026-03-01, a time such as \
             2026-03-01T09:00:00Z, or a span such as 7d.",
        )
    })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetDocument {
    /// The id of the document.
    document_id: String,
    /// The `next_cursor` of the previous part.
    cursor: Option<String>,
    /// Also list what it links to, and what links to it.
    links: Option<bool>,
    /// A passage's `anchor`, to start at the part that has it.
    anchor: Option<String>,
    /// Also give the `layout`, for showing it.
    layout: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DocumentPart {
    document_id: String,
    title: String,
    tags: Vec<String>,
    #[serde(flatten)]
    label: Label,
    text: String,
    /// Set if more text follows.
    next_cursor: Option<String>,
    /// Set if text comes before.
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_cursor: Option<String>,
    /// What of its file could not be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    links: Option<Vec<Neighbour>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    layout: Option<Layout>,
}

pub(super) async fn get_document(
    base: Arc<KnowledgeBase>,
    get: GetDocument,
    context: CallContext,
) -> Result<DocumentPart> {
    let view = view(&base, &context, None, None).await?;
    match read_part(&base, &view, &get).await {
        // A sync or an upload replaced it between two queries, and nothing of it was read yet.
        Err(error) if error.kind == ErrorKind::Conflict && get.cursor.is_none() => {
            read_part(&base, &view, &get).await
        }
        outcome => outcome,
    }
}

async fn read_part(base: &KnowledgeBase, view: &View, get: &GetDocument) -> Result<DocumentPart> {
    let summary = base.summary(view, &get.document_id).await?;
    let anchor = get.anchor.as_deref().filter(|anchor| !anchor.is_empty());
    let wants_layout = get.layout == Some(true);
    let layout = match wants_layout || anchor.is_some() {
        true => Some(base.layout(&summary, anchor, view).await?),
        false => None,
    };
    let (revision, part) = match get.cursor.as_deref() {
        None | Some("") => (summary.revision, layout.as_ref().map_or(0, Layout::first_part)),
        Some(cursor) => parse_cursor(cursor).ok_or_else(bad_cursor)?,
    };
    if revision != summary.revision || part >= summary.parts {
        return Err(changed(&summary.id));
    }
    let text = base.store.text(&summary, part..part + 1).await?.pop();
    let links =
        if get.links == Some(true) { Some(base.neighbours(revision, view).await?) } else { None };
    Ok(DocumentPart {
        links,
        layout: layout.filter(|_| wants_layout),
        label: summary.label(),
        text: text.ok_or_else(|| changed(&summary.id))?,
        next_cursor: (part + 1 < summary.parts).then(|| format!("{revision}.{}", part + 1)),
        previous_cursor: part.checked_sub(1).map(|before| format!("{revision}.{before}")),
        warnings: summary.origin.warnings,
        document_id: summary.id,
        title: summary.title,
        tags: summary.tags,
    })
}

fn parse_cursor(cursor: &str) -> Option<(Revision, usize)> {
    let (revision, part) = cursor.split_once('.')?;
    Some((revision.parse().ok()?, part.parse().ok()?))
}
