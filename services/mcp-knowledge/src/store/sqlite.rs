//! The embedded store: SQLite, with FTS5 to find the mentions of a title.

mod transaction;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use async_trait::async_trait;
use serde_json::json;
use sqlx::{AnyPool, query_as, query_scalar};
use toolyard_sql::{OpenError, read_error, store_error};

use self::transaction::SqliteTransaction;
use super::{
    COUNT_LIMIT, ChunkKey, Link, Model, Progress, Result, Revision, Size, Store, Summary,
    Transaction, from_json, numbers, passage, progress, vector_from_bytes,
};
use crate::collection::Collection;
use crate::document::{Chunk, Passage};
use crate::graph::Name;
use crate::rights::View;

const MIGRATIONS: &[&str] = &[
    include_str!("sqlite/0001_documents.sql"),
    include_str!("sqlite/0002_samples.sql"),
    include_str!("sqlite/0003_collections.sql"),
    include_str!("sqlite/0004_document_count.sql"),
];

/// Whether the caller may read a row of `documents`. `$1` is the view, as JSON.
macro_rules! is_readable {
    () => {
        " ($1 ->> 'collections' IS NULL
           OR collection IN (SELECT value FROM json_each($1, '$.collections'))) "
    };
}

/// Whether the row passes the request's filters too.
macro_rules! is_wanted {
    () => {
        concat!(
            is_readable!(),
            "AND ($1 ->> 'updated_since' IS NULL OR updated_at >= $1 ->> 'updated_since')
             AND ($1 ->> 'tags' = '[]' OR revision IN (
               SELECT revision FROM tags WHERE tag IN (SELECT value FROM json_each($1, '$.tags'))
               GROUP BY revision HAVING count(*) = json_array_length($1, '$.tags'))) "
        )
    };
}

/// The rows of `names` for the readable documents that are known by `link.name`.
macro_rules! named {
    () => {
        concat!(
            " names JOIN documents USING (revision) WHERE names.name = link.name AND",
            is_readable!()
        )
    };
}

macro_rules! summaries {
    ($($condition:tt)+) => {
        concat!(
            "SELECT revision, id, title, tags, fingerprint, chunks, parts, collection, updated_at,
             origin FROM documents WHERE ",
            $($condition)+
        )
    };
}
use summaries;

type SummaryRow = (Revision, String, String, String, String, i64, i64, String, Option<i64>, String);

pub(crate) struct SqliteStore {
    pool: AnyPool,
}

