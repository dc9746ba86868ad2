//! Searching with Neo4j's own vector and full-text indexes.

use async_trait::async_trait;
use neo4rs::Query;

use super::Neo4jStore;
use super::filter::{is_wanted, restricted, wanted_chunks, within};
use crate::rights::View;
use crate::store::{ChunkKey, Finder, Hit, Result, Revision};

/// Neo4j maps a cosine onto the range 0 to 1.
pub(super) const COSINE: &str = "2 * vector.similarity.cosine(c.vector, $vector) - 1";
/// One row is quicker to send than hundreds.
pub(super) const HITS: &str = "RETURN collect([key, score]) AS row";

impl Neo4jStore {
    /// The `query` ends in [`HITS`].
    pub(super) async fn hits(&self, query: Query) -> Result<Vec<Hit>> {
        let hits: Vec<(i64, f64)> = self.connection.rows(query).await?.pop().unwrap_or_default();
        Ok(hits.into_iter().map(|(key, score)| (ChunkKey(key), score as f32)).collect())
    }

    async fn full_text(&self, lucene: String, view: &View, limit: usize) -> Result<Vec<Hit>> {
        // The index can stop early only if none of its matches will be filtered out.
        let options = if view.is_narrowed() { "{}" } else { "{limit: $limit}" };
        let query = within(
            view,
            format!(
                "CALL db.index.fulltext.queryNodes('toolyard_terms', $query, {options})
             YIELD node AS c, score {} WITH c.key AS key, score LIMIT $limit {HITS}",
                wanted_chunks(view)
            ),
        );
        self.hits(query.param("query", restricted(lucene, view)).param("limit", limit as i64)).await
    }
}

#[async_trait]
impl Finder for Neo4jStore {
    async fn nearest(&self, vector: &[f32], view: &View, limit: usize) -> Result<Vec<Hit>> {
        self.nearest_within(vector, view, limit).await
    }

    async fn nearest_in(&self, vector: &[f32], view: &View, of: &[Revision]) -> Result<Vec<Hit>> {
        let is_wanted = is_wanted(view);
        let query = within(
            view,
            format!(
                "MATCH (d:ToolyardDocument) USING INDEX d:ToolyardDocument(revision)
             WHERE d.revision IN $revisions AND {is_wanted}
             CALL (d) {{
               MATCH (d)-[:HAS_CHUNK]->(c)
               RETURN c.key AS key, {COSINE} AS score ORDER BY score DESC, key LIMIT 1
             }}
             WITH key, score ORDER BY score DESC, key {HITS}"
            ),
        );
        self.hits(query.param("vector", vector).param("revisions", of)).await
    }

    async fn matching(&self, terms: &[String], view: &View, limit: usize) -> Result<Vec<Hit>> {
        // Terms hold no quotes.
        self.full_text(format!("\"{}\"", terms.join("\" OR \"")), view, limit).await
    }

    async fn resembling(&self, term: &str, view: &View, limit: usize) -> Result<Vec<Hit>> {
        self.full_text(format!("{term}~2"), view, limit).await
    }
}
