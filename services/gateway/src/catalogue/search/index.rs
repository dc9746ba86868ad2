//! Scores tools by all but their meaning.

use std::{collections::HashMap, sync::OnceLock};

use toolyard_retrieval::Bm25;
use toolyard_tools::name_words;

use super::{
    action::Action,
    card::{Card, telling_stems},
    lookups,
};
use crate::catalogue::Snapshot;

// The weights of the signals, beside a cosine. A request seldom has the words of a tool's short
// description, so together they only settle what its meaning leaves close.
const WORDS: f32 = 0.1;
const FIELDS: f32 = 0.08;
const SAME_ACTION: f32 = 0.04;
/// Both read, or both write.
const SAME_SIDE: f32 = 0.08;
/// For a query that has all of a resource's name, and again for one that has all of its path.
const RESOURCE: f32 = 0.05;

/// One snapshot's tools, by position.
pub(super) struct Index {
    words: Bm25,
    fields: Bm25,
    actions: Vec<Action>,
    /// For each stem, the tools whose resources have it, and what it earns them.
    resource_stems: HashMap<String, Vec<(usize, f32)>>,
    /// The tools of each resource, and each tool's resource.
    resources: Vec<Vec<usize>>,
    resource_of: Vec<usize>,
    lookups: Vec<OnceLock<Vec<Vec<usize>>>>,
}

impl Index {
    pub(super) fn of(snapshot: &Snapshot) -> Self {
        let cards = snapshot.specs.iter().enumerate();
        let cards: Vec<Card> = cards
            .map(|(at, spec)| Card::of(spec, snapshot.owner(at).tools.route(&spec.name)))
            .collect();
        let (mut resource_stems, mut resources) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        let (mut numbers, mut resource_of) = (HashMap::new(), Vec::new());
        for (at, card) in cards.iter().enumerate() {
            for stems in &card.resource_stems {
                for stem in stems {
                    let earned = RESOURCE / stems.len() as f32;
                    resource_stems.entry(stem.clone()).or_default().push((at, earned));
                }
            }
            let number =
                *numbers.entry((snapshot.source(at), &card.resource)).or_insert_with(|| {
                    resources.push(Vec::new());
                    resources.len() - 1
                });
            resources[number].push(at);
            resource_of.push(number);
        }
        Self {
            words: Bm25::new(cards.iter().map(|card| &card.words)),
            fields: Bm25::new(cards.iter().map(|card| card.fields.replace(['_', '-'], " "))),
            actions: cards.iter().map(|card| card.action).collect(),
            lookups: cards.iter().map(|_| OnceLock::new()).collect(),
            resource_stems,
            resources,
            resource_of,
        }
    }

    /// The score of each of `candidates`, in their order.
    pub(super) fn scores(&self, query: &str, candidates: &[usize]) -> Vec<f32> {
        let [(words, of_words), (fields, of_fields)] =
            [(&self.words, WORDS), (&self.fields, FIELDS)].map(|(index, weight)| {
                let scores = index.scores(query);
                let best = candidates.iter().fold(f32::EPSILON, |best, &at| scores[at].max(best));
                (scores, weight / best)
            });
        let mut of_resource = vec![0.0; self.actions.len()];
        let stems = telling_stems(query);
        for &(at, earned) in stems.iter().filter_map(|it| self.resource_stems.get(it)).flatten() {
            of_resource[at] += earned;
        }
        // A request that starts with a verb of no list, such as "merge", mostly wants a write.
        let wanted = Action::of_words(&name_words(query));
        let of_action =
            [Action::Read, Action::Create, Action::Delete, Action::Edit].map(|action| {
                let is_same_side = (wanted == Some(Action::Read)) == (action == Action::Read);
                SAME_ACTION * f32::from(wanted == Some(action))
                    + SAME_SIDE * f32::from(is_same_side)
            });
        let score = |&at: &usize| {
            words[at] * of_words
                + fields[at] * of_fields
                + of_resource[at]
                + of_action[self.actions[at] as usize]
        };
        candidates.iter().map(score).collect()
    }

    /// The tools on the same resource as this one, itself among them.
    pub(super) fn neighbours(&self, position: usize) -> &[usize] {
        &self.resources[self.resource_of[position]]
    }

    /// For each id that a tool needs, the tools that may find one, the likeliest first.
    pub(super) fn lookups(&self, position: usize, snapshot: &Snapshot) -> &[Vec<usize>] {
        self.lookups[position].get_or_init(|| lookups::of(position, &snapshot.specs))
    }

    pub(super) fn is_resource_word(&self, word: &str, among: &[usize]) -> bool {
        let stems = telling_stems(word);
        let mut holders = stems.iter().filter_map(|stem| self.resource_stems.get(stem)).flatten();
        holders.any(|(at, _)| among.binary_search(at).is_ok())
    }
}
