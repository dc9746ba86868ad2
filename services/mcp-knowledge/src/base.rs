//! The knowledge base: a store together with the embedder that its vectors come from.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use toolyard_retrieval::{EmbedError, Embedder};
use toolyard_tools::ToolError;
use toolyard_tools::paging::{PageSize, bad_cursor};

use crate::formats::Parser;
use crate::store::{Model, Result, Store, Summary};
use crate::writer::{Writer, mismatch};

pub(crate) struct KnowledgeBase {
    pub store: Arc<dyn Store>,
    pub writer: Writer,
    pub embedder: Embedder,
    pub model: Model,
    pub parser: Parser,
}

impl KnowledgeBase {
    /// Fails if the store's vectors are another model's. An empty store takes on any model.
    pub(crate) async fn open(store: Arc<dyn Store>, embedder: Embedder) -> Result<Self> {
        let base = Self::unchecked(store, embedder).await?;
        if base.store.model().await? != base.model && base.store.count(&[]).await? == 0 {
            base.writer.set_model(&base.model.name, base.model.dimension, false).await?;
        }
        base.check_model().await?;
        base.store.index_vectors(base.model.dimension).await?;
        Ok(base)
    }

    pub(crate) async fn unchecked(store: Arc<dyn Store>, embedder: Embedder) -> Result<Self> {
        let dimension = embedder.dimension().await.map_err(embed_error)?;
        let model = Model { name: embedder.model().to_owned(), dimension, stale_through: 0 };
        let (writer, parser) = (Writer::new(store.clone()), Parser::default());
        Ok(Self { writer, store, embedder, model, parser })
    }

    /// Fails if the store is down, or has been reindexed since this process opened it.
    pub(crate) async fn check_model(&self) -> Result<()> {
        let stored = self.store.model().await?;
        if stored == self.model { Ok(()) } else { Err(mismatch(&stored, &self.model)) }
    }

    /// An endpoint may begin to serve another model under the same name.
    pub(crate) fn check_vector(&self, vector: &[f32]) -> Result<()> {
        if vector.len() == self.model.dimension {
            return Ok(());
        }
        Err(mismatch(&self.model, &Model { dimension: vector.len(), ..self.model.clone() }))
    }

    pub(crate) async fn summary(&self, id: &str) -> Result<Summary> {
        self.store.summary(id).await?.ok_or_else(|| not_found(id))
    }

    /// Up to `limit` documents in the order of their ids, and the cursor of the rest.
    pub(crate) async fn page(
        &self,
        tags: &[String],
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<Summary>, Option<String>)> {
        let after = URL_SAFE_NO_PAD.decode(cursor.unwrap_or_default()).ok();
        let after = after.and_then(|id| String::from_utf8(id).ok()).ok_or_else(bad_cursor)?;
        let size = PageSize::new(limit);
        let fetched = self.store.list(tags, &after, size.to_fetch() as usize).await?;
        Ok(size.cut(fetched, |last| URL_SAFE_NO_PAD.encode(&last.id)))
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<()> {
        if self.writer.delete(&self.model, id).await? { Ok(()) } else { Err(not_found(id)) }
    }
}

pub(crate) fn embed_error(error: EmbedError) -> ToolError {
    ToolError::unavailable(error.to_string())
}

pub(crate) fn changed(id: &str) -> ToolError {
    ToolError::conflict(format!(
        "The document {id:?} changed meanwhile; read it again from the start."
    ))
}

fn not_found(id: &str) -> ToolError {
    ToolError::not_found(format!("There is no document with the id \"{id:.200}\"."))
}
