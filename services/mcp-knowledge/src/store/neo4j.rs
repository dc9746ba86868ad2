//! The store for replicas: Neo4j with its vector and full-text indexes.
//!
//! ```text
//! (ToolyardDocument)-[:HAS_CHUNK]->(ToolyardChunk)-[:LINKS_TO|MENTIONS]->(ToolyardName)
//! (ToolyardDocument)-[:KNOWN_AS]->(ToolyardName)
//! (ToolyardDocument)-[:HAS_PART]->(ToolyardPart)
//! (ToolyardCollection), which a document names
//! ```

mod connection;
mod filter;
mod finder;
mod nearest;
mod pulse;
mod rows;
mod schema;
mod transaction;

use std::collections::HashMap;
use std::ops::Range;

use async_trait::async_trait;
use neo4rs::Query;
use toolyard_tools::ToolError;

pub(crate) use self::connection::Neo4jConfig;
use self::connection::{Connection, cypher};
use self::filter::{is_readable, is_wanted, unmarked, within};
use self::nearest::RecentSizes;
use self::transaction::Neo4jTransaction;
use super::{
    COUNT_LIMIT, ChunkKey, Finder, Link, Model, Progress, Result, Revision, Size, Store, Summary,
    Transaction, from_json, numbers, passage, progress,
};
use crate::collection::Collection;
use crate::document::{Chunk, Passage};
use crate::graph::Name;
use crate::rights::View;

/// A replica of the first release stores neither a collection nor an origin.
const LABEL: &str = "coalesce(d.collection, 'default'), d.updated_at, coalesce(d.origin, '{}')";

type SummaryRow =
    (Revision, String, String, Vec<String>, String, usize, usize, String, Option<i64>, String);

pub(crate) struct Neo4jStore {
    connection: Connection,
    sizes: RecentSizes,
}

impl Neo4jStore {
    pub(crate) async fn open(config: &Neo4jConfig) -> Result<Self> {
        let connection = Connection::new(config)?;
        schema::migrate(&connection).await?;
        Ok(Self { connection, sizes: RecentSizes::default() })
    }

    async fn summaries(&self, query: Query) -> Result<Vec<Summary>> {
        self.connection.rows(query).await?.into_iter().map(summary).collect()
    }
}

#[async_trait]
impl Store for Neo4jStore {
    async fn progress(&self) -> Result<Progress> {
        let query = cypher(
            "MATCH (s:ToolyardState)
             CALL () { MATCH (d:ToolyardDocument) WHERE d.revision > 0
                       WITH d.revision AS revision ORDER BY revision DESC LIMIT 1
                       RETURN max(revision) AS newest }
             CALL () { MATCH (d:ToolyardDocument) RETURN count(d) AS documents }
             RETURN [s.model, s.dimension, s.stale_through, s.revision, newest, documents] AS row",
        );
        self.connection.rows(query).await?.pop().map(progress).ok_or_else(emptied)
    }

