//! The nearest chunks within a view. The vector index knows no filter, so a small view is read
//! whole, and for a large one the index is asked for as many more as the view leaves out.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::filter::{is_wanted, wanted_chunks, within};
use super::finder::{COSINE, HITS};
use super::{Neo4jStore, schema};
use crate::rights::View;
use crate::store::{Hit, Result, Size, Store};

/// The vector index is approximate, and finds more of the true nearest when asked for more.
const INDEX_CANDIDATES: usize = 256;
/// How many chunks can be read and scored in the time that the index takes for one candidate.
const READS_PER_CANDIDATE: usize = 4;
/// A question may be nearer to what the view leaves out than its share suggests.
const WIDENING: usize = 4;
/// The sizes only choose the quicker of two ways, so they may be old.
const SIZES_LAST: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct RecentSizes(Mutex<Option<(Instant, HashMap<String, Size>)>>);

impl Neo4jStore {
    pub(super) async fn nearest_within(
        &self,
        vector: &[f32],
        view: &View,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let search = |scored: String| {
            let text = format!("{scored} ORDER BY score DESC, key LIMIT $limit {HITS}");
            within(view, text).param("vector", vector).param("limit", limit as i64)
        };
        let (seen, all) = self.chunks_seen(view).await?;
        let mut candidates = INDEX_CANDIDATES.saturating_mul(all) / seen.max(1);
        let mut is_worth_asking = seen == all || candidates * READS_PER_CANDIDATE < seen;
        while is_worth_asking {
            let indexed = search(format!(
                "CALL db.index.vector.queryNodes($index, $candidates, $vector)
                 YIELD node AS c, score {} WITH c.key AS key, 2 * score - 1 AS score",
                wanted_chunks(view)
            ));
            let indexed = indexed.param("index", schema::vector_index(vector.len()));
            let asked = candidates.max(INDEX_CANDIDATES) as i64;
            let hits = self.hits(indexed.param("candidates", asked)).await?;
            if hits.len() == limit {
                return Ok(hits);
            }
            candidates = WIDENING * candidates.max(INDEX_CANDIDATES);
            // How few chunks have the tags is not known, and there are often very few.
            is_worth_asking = !view.is_narrowed() && candidates * READS_PER_CANDIDATE < seen;
        }
        let whole = search(format!(
            "MATCH (d:ToolyardDocument) WHERE {} MATCH (d)-[:HAS_CHUNK]->(c)
             WITH c.key AS key, {COSINE} AS score",
            is_wanted(view)
        ));
        self.hits(whole).await
    }

    /// How many chunks the view's collections have, and how many all have.
    async fn chunks_seen(&self, view: &View) -> Result<(usize, usize)> {
        if view.collections().is_none() {
            return Ok((1, 1));
        }
        let recent = self.sizes.0.lock().clone().filter(|(at, _)| at.elapsed() < SIZES_LAST);
        let sizes = match recent {
            Some((_, sizes)) => sizes,
            None => {
                let sizes = self.sizes(&View::unrestricted()).await?;
                *self.sizes.0.lock() = Some((Instant::now(), sizes.clone()));
                sizes
            }
        };
        let seen = sizes.iter().filter(|(name, _)| view.has_collection(name));
        Ok((seen.map(|(_, size)| size.chunks).sum(), sizes.values().map(|size| size.chunks).sum()))
    }
}