impl SqliteStore {
    pub(crate) async fn open(path: &Path) -> std::result::Result<Self, OpenError> {
        Ok(Self { pool: toolyard_sql::open_sqlite(path, MIGRATIONS).await? })
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn progress(&self) -> Result<Progress> {
        let sql = "SELECT model, dimension, stale_through, revision,
                   (SELECT max(revision) FROM documents), documents FROM state";
        query_as(sql).fetch_one(&self.pool).await.map(progress).map_err(read_error)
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

    async fn collections(&self) -> Result<Vec<Collection>> {
        let records = query_scalar::<_, String>("SELECT record FROM collections");
        let records = records.fetch_all(&self.pool).await.map_err(read_error)?;
        records.iter().map(|record| from_json(record)).collect()
    }

    async fn sizes(&self, view: &View) -> Result<HashMap<String, Size>> {
        let sql = concat!(
            "SELECT collection, count(*), sum(chunks) FROM documents WHERE",
            is_wanted!(),
            "GROUP BY collection"
        );
        let rows = query_as::<_, (String, i64, i64)>(sql).bind(as_json(view)).fetch_all(&self.pool);
        let sizes = rows.await.map_err(read_error)?.into_iter().map(|(name, documents, chunks)| {
            (name, Size { documents: documents as usize, chunks: chunks as usize })
        });
        Ok(sizes.collect())
    }

    async fn summary(&self, view: &View, id: &str) -> Result<Option<Summary>> {
        let row = query_as(summaries!("id = $2 AND", is_readable!())).bind(as_json(view)).bind(id);
        row.fetch_optional(&self.pool).await.map_err(read_error)?.map(summary).transpose()
    }

    async fn list(&self, view: &View, after_id: &str, limit: usize) -> Result<Vec<Summary>> {
        let sql = summaries!("id > $2 AND", is_wanted!(), "ORDER BY id LIMIT $3");
        let rows = query_as(sql).bind(as_json(view)).bind(after_id).bind(limit as i64);
        rows.fetch_all(&self.pool).await.map_err(read_error)?.into_iter().map(summary).collect()
    }

    async fn count(&self, view: &View) -> Result<usize> {
        let sql = concat!("SELECT count(*) FROM documents WHERE", is_wanted!());
        let count = query_scalar::<_, i64>(sql).bind(as_json(view)).fetch_one(&self.pool);
        Ok(count.await.map_err(read_error)? as usize)
    }

    async fn text(&self, of: &Summary, parts: Range<usize>) -> Result<Vec<String>> {
        let sql = "SELECT text FROM parts WHERE revision = $1 AND position >= $2 AND position < $3
                   ORDER BY position";
        let text =
            query_scalar(sql).bind(of.revision).bind(parts.start as i64).bind(parts.end as i64);
        text.fetch_all(&self.pool).await.map_err(read_error)
    }

    async fn chunks(&self, of: &Summary) -> Result<Vec<Chunk>> {
        let sql = "SELECT section, page, text, vector,
                     (SELECT json_group_array(substr(name, length($3) + 1)) FROM links
                      WHERE chunk = key AND instr(name, $3) = 1)
                   FROM chunks WHERE key >= $1 AND key < $2 ORDER BY key";
        let keys = keys_of(of.revision);
        let rows = query_as(sql).bind(keys.start).bind(keys.end).bind(Name::ADDRESS_PREFIX);
        let rows: Vec<(String, Option<i64>, String, Vec<u8>, String)> =
            rows.fetch_all(&self.pool).await.map_err(read_error)?;
        let chunks = rows.into_iter().map(|(section, page, text, vector, links)| {
            let (page, vector) = (page.map(|page| page as u32), vector_from_bytes(&vector));
            Ok(Chunk { section, page, text, links: from_json(&links)?, vector })
        });
        chunks.collect()
    }

    async fn revisions(&self) -> Result<Vec<Revision>> {
        // One row is far quicker to fetch than many.
        let all = query_scalar::<_, String>("SELECT json_group_array(revision) FROM documents");
        from_json(&all.fetch_one(&self.pool).await.map_err(read_error)?)
    }

    async fn written_after(&self, revision: Revision, limit: usize) -> Result<Vec<Summary>> {
        let rows = query_as(summaries!("revision > $1 ORDER BY revision LIMIT $2"));
        let rows = rows.bind(revision).bind(limit as i64).fetch_all(&self.pool).await;
        rows.map_err(read_error)?.into_iter().map(summary).collect()
    }

    async fn searchable(&self, of: &[Revision]) -> Result<Vec<(ChunkKey, String, Vec<f32>)>> {
        let sql =
            "SELECT chunks.key, (SELECT terms FROM chunk_terms WHERE rowid = chunks.key), vector
                   FROM json_each($1) CROSS JOIN chunks
                   ON chunks.key >= value << 20 AND chunks.key < (value + 1) << 20";
        let rows = query_as::<_, (i64, String, Vec<u8>)>(sql).bind(json!(of).to_string());
        let rows = rows.fetch_all(&self.pool).await.map_err(read_error)?.into_iter();
        Ok(rows
            .map(|(key, terms, bytes)| (ChunkKey(key), terms, vector_from_bytes(&bytes)))
            .collect())
    }

    async fn passages(&self, view: &View, keys: &[ChunkKey]) -> Result<Vec<(ChunkKey, Passage)>> {
        let sql = concat!(
            "SELECT key, section, page, text, id, title, collection, updated_at, origin
             FROM chunks JOIN documents ON revision = key >> 20
             WHERE key IN (SELECT value FROM json_each($2)) AND",
            is_readable!()
        );
        let rows = query_as(sql).bind(as_json(view)).bind(json!(numbers(keys)).to_string());
        rows.fetch_all(&self.pool).await.map_err(read_error)?.into_iter().map(passage).collect()
    }

    async fn links(&self, view: &View, from: &[ChunkKey]) -> Result<Vec<Link>> {
        let sql = concat!(
            "SELECT chunk, name,
               (SELECT json_group_array(revision) FROM (SELECT revision FROM",
            named!(),
            "LIMIT $3)),
               (SELECT count(*) FROM
                 (SELECT DISTINCT revision FROM links JOIN documents ON revision = chunk >> 20
                  WHERE name = link.name AND",
            is_readable!(),
            "LIMIT $3))
             FROM links AS link WHERE chunk IN (SELECT value FROM json_each($2))
               AND EXISTS (SELECT 1 FROM",
            named!(),
            ")"
        );
        let rows = query_as(sql).bind(as_json(view)).bind(json!(numbers(from)).to_string());
        let rows: Vec<(i64, String, String, i64)> =
            rows.bind(COUNT_LIMIT).fetch_all(&self.pool).await.map_err(read_error)?;
        let links = rows.into_iter().map(|(from, name, documents, referrers)| {
            let (name, documents) = (Name::from_key(&name), from_json(&documents)?);
            Ok(Link { from: ChunkKey(from), name, documents, referrers: referrers as usize })
        });
        links.collect()
    }

    async fn linking_chunks(
        &self,
        view: &View,
        of: Revision,
        limit: usize,
    ) -> Result<Vec<ChunkKey>> {
        let sql = concat!(
            "SELECT * FROM (SELECT DISTINCT chunk
               FROM links JOIN names USING (name) JOIN documents USING (revision)
               WHERE chunk >= $2 AND chunk < $3 AND revision != $4 AND",
            is_readable!(),
            "LIMIT $5)
             UNION ALL
             SELECT * FROM (SELECT DISTINCT chunk
               FROM names JOIN links USING (name) JOIN documents ON documents.revision = chunk >> 20
               WHERE names.revision = $4 AND chunk >> 20 != $4 AND",
            is_readable!(),
            "LIMIT $5)"
        );
        let keys = keys_of(of);
        let rows = query_scalar(sql).bind(as_json(view)).bind(keys.start).bind(keys.end).bind(of);
        let rows = rows.bind(limit as i64).fetch_all(&self.pool).await.map_err(read_error)?;
        Ok(rows.into_iter().map(ChunkKey).collect())
    }
}

fn summary(row: SummaryRow) -> Result<Summary> {
    let (revision, id, title, tags, fingerprint, chunks, parts, collection, updated_at, origin) =
        row;
    let (tags, origin) = (from_json(&tags)?, from_json(&origin)?);
    let (chunks, parts) = (chunks as usize, parts as usize);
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

fn keys_of(revision: Revision) -> Range<i64> {
    ChunkKey::new(revision, 0).0..ChunkKey::new(revision + 1, 0).0
}

fn as_json(view: &View) -> String {
    json!(view).to_string()
}
