//! For each term, the passages of one collection that hold it.

mod bm25;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use anyhow::{Result, ensure};

pub(crate) use self::bm25::Query;
use crate::Key;

/// A passage's position among those of its collection.
pub(crate) type Slot = u32;

/// Beyond 63, saying a word once more adds next to nothing to a score.
const COUNT_BITS: u32 = 6;
const MOST_COUNTED: u32 = (1 << COUNT_BITS) - 1;
const MOST_SLOTS: usize = 1 << (u32::BITS - COUNT_BITS);
/// Each gap costs every search a little, and a sweep rewrites all postings.
const MOST_GAPS: usize = 512;

#[derive(Default)]
pub(crate) struct Postings {
    lists: HashMap<Box<str>, Vec<Posting>>,
    /// These two are by slot.
    keys: Vec<Key>,
    lengths: Vec<u32>,
    /// The start and the end of the slots of each document that was removed since the last sweep.
    gaps: BTreeMap<Slot, Slot>,
    /// These two leave out the gaps.
    passages: usize,
    total_length: u64,
}

/// A slot, and how often its passage has the term.
#[derive(Clone, Copy)]
struct Posting(u32);

impl Posting {
    fn new(slot: Slot, count: u32) -> Self {
        Self(slot << COUNT_BITS | count)
    }

    fn slot(self) -> Slot {
        self.0 >> COUNT_BITS
    }

    fn count(self) -> u32 {
        self.0 & MOST_COUNTED
    }
}

impl Postings {
    /// Adds a document's passages, each given as its terms, and returns their slots.
    pub(crate) fn push<'a>(
        &mut self,
        first: Key,
        passages: impl ExactSizeIterator<Item = &'a str>,
    ) -> Result<Range<Slot>> {
        ensure!(
            self.keys.len() + passages.len() < MOST_SLOTS,
            "a collection is over the limit of {MOST_SLOTS} passages"
        );
        let start = self.keys.len() as Slot;
        for ((slot, key), terms) in (start..).zip(first..).zip(passages) {
            let mut length = 0;
            for term in terms.split_ascii_whitespace() {
                self.note(term, slot);
                length += 1;
            }
            self.keys.push(key);
            self.lengths.push(length);
            self.passages += 1;
            self.total_length += u64::from(length);
        }
        Ok(start..self.keys.len() as Slot)
    }

    fn note(&mut self, term: &str, slot: Slot) {
        let Some(list) = self.lists.get_mut(term) else {
            self.lists.insert(term.into(), vec![Posting::new(slot, 1)]);
            return;
        };
        match list.last_mut() {
            Some(last) if last.slot() == slot => {
                *last = Posting::new(slot, MOST_COUNTED.min(last.count() + 1));
            }
            _ => {
                // Doubling would leave a third of all this memory unused.
                if list.len() == list.capacity() {
                    list.reserve_exact(list.len() / 4 + 1);
                }
                list.push(Posting::new(slot, 1));
            }
        }
    }

    pub(crate) fn remove(&mut self, slots: Range<Slot>) {
        if slots.is_empty() {
            return;
        }
        let lengths = &self.lengths[slots.start as usize..slots.end as usize];
        self.total_length -= lengths.iter().copied().map(u64::from).sum::<u64>();
        self.passages -= slots.len();
        self.gaps.insert(slots.start, slots.end);
    }

    pub(crate) fn needs_sweeping(&self) -> bool {
        self.gaps.len() > MOST_GAPS || self.keys.len() > 2 * self.passages
    }

    /// Closes the gaps, which moves passages to other slots.
    pub(crate) fn sweep(&mut self) {
        let mut moved_to = vec![None; self.keys.len()];
        for (old, new) in self.slots().into_iter().flatten().zip(0..) {
            moved_to[old as usize] = Some(new);
            self.keys[new as usize] = self.keys[old as usize];
            self.lengths[new as usize] = self.lengths[old as usize];
        }
        self.keys.truncate(self.passages);
        self.lengths.truncate(self.passages);
        self.gaps.clear();
        self.lists.retain(|_, list| {
            list.retain_mut(|posting| {
                let new = moved_to[posting.slot() as usize];
                new.map(|new| *posting = Posting::new(new, posting.count())).is_some()
            });
            !list.is_empty()
        });
    }

    pub(crate) fn passages(&self) -> usize {
        self.passages
    }

    /// By slot.
    pub(crate) fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// All but the gaps, in ascending order.
    pub(crate) fn slots(&self) -> Vec<Range<Slot>> {
        let starts = [0].into_iter().chain(self.gaps.values().copied());
        let ends = self.gaps.keys().copied().chain([self.keys.len() as Slot]);
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }

    /// In no order. Some may be held by removed passages alone.
    pub(crate) fn terms(&self) -> impl Iterator<Item = &str> {
        self.lists.keys().map(AsRef::as_ref)
    }

    /// How many passages hold the term.
    fn holders(&self, term: &str) -> usize {
        let Some(list) = self.lists.get(term) else { return 0 };
        let (mut rest, mut holders) = (list.as_slice(), list.len());
        for (start, end) in &self.gaps {
            skip_to(&mut rest, *start);
            holders -= skip_to(&mut rest, *end).len();
        }
        holders
    }
}

/// Takes the postings before `slot` off the list. It is quickest when they are few.
fn skip_to<'a>(list: &mut &'a [Posting], slot: Slot) -> &'a [Posting] {
    let mut reach = 1;
    while list.get(reach - 1).is_some_and(|posting| posting.slot() < slot) {
        reach *= 2;
    }
    let last_step = &list[reach / 2..list.len().min(reach - 1)];
    let (skipped, rest) =
        list.split_at(reach / 2 + last_step.partition_point(|posting| posting.slot() < slot));
    *list = rest;
    skipped
}
