//! The first ranking: by meaning and by words, each weighed by the kind of question.

use std::collections::{BTreeMap, HashSet};

use toolyard_retrieval::{Dictionary, Embedder, fuse_weighted, language, spelling, text};

use super::{Asked, Ranked, Within};
use crate::base::KnowledgeBase;
use crate::file_names;
use crate::store::{ChunkKey, Hit, Result};

/// How many chunks each of the two searches puts forward. It is at least the largest `top_k`.
const CANDIDATES: usize = 200;
const MAX_TERMS: usize = 256;
/// What words count for in everyday language, which the documents may well put otherwise.
const PLAIN_SHARE: f32 = 0.3;
/// And in keywords or jargon, of which a model knows little.
const EXACT_SHARE: f32 = 0.5;
/// With this much of a question being jargon, words have their full share.
const ALL_JARGON: f32 = 0.25;
const MAX_EXACT_TERMS: usize = 4;
/// Within a question, a term in more passages than this is a topic, which BM25 weighs well.
const MAX_EXACT_HOLDERS: usize = 3;
/// A question of at most this many telling words is about its rare word: "what does wilco mean".
const MAX_WORDS_AROUND_RARE: usize = 3;

/// A question's words, less the stop words.
struct Wording {
    telling: usize,
    /// Those that are not everyday English.
    jargon: Vec<String>,
    is_sentence: bool,
}

impl KnowledgeBase {
    pub(super) async fn hybrid(&self, asked: &Asked<'_>) -> Result<Vec<Ranked>> {
        let wording = Wording::of(&asked.text, &self.embedder, self.dictionary().await.as_ref());
        let near = async {
            let Some(vector) = &asked.vector else { return Ok(Vec::new()) };
            asked.within.finder.nearest(vector, asked.within.view, CANDIDATES).await
        };
        let (near, matching, exact) =
            tokio::try_join!(near, matching(asked), holding_exactly(asked, &wording))?;
        let share = if asked.vector.is_some() { wording.share_of_words() } else { 1.0 };
        let ranked = fuse_hits(share, matching, near).into_iter().map(|hit| {
            // ERR_4012 and ERR_4013 mean much the same to a model, so the exact one is put first.
            Ranked { is_exact: exact.contains(&hit.0), ..hit.into() }
        });
        let mut ranking: Vec<_> = ranked.collect();
        super::sort(&mut ranking);
        Ok(ranking)
    }
}

async fn matching(asked: &Asked<'_>) -> Result<Vec<Hit>> {
    let hits = matching_text(&asked.text, asked.within).await?;
    let Some((context, weight)) = &asked.context else { return Ok(hits) };
    let mut sums: BTreeMap<_, _> = hits.into_iter().collect();
    for (key, score) in matching_text(context, asked.within).await? {
        *sums.entry(key).or_default() += weight * score;
    }
    Ok(sums.into_iter().collect())
}

async fn matching_text(query: &str, within: Within<'_>) -> Result<Vec<Hit>> {
    let (mut terms, mut seen) = (text::query_terms(query), HashSet::new());
    if language::is_foreign(query) && !terms.iter().all(|it| language::is_foreign_stop_term(it)) {
        terms.retain(|term| !language::is_foreign_stop_term(term));
    }
    terms.extend(spelling::other_spellings(query));
    terms.extend(file_names::query_terms(query));
    terms.retain(|term| seen.insert(term.clone()));
    terms.truncate(MAX_TERMS);
    if terms.is_empty() {
        return Ok(Vec::new());
    }
    within.matching(&terms, CANDIDATES).await
}

/// The few chunks that have one of the question's file names or identifiers, or its one rare word.
async fn holding_exactly(asked: &Asked<'_>, wording: &Wording) -> Result<HashSet<ChunkKey>> {
    let is_whole_query = asked.text.split_whitespace().count() == 1;
    let most = if is_whole_query { CANDIDATES } else { MAX_EXACT_HOLDERS };
    let mut terms = text::identifiers(&asked.text);
    if let ([], [rare]) = (&terms[..], &wording.jargon[..])
        && wording.telling <= MAX_WORDS_AROUND_RARE
    {
        terms = text::stems(rare);
    }
    let mut holders = HashSet::new();
    let names = file_names::query_terms(&asked.text).into_iter().take(MAX_EXACT_TERMS);
    for term in names.chain(terms.into_iter().take(MAX_EXACT_TERMS)) {
        let hits = asked.within.matching(&[term], most + 1).await?;
        if hits.len() <= most {
            holders.extend(hits.into_iter().map(|(key, _)| key));
        }
    }
    Ok(holders)
}

impl Wording {
    fn of(question: &str, embedder: &Embedder, dictionary: Option<&Dictionary>) -> Self {
        let mut words = text::words(&question.to_lowercase());
        let all = words.len();
        words.retain(|word| !text::is_stop_word(word));
        let telling = words.len();
        if language::is_foreign(question) {
            // Meaning counts for more only if the model reads the language.
            let is_sentence = !embedder.reads_only_english() && all > 2;
            return Self { telling, jargon: Vec::new(), is_sentence };
        }
        words.retain(|word| word.is_ascii() && dictionary.is_some_and(|known| !known.has(word)));
        Self { telling, jargon: words, is_sentence: telling < all }
    }

    fn share_of_words(&self) -> f32 {
        if !self.is_sentence {
            return EXACT_SHARE;
        }
        let jargon = self.jargon.len() as f32 / self.telling.max(1) as f32;
        PLAIN_SHARE + (EXACT_SHARE - PLAIN_SHARE) * (jargon / ALL_JARGON).min(1.0)
    }
}

fn fuse_hits(share: f32, matching: Vec<Hit>, near: Vec<Hit>) -> Vec<Hit> {
    // Where every match fits in the list, the scale starts at no match, not at the weakest one.
    let no_match = (matching.len() < CANDIDATES).then_some((None, 0.0));
    let keyed = |hits: Vec<Hit>| hits.into_iter().map(|(key, score)| (Some(key), score));
    let fused = fuse_weighted(share, keyed(matching).chain(no_match), keyed(near));
    fused.into_iter().filter_map(|(key, score)| Some((key?, score))).collect()
}
