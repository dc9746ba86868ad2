//! Letting a cross-encoder read the best candidates.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use toolyard_retrieval::{RerankError, language};

use super::Ranked;
use crate::base::KnowledgeBase;
use crate::document::Passage;
use crate::rights::View;
use crate::store::Result;

/// A pair costs a little more than embedding its passage, so this many cost no more than 15 do.
const CANDIDATES: usize = 12;
/// The logit's share of a score. Alone it misjudges texts unlike the web searches that it learnt on.
const SHARE: f32 = 2.0 / 3.0;
/// Logits stay within about this of 0.
const LARGEST_LOGIT: f32 = 12.0;
/// An English model would push a passage in another language down, so one this near the top stops it.
const LEADERS: usize = 3;

static LINK_TARGET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\]\([^)\s]*\)").expect("the pattern is valid"));

impl KnowledgeBase {
    /// Mixes logits into the scores of `ranking`, unless the reranker gives way. Says whether it did.
    pub(super) async fn rerank(
        &self,
        question: &str,
        view: &View,
        ranking: &mut [Ranked],
    ) -> Result<bool> {
        let is_english_only = self.reranker.reads_only_english();
        if ranking.is_empty() || is_english_only && language::is_foreign(question) {
            return Ok(false);
        }
        let keys: Vec<_> = ranking.iter().take(CANDIDATES).map(|ranked| ranked.key).collect();
        let found: HashMap<_, _> = self.store.passages(view, &keys).await?.into_iter().collect();
        let texts: Vec<_> =
            keys.iter().map(|key| found.get(key).map(as_read).unwrap_or_default()).collect();
        if is_english_only && texts.iter().take(LEADERS).any(|text| language::is_foreign(text)) {
            return Ok(false);
        }
        let logits = match self.reranker.score(question, &texts).await {
            Ok(logits) => logits,
            Err(error) => {
                // The reranker has itself warned of a model that it cannot get.
                if matches!(error, RerankError::Failed(_)) {
                    tracing::warn!(%error, "a search was not reranked");
                }
                return Ok(false);
            }
        };
        mix(ranking, &logits);
        Ok(true)
    }
}

/// A link's address says little, and takes many tokens.
fn as_read(Passage { title, section, text, .. }: &Passage) -> String {
    format!("{title}\n{section}\n{}", LINK_TARGET.replace_all(text, "]"))
}

/// `logits` are those of the first of `ranking`, which stay ahead of the rest.
fn mix(ranking: &mut [Ranked], logits: &[f32]) {
    for (position, ranked) in ranking.iter_mut().enumerate() {
        ranked.relevance = logits.get(position).copied();
        let judged = ranked.relevance.map_or(0.0, |logit| 0.5 + logit / (2.0 * LARGEST_LOGIT));
        ranked.score = (1.0 - SHARE) * ranked.score + SHARE * judged.clamp(0.0, 1.0);
    }
    super::sort(ranking);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::store::ChunkKey;

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn the_candidates_stay_first_and_scores_stay_in_order_and_in_range(
            scores in prop::collection::vec(0f32..=1.0, 0..30),
            logits in prop::collection::vec(-30f32..30.0, CANDIDATES),
        ) {
            let mut ranking: Vec<_> = (0..).map(ChunkKey).zip(scores).map(Ranked::from).collect();
            crate::search::sort(&mut ranking);
            mix(&mut ranking, &logits);
            prop_assert!(ranking.iter().take(CANDIDATES).all(|it| it.relevance.is_some()));
            prop_assert!(ranking.iter().all(|it| (0.0..=1.0).contains(&it.score)));
            prop_assert!(ranking.is_sorted_by(|a, b| a.score >= b.score));
        }
    }
}
