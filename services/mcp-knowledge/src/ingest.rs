//! From a text or a file to a stored document: parse, chunk, embed, commit.

use std::path::Path;

use tokio::task::spawn_blocking;
use toolyard_retrieval::language;
use toolyard_tools::ToolError;

use crate::base::{KnowledgeBase, embed_error};
use crate::chunking::Chunker;
use crate::document::{
    Chunk, Document, check_id, clean_tags, clean_title, derived_id, fingerprint,
};
use crate::store::Result;
use crate::writer::{IfExists, already_exists};

/// Chunks embedded between two reports of progress.
const BATCH: usize = 32;
const NOT_ENGLISH: &str = "Much of the text is not English, which the default embedding model reads \
    poorly. Set TOOLYARD_EMBEDDING_MODEL=ibm-granite/granite-embedding-107m-multilingual, and run \
    `toolyard reindex`.";

pub(crate) struct Submission {
    pub id: String,
    pub source: Source,
    pub tags: Vec<String>,
    pub content: Vec<u8>,
}

pub(crate) enum Source {
    /// Markdown or plain text.
    Text {
        title: String,
    },
    File {
        name: String,
    },
}

#[derive(Debug, PartialEq)]
pub(crate) struct Stored {
    pub title: String,
    pub chunks: usize,
    pub outcome: Outcome,
    /// Sentences about the parts of a file that could not be read, or not well.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Created,
    Replaced,
    Unchanged,
}

/// Told how many chunks are embedded, and how many there are.
pub(crate) type OnProgress<'a> = &'a (dyn Fn(usize, usize) + Send + Sync);

impl Submission {
    pub(crate) fn new(
        id: Option<String>,
        source: Source,
        tags: Vec<String>,
        content: Vec<u8>,
    ) -> Self {
        let id = id.filter(|id| !id.is_empty()).unwrap_or_else(|| match &source {
            Source::Text { title } => derived_id(title, &content),
            Source::File { name } => name.clone(),
        });
        Self { id, source, tags, content }
    }

    fn fingerprint(&self) -> String {
        let (kind, name) = match &self.source {
            Source::Text { title } => ("text", title),
            Source::File { name } => ("file", name),
        };
        let tags = self.tags.iter().map(String::as_bytes);
        fingerprint([kind.as_bytes(), name.as_bytes(), &self.content].into_iter().chain(tags))
    }
}

impl KnowledgeBase {
    pub(crate) async fn ingest(
        &self,
        submission: Submission,
        if_exists: IfExists,
        on_progress: OnProgress<'_>,
    ) -> Result<Stored> {
        check_id(&submission.id)?;
        let fingerprint = submission.fingerprint();
        match self.store.summary(&submission.id).await? {
            Some(_) if if_exists == IfExists::Refuse => return Err(already_exists(&submission.id)),
            Some(old) if old.fingerprint == fingerprint => {
                return Ok(Stored {
                    title: old.title,
                    chunks: old.chunks,
                    outcome: Outcome::Unchanged,
                    warnings: Vec::new(),
                });
            }
            Some(_) if if_exists == IfExists::RefuseChange => {
                return Err(already_exists(&submission.id));
            }
            _ => {}
        }

        let Submission { id, source, tags, content } = submission;
        let (title, parsed) = match source {
            Source::Text { title } => {
                (clean_title(&title)?, self.parser.parse_text(content).await?)
            }
            Source::File { name } => {
                let parsed = self.parser.parse(&name, content).await?;
                let stated = parsed.title.as_deref().and_then(|title| clean_title(title).ok());
                let stem = Path::new(&name).file_stem().unwrap_or_default().to_string_lossy();
                (stated.map_or_else(|| clean_title(&stem), Ok)?, parsed)
            }
        };
        let tags = clean_tags(tags.iter().chain(&parsed.tags))?;
        let document =
            Document { id, title, tags, fingerprint, text: parsed.text, chunks: Vec::new() };
        let cut = move |chunker: &Chunker, _| chunker.chunks(parsed.blocks);
        let stored = self.embed_and_put(document, cut, if_exists, on_progress).await?;
        Ok(Stored { warnings: [parsed.warnings, stored.warnings].concat(), ..stored })
    }

    /// Stores a document whose chunks were cut and embedded for another model.
    pub(crate) async fn embed_again(&self, document: Document) -> Result<Stored> {
        let cut = |chunker: &Chunker, chunks| chunker.refit(chunks);
        self.embed_and_put(document, cut, IfExists::Replace, &|_, _| {}).await
    }

    /// `cut` makes the chunks to embed, given those that the document has now.
    async fn embed_and_put(
        &self,
        mut document: Document,
        cut: impl FnOnce(&Chunker, Vec<Chunk>) -> Result<Vec<Chunk>> + Send + 'static,
        if_exists: IfExists,
        on_progress: OnProgress<'_>,
    ) -> Result<Stored> {
        let window = self.embedder.window().await.map_err(embed_error)?;
        let cutting = spawn_blocking(move || {
            let chunker =
                Chunker { document_id: &document.id, title: &document.title, window: &window };
            document.chunks = cut(&chunker, document.chunks)?;
            let texts: Vec<_> = document.chunks.iter().map(|c| chunker.embedded_text(c)).collect();
            Result::Ok((document, texts))
        });
        let (mut document, texts) = cutting.await.map_err(ToolError::internal)??;
        if texts.is_empty() {
            return Err(ToolError::invalid("The document has no text."));
        }

        let mut done = 0;
        for (chunks, batch) in document.chunks.chunks_mut(BATCH).zip(texts.chunks(BATCH)) {
            let vectors = self.embedder.embed_passages(batch).await.map_err(embed_error)?;
            for (chunk, vector) in chunks.iter_mut().zip(vectors) {
                self.check_vector(&vector).await?;
                chunk.vector = vector;
            }
            done += batch.len();
            on_progress(done, texts.len());
        }
        let is_misread = self.embedder.reads_only_english() && is_largely_foreign(&texts);
        let warnings = Vec::from_iter(is_misread.then(|| NOT_ENGLISH.to_owned()));
        drop(texts);

        let title = document.title.clone();
        let replaced = self.writer.put(self.model().await?, vec![document], if_exists).await?;
        let outcome = if replaced { Outcome::Replaced } else { Outcome::Created };
        Ok(Stored { title, chunks: done, outcome, warnings })
    }
}

/// Judged by a sample, spread over the document.
fn is_largely_foreign(texts: &[String]) -> bool {
    let sample = texts.iter().step_by(texts.len().div_ceil(BATCH).max(1));
    3 * sample.clone().filter(|text| language::is_foreign(text)).count() > sample.count()
}
