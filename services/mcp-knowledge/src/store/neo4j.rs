//! The store for replicas: Neo4j with its vector and full-text indexes.
//!
//! ```text
//! (ToolyardDocument)-[:HAS_CHUNK]->(ToolyardChunk)-[:LINKS_TO|MENTIONS]->(ToolyardName)
//! (ToolyardDocument)-[:KNOWN_AS]->(ToolyardName)
//! (ToolyardDocument)-[:HAS_PART]->(ToolyardPart)
//! ```

mod connection;
mod schema;
mod transaction;

use std::ops::Range;

use async_trait::async_trait;
use neo4rs::Query;
use toolyard_tools::ToolError;

pub(crate) use self::connection::Neo4jConfig;
use self::connection::{Connection, cypher};
use self::transaction::Neo4jTransaction;
use super::{
    COUNT_LIMIT, ChunkKey, Hit, Link, Model, Result, Revision, Store, Summary, Transaction, numbers,
};
use crate::document::{Chunk, Passage};
use crate::graph::Name;

/// The vector index is approximate, and finds more of the true nearest when asked for more.
const INDEX_CANDIDATES: usize = 256;

const HAS_TAGS: &str = "all(tag IN $tags WHERE tag IN d.tags)";
/// Neo4j maps a cosine onto the range 0 to 1.
const COSINE: &str = "2 * vector.similarity.cosine(c.vector, $vector) - 1";
/// One row is quicker to send than hundreds.
const HITS: &str = "RETURN collect([key, score]) AS row";
const SUMMARY: &str =
    "[d.revision, d.id, d.title, d.tags, d.fingerprint, d.chunks, d.parts] AS row";

type SummaryRow = (Revision, String, String, Vec<String>, String, usize, usize);

pub(crate) struct Neo4jStore {
    connection: Connection,
}

impl Neo4jStore {
    pub(crate) async fn open(config: &Neo4jConfig) -> Result<Self> {
        let connection = Connection::new(config)?;
        schema::migrate(&connection).await?;
        Ok(Self { connection })
    }

    /// The `query` ends in [`HITS`].
    async fn hits(&self, query: Query) -> Result<Vec<Hit>> {
        let hits: Vec<(i64, f64)> = self.connection.rows(query).await?.pop().unwrap_or_default();
        Ok(hits.into_iter().map(|(key, score)| (ChunkKey(key), score as f32)).collect())
    }

    async fn full_text(&self, lucene: String, tags: &[String], limit: usize) -> Result<Vec<Hit>> {
        // The index can stop early only if none of its matches will be filtered out.
        let options = if tags.is_empty() { "{limit: $limit}" } else { "{}" };
        let query = cypher(format!(
            "CALL db.index.fulltext.queryNodes('toolyard_terms', $query, {options})
             YIELD node AS c, score {} WITH c.key AS key, score LIMIT $limit {HITS}",
            chunk_filter(tags)
        ));
        self.hits(query.param("query", lucene).param("tags", tags).param("limit", limit as i64))
            .await
    }

    async fn summaries(&self, query: Query) -> Result<Vec<Summary>> {
        let rows: Vec<SummaryRow> = self.connection.rows(query).await?;
        let summaries =
            rows.into_iter().map(|(revision, id, title, tags, fingerprint, chunks, parts)| {
                Summary { revision, id, title, tags, fingerprint, chunks, parts }
            });
        Ok(summaries.collect())
    }
}

#[async_trait]
impl Store for Neo4jStore {
    async fn model(&self) -> Result<Model> {
        let query = "MATCH (s:ToolyardState) RETURN [s.model, s.dimension, s.stale_through] AS row";
        let state = self.connection.rows(cypher(query)).await?.pop();
        let (name, dimension, stale_through) = state.ok_or_else(emptied)?;
        Ok(Model { name, dimension, stale_through })
    }

    async fn index_vectors(&self, dimension: usize) -> Result<()> {
        schema::index_vectors(&self.connection, dimension).await
    }

    async fn begin(&self) -> Result<(Box<dyn Transaction>, Revision, Model)> {
        Neo4jTransaction::begin(&self.connection).await
    }

