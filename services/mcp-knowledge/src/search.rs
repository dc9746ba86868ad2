//! Ranking passages, the same way on every store.

mod follow_up;
mod hop;
mod hybrid;
mod rerank;
mod spelling;

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;
use toolyard_retrieval::text;
use toolyard_tools::ToolError;

use crate::base::{KnowledgeBase, embed_error};
use crate::document::{Passage, Referrer};
use crate::rights::View;
use crate::store::{ChunkKey, Finder, Hit, Result};

const MAX_QUERY_BYTES: usize = 16 * 1024;
/// A search starts again when a document that it found is replaced under it.
const ATTEMPTS: usize = 3;

pub(crate) struct Search<'a> {
    pub text: &'a str,
    /// The question before this one.
    pub context: Option<&'a str>,
    pub view: &'a View,
    pub top_k: usize,
    pub follows_links: bool,
    pub reranks: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Found {
    /// Best first.
    passages: Vec<Passage>,
    ranking: Ranking,
    /// What was searched for, if the question's spelling was corrected.
    #[serde(skip_serializing_if = "Option::is_none")]
    corrected_question: Option<String>,
}

/// `hybrid` is by meaning and words, `reranked` then by a cross-encoder, `lexical` by words alone.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Ranking {
    Reranked,
    Hybrid,
    Lexical,
}

/// A question as it is searched for.
struct Asked<'a> {
    text: String,
    /// The question that it follows up, and how much that counts.
    context: Option<(String, f32)>,
    /// Of both; there is none while the model is being downloaded.
    vector: Option<Vec<f32>>,
    within: Within<'a>,
}

/// What is searched, and with which index.
#[derive(Clone, Copy)]
struct Within<'a> {
    view: &'a View,
    finder: &'a dyn Finder,
}

struct Ranked {
    key: ChunkKey,
    score: f32,
    /// It has a rare term of the question, and so goes before all that have none.
    is_exact: bool,
    relevance: Option<f32>,
    reached_from: Option<Referrer>,
}

impl KnowledgeBase {
    pub(crate) async fn search(&self, search: &Search<'_>) -> Result<Found> {
        let typed = searchable(search.text)?;
        let within = Within { view: search.view, finder: self.finder().await? };
        let corrected_question = self.mend(typed, within).await?;
        let question = corrected_question.as_deref().unwrap_or(typed);
        let mut asked = self.read_question(question, search.context, within).await?;

        let (mut passages, mut is_reranked) = (Vec::new(), false);
        for attempt in 0..ATTEMPTS {
            if attempt > 0 {
                asked.within.finder = self.finder_for(attempt).await?;
            }
            let mut ranking = self.hybrid(&asked).await?;
            is_reranked =
                search.reranks && self.rerank(&asked.text, search.view, &mut ranking).await?;
            raise_exact(&mut ranking);
            if let Some(vector) = asked.vector.as_ref().filter(|_| search.follows_links) {
                self.follow_links(&mut ranking, vector, asked.within).await?;
            }
            ranking.truncate(search.top_k);
            passages = self.read(&ranking, search.view).await?;
            if passages.len() == ranking.len() {
                break;
            }
        }
        let ranking = match asked.vector {
            _ if is_reranked => Ranking::Reranked,
            Some(_) => Ranking::Hybrid,
            None => Ranking::Lexical,
        };
        Ok(Found { passages, ranking, corrected_question })
    }

    /// By cosine alone.
    pub(crate) async fn similar(
        &self,
        text: &str,
        view: &View,
        top_k: usize,
    ) -> Result<Vec<Passage>> {
        let vector = self.embed(searchable(text)?).await?;
        let mut passages = Vec::new();
        for attempt in 0..ATTEMPTS {
            let hits = self.finder_for(attempt).await?.nearest(&vector, view, top_k).await?;
            let ranking: Vec<_> = hits.into_iter().map(Ranked::from).collect();
            passages = self.read(&ranking, view).await?;
            if passages.len() == ranking.len() {
                break;
            }
        }
        Ok(passages)
    }