    fn finder(&self) -> Option<&dyn Finder> {
        Some(self)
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

    async fn collections(&self) -> Result<Vec<Collection>> {
        let query = cypher("MATCH (c:ToolyardCollection) RETURN c.record AS row");
        self.connection
            .rows::<String>(query)
            .await?
            .iter()
            .map(|record| from_json(record))
            .collect()
    }

    async fn sizes(&self, view: &View) -> Result<HashMap<String, Size>> {
        let query = format!(
            "MATCH (d:ToolyardDocument) WHERE {}
             WITH coalesce(d.collection, 'default') AS name, count(d) AS documents,
                  sum(d.chunks) AS chunks
             RETURN [name, documents, chunks] AS row",
            is_wanted(view)
        );
        let rows = self.connection.rows(within(view, query)).await?.into_iter();
        Ok(rows.map(|(name, documents, chunks)| (name, Size { documents, chunks })).collect())
    }

    async fn summary(&self, view: &View, id: &str) -> Result<Option<Summary>> {
        let query = summaries_of(&format!("d.id = $id AND {}", is_readable(view)));
        Ok(self.summaries(within(view, query).param("id", id)).await?.pop())
    }

    async fn list(&self, view: &View, after_id: &str, limit: usize) -> Result<Vec<Summary>> {
        let page =
            format!("d.id > $after AND {} WITH d ORDER BY d.id LIMIT $limit", is_wanted(view));
        let query = within(view, summaries_of(&page));
        self.summaries(query.param("after", after_id).param("limit", limit as i64)).await
    }

    async fn count(&self, view: &View) -> Result<usize> {
        let query =
            format!("MATCH (d:ToolyardDocument) WHERE {} RETURN count(d) AS row", is_wanted(view));
        Ok(self.connection.rows(within(view, query)).await?.pop().unwrap_or(0))
    }

    async fn text(&self, of: &Summary, parts: Range<usize>) -> Result<Vec<String>> {
        let query = cypher(
            "MATCH (:ToolyardDocument {revision: $revision})-[:HAS_PART]->(p)
             WHERE $start <= p.position < $end RETURN p.text AS row ORDER BY p.position",
        );
        let bounds =
            [("revision", of.revision), ("start", parts.start as i64), ("end", parts.end as i64)];
        self.connection.rows(query.params(bounds)).await
    }

    async fn chunks(&self, of: &Summary) -> Result<Vec<Chunk>> {
        let query = cypher(
            "MATCH (:ToolyardDocument {revision: $revision})-[:HAS_CHUNK]->(c)
             WITH c ORDER BY c.key
             RETURN [c.section, c.page, c.text, c.vector, COLLECT {
               MATCH (c)-[:LINKS_TO]->(n) RETURN substring(n.key, size($prefix)) ORDER BY n.key
             }] AS row",
        );
        let query = query.param("revision", of.revision).param("prefix", Name::ADDRESS_PREFIX);
        let rows = self.connection.rows(query).await?.into_iter();
        let chunk =
            |(section, page, text, vector, links)| Chunk { section, page, text, links, vector };
        Ok(rows.map(chunk).collect())
    }

    async fn revisions(&self) -> Result<Vec<Revision>> {
        let query =
            "MATCH (d:ToolyardDocument) WHERE d.revision > 0 RETURN collect(d.revision) AS row";
        Ok(self.connection.rows(cypher(query)).await?.pop().unwrap_or_default())
    }

    async fn written_after(&self, revision: Revision, limit: usize) -> Result<Vec<Summary>> {
        let query =
            cypher(summaries_of("d.revision > $after WITH d ORDER BY d.revision LIMIT $limit"));
        self.summaries(query.params([("after", revision), ("limit", limit as i64)])).await
    }

    async fn searchable(&self, of: &[Revision]) -> Result<Vec<(ChunkKey, String, Vec<f32>)>> {
        let query = cypher(
            "MATCH (d:ToolyardDocument)-[:HAS_CHUNK]->(c) USING INDEX d:ToolyardDocument(revision)
             WHERE d.revision IN $revisions RETURN [c.key, c.terms, c.vector] AS row",
        );
        let rows = self.connection.rows(query.param("revisions", of)).await?.into_iter();
        Ok(rows.map(|(key, terms, vector)| (ChunkKey(key), unmarked(terms), vector)).collect())
    }

    async fn passages(&self, view: &View, keys: &[ChunkKey]) -> Result<Vec<(ChunkKey, Passage)>> {
        let query = format!(
            "MATCH (d)-[:HAS_CHUNK]->(c:ToolyardChunk) WHERE c.key IN $keys AND {}
             RETURN [c.key, c.section, c.page, c.text, d.id, d.title, {LABEL}] AS row",
            is_readable(view)
        );
        let rows = self.connection.rows(within(view, query).param("keys", numbers(keys))).await?;
        rows.into_iter().map(passage).collect()
    }

    async fn links(&self, view: &View, from: &[ChunkKey]) -> Result<Vec<Link>> {
        let is_readable = is_readable(view);
        let query = format!(
            "MATCH (c:ToolyardChunk)-[:LINKS_TO|MENTIONS]->(n)
             WHERE c.key IN $keys AND EXISTS {{ (n)<-[:KNOWN_AS]-(d) WHERE {is_readable} }}
             RETURN [
               c.key,
               n.key,
               COLLECT {{
                 MATCH (n)<-[:KNOWN_AS]-(d) WHERE {is_readable} RETURN d.revision LIMIT $limit
               }},
               COUNT {{
                 MATCH (n)<-[:LINKS_TO|MENTIONS]-()<-[:HAS_CHUNK]-(d) WHERE {is_readable}
                 RETURN DISTINCT d LIMIT $limit
               }}
             ] AS row",
        );
        let query = within(view, query).param("keys", numbers(from)).param("limit", COUNT_LIMIT);
        let rows: Vec<(i64, String, _, _)> = self.connection.rows(query).await?;
        let links = rows.into_iter().map(|(from, name, documents, referrers)| Link {
            from: ChunkKey(from),
            name: Name::from_key(&name),
            documents,
            referrers,
        });
        Ok(links.collect())
    }

    async fn linking_chunks(
        &self,
        view: &View,
        of: Revision,
        limit: usize,
    ) -> Result<Vec<ChunkKey>> {
        let is_other = format!("d.revision <> $of AND {}", is_readable(view));
        let query = format!(
            "MATCH (:ToolyardDocument {{revision: $of}})-[:HAS_CHUNK]->(c)
               -[:LINKS_TO|MENTIONS]->()<-[:KNOWN_AS]-(d)
             WHERE {is_other} RETURN DISTINCT c.key AS row LIMIT $limit
             UNION ALL
             MATCH (:ToolyardDocument {{revision: $of}})-[:KNOWN_AS]->()
               <-[:LINKS_TO|MENTIONS]-(c)<-[:HAS_CHUNK]-(d)
             WHERE {is_other} RETURN DISTINCT c.key AS row LIMIT $limit",
        );
        let query = within(view, query).params([("of", of), ("limit", limit as i64)]);
        Ok(self.connection.rows::<i64>(query).await?.into_iter().map(ChunkKey).collect())
    }
}

/// A query for the [`SummaryRow`]s of the documents `d` that meet a condition.
fn summaries_of(condition: &str) -> String {
    format!(
        "MATCH (d:ToolyardDocument) WHERE {condition} RETURN
         [d.revision, d.id, d.title, d.tags, d.fingerprint, d.chunks, d.parts, {LABEL}] AS row"
    )
}

fn summary(row: SummaryRow) -> Result<Summary> {
    let (revision, id, title, tags, fingerprint, chunks, parts, collection, updated_at, origin) =
        row;
    let origin = from_json(&origin)?;
    Ok(Summary {
        revision,
        id,
        title,
        tags,
        fingerprint,
        chunks,
        parts,
        collection,
        updated_at,
        origin,
    })
}

fn emptied() -> ToolError {
    ToolError::unavailable(
        "The Neo4j database was emptied; restart the service to set it up again.",
    )
}
