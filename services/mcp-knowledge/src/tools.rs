//! The knowledge base's tools.

mod reading;
mod resources;
mod searching;
mod writing;

use std::sync::Arc;

use toolyard_tools::{CallContext, LocalTools, Tool};

use self::reading::{get_document, list_documents};
use self::resources::DocumentResources;
use self::searching::{query, search_similar_content};
use self::writing::{add_document, delete_document};
use crate::base::KnowledgeBase;
use crate::document::clean_tags;
use crate::rights::View;
use crate::store::Result;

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
