//! Adding a document, and deleting one.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_tools::{CallContext, Effect, Progress};

use super::reading::Listed;
use crate::base::KnowledgeBase;
use crate::document::clean_tags;
use crate::ingest::{Source, Submission};
use crate::store::Result;
use crate::writer::IfExists;

#[derive(Deserialize, JsonSchema)]
pub(super) struct AddDocument {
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

pub(super) async fn add_document(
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
pub(super) struct DeleteDocument {
    /// The id of the document.
    document_id: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Deleted {
    document_id: String,
    deleted: bool,
}

pub(super) async fn delete_document(
    base: Arc<KnowledgeBase>,
    DeleteDocument { document_id }: DeleteDocument,
    context: CallContext,
) -> Result<Deleted> {
    base.delete(context.caller.as_deref(), &document_id).await?;
    Ok(Deleted { document_id, deleted: true })
}
