//! Writing to the embedded store.

use async_trait::async_trait;
use serde_json::json;
use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AnyPool, query, query_as, query_scalar};
use toolyard_sql::store_error;

use super::{keys_of, summaries, summary};
use crate::collection::Collection;
use crate::graph::Name;
use crate::store::{
    ChunkKey, Model, Result, Revision, Summary, Transaction, Version, parts, phrase,
    vector_to_bytes,
};

pub(super) struct SqliteTransaction {
    sql: sqlx::Transaction<'static, Any>,
    pool: AnyPool,
    has_inserted: bool,
    /// The keys of the titles of removed documents.
    vacated: Vec<String>,
}

impl SqliteTransaction {
    pub(super) async fn begin(pool: &AnyPool) -> Result<(Box<dyn Transaction>, Revision, Model)> {
        let mut sql = pool.begin().await.map_err(store_error)?;
        // Writing first takes the lock at once. SQLite does not wait for one that is asked for later.
        let state = query_as(
            "UPDATE state SET revision = revision + 1
             RETURNING revision, model, dimension, stale_through",
        );
        let (revision, name, dimension, stale_through): (_, _, i64, _) =
            state.fetch_one(&mut *sql).await.map_err(store_error)?;
        let model = Model { name, dimension: dimension as usize, stale_through };
        Ok((
            Box::new(Self { sql, pool: pool.clone(), has_inserted: false, vacated: Vec::new() }),
            revision,
            model,
        ))
    }

    async fn run(&mut self, statement: Query<'_, Any, AnyArguments>) -> Result<()> {
        statement.execute(&mut *self.sql).await.map(drop).map_err(store_error)
    }

    async fn insert_rows(&mut self, version: &Version) -> Result<()> {
        let (revision, document) = (version.revision, &version.document);
        let parts = parts(&document.text);
        let row = query("INSERT INTO documents VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)")
            .bind(revision)
            .bind(&document.id)
            .bind(&document.title)
            .bind(json!(document.tags).to_string())
            .bind(&document.fingerprint)
            .bind(document.chunks.len() as i64)
            .bind(parts.len() as i64)
            .bind(&document.collection)
            .bind(document.updated_at)
            .bind(json!(document.origin).to_string());
        self.run(row).await?;
        for tag in &document.tags {
            self.run(query("INSERT INTO tags VALUES ($1, $2)").bind(tag).bind(revision)).await?;
        }
        for name in Name::of_document(document) {
            self.run(query("INSERT INTO names VALUES ($1, $2)").bind(name.key()).bind(revision))
                .await?;
        }
        for (position, text) in (0_i64..).zip(parts) {
            let row = query("INSERT INTO parts VALUES ($1, $2, $3)");
            self.run(row.bind(revision).bind(position).bind(text)).await?;
        }
        for (key, chunk, _) in version.chunks() {
            let row = query("INSERT INTO chunks VALUES ($1, $2, $3, $4, $5)")
                .bind(key.0)
                .bind(&chunk.section)
                .bind(chunk.page.map(i64::from))
                .bind(&chunk.text)
                .bind(vector_to_bytes(&chunk.vector));
            self.run(row).await?;
        }
        Ok(())
    }

