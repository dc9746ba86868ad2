//! The embedded store: SQLite with FTS5, and an index in memory to rank by.

mod index;
mod transaction;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::json;
use sqlx::{AnyPool, query_as, query_scalar};
use toolyard_sql::{OpenError, read_error, store_error};
use toolyard_tools::ToolError;

use self::index::{Index, Within};
use self::transaction::SqliteTransaction;
use super::{
    COUNT_LIMIT, ChunkKey, Hit, Link, Model, Result, Revision, Store, Summary, Transaction,
    numbers, vector_from_bytes,
};
use crate::document::{Chunk, Passage};
use crate::graph::Name;

const MIGRATIONS: &[&str] =
    &[include_str!("sqlite/0001_documents.sql"), include_str!("sqlite/0002_samples.sql")];

/// The revisions of the documents that have every tag in the JSON array `$1`.
macro_rules! tagged {
    () => {
        "SELECT revision FROM tags WHERE tag IN (SELECT value FROM json_each($1))
         GROUP BY revision HAVING count(*) = json_array_length($1)"
    };
}

macro_rules! summaries {
    ($($condition:tt)+) => {
        concat!(
            "SELECT revision, id, title, tags, fingerprint, chunks, parts FROM documents WHERE ",
            $($condition)+
        )
    };
}

type SummaryRow = (Revision, String, String, String, String, i64, i64);

pub(crate) struct SqliteStore {
    pool: AnyPool,
    index: Index,
}

impl SqliteStore {
    pub(crate) async fn open(path: &Path) -> std::result::Result<Self, OpenError> {
        let pool = toolyard_sql::open_sqlite(path, MIGRATIONS).await?;
        Ok(Self { index: Index::new(pool.clone()), pool })
    }

