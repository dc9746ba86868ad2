//! Writing to Neo4j.

use async_trait::async_trait;
use neo4rs::{BoltType, Error, Query, Txn};
use serde::de::DeserializeOwned;
use serde_json::json;
use toolyard_tools::Effect;

use super::connection::{Connection, cypher, value};
use super::{emptied, rows, summaries_of, summary};
use crate::collection::Collection;
use crate::graph::Name;
use crate::store::{ChunkKey, Model, Result, Revision, Summary, Transaction, Version, phrase};

/// Rows in one message, which bounds the memory that a long document takes on the way.
const BATCH: usize = 250;

pub(super) struct Neo4jTransaction {
    connection: Connection,
    txn: Txn,
    /// The keys of the names that removed documents were known by or linked to.
    vacated: Vec<String>,
}

impl Neo4jTransaction {
    pub(super) async fn begin(
        connection: &Connection,
    ) -> Result<(Box<dyn Transaction>, Revision, Model)> {
        let txn = connection.start_transaction().await?;
        let mut this = Box::new(Self { connection: connection.clone(), txn, vacated: Vec::new() });
        // Updating the one state node locks it until the transaction ends.
        let lock = cypher(
            "MATCH (s:ToolyardState) SET s.revision = s.revision + 1
             RETURN [s.revision, s.model, s.dimension, s.stale_through] AS row",
        );
        match this.rows(lock).await.and_then(|mut rows| rows.pop().ok_or_else(emptied)) {
            Ok((revision, name, dimension, stale_through)) => {
                Ok((this, revision, Model { name, dimension, stale_through }))
            }
            Err(error) => {
                this.roll_back().await;
                Err(error)
            }
        }
    }

    async fn rows<T: DeserializeOwned>(&mut self, query: Query) -> Result<Vec<T>> {
        let (span, txn) = (self.connection.span(&query), &mut self.txn);
        let rows = async {
            let (mut stream, mut rows) = (txn.execute(query).await?, Vec::new());
            while let Some(row) = stream.next(txn.handle()).await? {
                rows.push(value(&row)?);
            }
            Ok(rows)
        };
        self.connection.finish(span, rows).await
    }

    async fn run(&mut self, query: Query) -> Result<()> {
        self.rows::<()>(query).await.map(drop)
    }

    /// Runs `statement` with `row` bound to each of `rows`.
    async fn for_each(
        &mut self,
        statement: &str,
        mut rows: impl Iterator<Item = BoltType>,
    ) -> Result<()> {
        loop {
            let batch: Vec<BoltType> = rows.by_ref().take(BATCH).collect();
            if batch.is_empty() {
                return Ok(());
            }
            self.run(cypher(format!("UNWIND $rows AS row {statement}")).param("rows", batch))
                .await?;
        }
    }

    async fn drop_unused_names(&mut self) -> Result<()> {
        let statement = "MATCH (n:ToolyardName {key: row})
                         WHERE NOT EXISTS { (n)<-[:KNOWN_AS|LINKS_TO]-() } DETACH DELETE n";
        let vacated = std::mem::take(&mut self.vacated);
        self.for_each(statement, vacated.into_iter().map(BoltType::from)).await
    }
}

#[async_trait]
impl Transaction for Neo4jTransaction {
    async fn set_model(&mut self, model: &Model) -> Result<()> {
        let update = cypher(
            "MATCH (s:ToolyardState)
             SET s += {model: $model, dimension: $dimension, stale_through: $stale_through}",
        );
        let numbers =
            [("dimension", model.dimension as i64), ("stale_through", model.stale_through)];
        self.run(update.param("model", model.name.as_str()).params(numbers)).await
    }

    async fn collection_names(&mut self) -> Result<Vec<String>> {
        self.rows(cypher("MATCH (c:ToolyardCollection) RETURN c.name AS row")).await
    }

    async fn put_collection(&mut self, collection: &Collection) -> Result<()> {
        let put = cypher("MERGE (c:ToolyardCollection {name: $name}) SET c.record = $record");
        let put = put.param("name", collection.name.as_str());
        self.run(put.param("record", json!(collection).to_string())).await
    }

    async fn remove_collection(&mut self, name: &str) -> Result<bool> {
        let is_used = cypher("RETURN EXISTS { (:ToolyardDocument {collection: $name}) } AS row");
        if self.rows::<bool>(is_used.param("name", name)).await? == [true] {
            return Ok(false);
        }
        let delete = cypher("MATCH (c:ToolyardCollection {name: $name}) DELETE c");
        self.run(delete.param("name", name)).await.map(|()| true)
    }

    async fn holder_of(&mut self, id: &str) -> Result<Option<Summary>> {
        let query = cypher(summaries_of("d.id = $id")).param("id", id);
        self.rows(query).await?.pop().map(summary).transpose()
    }

