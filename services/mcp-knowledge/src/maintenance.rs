//! Work on a whole knowledge base, done on the store itself: export, import and reindex.
//!
//! Each reports how many documents it has got through, and returns how many it wrote.

mod archive;

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use futures::TryStreamExt;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt, Lines};
use toolyard_tools::{ErrorKind, ToolError};

use self::archive::{Line, VERSION};
use crate::Knowledge;
use crate::base::KnowledgeBase;
use crate::collection::DEFAULT;
use crate::document::Document;
use crate::rights::View;
use crate::samples::is_sample;
use crate::store::{Model, Result, Store, Summary, summaries};
use crate::writer::IfExists;

/// Neo4j refreshes its indexes at each commit, which takes longer than writing a short document.
const CHUNKS_IN_A_COMMIT: usize = 1000;

/// Writes the documents of an export, several to a commit.
struct Import {
    base: KnowledgeBase,
    is_same_model: bool,
    had_samples: bool,
    waiting: Vec<Document>,
    written: usize,
}

impl Knowledge {
    /// Writes every document with its vectors. It needs no embedder, and the service may be running.
    pub async fn export(
        &self,
        out: impl AsyncWrite + Unpin,
        on_progress: impl Fn(usize),
    ) -> anyhow::Result<usize> {
        let store = self.open_store().await?;
        closing(&*store, Self::export_from(&*store, out, on_progress)).await
    }

    async fn export_from(
        store: &dyn Store,
        mut out: impl AsyncWrite + Unpin,
        on_progress: impl Fn(usize),
    ) -> anyhow::Result<usize> {
        let model = store.model().await?;
        ensure!(
            !model.name.is_empty(),
            "there is no knowledge base here; check --data-dir or NEO4J_URI"
        );
        let mut write = async |line: Line| {
            let json = serde_json::to_string(&line)? + "\n";
            out.write_all(json.as_bytes()).await.context("cannot write the export")
        };
        let (name, dimension) = (model.name.clone(), model.dimension);
        let had_samples = store.had_samples().await?;
        write(Line::ToolyardKnowledge { version: VERSION, model: name, dimension, had_samples })
            .await?;

        let collections = store.collections().await?;
        for collection in &collections {
            write(Line::Collection(collection.clone())).await?;
        }

        let view = View::unrestricted();
        let (mut summaries, mut documents) = (std::pin::pin!(summaries(store, &view)), 0);
        while let Some(summary) = summaries.try_next().await? {
            let is_listed = collections.iter().any(|it| it.name == summary.collection);
            ensure!(
                is_listed || summary.collection == DEFAULT,
                "a collection was added meanwhile; export again"
            );
            let is_stale = summary.revision <= model.stale_through;
            let Some(mut document) = read_whole(store, summary).await? else { continue };
            if is_stale {
                document.chunks.iter_mut().for_each(|chunk| chunk.vector.clear());
            }
            write(Line::Document(Box::new(document.into()))).await?;
            documents += 1;
            on_progress(documents);
        }
        ensure!(store.model().await? == model, "a reindex ran meanwhile; export again");
        write(Line::End { documents }).await?;
        out.flush().await.context("cannot write the export")?;
        Ok(documents)
    }

    /// Adds an export's documents, replacing those of the same id. Vectors of another model are
    /// made anew. Running it again skips what is already there.
    pub async fn import(
        &self,
        export: impl AsyncBufRead + Unpin,
        on_progress: impl Fn(usize),
    ) -> anyhow::Result<usize> {
        let mut lines = export.lines();
        let header = lines.next_line().await.context("cannot read the export")?.unwrap_or_default();
        let Ok(Line::ToolyardKnowledge { version, model, dimension, had_samples }) =
            serde_json::from_str(&header)
        else {
            bail!("the file was not written by `toolyard export`");
        };
        ensure!(
            version <= VERSION,
            "the export has version {version}; upgrade Toolyard to import it"
        );
        let base = self.open().await?;
        let own = base.model().await?;
        let is_same_model = model == own.name && dimension == own.dimension;

        let store = base.store.clone();
        let mut import =
            Import { base, is_same_model, had_samples, waiting: Vec::new(), written: 0 };
        let importing = async {
            let outcome = import.read(lines, on_progress).await;
            import.commit().await?;
            if import.had_samples {
                store.note_samples().await?;
            }
            outcome.map(|()| import.written)
        };
        closing(&*store, importing).await
    }

    /// Embeds every document with the configured model. If it is stopped, the next run goes on.
    pub async fn reindex(&self, on_progress: impl Fn(usize)) -> anyhow::Result<usize> {
        let store = self.open_store().await?;
        closing(&*store, self.reindex_in(store.clone(), on_progress)).await
    }

