//! The vectors that are not in the graph.
//!
//! They lie in large blocks, which the allocator gives back to the system as the graph takes their
//! vectors over. It would keep the memory of a million small allocations.

use std::collections::BTreeMap;

use crate::Key;

const ROWS_IN_A_BLOCK: usize = if cfg!(test) { 16 } else { 8192 };

#[derive(Default)]
pub(super) struct Loose {
    dimension: usize,
    rows: BTreeMap<Key, usize>,
    free_rows: Vec<usize>,
    blocks: Vec<Block>,
}

#[derive(Default)]
struct Block {
    /// Empty while no row is used.
    values: Vec<i8>,
    used: usize,
}

impl Loose {
    pub(super) fn new(dimension: usize) -> Self {
        Self { dimension, ..Self::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn get(&self, key: Key) -> Option<&[i8]> {
        self.rows.get(&key).map(|row| self.row(*row))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Key, &[i8])> {
        self.rows.iter().map(|(key, row)| (*key, self.row(*row)))
    }

    /// The key is new, and the vector has the right length.
    pub(super) fn insert(&mut self, key: Key, vector: &[i8]) {
        let row = self.free_rows.pop().unwrap_or(self.rows.len());
        if row / ROWS_IN_A_BLOCK == self.blocks.len() {
            self.blocks.push(Block::default());
        }
        let block = &mut self.blocks[row / ROWS_IN_A_BLOCK];
        if block.used == 0 {
            block.values = vec![0; ROWS_IN_A_BLOCK * self.dimension];
        }
        block.used += 1;
        let start = row % ROWS_IN_A_BLOCK * self.dimension;
        block.values[start..][..self.dimension].copy_from_slice(vector);
        self.rows.insert(key, row);
    }

    /// Says whether there was such a vector.
    pub(super) fn remove(&mut self, key: Key) -> bool {
        let Some(row) = self.rows.remove(&key) else { return false };
        self.free_rows.push(row);
        let block = &mut self.blocks[row / ROWS_IN_A_BLOCK];
        block.used -= 1;
        if block.used == 0 {
            block.values = Vec::new();
        }
        if self.rows.is_empty() {
            *self = Self::new(self.dimension);
        }
        true
    }

    fn row(&self, row: usize) -> &[i8] {
        let start = row % ROWS_IN_A_BLOCK * self.dimension;
        &self.blocks[row / ROWS_IN_A_BLOCK].values[start..][..self.dimension]
    }
}