    async fn titles_since(&mut self, revision: Revision) -> Result<Vec<String>> {
        let query = "MATCH (d:ToolyardDocument) USING INDEX d:ToolyardDocument(revision)
                     WHERE d.revision > $since RETURN d.title AS row";
        self.rows(cypher(query).param("since", revision)).await
    }

    async fn is_known(&mut self, name: &Name) -> Result<bool> {
        let query = "RETURN EXISTS { (:ToolyardName {key: $key})<-[:KNOWN_AS]-() } AS row";
        Ok(self.rows::<bool>(cypher(query).param("key", name.key())).await? == [true])
    }

    async fn with_phrase(
        &mut self,
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<(ChunkKey, String)>> {
        let query = cypher(
            "CALL db.index.fulltext.queryNodes('toolyard_terms', $phrase, {limit: $limit})
             YIELD node AS c RETURN [c.key, c.text] AS row",
        );
        let query = query.param("phrase", phrase(terms)).param("limit", limit as i64);
        let rows = self.rows(query).await?;
        Ok(rows.into_iter().map(|(key, text)| (ChunkKey(key), text)).collect())
    }

    async fn remove(&mut self, revision: Revision) -> Result<()> {
        let names = cypher(
            "MATCH (:ToolyardDocument {revision: $old})-[:KNOWN_AS]->(n) RETURN n.key AS row UNION
             MATCH (:ToolyardDocument {revision: $old})-[:HAS_CHUNK]->()-[:LINKS_TO]->(n)
             RETURN n.key AS row",
        );
        let mut names = self.rows(names.param("old", revision)).await?;
        self.vacated.append(&mut names);
        let delete = cypher(
            "MATCH (d:ToolyardDocument {revision: $old})
             CALL (d) { MATCH (d)-[:HAS_CHUNK|HAS_PART]->(piece) DETACH DELETE piece }
             DETACH DELETE d",
        );
        self.run(delete.param("old", revision)).await
    }

    async fn insert(&mut self, versions: &[Version]) -> Result<()> {
        if let [_, .., last] = versions {
            let count = cypher("MATCH (s:ToolyardState) SET s.revision = $revision");
            self.run(count.param("revision", last.revision)).await?;
        }
        let statement = "CREATE (d:ToolyardDocument) SET d = row[0]
             FOREACH (key IN row[1] | MERGE (n:ToolyardName {key: key}) CREATE (d)-[:KNOWN_AS]->(n))";
        self.for_each(statement, versions.iter().map(rows::document)).await?;

        let statement = "MATCH (d:ToolyardDocument {revision: row.revision})
             CREATE (d)-[:HAS_PART]->(:ToolyardPart {position: row.position, text: row.text})";
        self.for_each(statement, versions.iter().flat_map(rows::parts)).await?;

        let statement = "MATCH (d:ToolyardDocument {revision: row.revision})
                         CREATE (d)-[:HAS_CHUNK]->(c:ToolyardChunk {key: row.key, page: row.page,
                                    section: row.section, text: row.text, terms: row.terms,
                                    collection: row.collection})
                         WITH c, row CALL db.create.setNodeVectorProperty(c, 'vector', row.vector)";
        self.for_each(statement, versions.iter().flat_map(rows::chunks)).await
    }

    async fn link(&mut self, links: &[(ChunkKey, Name)]) -> Result<()> {
        let (mut mentions, mut explicit) = (Vec::new(), Vec::new());
        for (chunk, name) in links {
            let kind = if matches!(name, Name::Title(_)) { &mut mentions } else { &mut explicit };
            kind.push(rows::link(*chunk, name));
        }
        let statement = "MATCH (c:ToolyardChunk {key: row[0]}) MATCH (n:ToolyardName {key: row[1]})
                         CREATE (c)-[:MENTIONS]->(n)";
        self.for_each(statement, mentions.into_iter()).await?;
        let statement = "MATCH (c:ToolyardChunk {key: row[0]}) MERGE (n:ToolyardName {key: row[1]})
                         CREATE (c)-[:LINKS_TO]->(n)";
        self.for_each(statement, explicit.into_iter()).await
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        if let Err(error) = self.drop_unused_names().await {
            self.roll_back().await;
            return Err(error);
        }
        let Self { connection, txn, .. } = *self;
        connection.watched(txn.commit()).await.map_err(|error| {
            // Until the commit is sent, a lost connection only rolls the transaction back.
            let was_refused =
                matches!(&error, Error::Neo4j(error) if !error.code().contains("DatabaseError"));
            let effect = if was_refused { Effect::None } else { Effect::Unknown };
            connection.failure(error).with_effect(effect)
        })
    }

    async fn roll_back(self: Box<Self>) {
        // After a failed statement or a lost connection, Neo4j has rolled back by itself.
        if let Err(error) = self.connection.watched(self.txn.rollback()).await {
            tracing::debug!(%error, "could not roll back a write");
        }
    }
}