    async fn drop_stale_mentions(&mut self) -> Result<()> {
        for title in std::mem::take(&mut self.vacated) {
            let sql = "DELETE FROM links
                       WHERE name = $1 AND NOT EXISTS (SELECT 1 FROM names WHERE name = $1)";
            self.run(query(sql).bind(title)).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Transaction for SqliteTransaction {
    async fn set_model(&mut self, model: &Model) -> Result<()> {
        let update = query("UPDATE state SET model = $1, dimension = $2, stale_through = $3");
        self.run(update.bind(&model.name).bind(model.dimension as i64).bind(model.stale_through))
            .await
    }

    async fn collection_names(&mut self) -> Result<Vec<String>> {
        let names = query_scalar("SELECT name FROM collections");
        names.fetch_all(&mut *self.sql).await.map_err(store_error)
    }

    async fn put_collection(&mut self, collection: &Collection) -> Result<()> {
        let row = query("INSERT OR REPLACE INTO collections VALUES ($1, $2)");
        self.run(row.bind(&collection.name).bind(json!(collection).to_string())).await
    }

    async fn remove_collection(&mut self, name: &str) -> Result<bool> {
        let document = query("SELECT 1 FROM documents WHERE collection = $1 LIMIT 1").bind(name);
        if document.fetch_optional(&mut *self.sql).await.map_err(store_error)?.is_some() {
            return Ok(false);
        }
        self.run(query("DELETE FROM collections WHERE name = $1").bind(name)).await.map(|()| true)
    }

    async fn holder_of(&mut self, id: &str) -> Result<Option<Summary>> {
        let row = query_as(summaries!("id = $1")).bind(id).fetch_optional(&mut *self.sql);
        row.await.map_err(store_error)?.map(summary).transpose()
    }

    async fn titles_since(&mut self, revision: Revision) -> Result<Vec<String>> {
        let titles = query_scalar("SELECT title FROM documents WHERE revision > $1").bind(revision);
        titles.fetch_all(&mut *self.sql).await.map_err(store_error)
    }

    async fn is_known(&mut self, name: &Name) -> Result<bool> {
        let row = query("SELECT 1 FROM names WHERE name = $1 LIMIT 1").bind(name.key());
        Ok(row.fetch_optional(&mut *self.sql).await.map_err(store_error)?.is_some())
    }

    async fn with_phrase(
        &mut self,
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<(ChunkKey, String)>> {
        let sql = "SELECT key, text FROM chunks WHERE key IN (
                     SELECT rowid FROM chunk_terms WHERE chunk_terms MATCH $1
                     ORDER BY rowid DESC LIMIT $2)";
        let rows = query_as(sql).bind(phrase(terms)).bind(limit as i64);
        let rows = rows.fetch_all(&mut *self.sql).await;
        Ok(rows
            .map_err(store_error)?
            .into_iter()
            .map(|(key, text)| (ChunkKey(key), text))
            .collect())
    }

    async fn remove(&mut self, revision: Revision) -> Result<()> {
        let titles =
            query_scalar("SELECT name FROM names WHERE revision = $1 AND instr(name, $2) = 1");
        let titles = titles.bind(revision).bind(Name::TITLE_PREFIX).fetch_all(&mut *self.sql).await;
        self.vacated.append(&mut titles.map_err(store_error)?);

        let keys = keys_of(revision);
        for sql in [
            "DELETE FROM chunks WHERE key >= $1 AND key < $2",
            "DELETE FROM chunk_terms WHERE rowid >= $1 AND rowid < $2",
        ] {
            self.run(query(sql).bind(keys.start).bind(keys.end)).await?;
        }
        self.run(query("DELETE FROM documents WHERE revision = $1").bind(revision)).await?;
        self.run(query("UPDATE state SET documents = documents - 1")).await
    }

    async fn insert(&mut self, versions: &[Version]) -> Result<()> {
        let Some(last) = versions.last() else { return Ok(()) };
        self.has_inserted = true;
        let count = query("UPDATE state SET revision = $1, documents = documents + $2");
        self.run(count.bind(last.revision).bind(versions.len() as i64)).await?;
        for version in versions {
            self.insert_rows(version).await?;
        }
        // Apart from the rest, since another table's statement makes FTS5 write out a segment.
        for version in versions {
            for (key, _, terms) in version.chunks() {
                let row = query("INSERT INTO chunk_terms (rowid, terms) VALUES ($1, $2)");
                self.run(row.bind(key.0).bind(terms)).await?;
            }
        }
        Ok(())
    }

    async fn link(&mut self, links: &[(ChunkKey, Name)]) -> Result<()> {
        let sql = "INSERT INTO links SELECT value ->> 0, value ->> 1 FROM json_each($1)
                   WHERE instr(value ->> 1, $2) = 1
                      OR EXISTS (SELECT 1 FROM names WHERE name = value ->> 1)";
        let links: Vec<_> = links.iter().map(|(chunk, name)| (chunk.0, name.key())).collect();
        self.run(query(sql).bind(json!(links).to_string()).bind(Name::ADDRESS_PREFIX)).await
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.drop_stale_mentions().await?;
        let committed = match self.has_inserted {
            true => toolyard_sql::commit(&self.pool, self.sql).await,
            // A deletion must work on a disk that is nearly full.
            false => self.sql.commit().await,
        };
        if committed.is_err() {
            toolyard_sql::reclaim(&self.pool).await;
        }
        committed.map_err(store_error)
    }

    async fn roll_back(self: Box<Self>) {
        if let Err(error) = self.sql.rollback().await {
            tracing::warn!(%error, "could not roll back a write");
        }
        toolyard_sql::reclaim(&self.pool).await;
    }
}