    async fn reindex_in(
        &self,
        store: Arc<dyn Store>,
        on_progress: impl Fn(usize),
    ) -> anyhow::Result<usize> {
        let mut base = KnowledgeBase::unchecked(store, self.embedder.clone());
        let (name, dimension) =
            (self.embedder.model().to_owned(), self.embedder.dimension().await?);
        let stored = base.store.model().await?;
        if stored.name != name || stored.dimension != dimension {
            base.writer.set_model(&name, dimension, true).await?;
        }
        let stale_through = base.store.model().await?.stale_through;
        base.model = Model { name: name.clone(), dimension, stale_through }.into();
        base.store.index_vectors(dimension).await?;

        let view = View::unrestricted();
        let (mut summaries, mut embedded) = (std::pin::pin!(summaries(&*base.store, &view)), 0);
        while let Some(summary) = summaries.try_next().await? {
            if summary.revision <= stale_through
                && let Some(document) = read_whole(&*base.store, summary).await?
            {
                let id = document.id.clone();
                base.embed_again(document)
                    .await
                    .with_context(|| format!("cannot reindex {id:?}"))?;
                embedded += 1;
                on_progress(embedded);
            }
        }
        base.check_model().await?;
        base.writer.set_model(&name, dimension, false).await?;
        Ok(embedded)
    }
}

impl Import {
    async fn read(
        &mut self,
        mut lines: Lines<impl AsyncBufRead + Unpin>,
        on_progress: impl Fn(usize),
    ) -> anyhow::Result<()> {
        let (mut read, mut number) = (0, 1);
        while let Some(line) = lines.next_line().await.context("cannot read the export")? {
            number += 1;
            let damaged =
                || format!("line {number} is damaged; the {read} before it were imported");
            let document: Document = match serde_json::from_str(&line).with_context(damaged)? {
                Line::Document(archived) => Document::try_from(*archived).with_context(damaged)?,
                Line::Collection(collection) => {
                    // One that is here already keeps the rights that it has here.
                    match self.base.put_collection(collection, true).await {
                        Err(error) if error.kind != ErrorKind::Conflict => return Err(error.into()),
                        _ => continue,
                    }
                }
                Line::End { documents } if documents == read => return Ok(()),
                _ => bail!(damaged()),
            };
            // An earlier export's header does not say.
            self.had_samples |= is_sample(&document);
            self.add(document).await?;
            read += 1;
            on_progress(read);
        }
        bail!("the export is cut short; its first {read} documents were imported")
    }

    /// Skips a document that the store has in this version.
    async fn add(&mut self, document: Document) -> Result<()> {
        if self.waiting.iter().any(|waiting| waiting.id == document.id) {
            self.commit().await?;
        }
        let old = self.base.store.summary(&View::unrestricted(), &document.id).await?;
        if old.is_some_and(|old| {
            old.fingerprint == document.fingerprint && old.collection == document.collection
        }) {
            return Ok(());
        }
        self.written += 1;
        let dimension = self.base.model().await?.dimension;
        if !self.is_same_model || document.chunks.iter().any(|it| it.vector.len() != dimension) {
            return self.base.embed_again(document).await.map(drop);
        }
        self.waiting.push(document);
        let chunks: usize = self.waiting.iter().map(|it| it.chunks.len().max(1)).sum();
        if chunks >= CHUNKS_IN_A_COMMIT { self.commit().await } else { Ok(()) }
    }

    async fn commit(&mut self) -> Result<()> {
        let documents = std::mem::take(&mut self.waiting);
        if !documents.is_empty() {
            self.base.writer.put(self.base.model().await?, documents, IfExists::Replace).await?;
        }
        Ok(())
    }
}

async fn closing<T>(store: &dyn Store, work: impl Future<Output = T>) -> T {
    let outcome = Box::pin(work).await;
    store.close().await;
    outcome
}

/// One whole version of the document: a later one if it was replaced meanwhile, none if deleted.
async fn read_whole(store: &dyn Store, mut summary: Summary) -> Result<Option<Document>> {
    loop {
        let parts = store.text(&summary, 0..summary.parts).await?;
        let chunks = store.chunks(&summary).await?;
        if parts.len() == summary.parts && chunks.len() == summary.chunks {
            let Summary { id, collection, updated_at, origin, title, tags, fingerprint, .. } =
                summary;
            return Ok(Some(Document {
                id,
                collection,
                updated_at,
                origin,
                title,
                tags,
                fingerprint,
                text: parts.concat(),
                chunks,
            }));
        }
        match store.summary(&View::unrestricted(), &summary.id).await? {
            Some(later) if later.revision > summary.revision => summary = later,
            Some(_) => {
                let message = format!("The store has lost part of the document {:?}.", summary.id);
                return Err(ToolError::unavailable(message));
            }
            None => return Ok(None),
        }
    }
}
