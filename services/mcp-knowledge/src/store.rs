//! What the knowledge base needs of a database. Ranking and linking are written above this.

pub(crate) mod neo4j;
pub(crate) mod sqlite;

use std::collections::HashMap;
use std::ops::Range;

use async_trait::async_trait;
use futures::{Stream, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use toolyard_tools::ToolError;

use crate::collection::Collection;
use crate::document::{Chunk, Document, Label, Origin, Passage, anchor};
use crate::graph::Name;
use crate::rights::View;

/// A document's text is kept in parts of at most this size, so that it can be read a part at a time.
pub(crate) const PART_BYTES: usize = 16 * 1024;
/// [`Store::links`] stops counting a name's documents, and those that mention it, here.
pub(crate) const COUNT_LIMIT: i64 = 16;
const PAGE: usize = 500;

pub(crate) type Result<T> = std::result::Result<T, ToolError>;

/// Every write has a number one higher than the last. It identifies the version of a document that
/// the write stored, and what belongs to a version never changes.
pub(crate) type Revision = i64;

/// Every read keeps to the collections of its view, and a list or a search to its other filters too.
/// A document is read by its [`Summary`], which only a view gives. The exception is what fills the
/// search index, which keeps to a view itself.
#[async_trait]
pub(crate) trait Store: Send + Sync {
    async fn progress(&self) -> Result<Progress>;

    async fn model(&self) -> Result<Model> {
        Ok(self.progress().await?.model)
    }

    /// The store's own search indexes, if it has any.
    fn finder(&self) -> Option<&dyn Finder> {
        None
    }

    /// Makes vectors of this length searchable.
    async fn index_vectors(&self, dimension: usize) -> Result<()>;

    /// Waits until no other transaction is open, in this process or any other.
    async fn begin(&self) -> Result<(Box<dyn Transaction>, Revision, Model)>;

    /// Whether the sample documents were ever added, whatever has become of them since.
    async fn had_samples(&self) -> Result<bool>;

    async fn note_samples(&self) -> Result<()>;

    /// What to report if the store's disk is known to be full.
    fn fullness(&self) -> Option<String> {
        None
    }

    /// Leaves the store's files ready to be copied. Nothing may use it afterwards.
    async fn close(&self) {}

    /// All but the default one.
    async fn collections(&self) -> Result<Vec<Collection>>;

    /// By the name of each collection that has documents.
    async fn sizes(&self, view: &View) -> Result<HashMap<String, Size>>;

    async fn summary(&self, view: &View, id: &str) -> Result<Option<Summary>>;

    /// Documents in the order of their ids, from the first after `after_id`.
    async fn list(&self, view: &View, after_id: &str, limit: usize) -> Result<Vec<Summary>>;

    async fn count(&self, view: &View) -> Result<usize>;

    async fn text(&self, of: &Summary, parts: Range<usize>) -> Result<Vec<String>>;

    async fn chunks(&self, of: &Summary) -> Result<Vec<Chunk>>;

    /// Those of all documents.
    async fn revisions(&self) -> Result<Vec<Revision>>;

    /// Documents in the order of their revisions, from the first after `revision`.
    async fn written_after(&self, revision: Revision, limit: usize) -> Result<Vec<Summary>>;

    /// The terms and the vector of each of these documents' chunks, in any order.
    async fn searchable(&self, of: &[Revision]) -> Result<Vec<(ChunkKey, String, Vec<f32>)>>;

    /// Those of the chunks that still exist, in any order, with a score of 0.
    async fn passages(&self, view: &View, keys: &[ChunkKey]) -> Result<Vec<(ChunkKey, Passage)>>;

    /// The chunks' links and mentions that lead to a document.
    async fn links(&self, view: &View, from: &[ChunkKey]) -> Result<Vec<Link>>;

    /// Up to `limit` of the document's chunks that point at another document, and as many chunks of
    /// others that point at it.
    async fn linking_chunks(
        &self,
        view: &View,
        of: Revision,
        limit: usize,
    ) -> Result<Vec<ChunkKey>>;
}

/// Puts chunks forward for a search. Like a store, it keeps to the view.
#[async_trait]
pub(crate) trait Finder: Send + Sync {
    /// The chunks of the highest cosine, best first.
    async fn nearest(&self, vector: &[f32], view: &View, limit: usize) -> Result<Vec<Hit>>;

    /// The chunk of the highest cosine in each of these documents, best first.
    async fn nearest_in(&self, vector: &[f32], view: &View, of: &[Revision]) -> Result<Vec<Hit>>;

    /// The chunks with any of `terms`, best first by BM25.
    async fn matching(&self, terms: &[String], view: &View, limit: usize) -> Result<Vec<Hit>>;

    /// The same for the terms within two edits of `term`, which is of ASCII letters. Those with
    /// another first letter may be left out.
    async fn resembling(&self, term: &str, view: &View, limit: usize) -> Result<Vec<Hit>>;
}

/// It must end in `commit` or `roll_back`, since it holds the store's only write lock.
#[async_trait]
pub(crate) trait Transaction: Send {
    async fn set_model(&mut self, model: &Model) -> Result<()>;

    async fn collection_names(&mut self) -> Result<Vec<String>>;

    async fn put_collection(&mut self, collection: &Collection) -> Result<()>;

    /// Says whether it is gone. One that has documents stays.
    async fn remove_collection(&mut self, name: &str) -> Result<bool>;

    /// The document that has the id, in whatever collection.
    async fn holder_of(&mut self, id: &str) -> Result<Option<Summary>>;

    async fn titles_since(&mut self, revision: Revision) -> Result<Vec<String>>;

    /// Whether any document is known by `name`.
    async fn is_known(&mut self, name: &Name) -> Result<bool>;

    /// The text of up to `limit` chunks that have these terms one after the other.
    async fn with_phrase(
        &mut self,
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<(ChunkKey, String)>>;

    async fn remove(&mut self, revision: Revision) -> Result<()>;

    /// The versions' revisions count up from the transaction's, and the last becomes the store's.
    async fn insert(&mut self, versions: &[Version]) -> Result<()>;

    /// A mention of a title that no document has is left out.
    async fn link(&mut self, links: &[(ChunkKey, Name)]) -> Result<()>;

    /// Also drops the mentions of any title whose last document was removed.
    async fn commit(self: Box<Self>) -> Result<()>;

    async fn roll_back(self: Box<Self>);
}

/// A document as it is written.
pub(crate) struct Version {
    pub revision: Revision,
    pub document: Document,
    /// Those of each chunk, joined by spaces.
    pub terms: Vec<String>,
}

/// The embedding model that a store's vectors come from. The name is empty in a new store.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Model {
    pub name: String,
    pub dimension: usize,
    /// While a reindex is unfinished, documents up to this revision have an earlier model's vectors.
    pub stale_through: Revision,
}

/// While it stays the same, so do the documents.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Progress {
    pub model: Model,
    pub revision: Revision,
    /// The newest document's. Neo4j may show a write's revision a moment before its document.
    pub newest: Option<Revision>,
    pub documents: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Summary {
    pub revision: Revision,
    pub id: String,
    pub title: String,
    pub tags: Vec<String>,
    pub fingerprint: String,
    pub chunks: usize,
    pub parts: usize,
    pub collection: String,
    pub updated_at: Option<i64>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    pub documents: usize,
    pub chunks: usize,
}

/// A document's revision and a chunk's position in it, as one number that is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ChunkKey(pub i64);

pub(crate) type Hit = (ChunkKey, f32);

#[derive(Debug)]
pub(crate) struct Link {
    pub from: ChunkKey,
    pub name: Name,
    pub documents: Vec<Revision>,
    /// How many documents refer to the name.
    pub referrers: usize,
}

impl Version {
    /// Each with its key and its terms.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = (ChunkKey, &Chunk, &str)> {
        let chunks = self.document.chunks.iter().zip(&self.terms).enumerate();
        chunks.map(|(at, (chunk, terms))| (ChunkKey::new(self.revision, at), chunk, terms.as_str()))
    }
}