    async fn had_samples(&self) -> Result<bool> {
        let query = cypher("MATCH (s:ToolyardState) RETURN s.had_samples AS row");
        self.connection.rows(query).await?.pop().ok_or_else(emptied)
    }

    async fn note_samples(&self) -> Result<()> {
        let note = cypher("MATCH (s:ToolyardState) SET s.had_samples = true");
        self.connection.rows::<()>(note).await.map(drop)
    }

    async fn summary(&self, id: &str) -> Result<Option<Summary>> {
        let query = cypher(format!("MATCH (d:ToolyardDocument {{id: $id}}) RETURN {SUMMARY}"));
        Ok(self.summaries(query.param("id", id)).await?.pop())
    }

    async fn list(&self, tags: &[String], after_id: &str, limit: usize) -> Result<Vec<Summary>> {
        let query = cypher(format!(
            "MATCH (d:ToolyardDocument) WHERE d.id > $after AND {HAS_TAGS}
             WITH d ORDER BY d.id LIMIT $limit RETURN {SUMMARY}"
        ));
        let query = query.param("tags", tags).param("after", after_id).param("limit", limit as i64);
        self.summaries(query).await
    }

    async fn count(&self, tags: &[String]) -> Result<usize> {
        let query = format!("MATCH (d:ToolyardDocument) WHERE {HAS_TAGS} RETURN count(d) AS row");
        Ok(self.connection.rows(cypher(query).param("tags", tags)).await?.pop().unwrap_or(0))
    }

    async fn text(&self, revision: Revision, parts: Range<usize>) -> Result<Vec<String>> {
        let query = cypher(
            "MATCH (:ToolyardDocument {revision: $revision})-[:HAS_PART]->(p)
             WHERE $start <= p.position < $end RETURN p.text AS row ORDER BY p.position",
        );
        let bounds =
            [("revision", revision), ("start", parts.start as i64), ("end", parts.end as i64)];
        self.connection.rows(query.params(bounds)).await
    }

    async fn chunks(&self, revision: Revision) -> Result<Vec<Chunk>> {
        let query = cypher(
            "MATCH (:ToolyardDocument {revision: $revision})-[:HAS_CHUNK]->(c)
             WITH c ORDER BY c.key
             RETURN [c.section, c.page, c.text, c.vector, COLLECT {
               MATCH (c)-[:LINKS_TO]->(n) RETURN substring(n.key, size($prefix)) ORDER BY n.key
             }] AS row",
        );
        let query = query.param("revision", revision).param("prefix", Name::ADDRESS_PREFIX);
        let rows = self.connection.rows(query).await?.into_iter();
        let chunk =
            |(section, page, text, vector, links)| Chunk { section, page, text, links, vector };
        Ok(rows.map(chunk).collect())
    }

    async fn nearest(&self, vector: &[f32], tags: &[String], limit: usize) -> Result<Vec<Hit>> {
        let search = |scored: String| {
            let query = cypher(format!("{scored} ORDER BY score DESC, key LIMIT $limit {HITS}"));
            query.param("vector", vector).param("tags", tags).param("limit", limit as i64)
        };
        let indexed = search(format!(
            "CALL db.index.vector.queryNodes($index, {INDEX_CANDIDATES}, $vector)
             YIELD node AS c, score {} WITH c.key AS key, 2 * score - 1 AS score",
            chunk_filter(tags)
        ));
        let hits = self.hits(indexed.param("index", schema::vector_index(vector.len()))).await?;
        if hits.len() == limit {
            return Ok(hits);
        }
        // The index knows nothing of tags, so too few of its candidates may have had them.
        let all = search(format!(
            "MATCH (d:ToolyardDocument) WHERE {HAS_TAGS} MATCH (d)-[:HAS_CHUNK]->(c)
             WITH c.key AS key, {COSINE} AS score"
        ));
        self.hits(all).await
    }

