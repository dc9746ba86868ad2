//! The file format of `toolyard export`: JSON Lines of a header, collections, documents and an end.

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::chunking::check_count;
use crate::collection::{Collection, DEFAULT};
use crate::document::{Chunk, Document, Origin, check_id, clean_tags, clean_title};
use crate::store::{vector_from_bytes, vector_to_bytes};

pub(super) const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    /// The header. The rest of it is optional, so that a newer version can always be told.
    ToolyardKnowledge {
        version: u32,
        #[serde(default)]
        model: String,
        #[serde(default)]
        dimension: usize,
        /// So that samples that were deleted do not come back in the new store.
        #[serde(default)]
        had_samples: bool,
    },
    Collection(Collection),
    Document(Box<Archived>),
    /// Without it, the file was cut short.
    End {
        documents: usize,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Archived {
    document_id: String,
    /// Version 1 has none of these three.
    collection: Option<String>,
    updated_at: Option<i64>,
    #[serde(default)]
    origin: Origin,
    title: String,
    tags: Vec<String>,
    fingerprint: String,
    text: String,
    chunks: Vec<ArchivedChunk>,
}

#[derive(Serialize, Deserialize)]
struct ArchivedChunk {
    section: String,
    page: Option<u32>,
    text: String,
    links: Vec<String>,
    /// Little-endian 32-bit floats in Base64; empty where the header's model has not embedded it.
    vector: String,
}

impl From<Document> for Archived {
    fn from(document: Document) -> Self {
        let Document { id, collection, updated_at, origin, title, tags, fingerprint, text, chunks } =
            document;
        let chunks =
            chunks.into_iter().map(|Chunk { section, page, text, links, vector }| ArchivedChunk {
                section,
                page,
                text,
                links,
                vector: STANDARD.encode(vector_to_bytes(&vector)),
            });
        Self {
            document_id: id,
            collection: Some(collection),
            updated_at,
            origin,
            title,
            tags,
            fingerprint,
            text,
            chunks: chunks.collect(),
        }
    }
}

impl TryFrom<Archived> for Document {
    type Error = anyhow::Error;

    fn try_from(archived: Archived) -> anyhow::Result<Self> {
        let Archived {
            document_id: id,
            collection,
            updated_at,
            origin,
            title,
            tags,
            fingerprint,
            text,
            chunks,
        } = archived;
        check_id(&id)?;
        check_count(chunks.len())?;
        let chunks =
            chunks.into_iter().map(|ArchivedChunk { section, page, text, mut links, vector }| {
                let vector =
                    vector_from_bytes(&STANDARD.decode(vector).context("a vector is damaged")?);
                ensure!(vector.iter().all(|value| value.is_finite()), "a vector is damaged");
                links.sort();
                links.dedup();
                Ok(Chunk { section, page, text, links, vector })
            });
        let (title, tags) = (clean_title(&title)?, clean_tags(&tags)?);
        Ok(Self {
            id,
            collection: collection.unwrap_or_else(|| DEFAULT.to_owned()),
            updated_at,
            origin,
            title,
            tags,
            fingerprint,
            text,
            chunks: chunks.collect::<anyhow::Result<_>>()?,
        })
    }
}
