//! The vectors that are not in the graph.
//!
//! They lie in large blocks that come straight from the system, and go back to it as the graph takes their
//! vectors over. The allocator would keep that memory for a while, beside the graph's.

use std::collections::BTreeMap;

use anyhow::Result;
use bytemuck::cast_slice;
use memmap2::MmapMut;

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
    /// None while no row is used.
    values: Option<MmapMut>,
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
    pub(super) fn insert(&mut self, key: Key, vector: &[i8]) -> Result<()> {
        let row = self.free_rows.last().copied().unwrap_or(self.rows.len());
        if row / ROWS_IN_A_BLOCK == self.blocks.len() {
            self.blocks.push(Block::default());
        }
        let block = &mut self.blocks[row / ROWS_IN_A_BLOCK];
        let values = match &mut block.values {
            Some(values) => values,
            none => none.insert(MmapMut::map_anon(ROWS_IN_A_BLOCK * self.dimension)?),
        };
        let start = row % ROWS_IN_A_BLOCK * self.dimension;
        values[start..][..self.dimension].copy_from_slice(cast_slice(vector));
        block.used += 1;
        self.free_rows.pop();
        self.rows.insert(key, row);
        Ok(())
    }

    /// Says whether there was such a vector.
    pub(super) fn remove(&mut self, key: Key) -> bool {
        let Some(row) = self.rows.remove(&key) else { return false };
        self.free_rows.push(row);
        let block = &mut self.blocks[row / ROWS_IN_A_BLOCK];
        block.used -= 1;
        if block.used == 0 {
            block.values = None;
        }
        if self.rows.is_empty() {
            *self = Self::new(self.dimension);
        }
        true
    }

    fn row(&self, row: usize) -> &[i8] {
        let start = row % ROWS_IN_A_BLOCK * self.dimension;
        let values = self.blocks[row / ROWS_IN_A_BLOCK].values.as_deref();
        values.map_or(&[], |values| cast_slice(&values[start..][..self.dimension]))
    }
}
