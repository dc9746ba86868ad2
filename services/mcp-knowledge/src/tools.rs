//! The knowledge base's tools.

use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_tools::paging::bad_cursor;
use toolyard_tools::{CallContext, Effect, LocalTools, Progress, Tool, ToolError};

use crate::base::{KnowledgeBase, changed};
use crate::document::{Label, Passage, clean_tags};
use crate::ingest::{Source, Submission};
use crate::neighbours::Neighbour;
use crate::resources::DocumentResources;
use crate::rights::View;
use crate::search::{Found, Search};
use crate::store::{Result, Revision, Summary};
use crate::writer::IfExists;

const QUERY: Tool = Tool::read_only(
    "query_knowledge_base",
    "Answer a question from the team's documents. Searches the knowledge base by meaning, by \
     keyword and along links between documents, and returns the best passages with their sources.",
);
const SIMILAR: Tool = Tool::read_only(
    "search_similar_content",
    "Find passages or content similar in meaning to a text, by vector search alone. The score is \
     the cosine similarity, so a low best score means that nothing related is stored.",
);
const LIST: Tool = Tool::read_only(
    "list_documents",
    "List the documents that are available in the knowledge base: the id, title and tags of every \
     stored file, and how many there are. It can list only what has changed since a date.",
);
const GET: Tool = Tool::read_only(
    "get_document",
    "Get, open or read the full text of one document by its id. A long one comes in parts.",
);
const ADD: Tool = Tool::additive(
    "add_document",
    "Add, save or create a new document or note in the knowledge base, from a title and its text.",
);
const DELETE: Tool = Tool::destructive(
    "delete_document",
    "Delete or remove one document from the knowledge base by its id, for good.",
)
.idempotent();

pub(crate) fn toolset(base: Arc<KnowledgeBase>, follows_links: bool) -> LocalTools<KnowledgeBase> {
    LocalTools::new(base.clone())
        .with(QUERY, move |base, question, context| query(base, question, context, follows_links))
        .with(SIMILAR, search_similar_content)
        .with(LIST, list_documents)
        .with(GET, get_document)
        .with(ADD, add_document)
        .with(DELETE, delete_document)
        .with_resources(DocumentResources(base))
}

#[derive(Deserialize, JsonSchema)]
struct Question {
    /// The question, or keywords, to search the documents for.
    question: String,
    #[serde(flatten)]
    options: SearchOptions,
    /// The question before, in case this one is a follow-up such as "and dental?".
    context: Option<String>,
    /// Whether a cross-encoder reads the best passages. Without it a search is quicker, and worse.
    #[serde(default = "default_rerank")]
    rerank: bool,
}

fn default_rerank() -> bool {
    true
}

#[derive(Deserialize, JsonSchema)]
struct Similar {
    /// The text to find similar passages to.
    text: String,
    #[serde(flatten)]
    options: SearchOptions,
}

#[derive(Deserialize, JsonSchema)]
struct SearchOptions {
    /// How many passages to return.
    #[serde(default = "default_top_k")]
    #[schemars(range(min = 1, max = 100))]
    top_k: usize,
    /// Search only the documents that have all of these tags.
    tags: Option<Vec<String>>,
    /// Search only these collections.
    collections: Option<Vec<String>>,
}

fn default_top_k() -> usize {
    5
}

#[derive(Serialize, JsonSchema)]
struct Passages {
    /// Best first.
    passages: Vec<Passage>,
}

/// What the caller may read, as far as the request's filters keep it.
async fn view(
    base: &KnowledgeBase,
    context: &CallContext,
    collections: Option<Vec<String>>,
    tags: Option<Vec<String>>,
) -> Result<View> {
    let mut view = base.view(context.caller.as_deref(), &collections.unwrap_or_default()).await?;
    view.tags = clean_tags(tags.iter().flatten())?;
    Ok(view)
}

async fn query(
    base: Arc<KnowledgeBase>,
    asked: Question,
    context: CallContext,
    follows_links: bool,
) -> Result<Found> {
    let SearchOptions { top_k, tags, collections } = asked.options;
    let view = &view(&base, &context, collections, tags).await?;
    let (text, context, reranks) = (&asked.question, asked.context.as_deref(), asked.rerank);
    base.search(&Search { text, context, view, top_k, follows_links, reranks }).await
}

