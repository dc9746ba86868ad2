//! The vectors that were last paid for.
//!
//! A document is stored whole or not at all, so one that fails late is sent again from its start.

use lru::LruCache;
use sha2::{Digest, Sha256};

/// About what an entry takes besides its vector.
const ENTRY_BYTES: usize = 128;

pub(super) struct Recent {
    vectors: LruCache<[u8; 32], Vec<f32>>,
    most_bytes: usize,
}

impl Recent {
    pub(super) fn new(most_bytes: usize) -> Self {
        Self { vectors: LruCache::unbounded(), most_bytes }
    }

    pub(super) fn get(&mut self, text: &str) -> Option<Vec<f32>> {
        self.vectors.get(&key(text)).cloned()
    }

    pub(super) fn put(&mut self, text: &str, vector: &[f32]) {
        // Vectors of another length mean that the endpoint now has another model.
        if self.vectors.peek_lru().is_some_and(|(_, known)| known.len() != vector.len()) {
            self.vectors.clear();
        }
        self.vectors.put(key(text), vector.to_vec());
        if self.vectors.len() * (size_of_val(vector) + ENTRY_BYTES) > self.most_bytes {
            self.vectors.pop_lru();
        }
    }
}

fn key(text: &str) -> [u8; 32] {
    Sha256::digest(text).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_make_room_and_another_length_replaces_all() {
        let mut recent = Recent::new(2 * (4 + ENTRY_BYTES));
        for (text, value) in [("a", 1.0), ("b", 2.0), ("c", 3.0)] {
            recent.put(text, &[value]);
        }
        assert_eq!(
            ["a", "b", "c"].map(|it| recent.get(it)),
            [None, Some(vec![2.0]), Some(vec![3.0])]
        );
        recent.put("d", &[4.0, 4.0]);
        assert_eq!(["c", "d"].map(|it| recent.get(it)), [None, Some(vec![4.0, 4.0])]);
    }
}