impl Summary {
    pub(crate) fn label(&self) -> Label {
        Label::new(&self.id, self.collection.clone(), self.updated_at, self.origin.clone())
    }
}

/// Every document of the view, in the order of their ids.
pub(crate) fn summaries(store: &dyn Store, view: &View) -> impl Stream<Item = Result<Summary>> {
    let pages = stream::try_unfold(String::new(), move |after| async move {
        let page = store.list(view, &after, PAGE).await?;
        let last_id = page.last().map(|last| last.id.clone());
        Result::Ok(last_id.map(|last_id| (stream::iter(page.into_iter().map(Ok)), last_id)))
    });
    pages.try_flatten()
}

/// A chunk's key, section, page and text, and its document's id, title, collection, time and origin.
type PassageRow = (i64, String, Option<i64>, String, String, String, String, Option<i64>, String);

fn passage(row: PassageRow) -> Result<(ChunkKey, Passage)> {
    let (key, section, page, text, document_id, title, collection, updated_at, origin) = row;
    let label = Label::new(&document_id, collection, updated_at, from_json(&origin)?);
    let page = page.map(|page| page as u32);
    let anchor = anchor(&section, page, &text);
    let passage =
        Passage { document_id, title, section, page, text, anchor, label, ..Passage::default() };
    Ok((ChunkKey(key), passage))
}

/// The model's name, dimension and `stale_through`, and the rest of a [`Progress`].
type ProgressRow = (String, i64, Revision, Revision, Option<Revision>, i64);

fn progress(
    (name, dimension, stale_through, revision, newest, documents): ProgressRow,
) -> Progress {
    let model = Model { name, dimension: dimension as usize, stale_through };
    Progress { model, revision, newest, documents: documents as usize }
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(ToolError::internal)
}

impl ChunkKey {
    const POSITION_BITS: u32 = 20;

    pub(crate) fn new(revision: Revision, position: usize) -> Self {
        Self(revision << Self::POSITION_BITS | position as i64)
    }

    pub(crate) fn revision(self) -> Revision {
        self.0 >> Self::POSITION_BITS
    }

    pub(crate) fn position(self) -> usize {
        (self.0 - Self::new(self.revision(), 0).0) as usize
    }
}

/// `text` in parts that end at a line break where there is one.
fn parts(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while text.len() > PART_BYTES {
        let longest = &text[..text.floor_char_boundary(PART_BYTES)];
        let line_end = longest.rfind('\n').filter(|end| *end > PART_BYTES / 2);
        let (part, rest) = text.split_at(line_end.map_or(longest.len(), |end| end + 1));
        parts.push(part);
        text = rest;
    }
    parts.push(text);
    parts
}

fn numbers(keys: &[ChunkKey]) -> Vec<i64> {
    keys.iter().map(|key| key.0).collect()
}

/// In the syntax that FTS5 and Lucene share. Terms hold no quotes.
fn phrase(terms: &[String]) -> String {
    format!("\"{}\"", terms.join(" "))
}

pub(crate) fn vector_to_bytes(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub(crate) fn vector_from_bytes(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()
}
