//! Keyword search over texts whose terms are held in memory.

use std::collections::HashMap;

use crate::text;

/// How soon repeating a term stops helping, and how much a long text is discounted: the usual values.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// A BM25 index with English stemming. `get_user` and `getUser` both match "get a user".
#[derive(Debug, Default)]
pub struct Bm25 {
    /// For each term, the positions of the texts that hold it, and how often each does.
    postings: HashMap<String, Vec<(u32, f32)>>,
    lengths: Vec<f32>,
}

impl Bm25 {
    pub fn new(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut index = Self::default();
        for text in texts {
            index.push(&text::index_terms(&with_camel_case_parts(text.as_ref())));
        }
        index
    }

    /// Adds a text, given as its [`text::index_terms`].
    pub fn push(&mut self, terms: &[impl AsRef<str>]) {
        let position = self.lengths.len() as u32;
        self.lengths.push(terms.len() as f32);
        for term in terms.iter().map(AsRef::as_ref) {
            let Some(postings) = self.postings.get_mut(term) else {
                self.postings.insert(term.to_owned(), vec![(position, 1.0)]);
                continue;
            };
            match postings.last_mut() {
                Some((last, count)) if *last == position => *count += 1.0,
                _ => postings.push((position, 1.0)),
            }
        }
    }

    /// Keeps the texts at the positions that are `wanted`, in their order.
    pub fn retain(&mut self, wanted: impl Fn(usize) -> bool) {
        let mut moved_to = vec![None; self.lengths.len()];
        let kept = (0..self.lengths.len()).filter(|&position| wanted(position));
        self.lengths = (kept.zip(0..))
            .map(|(old, new)| {
                moved_to[old] = Some(new);
                self.lengths[old]
            })
            .collect();
        self.postings.retain(|_, postings| {
            postings.retain_mut(|(position, _)| {
                moved_to[*position as usize].map(|new| *position = new).is_some()
            });
            !postings.is_empty()
        });
    }

    /// The score of every text, in their order; 0 where no term is shared.
    pub fn scores(&self, query: &str) -> Vec<f32> {
        self.scores_of(&text::query_terms(&with_camel_case_parts(query)))
    }

    /// The same, for a query given as its [`text::query_terms`].
    pub fn scores_of(&self, terms: &[String]) -> Vec<f32> {
        let total = self.lengths.len() as f32;
        let mean_length = self.lengths.iter().copied().map(f64::from).sum::<f64>() as f32 / total;
        let mut scores = vec![0.0; self.lengths.len()];
        for postings in terms.iter().filter_map(|term| self.postings.get(term)) {
            let holders = postings.len() as f32;
            let rarity = ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
            for &(position, count) in postings {
                let position = position as usize;
                let damping = K1 * (1.0 - B + B * self.lengths[position] / mean_length);
                scores[position] += rarity * count * (K1 + 1.0) / (count + damping);
            }
        }
        scores
    }
}

/// Appends the parts of each camel-case word. The word itself stays, so "github" finds "GitHub".
fn with_camel_case_parts(text: &str) -> String {
    let mut expanded = text.to_owned();
    for word in text.split(|c: char| !c.is_alphanumeric()) {
        let letters: Vec<char> = word.chars().collect();
        let parts: Vec<_> =
            letters.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase())).collect();
        if parts.len() > 1 {
            for part in parts {
                expanded.push(' ');
                expanded.extend(part);
            }
        }
    }
    expanded
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn removed_texts_leave_no_trace(
            texts in prop::collection::vec(("[b-e ]{0,12}", any::<bool>()), 0..20),
            query in "[b-e ]{1,8}",
        ) {
            let mut index = Bm25::new(texts.iter().map(|(text, _)| text));
            index.retain(|position| texts[position].1);
            let kept = texts.iter().filter(|(_, is_kept)| *is_kept).map(|(text, _)| text);
            prop_assert_eq!(index.scores(&query), Bm25::new(kept).scores(&query));
        }
    }

    #[test]
    fn names_and_word_forms_match() {
        let index = Bm25::new(["listPets", "delete_user", "GitHub issues"]);
        let matches = |query| index.scores(query).iter().map(|s| *s > 0.0).collect::<Vec<_>>();
        assert_eq!(matches("listing a pet"), [true, false, false]);
        assert_eq!(matches("deleting users"), [false, true, false]);
        assert_eq!(matches("github"), [false, false, true]);
    }

    #[test]
    fn a_rare_term_outweighs_a_common_one() {
        let scores =
            Bm25::new(["get user", "get pet", "get order", "cancel plan"]).scores("get plan");
        assert!(scores[3] > scores[0]);
    }

    #[test]
    fn empty_input_scores_nothing() {
        assert!(Bm25::default().scores("x").is_empty());
        assert_eq!(Bm25::new([""]).scores(""), [0.0]);
    }
}
