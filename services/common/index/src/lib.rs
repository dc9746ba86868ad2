//! An index in memory of passages, by word and by meaning. It serves mcp-knowledge alone.
//!
//! It holds no text, and can always be made again from the store that does.
#![doc(hidden)]

mod documents;
mod graph_file;
mod postings;
mod search;
#[cfg(test)]
mod tests;
mod top;
mod vectors;

use std::path::Path;

use anyhow::Result;

use self::documents::Documents;
pub use self::documents::Filter;
pub use self::vectors::MOST_SEARCHES;
use self::vectors::Vectors;

/// Identifies a passage, and is never used for another. A document goes by its first passage's.
pub type Key = u64;

pub type Hit = (Key, f32);

/// One version of a document. The keys of its passages count up from its own.
#[derive(Clone)]
pub struct Document {
    pub key: Key,
    pub id: String,
    pub collection: String,
    pub tags: Vec<String>,
    pub updated_at: Option<i64>,
    pub passages: Vec<Passage>,
}

#[derive(Clone, Default)]
pub struct Passage {
    /// Joined by spaces.
    pub terms: String,
    pub vector: Vec<f32>,
}

pub struct Index {
    documents: Documents,
    vectors: Vectors,
}

impl Index {
    /// A passage whose vector has another length is found by its words alone.
    pub fn new(dimension: usize) -> Self {
        Self { documents: Documents::default(), vectors: Vectors::new(dimension) }
    }

    /// An empty index, which need not link again the vectors that [`Self::save_graph`] wrote.
    pub fn with_graph(dimension: usize, path: &Path) -> Result<Self> {
        Ok(Self { documents: Documents::default(), vectors: Vectors::restore(dimension, path)? })
    }

    pub fn documents(&self) -> usize {
        self.documents.len()
    }

    pub fn holds(&self, document: Key) -> bool {
        self.documents.passages_of(document).is_some()
    }

    /// Takes the place of any document of the same id.
    pub fn insert(&mut self, document: Document) -> Result<()> {
        if let Some(old) = self.documents.with_id(&document.id) {
            self.remove(old)?;
        }
        self.documents.insert(&document)?;
        let mut passages = (document.key..).zip(&document.passages);
        passages.try_for_each(|(key, passage)| self.vectors.insert(key, &passage.vector))
    }

    pub fn retain(&mut self, is_kept: impl Fn(Key) -> bool) -> Result<()> {
        let gone: Vec<_> = self.documents.keys().filter(|key| !is_kept(*key)).collect();
        gone.into_iter().try_for_each(|key| self.remove(key))
    }

    /// Frees what removed documents left behind, if that is worth it. Call it after a run of changes.
    pub fn tidy(&mut self) -> Result<()> {
        self.documents.tidy();
        self.vectors.forget_restored(|key| self.documents.has_passage(key))
    }

    /// Whether so many vectors are outside the graph that searches would gain by [`Self::link_some`].
    pub fn needs_linking(&self) -> bool {
        self.vectors.needs_linking()
    }

    /// Moves vectors into the graph for a short while, and says whether any are left.
    pub fn link_some(&mut self) -> Result<bool> {
        self.vectors.link_some()
    }

    /// Writes the graph, if much of it is new.
    pub fn save_graph(&self, path: &Path) -> Result<()> {
        let keys = self.documents.keys().filter_map(|key| self.documents.passages_of(key));
        self.vectors.save(keys.flatten(), path)
    }

    fn remove(&mut self, document: Key) -> Result<()> {
        self.documents.remove(document).try_for_each(|key| self.vectors.remove(key))
    }
}