    async fn nearest_in(
        &self,
        vector: &[f32],
        tags: &[String],
        of: &[Revision],
    ) -> Result<Vec<Hit>> {
        let query = cypher(format!(
            "MATCH (d:ToolyardDocument) WHERE d.revision IN $revisions AND {HAS_TAGS}
             CALL (d) {{
               MATCH (d)-[:HAS_CHUNK]->(c)
               RETURN c.key AS key, {COSINE} AS score ORDER BY score DESC, key LIMIT 1
             }}
             WITH key, score ORDER BY score DESC, key {HITS}"
        ));
        self.hits(query.param("vector", vector).param("tags", tags).param("revisions", of)).await
    }

    async fn matching(&self, terms: &[String], tags: &[String], limit: usize) -> Result<Vec<Hit>> {
        // Terms hold no quotes.
        self.full_text(format!("\"{}\"", terms.join("\" OR \"")), tags, limit).await
    }

    async fn resembling(&self, term: &str, tags: &[String], limit: usize) -> Result<Vec<Hit>> {
        self.full_text(format!("{term}~2"), tags, limit).await
    }

    async fn passages(&self, keys: &[ChunkKey]) -> Result<Vec<(ChunkKey, Passage)>> {
        let query = cypher(
            "MATCH (d)-[:HAS_CHUNK]->(c:ToolyardChunk) WHERE c.key IN $keys
             RETURN [c.key, d.id, d.title, c.section, c.page, c.text] AS row",
        );
        let rows = self.connection.rows(query.param("keys", numbers(keys))).await?.into_iter();
        let passages = rows.map(|(key, document_id, title, section, page, text)| {
            (
                ChunkKey(key),
                Passage { document_id, title, section, page, text, ..Passage::default() },
            )
        });
        Ok(passages.collect())
    }

    async fn links(&self, from: &[ChunkKey]) -> Result<Vec<Link>> {
        let query = cypher(
            "MATCH (c:ToolyardChunk)-[:LINKS_TO|MENTIONS]->(n)
             WHERE c.key IN $keys AND EXISTS { (n)<-[:KNOWN_AS]-() }
             RETURN [
               c.key,
               n.key,
               COLLECT { MATCH (n)<-[:KNOWN_AS]-(d) RETURN d.revision LIMIT $limit },
               COUNT {
                 MATCH (n)<-[:LINKS_TO|MENTIONS]-()<-[:HAS_CHUNK]-(d) RETURN DISTINCT d LIMIT $limit
               }
             ] AS row",
        );
        let query = query.param("keys", numbers(from)).param("limit", COUNT_LIMIT);
        let rows: Vec<(i64, String, _, _)> = self.connection.rows(query).await?;
        let links = rows.into_iter().map(|(from, name, documents, referrers)| Link {
            from: ChunkKey(from),
            name: Name::from_key(&name),
            documents,
            referrers,
        });
        Ok(links.collect())
    }

    async fn linking_chunks(&self, of: Revision, limit: usize) -> Result<Vec<ChunkKey>> {
        let query = cypher(
            "MATCH (:ToolyardDocument {revision: $of})-[:HAS_CHUNK]->(c)
               -[:LINKS_TO|MENTIONS]->()<-[:KNOWN_AS]-(other)
             WHERE other.revision <> $of RETURN DISTINCT c.key AS row LIMIT $limit
             UNION ALL
             MATCH (:ToolyardDocument {revision: $of})-[:KNOWN_AS]->()
               <-[:LINKS_TO|MENTIONS]-(c)<-[:HAS_CHUNK]-(other)
             WHERE other.revision <> $of RETURN DISTINCT c.key AS row LIMIT $limit",
        );
        let query = query.params([("of", of), ("limit", limit as i64)]);
        Ok(self.connection.rows::<i64>(query).await?.into_iter().map(ChunkKey).collect())
    }
}

/// Keeps the chunks `c` whose document has `$tags`. With none, it spares the lookup of each document.
fn chunk_filter(tags: &[String]) -> String {
    match tags {
        [] => String::new(),
        _ => format!("MATCH (d)-[:HAS_CHUNK]->(c) WHERE {HAS_TAGS}"),
    }
}

fn emptied() -> ToolError {
    ToolError::unavailable(
        "The Neo4j database was emptied; restart the service to set it up again.",
    )
}
