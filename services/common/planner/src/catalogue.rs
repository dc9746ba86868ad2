//! Narrowing a catalogue of any size to the few tools that a message is read against.

use std::{
    collections::{HashSet, VecDeque},
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use toolyard_retrieval::{Bm25, CompactVector};
use toolyard_tools::ToolSpec;

use super::{
    english,
    meaning::Meanings,
    profile::Profile,
    reading,
    token::{Clause, Kind, Token},
};

const MOST_CANDIDATES: usize = 48;
/// Agents and read-only turns each see a list of their own.
const MOST_INDEXES: usize = 8;
const MOST_WORDS_TO_EMBED: usize = 8;
const LONGEST_SUMMARY: usize = 300;
/// The cosine of a word and a tool from which the word speaks for the tool.
const RELATED: f32 = 0.33;

/// A tool that a message may mean.
#[derive(Clone)]
pub(super) struct Candidate {
    pub(super) profile: Arc<Profile>,
    /// The cosine of the message and the tool; 0 without an embedder.
    pub(super) similarity: f32,
    /// Words of the message that no tool uses, but that are close in meaning to this one.
    pub(super) related: HashSet<String>,
    vector: Option<Arc<CompactVector>>,
}

/// The indexes of the tool lists last used, newest first.
#[derive(Default)]
pub(super) struct Indexes(Mutex<VecDeque<Arc<Index>>>);

pub(super) struct Index {
    tools: Vec<ToolSpec>,
    keywords: Bm25,
    /// Filled for a tool when it first becomes a candidate.
    profiles: Vec<OnceLock<Arc<Profile>>>,
    vectors: Vec<OnceLock<Arc<CompactVector>>>,
}

impl Candidate {
    /// A tool that goes by its words alone.
    pub(super) fn new(profile: Arc<Profile>) -> Self {
        Self { profile, similarity: 0.0, related: HashSet::new(), vector: None }
    }
}

impl Indexes {
    pub(super) fn get(&self, tools: &[ToolSpec]) -> Option<Arc<Index>> {
        let mut indexes = self.0.lock();
        let position = indexes.iter().position(|index| index.tools == tools)?;
        let index = indexes.remove(position)?;
        indexes.push_front(index.clone());
        Some(index)
    }

    pub(super) fn insert(&self, index: Arc<Index>) {
        let mut indexes = self.0.lock();
        indexes.push_front(index);
        indexes.truncate(MOST_INDEXES);
    }
}

impl Index {
    pub(super) fn new(tools: Vec<ToolSpec>) -> Self {
        let texts = tools.iter().map(|tool| {
            let properties = tool.input_schema.get("properties").and_then(|p| p.as_object());
            let parameters = properties
                .into_iter()
                .flatten()
                .map(|(name, schema)| format!("{name} {}", schema["enum"]));
            format!("{} {} {}", tool.name, summary(tool), parameters.collect::<Vec<_>>().join(" "))
        });
        Self {
            keywords: Bm25::new(texts),
            profiles: tools.iter().map(|_| OnceLock::new()).collect(),
            vectors: tools.iter().map(|_| OnceLock::new()).collect(),
            tools,
        }
    }

    pub(super) async fn candidates(
        &self,
        message: Clause<'_>,
        meanings: &Meanings,
    ) -> Vec<Candidate> {
        let message_vector = meanings.of(message.text()).await;
        let mut candidates = Vec::new();
        for position in self.shortlist(message) {
            let (tool, slot) = (&self.tools[position], &self.vectors[position]);
            if message_vector.is_some()
                && slot.get().is_none()
                && let Some(vector) = meanings.of(&summary(tool)).await
            {
                slot.get_or_init(|| Arc::new(vector));
            }
            let vector = slot.get().cloned();
            let similarity = vector.as_ref().zip(message_vector.as_ref()).map(|(a, b)| a.cosine(b));
            candidates.push(Candidate {
                profile: self.profiles[position]
                    .get_or_init(|| Arc::new(Profile::new(tool)))
                    .clone(),
                similarity: similarity.unwrap_or(0.0),
                related: HashSet::new(),
                vector,
            });
        }
        candidates
    }

    /// The best keyword matches of the message and of each of its pieces, taken in turns.
    fn shortlist(&self, message: Clause<'_>) -> Vec<usize> {
        if self.tools.len() <= MOST_CANDIDATES {
            return (0..self.tools.len()).collect();
        }
        let cuts = reading::cuts(message.tokens);
        let pieces = cuts.windows(2).map(|cut| message.part(cut[0]..cut[1]));
        let rankings: Vec<_> =
            [message].into_iter().chain(pieces).map(|piece| self.ranking(piece)).collect();
        let mut seen = HashSet::new();
        (0..MOST_CANDIDATES)
            .flat_map(|rank| rankings.iter().filter_map(move |ranking| ranking.get(rank).copied()))
            .filter(|&position| seen.insert(position))
            .take(MOST_CANDIDATES)
            .collect()
    }

    fn ranking(&self, clause: Clause<'_>) -> Vec<usize> {
        let words = clause.tokens.iter().filter(|token| token.is_wordlike());
        let as_written =
            words.clone().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" ");
        let loosely = self.keywords.scores(&english::with_synonyms(words.flat_map(|t| &t.terms)));
        let exactly = self.keywords.scores(&as_written);
        let score = |&position: &usize| exactly[position] + loosely[position];
        let mut ranking: Vec<usize> = (0..self.tools.len()).filter(|p| score(p) > 0.0).collect();
        ranking.sort_by(|a, b| score(b).total_cmp(&score(a)));
        ranking
    }
}

/// Gives each word that no candidate uses to those that it is close to. Says whether any was.
pub(super) async fn relate_words(
    candidates: &mut [Candidate],
    message: Clause<'_>,
    meanings: &Meanings,
) -> bool {
    let is_strange = |token: &&Token| {
        token.kind == Kind::Word
            && token.weight > 0.0
            && !candidates.iter().any(|c| c.profile.knows(token))
    };
    let words: Vec<_> =
        message.tokens.iter().filter(is_strange).take(MOST_WORDS_TO_EMBED).collect();
    for token in words {
        let Some(word) = meanings.of(&token.word).await else { break };
        for candidate in &mut *candidates {
            if candidate.vector.as_ref().is_some_and(|tool| tool.cosine(&word) >= RELATED) {
                candidate.related.insert(token.word.clone());
            }
        }
    }
    candidates.iter().any(|candidate| !candidate.related.is_empty())
}

fn summary(tool: &ToolSpec) -> String {
    let description = &tool.description[..tool.description.floor_char_boundary(LONGEST_SUMMARY)];
    format!("{}. {description}", english::name_words(&tool.name).join(" "))
}
