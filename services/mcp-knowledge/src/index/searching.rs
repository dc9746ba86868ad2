//! Searching the index within a caller's view.

use async_trait::async_trait;
use toolyard_index::{Filter, Index, Key};
use toolyard_retrieval::spelling;

use super::SearchIndex;
use crate::rights::View;
use crate::store::{ChunkKey, Finder, Hit, Result, Revision};

impl SearchIndex {
    async fn search(
        &self,
        view: &View,
        search: impl FnOnce(&Index, Filter) -> anyhow::Result<Vec<(Key, f32)>> + Send + 'static,
    ) -> Result<Vec<Hit>> {
        let view = view.clone();
        let hits = self.read(move |index| {
            let (collections, updated_since) = (view.collections(), view.updated_since);
            search(index, Filter { collections, tags: &view.tags, updated_since })
        });
        Ok(hits.await?.into_iter().map(|(key, score)| (ChunkKey(key as i64), score)).collect())
    }
}

#[async_trait]
impl Finder for SearchIndex {
    async fn nearest(&self, vector: &[f32], view: &View, limit: usize) -> Result<Vec<Hit>> {
        let vector = vector.to_vec();
        self.search(view, move |index, filter| index.nearest(&vector, filter, limit)).await
    }

    async fn nearest_in(&self, vector: &[f32], view: &View, of: &[Revision]) -> Result<Vec<Hit>> {
        let (vector, keys) = (vector.to_vec(), Vec::from_iter(of.iter().copied().map(key_of)));
        self.search(view, move |index, filter| index.nearest_in(&vector, filter, &keys)).await
    }

    async fn matching(&self, terms: &[String], view: &View, limit: usize) -> Result<Vec<Hit>> {
        let terms = terms.to_vec();
        self.search(view, move |index, filter| Ok(index.matching(&terms, filter, limit))).await
    }

    async fn resembling(&self, term: &str, view: &View, limit: usize) -> Result<Vec<Hit>> {
        let term = term.to_owned();
        self.search(view, move |index, filter| {
            let alike = index.terms(filter, |other| spelling::resemble(&term, other));
            Ok(index.matching(&alike, filter, limit))
        })
        .await
    }
}

pub(super) fn key_of(document: Revision) -> Key {
    ChunkKey::new(document, 0).0 as Key
}
