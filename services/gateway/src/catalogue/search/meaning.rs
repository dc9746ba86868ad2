//! Embeds the catalogue's tools in the background, and compares a query with them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use toolyard_retrieval::{CompactVector, EmbedError, Embedder};
use toolyard_runtime::{Check, HealthCheck};

use super::card::gist;
use crate::catalogue::{Catalogue, Snapshot};

const BATCH: usize = 16;
/// A query waits for the embedding of this many tools, but no longer than `PATIENCE`.
const FEW: usize = 64;
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Meaning {
    embedder: Embedder,
    /// How many tools are still to be embedded, or why they cannot be.
    backlog: watch::Sender<Result<usize, String>>,
    wanted: Notify,
}

impl Meaning {
    pub(super) fn start(
        embedder: Embedder,
        catalogue: Arc<Catalogue>,
        stopping: CancellationToken,
    ) -> Arc<Self> {
        let meaning =
            Arc::new(Self { embedder, backlog: watch::Sender::new(Ok(0)), wanted: Notify::new() });
        tokio::spawn(stopping.run_until_cancelled_owned(meaning.clone().keep_embedding(catalogue)));
        meaning
    }

    /// The cosine of each of `candidates`, in their order, once the tools have been embedded.
    pub(super) async fn similarities(
        &self,
        snapshot: &Snapshot,
        candidates: &[usize],
        query: &str,
    ) -> Option<Vec<f32>> {
        let vectors = &snapshot.indexes.vectors;
        if vectors.get().is_none() {
            self.wanted.notify_one();
            let mut backlog = self.backlog.subscribe();
            let decided =
                backlog.wait_for(|left| vectors.get().is_some() || !matches!(left, Ok(..=FEW)));
            let _ = timeout(PATIENCE, decided).await;
        }
        let vectors = vectors.get()?;
        let query = timeout(PATIENCE, self.embedder.embed_query(query)).await.ok()?.ok()?;
        let query = CompactVector::new(&query);
        Some(candidates.iter().map(|&at| vectors[at].cosine(&query)).collect())
    }

    async fn keep_embedding(self: Arc<Self>, catalogue: Arc<Catalogue>) {
        let mut changes = catalogue.changed.subscribe();
        // With only the built-in tools, the model is not worth its memory until someone searches.
        while catalogue.snapshot().contents.sources.is_empty() {
            tokio::select! {
                () = self.wanted.notified() => break,
                _ = changes.changed() => {}
            }
        }
        let mut known = HashMap::new();
        loop {
            changes.mark_unchanged();
            if let Err(error) = self.embed(&catalogue.snapshot(), &mut known).await {
                if self.backlog.send_replace(Err(error.to_string())).is_ok() {
                    tracing::warn!(%error, "tools are searched by their words alone");
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            } else if changes.changed().await.is_err() {
                return;
            }
        }
    }

    /// Gives up on a snapshot that has been replaced; what it has embedded serves the next.
    async fn embed(
        &self,
        snapshot: &Snapshot,
        known: &mut HashMap<String, Arc<CompactVector>>,
    ) -> Result<(), EmbedError> {
        let texts: Vec<String> = snapshot.specs.iter().map(gist).collect();
        let needed: HashSet<&String> = texts.iter().collect();
        known.retain(|text, _| needed.contains(text));
        let missing: Vec<String> =
            needed.into_iter().filter(|text| !known.contains_key(*text)).cloned().collect();
        for (done, batch) in (0..).step_by(BATCH).zip(missing.chunks(BATCH)) {
            if snapshot.is_stale() {
                return Ok(());
            }
            // A failure stands until a retry has proved it over.
            if done > 0 || self.backlog.borrow().is_ok() {
                self.backlog.send_modify(|left| *left = Ok(missing.len() - done));
            }
            let vectors = self.embedder.embed_passages(batch).await?;
            let vectors = vectors.iter().map(|vector| Arc::new(CompactVector::new(vector)));
            known.extend(batch.iter().cloned().zip(vectors));
        }
        if let Some(vectors) = texts.iter().map(|text| known.get(text).cloned()).collect() {
            snapshot.indexes.vectors.get_or_init(|| vectors);
        }
        self.backlog.send_modify(|left| *left = Ok(0));
        Ok(())
    }
}

#[async_trait]
impl HealthCheck for Meaning {
    async fn check(&self) -> Vec<Check> {
        vec![match &*self.backlog.borrow() {
            Ok(_) => Check::healthy("tool-search"),
            Err(cause) => {
                Check::degraded("tool-search", format!("Only words are matched: {cause}."))
            }
        }]
    }
}
