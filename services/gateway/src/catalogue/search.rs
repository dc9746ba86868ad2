//! Ranks tools for a query: by words and by meaning, or by words alone until they are embedded.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::{
    sync::{Notify, OnceCell, watch},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use toolyard_retrieval::{Bm25, CompactVector, EmbedError, Embedder, fuse_weighted};
use toolyard_runtime::{Check, HealthCheck};
use toolyard_tools::ToolError;

use super::{Catalogue, Snapshot, lookups};

/// The start of a description says what a tool is for; the rest is mostly detail.
const LONGEST_TEXT: usize = 1000;
/// A request seldom has the words of a tool's short description, so meaning counts for more.
const SHARE_OF_WORDS: f32 = 0.35;
const BATCH: usize = 16;
/// A query waits for the embedding of this many tools, but no longer than `PATIENCE`.
const FEW: usize = 64;
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_secs(30);

pub(crate) struct Search {
    embedder: Embedder,
    /// How many tools are still to be embedded, or why they cannot be.
    backlog: watch::Sender<Result<usize, String>>,
    wanted: Notify,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ranking {
    Hybrid,
    Lexical,
}

/// One snapshot's indexes, each filled in later.
#[derive(Default)]
pub(super) struct Index {
    words: OnceCell<Bm25>,
    vectors: OnceLock<Vec<Arc<CompactVector>>>,
}

impl Search {
    /// Embeds the catalogue's tools in the background, until `stopping`.
    pub(crate) fn start(
        embedder: Embedder,
        catalogue: Arc<Catalogue>,
        stopping: CancellationToken,
    ) -> Arc<Self> {
        let search =
            Arc::new(Self { embedder, backlog: watch::Sender::new(Ok(0)), wanted: Notify::new() });
        tokio::spawn(stopping.run_until_cancelled_owned(search.clone().keep_embedding(catalogue)));
        search
    }

    /// Puts `candidates` in order, best first. The tool that `query` names comes before all.
    pub(crate) async fn rank(
        &self,
        snapshot: &Arc<Snapshot>,
        candidates: &mut Vec<usize>,
        query: &str,
    ) -> Result<Ranking, ToolError> {
        let query = &query[..query.floor_char_boundary(LONGEST_TEXT)];
        let index_words = || {
            let snapshot = snapshot.clone();
            tokio::task::spawn_blocking(move || Bm25::new(texts(&snapshot)))
        };
        let (words, meaning) = tokio::join!(
            snapshot.index.words.get_or_try_init(index_words),
            self.similarities(snapshot, candidates, query),
        );
        let scores = words.map_err(ToolError::internal)?.scores(query);
        let ranking = if meaning.is_some() { Ranking::Hybrid } else { Ranking::Lexical };
        let words = candidates.iter().map(|&at| (at, scores[at]));
        let mut ranked = fuse_weighted(SHARE_OF_WORDS, words, meaning.unwrap_or_default());
        lookups::promote(&mut ranked, &snapshot.specs);
        *candidates = ranked.into_iter().map(|(position, _)| position).collect();
        let named = snapshot.position_of(query.trim());
        candidates.sort_by_key(|&position| Some(position) != named);
        Ok(ranking)
    }

    async fn similarities(
        &self,
        snapshot: &Snapshot,
        candidates: &[usize],
        query: &str,
    ) -> Option<Vec<(usize, f32)>> {
        let vectors = &snapshot.index.vectors;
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
        Some(candidates.iter().map(|&at| (at, vectors[at].cosine(&query))).collect())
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
        let texts: Vec<String> = texts(snapshot).collect();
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
            snapshot.index.vectors.get_or_init(|| vectors);
        }
        self.backlog.send_modify(|left| *left = Ok(0));
        Ok(())
    }
}

#[async_trait]
impl HealthCheck for Search {
    async fn check(&self) -> Vec<Check> {
        vec![match &*self.backlog.borrow() {
            Ok(_) => Check::healthy("tool-search"),
            Err(cause) => {
                Check::degraded("tool-search", format!("Only words are matched: {cause}."))
            }
        }]
    }
}

/// What each tool is found by.
fn texts(snapshot: &Snapshot) -> impl Iterator<Item = String> {
    snapshot.specs.iter().enumerate().map(|(position, spec)| {
        let keywords = snapshot.owner(position).tools.keywords(&spec.name);
        let name = spec.name.replace(['_', '-'], " ");
        let description = &spec.description[..spec.description.floor_char_boundary(LONGEST_TEXT)];
        format!("{name} {} {description}", keywords.unwrap_or_default())
    })
}