    /// By the last attempt, what is wrong may be the index and not the timing.
    async fn finder_for(&self, attempt: usize) -> Result<&dyn Finder> {
        if let Some(index) = self.index.as_ref().filter(|_| attempt + 1 == ATTEMPTS) {
            index.doubt();
        }
        self.finder().await
    }

    async fn read_question<'a>(
        &self,
        text: &str,
        context: Option<&str>,
        within: Within<'a>,
    ) -> Result<Asked<'a>> {
        let mut asked = Asked { text: text.to_owned(), context: None, vector: None, within };
        if let Some(before) = context.and_then(|context| searchable(context).ok())
            && let weight = follow_up::weight_of_context(text)
            && weight > 0.0
        {
            let mended = self.mend(before, within).await?;
            asked.context = Some((mended.unwrap_or_else(|| before.to_owned()), weight));
        }
        if self.missing_model().await.is_some() {
            return Ok(asked);
        }
        let mut vector = self.embed(text).await?;
        if let Some((before, weight)) = &asked.context {
            let before = self.embed(before).await?;
            vector.iter_mut().zip(before).for_each(|(sum, value)| *sum += weight * value);
            let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
            vector.iter_mut().for_each(|value| *value /= length);
        }
        Ok(Asked { vector: Some(vector), ..asked })
    }

    async fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let vector = self.embedder.embed_query(text).await.map_err(embed_error)?;
        self.check_vector(&vector).await.map(|()| vector)
    }

    /// The passages of `ranking` that still exist, in its order.
    async fn read(&self, ranking: &[Ranked], view: &View) -> Result<Vec<Passage>> {
        let keys: Vec<_> = ranking.iter().map(|ranked| ranked.key).collect();
        let mut found: HashMap<_, _> =
            self.store.passages(view, &keys).await?.into_iter().collect();
        let rounded = |value: f32| (f64::from(value) * 1e4).round() / 1e4;
        let passages = ranking.iter().filter_map(|ranked| {
            Some(Passage {
                score: rounded(ranked.score),
                relevance: ranked.relevance.map(rounded),
                reached_from: ranked.reached_from.clone(),
                ..found.remove(&ranked.key)?
            })
        });
        Ok(passages.collect())
    }
}

impl Within<'_> {
    async fn matching(self, terms: &[String], limit: usize) -> Result<Vec<Hit>> {
        self.finder.matching(terms, self.view, limit).await
    }
}

impl Found {
    pub(crate) fn note_matched_words(&mut self, question: &str) {
        let question = self.corrected_question.as_deref().unwrap_or(question);
        let question = &question[..question.floor_char_boundary(MAX_QUERY_BYTES)];
        for passage in &mut self.passages {
            let Passage { document_id, title, section, text, .. } = &*passage;
            let shown = format!("{document_id}\n{title}\n{section}\n{text}");
            passage.matched_words = Some(text::matched_words(question, &shown));
        }
    }
}

impl From<Hit> for Ranked {
    fn from((key, score): Hit) -> Self {
        Self { key, score: score.min(1.0), is_exact: false, relevance: None, reached_from: None }
    }
}

fn searchable(text: &str) -> Result<&str> {
    if text.trim().is_empty() {
        return Err(ToolError::invalid("There is nothing to search for: the text is empty."));
    }
    Ok(&text[..text.floor_char_boundary(MAX_QUERY_BYTES)])
}

fn sort(ranking: &mut [Ranked]) {
    ranking.sort_by(|a, b| b.is_exact.cmp(&a.is_exact).then(b.score.total_cmp(&a.score)));
}

/// Gives the exact matches, which lead `ranking`, the best score of any.
fn raise_exact(ranking: &mut [Ranked]) {
    let best = ranking.iter().map(|ranked| ranked.score).fold(0.0, f32::max);
    ranking.iter_mut().filter(|ranked| ranked.is_exact).for_each(|ranked| ranked.score = best);
}
