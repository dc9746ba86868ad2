//! Keeping the best few of many hits.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::Hit;

pub(crate) struct Top {
    /// The worst is on top.
    hits: BinaryHeap<Ranked>,
    limit: usize,
    /// The worst score, once there are `limit` hits.
    floor: f32,
}

/// The better comes first, and of two equals the older.
struct Ranked(Hit);

impl Top {
    pub(crate) fn new(limit: usize) -> Self {
        Self { hits: BinaryHeap::new(), limit, floor: f32::NEG_INFINITY }
    }

    /// Whether a hit of this score could be kept.
    pub(crate) fn would_take(&self, score: f64) -> bool {
        score as f32 >= self.floor
    }

    pub(crate) fn offer(&mut self, hit: Hit) {
        if hit.1 < self.floor {
            return;
        }
        self.hits.push(Ranked(hit));
        if self.hits.len() > self.limit {
            self.hits.pop();
        }
        if self.hits.len() == self.limit {
            self.floor = self.hits.peek().map_or(f32::INFINITY, |worst| worst.0.1);
        }
    }

    pub(crate) fn best_first(self) -> Vec<Hit> {
        self.hits.into_sorted_vec().into_iter().map(|ranked| ranked.0).collect()
    }
}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.1.total_cmp(&self.0.1).then(self.0.0.cmp(&other.0.0))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}
