//! Bringing the index up to date. A document never changes under its revision, so that is all about
//! which revisions the store has.

use std::collections::{BTreeMap, HashSet};

use toolyard_index::{Document, Index, Passage};

use super::SearchIndex;
use super::searching::key_of;
use crate::store::{Model, Progress, Result, Revision, Summary};

const DOCUMENTS_PER_READ: usize = 500;
const CHUNKS_PER_READ: usize = 2000;

pub(super) struct Loaded {
    model: Model,
    /// The revision of the newest document that was read.
    through: Revision,
}

impl SearchIndex {
    /// Returns how far the index has got, which is at least to `progress`.
    pub(super) async fn load(
        &self,
        loaded: &mut Option<Loaded>,
        mut progress: Progress,
        is_doubted: bool,
    ) -> Result<Progress> {
        if loaded.as_ref().is_some_and(|it| !it.leads_to(&progress)) {
            // Either it was read before another search caught up, or the store has been put back.
            progress = self.store.progress().await?;
        }
        let loaded = match loaded {
            Some(loaded) if loaded.leads_to(&progress) => loaded,
            _ => {
                self.empty(progress.model.dimension).await?;
                loaded.insert(Loaded { model: progress.model.clone(), through: 0 })
            }
        };
        let newer = self.add_after(&mut loaded.through, progress.revision).await?;
        // A replaced document made way for its successor. A deleted one shows only in the count.
        if is_doubted
            || self.change(|index| Ok(index.documents())).await? != progress.documents + newer
        {
            self.compare().await?;
        }
        self.change(Index::tidy).await.map(|()| progress)
    }

    async fn empty(&self, dimension: usize) -> Result<()> {
        let file = self.graph_file.clone().filter(|file| file.exists());
        self.change(move |index| {
            let restored = file.and_then(|file| {
                let restored = Index::with_graph(dimension, &file);
                restored
                    .inspect_err(|cause| tracing::info!(%cause, "the saved graph is not used"))
                    .ok()
            });
            *index = restored.unwrap_or_else(|| Index::new(dimension));
            Ok(())
        })
        .await
    }

    /// Adds the documents after `through`, and moves it on. Says by how many those that were written
    /// after `revision` raised the count.
    async fn add_after(&self, through: &mut Revision, revision: Revision) -> Result<usize> {
        let mut newer = 0;
        loop {
            let mut page = self.store.written_after(*through, DOCUMENTS_PER_READ).await?;
            let is_last = page.len() < DOCUMENTS_PER_READ;
            while !page.is_empty() {
                let documents = self.read_whole(take_batch(&mut page)).await?;
                let last = documents.keys().next_back().copied();
                newer += self.change(move |index| insert(index, documents, revision)).await?;
                *through = last.unwrap_or(*through);
            }
            if is_last {
                return Ok(newer);
            }
        }
    }

    /// Drops the documents that the store no longer has, and reads any that were passed over.
    async fn compare(&self) -> Result<()> {
        let revisions = self.store.revisions().await?;
        let compare = move |index: &mut Index| {
            let stored: HashSet<_> = revisions.iter().copied().map(key_of).collect();
            index.retain(|key| stored.contains(&key))?;
            Ok(revisions.into_iter().filter(|it| !index.holds(key_of(*it))).min())
        };
        let Some(missing) = self.change(compare).await? else { return Ok(()) };
        self.add_after(&mut (missing - 1), Revision::MAX).await.map(drop)
    }

    /// One that is removed meanwhile gets empty passages, until the next search drops it.
    async fn read_whole(&self, summaries: Vec<Summary>) -> Result<BTreeMap<Revision, Document>> {
        let revisions: Vec<_> = summaries.iter().map(|summary| summary.revision).collect();
        let documents = summaries.into_iter().map(|summary| {
            let Summary { revision, id, collection, tags, updated_at, chunks, .. } = summary;
            let passages = vec![Passage::default(); chunks];
            (
                revision,
                Document { key: key_of(revision), id, collection, tags, updated_at, passages },
            )
        });
        let mut documents: BTreeMap<_, _> = documents.collect();
        for (key, terms, vector) in self.store.searchable(&revisions).await? {
            let document = documents.get_mut(&key.revision());
            if let Some(passage) = document.and_then(|it| it.passages.get_mut(key.position())) {
                *passage = Passage { terms, vector };
            }
        }
        Ok(documents)
    }
}

impl Loaded {
    fn leads_to(&self, progress: &Progress) -> bool {
        self.model == progress.model && self.through <= progress.revision
    }
}

/// The first documents of the page: at least one, and otherwise no more chunks than a read may have.
fn take_batch(page: &mut Vec<Summary>) -> Vec<Summary> {
    let mut chunks = 0;
    let fitting = page.iter().take_while(|summary| {
        chunks += summary.chunks;
        chunks <= CHUNKS_PER_READ
    });
    let count = fitting.count().max(1);
    page.drain(..count).collect()
}

/// Says by how many the documents that are newer than `revision` raised the count.
fn insert(
    index: &mut Index,
    documents: BTreeMap<Revision, Document>,
    revision: Revision,
) -> anyhow::Result<usize> {
    let mut newer = 0;
    for (own, document) in documents {
        if !index.holds(document.key) {
            let before = index.documents();
            index.insert(document)?;
            newer += usize::from(own > revision && index.documents() > before);
        }
    }
    Ok(newer)
}
