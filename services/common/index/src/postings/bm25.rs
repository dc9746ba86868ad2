//! The best passages by BM25, without scoring every one that has a common term.
//!
//! This is MaxScore (Turtle and Flood, 1995). Once the weakest terms together cannot lift a passage
//! among the best so far, they are only looked up for passages that another term has put forward.

use std::ops::Range;

use super::{Posting, Postings, Slot, skip_to};
use crate::top::Top;

/// How soon repeating a term stops helping, and how much a long text is discounted: the usual values.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// Slots are scored this many at a time, so that their sums stay in the processor's cache.
const WINDOW: usize = 2048;

pub(crate) struct Query<'a> {
    /// The terms that some passage holds, each with its rarity, the commonest first.
    terms: Vec<(&'a str, f32)>,
    mean_length: f32,
}

struct Cursor<'a> {
    rest: &'a [Posting],
    rarity: f32,
    /// The most that this term and all commoner ones can add to a score.
    ceiling: f64,
}

/// A sum of a few `f32` is exact in `f64`, so a score does not depend on the order of its terms.
struct Sums {
    values: [f64; WINDOW],
    is_set: [u64; WINDOW / 64],
}

impl<'a> Query<'a> {
    /// A term is as rare as it is `among` these collections.
    pub(crate) fn new(terms: &'a [String], among: &[&Postings]) -> Self {
        let passages = among.iter().map(|it| it.passages).sum::<usize>() as f32;
        let mean_length = among.iter().map(|it| it.total_length).sum::<u64>() as f32 / passages;
        let weighed = terms.iter().filter_map(|term| {
            let holders = among.iter().map(|it| it.holders(term)).sum::<usize>() as f32;
            let rarity = ((passages - holders + 0.5) / (holders + 0.5)).ln_1p();
            (holders > 0.0).then_some((term.as_str(), rarity))
        });
        let mut terms: Vec<_> = weighed.collect();
        terms.sort_by(|a, b| a.1.total_cmp(&b.1));
        Self { terms, mean_length }
    }

    /// Offers `top` every passage in `slots`, which ascend, that could be among its best.
    pub(crate) fn score(&self, postings: &Postings, slots: &[Range<Slot>], top: &mut Top) {
        let weigh = |rarity: f32, posting: Posting| {
            let length = postings.lengths[posting.slot() as usize] as f32;
            let count = posting.count() as f32;
            let damping = K1 * (1.0 - B + B * length / self.mean_length);
            f64::from(rarity * count * (K1 + 1.0) / (count + damping))
        };
        let mut cursors = self.cursors(postings);
        let mut sums = Sums { values: [0.0; WINDOW], is_set: [0; WINDOW / 64] };
        for window in slots.iter().flat_map(windows) {
            let weak = cursors.partition_point(|cursor| !top.would_take(cursor.ceiling));
            let (weak, strong) = cursors.split_at_mut(weak);
            for cursor in strong {
                skip_to(&mut cursor.rest, window.start);
                for &posting in skip_to(&mut cursor.rest, window.end) {
                    sums.add(posting.slot() - window.start, weigh(cursor.rarity, posting));
                }
            }
            sums.drain(window.len(), |offset, mut score| {
                let slot = window.start + offset;
                for cursor in weak.iter_mut().rev() {
                    if !top.would_take(score + cursor.ceiling) {
                        return;
                    }
                    skip_to(&mut cursor.rest, slot);
                    if let Some(&posting) = cursor.rest.first().filter(|it| it.slot() == slot) {
                        score += weigh(cursor.rarity, posting);
                    }
                }
                if top.would_take(score) {
                    top.offer((postings.keys[slot as usize], score as f32));
                }
            });
        }
    }

    fn cursors<'p>(&self, postings: &'p Postings) -> Vec<Cursor<'p>> {
        let mut ceiling = 0.0;
        let cursors = self.terms.iter().filter_map(|&(term, rarity)| {
            let rest = postings.lists.get(term)?;
            ceiling += f64::from(rarity * (K1 + 1.0));
            Some(Cursor { rest, rarity, ceiling })
        });
        cursors.collect()
    }
}

impl Sums {
    fn add(&mut self, offset: Slot, value: f64) {
        self.values[offset as usize] += value;
        self.is_set[offset as usize / 64] |= 1 << (offset % 64);
    }

    /// Takes out each sum of the first `length`, in ascending order.
    fn drain(&mut self, length: usize, mut take: impl FnMut(Slot, f64)) {
        for (first, bits) in (0..length as Slot).step_by(64).zip(&mut self.is_set) {
            while *bits != 0 {
                let offset = first + bits.trailing_zeros();
                *bits &= *bits - 1;
                take(offset, std::mem::take(&mut self.values[offset as usize]));
            }
        }
    }
}

fn windows(slots: &Range<Slot>) -> impl Iterator<Item = Range<Slot>> {
    slots.clone().step_by(WINDOW).map(|start| start..slots.end.min(start + WINDOW as Slot))
}