async fn search_similar_content(
    base: Arc<KnowledgeBase>,
    Similar { text, options }: Similar,
    context: CallContext,
) -> Result<Passages> {
    let view = view(&base, &context, options.collections, options.tags).await?;
    Ok(Passages { passages: base.similar(&text, &view, options.top_k).await? })
}

#[derive(Deserialize, JsonSchema)]
struct ListDocuments {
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
struct Documents {
    documents: Vec<Listed>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    document_id: String,
    title: String,
    tags: Vec<String>,
    /// How many passages the document has.
    chunks: usize,
    #[serde(flatten)]
    label: Label,
}

impl From<Summary> for Listed {
    fn from(summary: Summary) -> Self {
        let (label, Summary { id, title, tags, chunks, .. }) = (summary.label(), summary);
        Self { document_id: id, title, tags, chunks, label }
    }
}

async fn list_documents(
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
struct GetDocument {
    /// The id of the document.
    document_id: String,
    /// The `next_cursor` of the previous part.
    cursor: Option<String>,
    /// Also list what it links to, and what links to it.
    links: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct DocumentPart {
    document_id: String,
    title: String,
    tags: Vec<String>,
    #[serde(flatten)]
    label: Label,
    text: String,
    /// Set if more text follows.
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    links: Option<Vec<Neighbour>>,
}

async fn get_document(
    base: Arc<KnowledgeBase>,
    get: GetDocument,
    context: CallContext,
) -> Result<DocumentPart> {
    let view = view(&base, &context, None, None).await?;
    let summary = base.summary(&view, &get.document_id).await?;
    let (revision, part) = match get.cursor.as_deref() {
        None | Some("") => (summary.revision, 0),
        Some(cursor) => parse_cursor(cursor).ok_or_else(bad_cursor)?,
    };
    if revision != summary.revision || part >= summary.parts {
        return Err(changed(&summary.id));
    }
    let text = base.store.text(&summary, part..part + 1).await?.pop();
    let links =
        if get.links == Some(true) { Some(base.neighbours(revision, &view).await?) } else { None };
    Ok(DocumentPart {
        links,
        label: summary.label(),
        text: text.ok_or_else(|| changed(&summary.id))?,
        next_cursor: (part + 1 < summary.parts).then(|| format!("{revision}.{}", part + 1)),
        document_id: summary.id,
        title: summary.title,
        tags: summary.tags,
    })
}

fn parse_cursor(cursor: &str) -> Option<(Revision, usize)> {
    let (revision, part) = cursor.split_once('.')?;
    Some((revision.parse().ok()?, part.parse().ok()?))
}

#[derive(Deserialize, JsonSchema)]
struct AddDocument {
    /// An id that no document has yet. One is made up if it is left out.
    document_id: Option<String>,
    /// The title of the document.
    title: String,
    /// The content, as Markdown or plain text.
    text: String,
    /// Tags to filter by.
    tags: Option<Vec<String>>,
    /// The collection to put it in, if not the default one, which everyone may read.
    collection: Option<String>,
}

async fn add_document(
    base: Arc<KnowledgeBase>,
    add: AddDocument,
    context: CallContext,
) -> Result<Listed> {
    let tags = clean_tags(add.tags.iter().flatten())?;
    let source = Source::Text { title: add.title };
    let collection =
        base.writable(context.caller.as_deref(), &add.collection.unwrap_or_default()).await?;
    let view = collection.view();
    let submission = Submission::new(collection, add.document_id, source, tags, add.text.into());
    let document_id = submission.id.clone();
    let report = |done, total| {
        let (done, total) = (done as f64, Some(total as f64));
        context.progress.report(Progress { done, total, message: None });
    };
    base.ingest(submission, IfExists::Refuse, &report).await?;
    let stored = base.summary(&view, &document_id).await;
    stored.map(Listed::from).map_err(|error| error.with_effect(Effect::Done))
}

#[derive(Deserialize, JsonSchema)]
struct DeleteDocument {
    /// The id of the document.
    document_id: String,
}

#[derive(Serialize, JsonSchema)]
struct Deleted {
    document_id: String,
    deleted: bool,
}

async fn delete_document(
    base: Arc<KnowledgeBase>,
    DeleteDocument { document_id }: DeleteDocument,
    context: CallContext,
) -> Result<Deleted> {
    base.delete(context.caller.as_deref(), &document_id).await?;
    Ok(Deleted { document_id, deleted: true })
}
