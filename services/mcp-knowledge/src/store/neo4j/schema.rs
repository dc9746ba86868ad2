//! The constraints and indexes of the Neo4j store, and their version.

use toolyard_tools::ToolError;

use super::connection::{Connection, cypher};
use crate::samples;
use crate::store::Result;

const VERSION: i64 = 2;
const VECTOR_INDEX_PREFIX: &str = "toolyard_vectors_";

/// Each is safe to repeat, so replicas may start together. The last one records the version.
const STATEMENTS: [&str; 9] = [
    "CREATE CONSTRAINT toolyard_state IF NOT EXISTS FOR (s:ToolyardState) REQUIRE s.id IS UNIQUE",
    "CREATE CONSTRAINT toolyard_id IF NOT EXISTS FOR (d:ToolyardDocument) REQUIRE d.id IS UNIQUE",
    "CREATE CONSTRAINT toolyard_revision IF NOT EXISTS
     FOR (d:ToolyardDocument) REQUIRE d.revision IS UNIQUE",
    "CREATE CONSTRAINT toolyard_chunk IF NOT EXISTS FOR (c:ToolyardChunk) REQUIRE c.key IS UNIQUE",
    "CREATE CONSTRAINT toolyard_name IF NOT EXISTS FOR (n:ToolyardName) REQUIRE n.key IS UNIQUE",
    "CREATE INDEX toolyard_collection IF NOT EXISTS FOR (d:ToolyardDocument) ON d.collection",
    // The terms come analysed, so that both stores match the same words.
    "CREATE FULLTEXT INDEX toolyard_terms IF NOT EXISTS FOR (c:ToolyardChunk) ON EACH [c.terms]
     OPTIONS {indexConfig: {
       `fulltext.analyzer`: 'whitespace', `fulltext.eventually_consistent`: false
     }}",
    // At every start, as a replica of the first release may write until it is replaced.
    "MATCH (d:ToolyardDocument) WHERE d.collection IS NULL
     CALL (d) { SET d.collection = 'default' } IN TRANSACTIONS OF 10000 ROWS",
    "MERGE (s:ToolyardState {id: 1})
     ON CREATE SET s += {revision: 0, model: '', dimension: 0, stale_through: 0}
     SET s.schema_version = 2",
];

pub(super) async fn migrate(connection: &Connection) -> Result<()> {
    let version = cypher("MATCH (s:ToolyardState) RETURN s.schema_version AS row");
    if let Some(found) = connection.rows::<i64>(version).await?.pop().filter(|v| *v > VERSION) {
        return Err(ToolError::conflict(format!(
            "The knowledge base in Neo4j has schema version {found}, but this Toolyard knows only \
             versions up to {VERSION}; upgrade Toolyard to open it."
        )));
    }
    for statement in STATEMENTS {
        connection.rows::<()>(cypher(statement)).await?;
    }
    // A store from before this was recorded has had the samples if any is left.
    let infer = cypher(
        "MATCH (s:ToolyardState) WHERE s.had_samples IS NULL SET s.had_samples =
         EXISTS { (d:ToolyardDocument) WHERE d.id IN $ids AND $tag IN d.tags }",
    );
    let infer = infer.param("ids", samples::ids().collect::<Vec<_>>()).param("tag", samples::TAG);
    connection.rows::<()>(infer).await?;
    await_index(connection, "toolyard_collection").await?;
    await_index(connection, "toolyard_terms").await
}

/// An index takes vectors of one length only, so that is part of its name.
pub(super) fn vector_index(dimension: usize) -> String {
    format!("{VECTOR_INDEX_PREFIX}{dimension}")
}

pub(super) async fn index_vectors(connection: &Connection, dimension: usize) -> Result<()> {
    let name = vector_index(dimension);
    let others = cypher(
        "SHOW VECTOR INDEXES YIELD name WHERE name STARTS WITH $prefix AND name <> $name
         RETURN name AS row",
    );
    let others = others.params([("prefix", VECTOR_INDEX_PREFIX), ("name", &name)]);
    for other in connection.rows::<String>(others).await? {
        connection.rows::<()>(cypher("DROP INDEX $name IF EXISTS").param("name", other)).await?;
    }
    // Unquantised, the index gives exact scores, and a search need not read any vector.
    let create = cypher(format!(
        "CREATE VECTOR INDEX {name} IF NOT EXISTS FOR (c:ToolyardChunk) ON c.vector
         OPTIONS {{indexConfig: {{
           `vector.dimensions`: {dimension}, `vector.similarity_function`: 'cosine',
           `vector.quantization.enabled`: false
         }}}}"
    ));
    connection.rows::<()>(create).await?;
    await_index(connection, &name).await
}

async fn await_index(connection: &Connection, name: &str) -> Result<()> {
    connection
        .rows::<()>(cypher("CALL db.awaitIndex($name, 50)").param("name", name))
        .await
        .map(drop)
}
