//! How well each sentence of the passages answers a question, and whether any does.

use std::collections::HashSet;

use serde_json::Value;
use toolyard_retrieval::{Embedder, Reranker, text};

use super::{
    citation,
    meaning::Meanings,
    sentences::{self, Piece},
};
use crate::language::{english::Words, lexer};

const MOST_PASSAGES: usize = 5;
const MOST_PIECES: usize = 24;
/// Words about where to look, not about what to look for.
const SOURCES: Words =
    Words("base doc docs document documents knowledge passage passages search similar");

// Scores are on the scale of the cross-encoder's logits.
/// What a sentence loses for each place that the search put its passage down.
const PLACE: f32 = 1.0;
/// How much a passage's own logit counts for each of its sentences.
const SURROUNDINGS: f32 = 0.5;
/// From this logit the best passage or sentence is likely to answer, and under the other it hardly ever does.
const CLEAR: f32 = -2.0;
const FAINT: f32 = -10.5;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Strength {
    None,
    Weak,
    Clear,
}

pub(super) struct Judged<'a> {
    pub(super) passage: &'a Value,
    pub(super) pieces: Vec<Piece>,
    /// One for each piece.
    pub(super) scores: Vec<f32>,
}

pub(crate) struct Judge {
    meanings: Meanings,
    reranker: Reranker,
}

impl Judge {
    pub(crate) fn new(embedder: Option<Embedder>, reranker: Reranker) -> Self {
        Self { meanings: Meanings::new(embedder), reranker }
    }

    pub(super) async fn weigh<'a>(
        &self,
        question: &str,
        passages: &'a [Value],
    ) -> (Strength, Vec<Judged<'a>>) {
        let mut judged: Vec<_> = (passages.iter().take(MOST_PASSAGES))
            .map(|passage| {
                let text = passage["text"].as_str().unwrap_or_default();
                let mut pieces = match passage["format"].as_str() {
                    Some("text") => sentences::pieces_as_written(text),
                    _ => sentences::pieces(text),
                };
                pieces.truncate(MOST_PIECES);
                Judged { passage, pieces, scores: Vec::new() }
            })
            .filter(|judged| !judged.pieces.is_empty())
            .collect();
        let strength = match self.by_reranker(question, &mut judged).await {
            Some(strength) => strength,
            None => self.by_likeness(question, &mut judged).await,
        };
        (strength, judged)
    }

    /// `None` if the search did without the cross-encoder, as it does for a language that the model
    /// cannot read, or if the model gives way now.
    async fn by_reranker(&self, question: &str, judged: &mut [Judged<'_>]) -> Option<Strength> {
        let logit = |judged: &Judged<'_>| Some(judged.passage["relevance"].as_f64()? as f32);
        // A passage that was reached by a link may have none.
        let lowest = judged.iter().filter_map(logit).reduce(f32::min)?;
        let logits: Vec<f32> = judged.iter().map(|it| logit(it).unwrap_or(lowest)).collect();
        let texts: Vec<String> = (judged.iter())
            .flat_map(|Judged { passage, pieces, .. }| {
                pieces.iter().map(move |piece| {
                    let labels =
                        piece.labels.iter().take(1).map(|&label| pieces[label].text.as_str());
                    format!("{}: {} {}", citation(passage), labels.collect::<String>(), piece.text)
                })
            })
            .collect();
        let scores = self.reranker.score(question, &texts).await.ok()?;
        let best = logits.iter().chain(&scores).copied().reduce(f32::max);
        let mut scores = scores.into_iter();
        for (place, (judged, logit)) in judged.iter_mut().zip(&logits).enumerate() {
            let bonus = SURROUNDINGS * logit - PLACE * place as f32;
            judged.scores =
                scores.by_ref().take(judged.pieces.len()).map(|own| own + bonus).collect();
        }
        Some(match best {
            Some(best) if best >= CLEAR => Strength::Clear,
            Some(best) if best >= FAINT => Strength::Weak,
            _ => Strength::None,
        })
    }

    /// Goes by cosines and shared words, and drops the passages that have too little of both.
    async fn by_likeness(&self, question: &str, judged: &mut Vec<Judged<'_>>) -> Strength {
        let (tokens, _) = lexer::tokens(question);
        let telling = tokens.iter().filter(|token| token.weight > 0.0 && !token.is(SOURCES));
        let words = telling.flat_map(|token| text::words(&token.text));
        let wanted: HashSet<String> = words
            .filter(|word| !text::is_stop_word(word))
            .flat_map(|word| text::stems(&word))
            .collect();
        let shared = |text: &str| {
            let stems: HashSet<String> = text::stems(text).into_iter().collect();
            wanted.intersection(&stems).count() as f32 / wanted.len().max(1) as f32
        };
        // Each passage as a whole, and then its pieces.
        let texts: Vec<String> = (judged.iter())
            .flat_map(|Judged { passage, pieces, .. }| {
                let whole = format!(
                    "{}\n{}",
                    citation(passage),
                    passage["text"].as_str().unwrap_or_default()
                );
                [whole].into_iter().chain(pieces.iter().map(|piece| piece.text.clone()))
            })
            .collect();
        let cosines = self.meanings.cosines(question, &texts).await;
        let mut likenesses = (texts.iter().enumerate()).map(|(index, text)| {
            (shared(text), cosines.as_ref().and_then(|all| all.get(index).copied()))
        });
        let (mut best, mut place) = (Strength::None, 0.0);
        judged.retain_mut(|judged| {
            let whole = likenesses.next().unwrap_or_default();
            let pieces = likenesses.by_ref().take(judged.pieces.len());
            judged.scores =
                pieces.map(|piece| likeness(piece) + 0.5 * likeness(whole) - place).collect();
            place += PLACE;
            let strength = strength(whole);
            best = if strength > best { strength } else { best };
            strength != Strength::None
        });
        best
    }
}

fn likeness((shared, cosine): (f32, Option<f32>)) -> f32 {
    cosine.map_or(12.0 * shared, |cosine| 16.0 * cosine + 4.0 * shared)
}

/// What a passage is worth, by the share of the question's words that it has, and by its cosine.
fn strength((shared, cosine): (f32, Option<f32>)) -> Strength {
    match cosine {
        _ if shared >= 0.7 => Strength::Clear,
        Some(cosine) if cosine >= 0.6 => Strength::Clear,
        Some(cosine) if cosine + 0.3 * shared >= 0.36 => Strength::Weak,
        None if shared >= 0.5 => Strength::Weak,
        _ => Strength::None,
    }
}