    async fn tagged(&self, tags: &[String]) -> Result<Within> {
        if tags.is_empty() {
            return Ok(None);
        }
        let revisions = query_scalar::<_, Revision>(tagged!()).bind(json!(tags).to_string());
        Ok(Some(revisions.fetch_all(&self.pool).await.map_err(read_error)?.into_iter().collect()))
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn model(&self) -> Result<Model> {
        let state = query_as("SELECT model, dimension, stale_through FROM state");
        let (name, dimension, stale_through): (_, i64, _) =
            state.fetch_one(&self.pool).await.map_err(read_error)?;
        Ok(Model { name, dimension: dimension as usize, stale_through })
    }

    async fn index_vectors(&self, _: usize) -> Result<()> {
        Ok(())
    }

    async fn begin(&self) -> Result<(Box<dyn Transaction>, Revision, Model)> {
        SqliteTransaction::begin(&self.pool).await
    }

    async fn had_samples(&self) -> Result<bool> {
        toolyard_sql::had_samples(&self.pool).await.map_err(read_error)
    }

    async fn note_samples(&self) -> Result<()> {
        toolyard_sql::note_samples(&self.pool).await.map_err(store_error)
    }

    fn fullness(&self) -> Option<String> {
        toolyard_sql::fullness(&self.pool)
    }

    async fn close(&self) {
        toolyard_sql::close(self.pool.clone()).await;
    }

    async fn summary(&self, id: &str) -> Result<Option<Summary>> {
        let row = query_as(summaries!("id = $1")).bind(id).fetch_optional(&self.pool).await;
        row.map_err(read_error)?.map(summary).transpose()
    }

    async fn list(&self, tags: &[String], after_id: &str, limit: usize) -> Result<Vec<Summary>> {
        let sql = summaries!(
            "id > $2 AND ($1 = '[]' OR revision IN (",
            tagged!(),
            ")) ORDER BY id LIMIT $3"
        );
        let rows = query_as(sql).bind(json!(tags).to_string()).bind(after_id).bind(limit as i64);
        rows.fetch_all(&self.pool).await.map_err(read_error)?.into_iter().map(summary).collect()
    }

    async fn count(&self, tags: &[String]) -> Result<usize> {
        if let Some(tagged) = self.tagged(tags).await? {
            return Ok(tagged.len());
        }
        let count = query_scalar::<_, i64>("SELECT count(*) FROM documents").fetch_one(&self.pool);
        Ok(count.await.map_err(read_error)? as usize)
    }

    async fn text(&self, revision: Revision, parts: Range<usize>) -> Result<Vec<String>> {
        let sql = "SELECT text FROM parts WHERE revision = $1 AND position >= $2 AND position < $3
                   ORDER BY position";
        let text = query_scalar(sql).bind(revision).bind(parts.start as i64).bind(parts.end as i64);
        text.fetch_all(&self.pool).await.map_err(read_error)
    }

    async fn chunks(&self, revision: Revision) -> Result<Vec<Chunk>> {
        let sql = "SELECT section, page, text, vector,
                     (SELECT json_group_array(substr(name, length($3) + 1)) FROM links
                      WHERE chunk = key AND instr(name, $3) = 1)
                   FROM chunks WHERE key >= $1 AND key < $2 ORDER BY key";
        let keys = keys_of(revision);
        let rows = query_as(sql).bind(keys.start).bind(keys.end).bind(Name::ADDRESS_PREFIX);
        let rows: Vec<(String, Option<i64>, String, Vec<u8>, String)> =
            rows.fetch_all(&self.pool).await.map_err(read_error)?;
        let chunks = rows.into_iter().map(|(section, page, text, vector, links)| {
            let (page, vector) = (page.map(|page| page as u32), vector_from_bytes(&vector));
            Ok(Chunk { section, page, text, links: from_json(&links)?, vector })
        });
        chunks.collect()
    }

    async fn nearest(&self, vector: &[f32], tags: &[String], limit: usize) -> Result<Vec<Hit>> {
        self.index.nearest(vector, self.tagged(tags).await?, limit).await
    }

    async fn nearest_in(
        &self,
        vector: &[f32],
        tags: &[String],
        of: &[Revision],
    ) -> Result<Vec<Hit>> {
        let tagged = self.tagged(tags).await?;
        let wanted = of.iter().filter(|r| tagged.as_ref().is_none_or(|tagged| tagged.contains(r)));
        let mut hits =
            self.index.nearest(vector, Some(wanted.copied().collect()), usize::MAX).await?;
        let mut seen = HashSet::new();
        hits.retain(|(key, _)| seen.insert(key.revision()));
        Ok(hits)
    }

    async fn matching(&self, terms: &[String], tags: &[String], limit: usize) -> Result<Vec<Hit>> {
        self.index.matching(terms.to_vec(), self.tagged(tags).await?, limit).await
    }

    async fn resembling(&self, term: &str, tags: &[String], limit: usize) -> Result<Vec<Hit>> {
        self.matching(&self.index.terms_like(term.to_owned()).await?, tags, limit).await
    }

    async fn passages(&self, keys: &[ChunkKey]) -> Result<Vec<(ChunkKey, Passage)>> {
        let sql = "SELECT key, id, title, section, page, text
                   FROM chunks JOIN documents ON revision = key >> 20
                   WHERE key IN (SELECT value FROM json_each($1))";
        let rows = query_as(sql).bind(json!(numbers(keys)).to_string()).fetch_all(&self.pool);
        let rows: Vec<(i64, String, String, String, Option<i64>, String)> =
            rows.await.map_err(read_error)?;
        let passages = rows.into_iter().map(|(key, document_id, title, section, page, text)| {
            let page = page.map(|page| page as u32);
            let passage = Passage { document_id, title, section, page, text, ..Passage::default() };
            (ChunkKey(key), passage)
        });
        Ok(passages.collect())
    }

    async fn links(&self, from: &[ChunkKey]) -> Result<Vec<Link>> {
        let sql = "SELECT chunk, name,
                     (SELECT json_group_array(revision) FROM
                       (SELECT revision FROM names WHERE name = link.name LIMIT $2)),
                     (SELECT count(*) FROM
                       (SELECT DISTINCT chunk >> 20 FROM links WHERE name = link.name LIMIT $2))
                   FROM links AS link WHERE chunk IN (SELECT value FROM json_each($1))
                     AND EXISTS (SELECT 1 FROM names WHERE name = link.name)";
        let rows = query_as(sql).bind(json!(numbers(from)).to_string()).bind(COUNT_LIMIT);
        let rows: Vec<(i64, String, String, i64)> =
            rows.fetch_all(&self.pool).await.map_err(read_error)?;
        let links = rows.into_iter().map(|(from, name, documents, referrers)| {
            let (name, documents) = (Name::from_key(&name), from_json(&documents)?);
            Ok(Link { from: ChunkKey(from), name, documents, referrers: referrers as usize })
        });
        links.collect()
    }

    async fn linking_chunks(&self, of: Revision, limit: usize) -> Result<Vec<ChunkKey>> {
        let sql = "SELECT * FROM (SELECT DISTINCT chunk FROM links JOIN names USING (name)
                     WHERE chunk >= $1 AND chunk < $2 AND revision != $3 LIMIT $4)
                   UNION ALL
                   SELECT * FROM (SELECT DISTINCT chunk FROM names JOIN links USING (name)
                     WHERE revision = $3 AND chunk >> 20 != $3 LIMIT $4)";
        let keys = keys_of(of);
        let rows = query_as(sql).bind(keys.start).bind(keys.end).bind(of).bind(limit as i64);
        let rows: Vec<(i64,)> = rows.fetch_all(&self.pool).await.map_err(read_error)?;
        Ok(rows.into_iter().map(|(key,)| ChunkKey(key)).collect())
    }
}

fn summary((revision, id, title, tags, fingerprint, chunks, parts): SummaryRow) -> Result<Summary> {
    let (tags, chunks, parts) = (from_json(&tags)?, chunks as usize, parts as usize);
    Ok(Summary { revision, id, title, tags, fingerprint, chunks, parts })
}

fn keys_of(revision: Revision) -> Range<i64> {
    ChunkKey::new(revision, 0).0..ChunkKey::new(revision + 1, 0).0
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(ToolError::internal)
}
