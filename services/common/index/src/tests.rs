use std::collections::{BTreeMap, HashSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use toolyard_retrieval::{Bm25, cosine};

use super::*;

const DIMENSION: usize = 32;
const COLLECTIONS: [&str; 3] = ["a", "b", "c"];

/// An index, beside the documents that it should hold.
struct Mirror {
    index: Index,
    documents: BTreeMap<String, Document>,
    random: StdRng,
    centres: Vec<Vec<f32>>,
    next_key: Key,
}

impl Mirror {
    fn new(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let mut centre = || (0..DIMENSION).map(|_| random.random_range(-1.0..1.0)).collect();
        let centres = (0..20).map(|_| centre()).collect();
        let (index, documents) = (Index::new(DIMENSION), BTreeMap::new());
        Self { index, documents, random, centres, next_key: 0 }
    }

    fn vector(&mut self, topic: usize) -> Vec<f32> {
        let near = self.centres[topic].iter().map(|it| it + self.random.random_range(-0.6..0.6));
        let vector: Vec<f32> = near.collect();
        let length = vector.iter().map(|it| it * it).sum::<f32>().sqrt();
        vector.into_iter().map(|it| it / length).collect()
    }

    /// Low numbers are common, as some words are.
    fn terms(&mut self, most: usize) -> Vec<String> {
        let count = self.random.random_range(1..=most);
        let mut term = || format!("t{}", 400_f32.powf(self.random.random()) as u32);
        (0..count).map(|_| term()).collect()
    }

    /// A collection keeps to its own topics.
    fn put(&mut self, id: usize) {
        let topic = self.random.random_range(0..self.centres.len());
        let passages = (0..self.random.random_range(0..8))
            .map(|_| Passage { terms: self.terms(30).join(" "), vector: self.vector(topic) })
            .collect();
        let tags = ["x", "y"].into_iter().filter(|_| self.random.random_bool(0.6));
        self.next_key += 100;
        let document = Document {
            key: self.next_key,
            id: id.to_string(),
            collection: COLLECTIONS[[0, 0, 0, 1, 1, 2][topic % 6]].to_owned(),
            tags: tags.map(str::to_owned).collect(),
            updated_at: self.random.random_bool(0.9).then(|| self.random.random_range(0..100)),
            passages,
        };
        self.index.insert(document.clone()).unwrap();
        self.documents.insert(document.id.clone(), document);
    }

    fn delete(&mut self, ids: impl Iterator<Item = usize>) {
        let removed = ids.filter_map(|id| self.documents.remove(&id.to_string()));
        let keys: HashSet<_> = removed.map(|document| document.key).collect();
        self.index.retain(|key| !keys.contains(&key)).unwrap();
    }

    fn link(&mut self) {
        assert!(self.index.needs_linking());
        while self.index.link_some().unwrap() {}
    }

    /// Those of the filter's collections, each with whether it passes the rest of the filter.
    fn passages(&self, filter: Filter) -> Vec<(Key, &Passage, bool)> {
        let is_read =
            |it: &&Document| filter.collections.is_none_or(|c| c.contains(&it.collection));
        let passages = self.documents.values().filter(is_read).flat_map(|document| {
            let is_recent = |since| document.updated_at.is_some_and(|time| time >= since);
            let passes = filter.tags.iter().all(|tag| document.tags.contains(tag))
                && filter.updated_since.is_none_or(is_recent);
            (document.key..).zip(&document.passages).map(move |(key, it)| (key, it, passes))
        });
        passages.collect()
    }

    fn assert_matches_as_plain_bm25(&mut self, filter: Filter, limit: usize) {
        let terms = self.terms(6);
        let (passages, mut plain) = (self.passages(filter), Bm25::default());
        passages.iter().for_each(|it| plain.push(&it.1.terms.split(' ').collect::<Vec<_>>()));
        let scored = passages.iter().zip(plain.scores_of(&terms));
        let scores: BTreeMap<_, _> =
            scored.filter(|(it, score)| it.2 && *score > 0.0).map(|(it, s)| (it.0, s)).collect();
        let mut best: Vec<_> = scores.values().copied().collect();
        best.sort_by(|a, b| b.total_cmp(a));
        best.truncate(limit);

        let hits = self.index.matching(&terms, filter, limit);
        assert_eq!(hits.len(), best.len());
        for ((key, score), best) in hits.into_iter().zip(best) {
            assert!((score - best).abs() < 1e-4 && (score - scores[&key]).abs() < 1e-4);
        }
    }

    /// The share of the true nearest that are found. Every hit must pass the filter.
    fn recall(&mut self, filter: Filter) -> f32 {
        let (mut found, mut sought) = (0, 0);
        for topic in 0..self.centres.len() {
            let query = self.vector(topic);
            let passing = self.passages(filter).into_iter().filter(|it| it.2);
            let scores: BTreeMap<_, _> =
                passing.map(|(key, it, _)| (key, cosine(&query, &it.vector))).collect();
            let mut best: Vec<_> = scores.values().copied().collect();
            best.sort_by(|a, b| b.total_cmp(a));
            best.truncate(10);

            let hits = self.index.nearest(&query, filter, 10).unwrap();
            assert_eq!(hits.len(), best.len());
            assert!(hits.iter().all(|(key, score)| (score - scores[key]).abs() < 0.01));
            found +=
                hits.iter().filter(|hit| scores[&hit.0] >= best[best.len() - 1] - 0.005).count();
            sought += best.len();
        }
        if sought == 0 { 1.0 } else { found as f32 / sought as f32 }
    }
}

fn with_each_filter(mut check: impl FnMut(Filter)) {
    let names = |names: &[&str]| names.iter().map(|it| it.to_string()).collect::<Vec<_>>();
    for collections in [None, Some(names(&["a", "b"])), Some(names(&["c"])), Some(names(&[]))] {
        for (tags, updated_since) in [
            (&[][..], None),
            (&["x"], None),
            (&["x", "y"], Some(50)),
            (&[], Some(10)),
            (&["z"], None),
        ] {
            check(Filter {
                collections: collections.as_deref(),
                tags: &names(tags),
                updated_since,
            });
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn after_any_changes_it_ranks_as_a_plain_scan_of_what_is_left(
        seed: u64,
        rounds in prop::collection::vec((0..1500_usize, 1..12_usize), 1..4),
        limit in 1..40_usize,
    ) {
        let mut mirror = Mirror::new(seed);
        for (puts, every) in rounds {
            (0..puts).for_each(|id| mirror.put(id));
            mirror.delete((0..1500).step_by(every));
            mirror.index.tidy().unwrap();
        }
        prop_assert_eq!(mirror.index.documents(), mirror.documents.len());
        with_each_filter(|filter| mirror.assert_matches_as_plain_bm25(filter, limit));
    }
}

#[test]
fn the_graph_finds_the_nearest_through_filters_and_changes() {
    let mut mirror = Mirror::new(1);
    (0..1500).for_each(|id| mirror.put(id));
    with_each_filter(|filter| assert_eq!(mirror.recall(filter), 1.0));
    mirror.link();
    for round in 0..2 {
        (round * 300..round * 300 + 300).for_each(|id| mirror.put(id));
        mirror.delete((round..1500).step_by(7));
        with_each_filter(|filter| assert!(mirror.recall(filter) > 0.97));
        mirror.link();
    }
    with_each_filter(|filter| assert!(mirror.recall(filter) > 0.97));
}

#[test]
fn each_document_that_passes_gives_its_nearest_passage_once() {
    let mut mirror = Mirror::new(2);
    (0..40).for_each(|id| mirror.put(id));
    let query = mirror.vector(0);
    let keys: Vec<_> = mirror.documents.values().flat_map(|it| [it.key, it.key]).collect();
    with_each_filter(|filter| {
        let (mut expected, mut seen) =
            (mirror.index.nearest(&query, filter, 1000).unwrap(), HashSet::new());
        expected.retain(|(key, _)| seen.insert(key / 100));
        assert_eq!(mirror.index.nearest_in(&query, filter, &keys).unwrap(), expected);
    });
}

#[test]
fn a_saved_graph_spares_the_linking_and_yields_to_the_store() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut mirror) = (folder.path().join("graph"), Mirror::new(3));
    (0..1000).for_each(|id| mirror.put(id));
    mirror.link();
    mirror.index.save_graph(&path).unwrap();
    let reopen = |mirror: &mut Mirror| {
        mirror.index = Index::with_graph(DIMENSION, &path).unwrap();
        mirror.documents.values().for_each(|it| mirror.index.insert(it.clone()).unwrap());
        mirror.index.tidy().unwrap();
        with_each_filter(|filter| assert!(mirror.recall(filter) > 0.97));
    };

    mirror.delete(0..500);
    reopen(&mut mirror);
    assert!(!mirror.index.needs_linking());

    let mut with_the_same_keys = Mirror::new(4);
    (0..900).for_each(|id| with_the_same_keys.put(id));
    reopen(&mut with_the_same_keys);
    assert!(with_the_same_keys.index.needs_linking());

    let cause = |dimension| Index::with_graph(dimension, &path).err().unwrap().to_string();
    assert_eq!(cause(DIMENSION + 1), "it is of another embedding model");
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[5000] ^= 1;
    for (length, expected) in
        [(bytes.len(), "it is damaged"), (999, "it is damaged"), (0, "it is cut short")]
    {
        std::fs::write(&path, &bytes[..length]).unwrap();
        assert_eq!(cause(DIMENSION), expected);
    }
}
