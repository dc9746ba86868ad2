//! Which documents there are, where their terms lie, and which of them a filter lets through.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use anyhow::Result;

use crate::postings::{Postings, Slot};
use crate::{Document, Key};

/// The documents that a search is about.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    /// `None` stands for all.
    pub collections: Option<&'a [String]>,
    /// A document must have every one of them.
    pub tags: &'a [String],
    pub updated_since: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Documents {
    by_key: BTreeMap<Key, Held>,
    by_id: HashMap<Box<str>, Key>,
    by_tag: HashMap<String, BTreeSet<Key>>,
    by_time: BTreeSet<(i64, Key)>,
    /// Each collection has postings of its own, so that hidden ones cost and tell nothing.
    shelves: Vec<Shelf>,
}

struct Shelf {
    collection: String,
    postings: Postings,
}

struct Held {
    id: Box<str>,
    shelf: usize,
    slots: Range<Slot>,
    tags: Box<[String]>,
    updated_at: Option<i64>,
}

/// A filter, applied.
pub(crate) struct Selection<'a> {
    documents: &'a Documents,
    filter: Filter<'a>,
    /// By the position of each shelf.
    is_read: Vec<bool>,
}

/// The passages of one collection that a filter lets through.
pub(crate) struct Part<'a> {
    pub postings: &'a Postings,
    /// They ascend.
    pub slots: Vec<Range<Slot>>,
}

impl Documents {
    pub(crate) fn len(&self) -> usize {
        self.by_key.len()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> {
        self.by_key.keys().copied()
    }

    pub(crate) fn with_id(&self, id: &str) -> Option<Key> {
        self.by_id.get(id).copied()
    }

    pub(crate) fn passages_of(&self, document: Key) -> Option<Range<Key>> {
        self.by_key.get(&document).map(|held| held.passages(document))
    }

    pub(crate) fn has_passage(&self, key: Key) -> bool {
        self.holder_of(key).is_some()
    }

    pub(crate) fn insert(&mut self, document: &Document) -> Result<()> {
        let Document { key, id, collection, tags, updated_at, passages } = document;
        let shelf = self.shelf_for(collection);
        let terms = passages.iter().map(|passage| passage.terms.as_str());
        let slots = self.shelves[shelf].postings.push(*key, terms)?;
        for tag in tags {
            self.by_tag.entry(tag.clone()).or_default().insert(*key);
        }
        self.by_time.extend(updated_at.map(|time| (time, *key)));
        self.by_id.insert(id.as_str().into(), *key);
        let (id, tags) = (id.as_str().into(), tags.as_slice().into());
        self.by_key.insert(*key, Held { id, shelf, slots, tags, updated_at: *updated_at });
        Ok(())
    }

    /// Returns the keys of the document's passages.
    pub(crate) fn remove(&mut self, key: Key) -> Range<Key> {
        let Some(held) = self.by_key.remove(&key) else { return key..key };
        self.by_id.remove(&held.id);
        if let Some(time) = held.updated_at {
            self.by_time.remove(&(time, key));
        }
        for tag in &held.tags {
            let Some(tagged) = self.by_tag.get_mut(tag) else { continue };
            tagged.remove(&key);
            if tagged.is_empty() {
                self.by_tag.remove(tag);
            }
        }
        self.shelves[held.shelf].postings.remove(held.slots.clone());
        held.passages(key)
    }

    pub(crate) fn tidy(&mut self) {
        for Shelf { postings, .. } in &mut self.shelves {
            if !postings.needs_sweeping() {
                continue;
            }
            postings.sweep();
            for (slot, key) in (0..).zip(postings.keys()) {
                if let Some(held) = self.by_key.get_mut(key) {
                    held.slots = slot..slot + held.slots.len() as Slot;
                }
            }
        }
    }

    pub(crate) fn select<'a>(&'a self, filter: Filter<'a>) -> Selection<'a> {
        let is_read =
            |shelf: &Shelf| filter.collections.is_none_or(|all| all.contains(&shelf.collection));
        Selection { documents: self, filter, is_read: self.shelves.iter().map(is_read).collect() }
    }

    fn holder_of(&self, passage: Key) -> Option<&Held> {
        let (key, held) = self.by_key.range(..=passage).next_back()?;
        held.passages(*key).contains(&passage).then_some(held)
    }

    /// The shelf of a collection that has no passages left goes to the next new one.
    fn shelf_for(&mut self, collection: &str) -> usize {
        if let Some(own) = self.shelves.iter().position(|shelf| shelf.collection == collection) {
            return own;
        }
        let shelf = Shelf { collection: collection.to_owned(), postings: Postings::default() };
        let Some(free) = self.shelves.iter().position(|it| it.postings.passages() == 0) else {
            self.shelves.push(shelf);
            return self.shelves.len() - 1;
        };
        self.shelves[free] = shelf;
        free
    }
}

impl Held {
    fn passages(&self, key: Key) -> Range<Key> {
        key..key + self.slots.len() as Key
    }
}

impl<'a> Selection<'a> {
    /// The postings of the collections that may be read, whatever else the filter asks.
    pub(crate) fn readable(&self) -> impl Iterator<Item = &'a Postings> {
        let shelves = self.documents.shelves.iter().zip(&self.is_read);
        shelves.filter(|(_, is_read)| **is_read).map(|(shelf, _)| &shelf.postings)
    }

    pub(crate) fn has_passage(&self, key: Key) -> bool {
        self.documents.holder_of(key).is_some_and(|held| self.passes(held))
    }

    pub(crate) fn parts(&self) -> Vec<Part<'a>> {
        let Some(candidates) = self.candidates() else {
            return self.readable().map(|it| Part { postings: it, slots: it.slots() }).collect();
        };
        let Documents { shelves, by_key, .. } = self.documents;
        let empty = |shelf: &'a Shelf| Part { postings: &shelf.postings, slots: Vec::new() };
        let mut parts: Vec<_> = shelves.iter().map(empty).collect();
        for held in candidates.iter().map(|key| &by_key[key]).filter(|held| self.passes(held)) {
            parts[held.shelf].slots.push(held.slots.clone());
        }
        parts.retain(|part| !part.slots.is_empty());
        parts.iter_mut().for_each(|part| part.slots.sort_unstable_by_key(|slots| slots.start));
        parts
    }

    /// The documents with the rarest of the tags, or else the recent ones, unless all may pass.
    fn candidates(&self) -> Option<Vec<Key>> {
        let Documents { by_tag, by_time, .. } = self.documents;
        let tagged = self.filter.tags.iter().map(|tag| by_tag.get(tag));
        if let Some(rarest) = tagged.min_by_key(|keys| keys.map_or(0, BTreeSet::len)) {
            return Some(rarest.into_iter().flatten().copied().collect());
        }
        Some(by_time.range((self.filter.updated_since?, 0)..).map(|(_, key)| *key).collect())
    }

    fn passes(&self, held: &Held) -> bool {
        self.is_read[held.shelf]
            && held.updated_at >= self.filter.updated_since
            && self.filter.tags.iter().all(|tag| held.tags.contains(tag))
    }
}

impl Part<'_> {
    pub(crate) fn passages(&self) -> usize {
        self.slots.iter().map(ExactSizeIterator::len).sum()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> {
        let keys = self.postings.keys();
        self.slots.iter().flat_map(|it| &keys[it.start as usize..it.end as usize]).copied()
    }
}
