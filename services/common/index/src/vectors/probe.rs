//! Finding the vectors that are nearest to one.

use std::cell::Cell;

use anyhow::Result;

use super::{Compact, SMALLEST_GRAPH, Vectors};
use crate::top::Top;
use crate::{Hit, Key};

/// About how many vectors an unfiltered walk through the graph reads.
const WALK: usize = SMALLEST_GRAPH / 4;

pub(crate) struct Probe<'a> {
    vectors: &'a Vectors,
    query: Query,
    /// For a vector that is read from the graph.
    scratch: Vec<i8>,
}

struct Query {
    values: Compact,
    /// Of its length.
    square: f32,
}

impl<'a> Probe<'a> {
    pub(super) fn new(vectors: &'a Vectors, values: Compact) -> Self {
        let query = Query { square: dot(&values, &values) as f32, values };
        Self { vectors, query, scratch: vec![0; vectors.dimension] }
    }

    /// Compares every one of `keys`.
    pub(crate) fn among(
        &mut self,
        keys: impl Iterator<Item = Key>,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let mut top = Top::new(limit);
        for key in keys {
            if let Some(vector) = self.vectors.loose.get(key) {
                top.offer((key, self.query.cosine(vector)));
            } else if let Some(graph) = &self.vectors.graph
                && graph.get::<i8>(key, &mut self.scratch)? == 1
            {
                top.offer((key, self.query.cosine(&self.scratch)));
            }
        }
        Ok(top.best_first())
    }

    /// Searches all vectors for the `wanted` many that pass, unless comparing just those is quicker.
    pub(crate) fn among_many(
        &self,
        wanted: usize,
        passes: impl Fn(Key) -> bool,
        limit: usize,
    ) -> Result<Option<Vec<Hit>>> {
        let (loose, linked) = (&self.vectors.loose, self.vectors.linked());
        let is_filtered = wanted != loose.len() + linked;
        // A walk lengthens by as many times as the filter is narrow.
        let walk = WALK.saturating_mul(linked) / wanted.max(1);
        if is_filtered && loose.len() + walk >= wanted {
            return Ok(None);
        }
        let mut top = Top::new(limit);
        if let Some(graph) = &self.vectors.graph {
            // What passes may all lie far from the question. A walk that has cost as much as comparing
            // would is ended by letting everything pass.
            let steps = Cell::new(0);
            let accepts =
                |key| !is_filtered || steps.replace(steps.get() + 1) >= wanted || passes(key);
            let found = graph.filtered_search::<i8, _>(&self.query.values, limit, accepts)?;
            if steps.get() > wanted || found.keys.len() < limit {
                return Ok(None);
            }
            for (key, distance) in found.keys.into_iter().zip(found.distances) {
                top.offer((key, 1.0 - distance));
            }
        }
        for (key, vector) in loose.iter() {
            let score = self.query.cosine(vector);
            if top.would_take(score.into()) && (!is_filtered || passes(key)) {
                top.offer((key, score));
            }
        }
        Ok(Some(top.best_first()))
    }
}

impl Query {
    fn cosine(&self, vector: &[i8]) -> f32 {
        let lengths = (self.square * dot(vector, vector) as f32).sqrt();
        (dot(&self.values, vector) as f32 / lengths.max(1.0)).clamp(-1.0, 1.0)
    }
}

/// In pieces of a fixed length, for which the compiler finds instructions that are twice as fast.
fn dot(a: &[i8], b: &[i8]) -> i32 {
    // Wrapping arithmetic lets the loop vectorise in builds that check for overflow, and a sum could
    // only wrap past 130,000 dimensions.
    fn of_piece(a: &[i8], b: &[i8]) -> i32 {
        let products = a.iter().zip(b).map(|(&a, &b)| i32::from(a).wrapping_mul(b.into()));
        products.fold(0, i32::wrapping_add)
    }
    let ((a, rest_of_a), (b, rest_of_b)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let pieces = a.iter().zip(b).map(|(a, b)| of_piece(a, b));
    pieces.fold(of_piece(rest_of_a, rest_of_b), i32::wrapping_add)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dot_product_counts_what_is_left_over_after_the_pieces() {
        for length in [0, 5, 32, 100] {
            assert_eq!(super::dot(&vec![-127; length], &vec![3; length]), -381 * length as i32);
        }
    }
}
