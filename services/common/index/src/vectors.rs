//! The passages' vectors, at one byte a dimension.
//!
//! A new vector is loose: it can be found at once, by comparing it with each question. When many are,
//! they are linked into usearch's HNSW graph, which finds the nearest without reading all.

mod loose;
mod probe;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use usearch::{IndexOptions, MetricKind, ScalarKind};

use self::loose::Loose;
use self::probe::Probe;
use crate::{Key, graph_file};

/// How many threads may search an index at once.
pub const MOST_SEARCHES: usize = 32;
const MOST_LINKERS: usize = 4;
/// This many vectors are compared in about the time of a walk through the graph.
const SMALLEST_GRAPH: usize = if cfg!(test) { 1000 } else { 20_000 };
const MOST_LOOSE: usize = SMALLEST_GRAPH / 10;
/// How many neighbours a vector is linked to, and how many candidates are weighed for that.
const NEIGHBOURS: usize = 16;
const LINKING_BREADTH: usize = 128;

type Compact = Box<[i8]>;

pub(crate) struct Vectors {
    dimension: usize,
    loose: Loose,
    graph: Option<usearch::Index>,
    /// What a graph from a file came with. The store may have lost some of it since.
    restored: Vec<Key>,
    unsaved: AtomicUsize,
}

impl Vectors {
    pub(crate) fn new(dimension: usize) -> Self {
        let (restored, unsaved) = Default::default();
        Self { dimension, loose: Loose::new(dimension), graph: None, restored, unsaved }
    }

    pub(crate) fn restore(dimension: usize, path: &Path) -> Result<Self> {
        let (graph, restored) = graph_file::read(path)?;
        ensure!(graph.dimensions() == dimension, "it is of another embedding model");
        graph.change_expansion_add(LINKING_BREADTH);
        graph.change_expansion_search(search_breadth(graph.size()));
        graph.reserve_capacity_and_threads(graph.capacity(), MOST_SEARCHES)?;
        Ok(Self { graph: Some(graph), restored, ..Self::new(dimension) })
    }

    pub(crate) fn insert(&mut self, key: Key, vector: &[f32]) -> Result<()> {
        let compact = (vector.len() == self.dimension).then(|| compact(vector));
        // A restored graph is trusted only where it has the very vector that the store has.
        if let Some(graph) = self.graph.as_ref().filter(|graph| graph.contains(key)) {
            let mut linked = vec![0; self.dimension];
            graph.get::<i8>(key, &mut linked)?;
            if compact.as_deref() == Some(&linked) {
                return Ok(());
            }
            graph.remove(key)?;
        }
        if let Some(compact) = compact {
            self.loose.insert(key, &compact)?;
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, key: Key) -> Result<()> {
        if let (false, Some(graph)) = (self.loose.remove(key), &self.graph) {
            graph.remove(key)?;
        }
        Ok(())
    }

    pub(crate) fn forget_restored(&mut self, is_held: impl Fn(Key) -> bool) -> Result<()> {
        let restored = std::mem::take(&mut self.restored).into_iter();
        restored.filter(|key| !is_held(*key)).try_for_each(|key| self.remove(key))
    }

    pub(crate) fn probe(&self, vector: &[f32]) -> Probe<'_> {
        Probe::new(self, compact(vector))
    }

    pub(crate) fn needs_linking(&self) -> bool {
        self.loose.len() > MOST_LOOSE && self.loose.len() + self.linked() >= SMALLEST_GRAPH
    }

    pub(crate) fn link_some(&mut self) -> Result<bool> {
        if self.loose.len() == 0 {
            return Ok(false);
        }
        let graph = match &mut self.graph {
            Some(graph) => graph,
            none => none.insert(new_graph(self.dimension)?),
        };
        let needed = graph.size() + self.loose.len();
        if graph.capacity() < needed {
            graph.reserve_capacity_and_threads(needed + needed / 8, MOST_SEARCHES)?;
        }
        // Searches wait meanwhile, so a turn takes about as long as a search of the loose ones does.
        let each = (self.loose.len() / 2000).clamp(16, 256);
        let linkers = std::thread::available_parallelism()?.get().min(MOST_LINKERS);
        let batch: Vec<_> = self.loose.iter().take(each * linkers).collect();
        let graph = &*graph;
        let link = |share: &[(Key, &[i8])]| {
            share.iter().try_for_each(|(key, vector)| graph.add::<i8>(*key, vector))
        };
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = batch.chunks(each).map(|it| scope.spawn(|| link(it))).collect();
            threads.into_iter().filter_map(|thread| thread.join().ok()).collect()
        });
        let linked: Vec<_> = batch.iter().map(|it| it.0).filter(|it| graph.contains(*it)).collect();
        for key in &linked {
            self.loose.remove(*key);
        }
        graph.change_expansion_search(search_breadth(graph.size()));
        self.unsaved.fetch_add(linked.len(), Ordering::Relaxed);
        outcomes.into_iter().collect::<Result<(), _>>()?;
        Ok(self.loose.len() > 0)
    }

    /// `keys` are those of all passages.
    pub(crate) fn save(&self, keys: impl Iterator<Item = Key>, path: &Path) -> Result<()> {
        let Some(graph) = &self.graph else { return Ok(()) };
        if self.unsaved.load(Ordering::Relaxed) * 10 >= graph.size() {
            graph_file::write(graph, keys, path)?;
            self.unsaved.store(0, Ordering::Relaxed);
        }
        Ok(())
    }

    fn linked(&self) -> usize {
        self.graph.as_ref().map_or(0, usearch::Index::size)
    }
}

fn new_graph(dimensions: usize) -> Result<usearch::Index> {
    Ok(usearch::Index::new(&IndexOptions {
        dimensions,
        metric: MetricKind::Cos,
        quantization: ScalarKind::I8,
        connectivity: NEIGHBOURS,
        expansion_add: LINKING_BREADTH,
        expansion_search: search_breadth(0),
        multi: false,
    })?)
}

/// How many candidates a search keeps. They must outnumber the passages that crowd around a wrong turn, or
/// the search never leaves them, and such crowds grow with the graph.
fn search_breadth(linked: usize) -> usize {
    (linked / 1250).clamp(256, 1024)
}

/// A cosine ignores scale, so the largest value can fill its byte. That costs about 0.002 of a cosine.
fn compact(vector: &[f32]) -> Compact {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |max, value| max.max(value.abs()));
    vector.iter().map(|value| (value / largest * f32::from(i8::MAX)).round() as i8).collect()
}
