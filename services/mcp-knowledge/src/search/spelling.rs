//! Mending a question's spelling with the words of the documents.
//!
//! There is no vocabulary apart from the store: a correction is a word of a passage that this same
//! search could return, so it follows every change and every filter.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use toolyard_retrieval::{Dictionary, language, spelling, text};

use super::Within;
use crate::base::KnowledgeBase;
use crate::rights::View;
use crate::store::{Hit, Result};

/// A longer text was pasted, not typed.
const MAX_QUESTION_BYTES: usize = 1024;
/// How many of a question's words are looked up.
const MAX_DOUBTED: usize = 8;
/// How many passages are read for the word that was meant.
const PASSAGES: usize = 24;
/// With no dictionary to say that a shorter word is a real one, it is left as it is.
const SHORTEST_WITHOUT_DICTIONARY: usize = 8;

/// A word with what joins it to others, so that a path, an address or `can't` is left whole.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\w+(?:[./@'’]\w+)*").expect("the pattern is valid"));
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+").expect("the pattern is valid"));

impl KnowledgeBase {
    /// The question as it was meant, if that differs. Only English is corrected.
    pub(super) async fn mend(&self, question: &str, within: Within<'_>) -> Result<Option<String>> {
        if question.len() > MAX_QUESTION_BYTES || language::is_foreign(question) {
            return Ok(None);
        }
        let dictionary = self.dictionary().await;
        let tokens = TOKEN.find_iter(question);
        let doubted: Vec<_> =
            tokens.filter(|token| is_doubted(token.as_str(), dictionary.as_ref())).collect();

        let mut mended = question.to_owned();
        for token in doubted.iter().take(MAX_DOUBTED).rev() {
            let typed = token.as_str().to_lowercase();
            if within.matching(&text::stems(&typed), 1).await?.is_empty()
                && let Some(meant) = self.meant_by(&typed, dictionary.as_ref(), within).await?
            {
                mended.replace_range(token.range(), &meant);
            }
        }
        Ok((mended != question).then_some(mended))
    }

    pub(super) async fn dictionary(&self) -> Option<Dictionary> {
        match self.embedder.dictionary().await {
            Some(dictionary) => Some(dictionary),
            None => self.reranker.dictionary().await,
        }
    }

    async fn meant_by(
        &self,
        typed: &str,
        dictionary: Option<&Dictionary>,
        within: Within<'_>,
    ) -> Result<Option<String>> {
        let view = within.view;
        if let Some((name, number)) = spelling::parted_code(typed) {
            let hits = within.matching(&[format!("{name}_{number}")], 1).await?;
            return Ok(as_parted(name, number, &self.english_texts(hits, view).await?));
        }
        let hits = within.matching(&spelling::neighbours(typed), PASSAGES).await?;
        if let Some(meant) = likeliest(typed, &self.english_texts(hits, view).await?) {
            return Ok(Some(meant));
        }
        if let Some((first, second)) = dictionary.and_then(|words| halves(typed, words)) {
            let terms = text::stems(&format!("{first} {second}"));
            let hits = within.matching(&terms, PASSAGES).await?;
            // Two words run together are no slip for a third.
            return Ok(as_parted(first, second, &self.english_texts(hits, view).await?));
        }
        if typed.len() < spelling::SHORTEST_WITH_TWO_SLIPS - 1 {
            return Ok(None);
        }
        let hits = within.finder.resembling(&text::stems(typed).concat(), view, PASSAGES).await?;
        Ok(likeliest(typed, &self.english_texts(hits, view).await?))
    }

    async fn english_texts(&self, hits: Vec<Hit>, view: &View) -> Result<Vec<String>> {
        if hits.is_empty() {
            return Ok(Vec::new());
        }
        let keys: Vec<_> = hits.into_iter().map(|(key, _)| key).collect();
        let mut passages = self.store.passages(view, &keys).await?;
        passages.sort_by_key(|(key, _)| *key);
        let texts = passages.into_iter().map(|(_, it)| [it.title, it.section, it.text].join("\n"));
        Ok(texts.filter(|text| !language::is_foreign(text)).collect())
    }
}

fn is_doubted(token: &str, dictionary: Option<&Dictionary>) -> bool {
    if spelling::parted_code(token).is_some() {
        return true;
    }
    let shortest = dictionary.map_or(SHORTEST_WITHOUT_DICTIONARY, |_| spelling::SHORTEST_WORD);
    // Capitals within a word mark an acronym or a name from code.
    (shortest..=spelling::LONGEST_WORD).contains(&token.len())
        && token.starts_with(|c: char| c.is_ascii_alphabetic())
        && token.bytes().skip(1).all(|c| c.is_ascii_lowercase())
        && dictionary.is_none_or(|words| !words.has(&token.to_lowercase()))
}

/// The word of `texts` that is the fewest slips away, and of those the commonest.
fn likeliest(typed: &str, texts: &[String]) -> Option<String> {
    let mut counts = HashMap::<_, usize>::new();
    for word in texts.iter().flat_map(|text| WORD.find_iter(text)) {
        *counts.entry(word.as_str().to_lowercase()).or_default() += 1;
    }
    let candidates = counts.into_iter().filter_map(|(word, count)| {
        Some((spelling::slips(typed, &word)?, std::cmp::Reverse(count), word))
    });
    candidates.min().map(|(.., word)| word)
}

/// The two words that `typed` runs together, as `oncall` does, parted as evenly as can be.
fn halves<'a>(typed: &'a str, dictionary: &Dictionary) -> Option<(&'a str, &'a str)> {
    let is_word = |half: &str| (half.len() > 2 || text::is_stop_word(half)) && dictionary.has(half);
    let splits = (2..typed.len() - 1).map(|at| typed.split_at(at));
    let splits = splits.filter(|(first, second)| is_word(first) && is_word(second));
    splits.min_by_key(|(first, second)| first.len().abs_diff(second.len()))
}

/// How `texts` write two parts with something between them, such as `SEV-1`.
fn as_parted(first: &str, second: &str, texts: &[String]) -> Option<String> {
    let parted = Regex::new(&format!(r"(?i-u)\b{first}[-_. ]{second}\b")).ok()?;
    texts.iter().find_map(|text| Some(parted.find(text)?.as_str().to_owned()))
}
