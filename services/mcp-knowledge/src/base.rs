//! The knowledge base: a store together with the embedder that its vectors come from.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use toolyard_retrieval::{EmbedError, Embedder, Reranker};
use toolyard_tools::paging::{PageSize, bad_cursor};
use toolyard_tools::{Caller, ToolError};

use crate::collection::Collection;
use crate::formats::Parser;
use crate::index::SearchIndex;
use crate::rights::{Recent, View};
use crate::store::{Finder, Model, Result, Store, Summary};
use crate::writer::{Removal, Writer, mismatch};

/// How long a search or a health check waits for a model that is being downloaded.
const DOWNLOAD_PATIENCE: Duration = Duration::from_millis(200);

pub(crate) struct KnowledgeBase {
    pub store: Arc<dyn Store>,
    /// Without it, the store's own indexes are searched.
    pub index: Option<Arc<SearchIndex>>,
    pub writer: Writer,
    pub embedder: Embedder,
    pub reranker: Reranker,
    pub parser: Parser,
    pub recent: Recent,
    /// Empty until the embedder's model has been downloaded.
    pub model: OnceCell<Model>,
}

impl KnowledgeBase {
    /// Fails if the store's vectors are another model's, but not if the model cannot be downloaded.
    pub(crate) async fn open(store: Arc<dyn Store>, embedder: Embedder) -> Result<Self> {
        let base = Self::unchecked(store, embedder);
        match base.embedder.dimension().await {
            Ok(dimension) => drop(base.model.set(base.adopt(dimension).await?)),
            Err(error @ EmbedError::Download { .. }) => {
                tracing::warn!(%error, "searches go by words alone, and no document can be added");
            }
            Err(error) => return Err(embed_error(error)),
        }
        Ok(base)
    }

    pub(crate) fn unchecked(store: Arc<dyn Store>, embedder: Embedder) -> Self {
        let (writer, parser) = (Writer::new(store.clone()), Parser::default());
        Self {
            writer,
            index: None,
            store,
            embedder,
            reranker: Reranker::default(),
            parser,
            recent: Recent::default(),
            model: OnceCell::new(),
        }
    }

    pub(crate) async fn model(&self) -> Result<&Model> {
        let adopt =
            || async { self.adopt(self.embedder.dimension().await.map_err(embed_error)?).await };
        self.model.get_or_try_init(adopt).await
    }

    /// Why the embedder cannot be used yet, if it cannot.
    pub(crate) async fn missing_model(&self) -> Option<String> {
        if self.model.initialized() {
            return None;
        }
        match timeout(DOWNLOAD_PATIENCE, self.embedder.dimension()).await {
            Ok(dimension) => dimension.err().map(|error| error.to_string()),
            Err(_) => Some("the embedding model is being downloaded".to_owned()),
        }
    }

    /// An empty store takes on any model.
    async fn adopt(&self, dimension: usize) -> Result<Model> {
        let model = Model { name: self.embedder.model().to_owned(), dimension, stale_through: 0 };
        if self.store.model().await? != model && self.store.count(&View::unrestricted()).await? == 0
        {
            self.writer.set_model(&model.name, dimension, false).await?;
        }
        self.check_stored(&model).await?;
        self.store.index_vectors(dimension).await?;
        Ok(model)
    }

    /// Fails if the store is down, or has been reindexed since this process opened it.
    pub(crate) async fn check_model(&self) -> Result<()> {
        self.check_stored(self.model().await?).await
    }

    async fn check_stored(&self, own: &Model) -> Result<()> {
        check_same(&self.store.model().await?, own)
    }

    /// What finds every document that has been stored so far, by whatever process.
    pub(crate) async fn finder(&self) -> Result<&dyn Finder> {
        let progress = self.store.progress().await?;
        if let Some(own) = self.model.get() {
            check_same(&progress.model, own)?;
        }
        match (&self.index, self.store.finder()) {
            (Some(index), None) => index.catch_up(progress).await.map(|()| &**index as _),
            (Some(index), Some(_)) if index.catch_up_quickly(progress).await? => Ok(&**index),
            (_, own) => own.ok_or_else(|| ToolError::internal("the store has no index")),
        }
    }

    /// An endpoint may begin to serve another model under the same name.
    pub(crate) async fn check_vector(&self, vector: &[f32]) -> Result<()> {
        let model = self.model().await?;
        if vector.len() == model.dimension {
            return Ok(());
        }
        Err(mismatch(model, &Model { dimension: vector.len(), ..model.clone() }))
    }

    pub(crate) async fn summary(&self, view: &View, id: &str) -> Result<Summary> {
        self.store.summary(view, id).await?.ok_or_else(|| not_found(id))
    }

    /// Up to `limit` documents in the order of their ids, and the cursor of the rest.
    pub(crate) async fn page(
        &self,
        view: &View,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<Summary>, Option<String>)> {
        let after = URL_SAFE_NO_PAD.decode(cursor.unwrap_or_default()).ok();
        let after = after.and_then(|id| String::from_utf8(id).ok()).ok_or_else(bad_cursor)?;
        let size = PageSize::new(limit);
        let fetched = self.store.list(view, &after, size.to_fetch() as usize).await?;
        Ok(size.cut(fetched, |last| URL_SAFE_NO_PAD.encode(&last.id)))
    }

    pub(crate) async fn put_collection(&self, collection: Collection, is_new: bool) -> Result<()> {
        collection.check()?;
        self.writer.put_collection(collection, is_new).await?;
        self.rights_now(None).await.map(drop)
    }

    pub(crate) async fn delete(&self, caller: Option<&Caller>, id: &str) -> Result<()> {
        let summary = self.summary(&self.view(caller, &[]).await?, id).await?;
        let from = self.writable(caller, &summary.collection).await?;
        let removal = Removal { id: summary.id, from, is_by_sync: false };
        if self.remove(removal).await? { Ok(()) } else { Err(not_found(id)) }
    }

    /// Says whether there was such a document.
    pub(crate) async fn remove(&self, removal: Removal) -> Result<bool> {
        // Deleting needs no embedder, but must not happen during a reindex.
        let model = match self.model.get() {
            Some(model) => model.clone(),
            None => Model { stale_through: 0, ..self.store.model().await? },
        };
        self.writer.delete(&model, removal).await
    }
}

fn check_same(stored: &Model, own: &Model) -> Result<()> {
    if stored == own { Ok(()) } else { Err(mismatch(stored, own)) }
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
