//! Search over a copy in memory of the chunks' terms, and of their vectors at one byte a dimension.
//!
//! FTS5 could rank the terms, but it reads a row for each chunk that has any of them.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use futures::TryStreamExt;
use indexmap::IndexSet;
use sqlx::{AnyPool, query_as, query_scalar};
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use toolyard_retrieval::{Bm25, CompactVector, spelling};
use toolyard_sql::read_error;
use toolyard_tools::ToolError;

use crate::rights::View;
use crate::store::{ChunkKey, Hit, Result, Revision, vector_from_bytes};

const ROWS_PER_READ: i64 = 1000;

/// The documents to search; `None` stands for all of the view's collections.
pub(super) type Within = Option<HashSet<Revision>>;

/// Every search first catches up with the database, so it sees what other processes wrote.
pub(super) struct Index {
    pool: AnyPool,
    copy: Arc<RwLock<Snapshot>>,
}

/// A chunk has the same position in `keys`, which ascend, and in each of the next three.
#[derive(Default)]
struct Snapshot {
    keys: Vec<ChunkKey>,
    vectors: Vec<CompactVector>,
    terms: Bm25,
    /// Positions in `collection_names`.
    collections: Vec<u32>,
    collection_names: IndexSet<String>,
    revision: Revision,
    removals: i64,
}

impl Index {
    pub(super) fn new(pool: AnyPool) -> Self {
        Self { pool, copy: Arc::default() }
    }

    pub(super) async fn nearest(
        &self,
        vector: &[f32],
        view: &View,
        within: Within,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let (query, view) = (CompactVector::new(vector), view.clone());
        self.search(move |snapshot| {
            let is_readable = snapshot.readable_in(&view);
            snapshot.best(within, limit, |position| {
                is_readable(position).then(|| query.cosine(&snapshot.vectors[position]))
            })
        })
        .await
    }

    pub(super) async fn matching(
        &self,
        terms: Vec<String>,
        view: &View,
        within: Within,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let view = view.clone();
        self.search(move |snapshot| {
            // How rare a term is must not tell what hidden documents say.
            let scores = snapshot.terms.scores_among(&terms, snapshot.readable_in(&view));
            snapshot.best(within, limit, |position| Some(scores[position]).filter(|&it| it > 0.0))
        })
        .await
    }

    pub(super) async fn terms_like(&self, term: String) -> Result<Vec<String>> {
        self.search(move |snapshot| {
            let alike = snapshot.terms.terms().filter(|other| spelling::resemble(&term, other));
            alike.map(str::to_owned).collect()
        })
        .await
    }

    async fn search<T: Send + 'static>(
        &self,
        search: impl FnOnce(&Snapshot) -> T + Send + 'static,
    ) -> Result<T> {
        let snapshot = self.current().await.map_err(read_error)?;
        tokio::task::spawn_blocking(move || search(&snapshot)).await.map_err(ToolError::internal)
    }

    async fn current(&self) -> sqlx::Result<OwnedRwLockReadGuard<Snapshot>> {
        let (revision, removals): (Revision, i64) =
            query_as("SELECT revision, removals FROM state").fetch_one(&self.pool).await?;
        let snapshot = self.copy.clone().read_owned().await;
        if snapshot.revision >= revision {
            return Ok(snapshot);
        }
        drop(snapshot);

        let mut snapshot = self.copy.clone().write_owned().await;
        snapshot.add_new(&self.pool).await?;
        if snapshot.removals < removals {
            let live = query_scalar::<_, Revision>("SELECT revision FROM documents");
            snapshot.retain(&live.fetch(&self.pool).try_collect().await?);
            snapshot.removals = removals;
        }
        snapshot.revision = snapshot.revision.max(revision);
        Ok(snapshot.downgrade())
    }
}

impl Snapshot {
    /// If it is cancelled, the next call goes on where this one stopped.
    async fn add_new(&mut self, pool: &AnyPool) -> sqlx::Result<()> {
        let sql = "SELECT key, vector, (SELECT terms FROM chunk_terms WHERE rowid = key), collection
                   FROM chunks CROSS JOIN documents ON revision = key >> 20 WHERE key > $1 ORDER BY key LIMIT $2";
        loop {
            let last = self.keys.last().map_or(0, |key| key.0);
            let rows =
                query_as::<_, (i64, Vec<u8>, String, String)>(sql).bind(last).bind(ROWS_PER_READ);
            let rows = rows.fetch_all(pool).await?;
            if rows.is_empty() {
                return Ok(());
            }
            for (key, vector, terms, collection) in rows {
                self.collections.push(self.collection_names.insert_full(collection).0 as u32);
                self.keys.push(ChunkKey(key));
                self.vectors.push(CompactVector::new(&vector_from_bytes(&vector)));
                self.terms.push(&terms.split_ascii_whitespace().collect::<Vec<_>>());
            }
        }
    }

    fn retain(&mut self, live: &HashSet<Revision>) {
        let is_live = |key: &ChunkKey| live.contains(&key.revision());
        self.terms.retain(|position| is_live(&self.keys[position]));
        let chunks =
            self.keys.drain(..).zip(self.vectors.drain(..).zip(self.collections.drain(..)));
        (self.keys, (self.vectors, self.collections)) =
            chunks.filter(|(key, _)| is_live(key)).unzip();
    }

    /// Tells by a chunk's position whether it is in one of the view's collections.
    fn readable_in(&self, view: &View) -> impl Fn(usize) -> bool + use<'_> {
        let is_read: Vec<_> =
            self.collection_names.iter().map(|it| view.has_collection(it)).collect();
        move |position| is_read[self.collections[position] as usize]
    }

    /// The chunks of the highest `score`, which takes a position, best first.
    fn best(&self, within: Within, limit: usize, score: impl Fn(usize) -> Option<f32>) -> Vec<Hit> {
        let hit = |position| Some((self.keys[position], score(position)?));
        let mut hits: Vec<Hit> = match within {
            Some(within) => {
                within.into_iter().flat_map(|it| self.positions_of(it)).filter_map(hit).collect()
            }
            None => (0..self.keys.len()).filter_map(hit).collect(),
        };
        let best_first = |a: &Hit, b: &Hit| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if hits.len() > limit {
            hits.select_nth_unstable_by(limit, best_first);
            hits.truncate(limit);
        }
        hits.sort_unstable_by(best_first);
        hits
    }

    fn positions_of(&self, document: Revision) -> Range<usize> {
        let start = self.keys.partition_point(|key| key.revision() < document);
        start..self.keys.partition_point(|key| key.revision() <= document)
    }
}
