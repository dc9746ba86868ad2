//! Cutting a document into chunks, embedding those that are new, and storing it.

use tokio::task::spawn_blocking;
use toolyard_retrieval::language;
use toolyard_tools::ToolError;

use super::{OnProgress, Outcome, Stored};
use crate::base::{KnowledgeBase, embed_error};
use crate::chunking::{Chunker, Earlier};
use crate::document::{Chunk, Document};
use crate::store::{Result, Summary};
use crate::writer::IfExists;

/// Chunks embedded between two reports of progress.
const BATCH: usize = 32;
const NOT_ENGLISH: &str = "Much of the text is not English, which the default embedding model reads \
    poorly. Set TOOLYARD_EMBEDDING_MODEL=ibm-granite/granite-embedding-107m-multilingual, and run \
    `toolyard reindex`.";

impl KnowledgeBase {
    /// Stores a document whose chunks were cut and embedded for another model.
    pub(crate) async fn embed_again(&self, document: Document) -> Result<Stored> {
        let cut = |chunker: &Chunker, chunks| chunker.refit(chunks);
        self.embed_and_put(document, Vec::new(), cut, IfExists::Replace, &|_, _| {}).await
    }

    /// A chunk is embedded together with its document's title.
    pub(super) async fn reusable_chunks(
        &self,
        of: Option<Summary>,
        title: &str,
    ) -> Result<Vec<Chunk>> {
        match of.filter(|of| of.title == title) {
            Some(of) => self.store.chunks(&of).await,
            None => Ok(Vec::new()),
        }
    }

    /// `cut` makes the chunks to embed, given those that the document has now.
    pub(super) async fn embed_and_put(
        &self,
        document: Document,
        earlier: Vec<Chunk>,
        cut: impl FnOnce(&Chunker, Vec<Chunk>) -> Result<Vec<Chunk>> + Send + 'static,
        if_exists: IfExists,
        on_progress: OnProgress<'_>,
    ) -> Result<Stored> {
        let window = self.embedder.window().await.map_err(embed_error)?;
        let cutting = spawn_blocking(move || {
            let (earlier, window) = (&Earlier::new(&earlier), &window);
            let root = document.origin.root(&document.collection);
            let chunker = Chunker {
                document_id: &document.id,
                root,
                earlier,
                title: &document.title,
                window,
            };
            let mut chunks = cut(&chunker, document.chunks)?;
            for chunk in &mut chunks {
                chunk.vector = earlier.vector(&chunk.section, &chunk.text).unwrap_or_default();
            }
            let new = chunks.iter().filter(|chunk| chunk.vector.is_empty());
            let texts: Vec<_> = new.map(|chunk| chunker.embedded_text(chunk)).collect();
            Result::Ok((Document { chunks, ..document }, texts))
        });
        let (mut document, texts) = cutting.await.map_err(ToolError::internal)??;
        if document.chunks.is_empty() {
            return Err(ToolError::invalid("The document has no text."));
        }

        let mut new: Vec<_> =
            document.chunks.iter_mut().filter(|it| it.vector.is_empty()).collect();
        let mut embedded = 0;
        for (chunks, batch) in new.chunks_mut(BATCH).zip(texts.chunks(BATCH)) {
            let vectors = self.embedder.embed_passages(batch).await.map_err(embed_error)?;
            for (chunk, vector) in chunks.iter_mut().zip(vectors) {
                self.check_vector(&vector).await?;
                chunk.vector = vector;
            }
            embedded += batch.len();
            on_progress(embedded, texts.len());
        }
        let is_misread = self.embedder.reads_only_english() && is_largely_foreign(&document.chunks);
        let warnings = Vec::from_iter(is_misread.then(|| NOT_ENGLISH.to_owned()));
        drop(texts);

        let (title, chunks) = (document.title.clone(), document.chunks.len());
        let replaced = self.writer.put(self.model().await?, vec![document], if_exists).await?;
        if let Some(index) = &self.index {
            index.take_in().await;
        }
        let outcome = if replaced { Outcome::Replaced } else { Outcome::Created };
        Ok(Stored { title, chunks, embedded, outcome, warnings })
    }
}

/// Judged by a sample, spread over the document.
fn is_largely_foreign(chunks: &[Chunk]) -> bool {
    let sample = chunks.iter().step_by(chunks.len().div_ceil(BATCH).max(1));
    3 * sample.clone().filter(|chunk| language::is_foreign(&chunk.text)).count() > sample.count()
}
