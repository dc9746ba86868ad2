//! The one ranker of tools: by meaning and by what they do, or by the latter alone until they are
//! embedded.

mod action;
mod card;
mod index;
mod lookups;
mod meaning;

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use toolyard_retrieval::{CompactVector, Embedder};
use toolyard_runtime::HealthCheck;
use toolyard_tools::{ToolError, name_words};

use self::{action::Action, index::Index, meaning::Meaning};
use super::{Catalogue, Snapshot};

const LONGEST_QUERY: usize = 1000;
/// How many of the best matches bring their lookups along.
const MATCHES_FOLLOWED: usize = 3;
/// The share of a match's score that its lookup gets, which keeps it below that match.
const INHERITED: f32 = 0.9;

pub(crate) struct Search(Arc<Meaning>);

#[derive(Clone, Copy, Debug, Serialize, JsonSchema, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ranking {
    Hybrid,
    Lexical,
}

pub(crate) struct Matches {
    /// The best first, as far as was asked.
    pub(crate) positions: Vec<usize>,
    pub(crate) ranking: Ranking,
    /// The query names no source, and asks for no change, so documents may answer it.
    pub(crate) may_be_a_question: bool,
}

/// One snapshot's indexes, each filled in later.
#[derive(Default)]
pub(super) struct Indexes {
    words: OnceCell<Index>,
    vectors: OnceLock<Vec<Arc<CompactVector>>>,
}

impl Search {
    /// Embeds the catalogue's tools in the background, until `stopping`.
    pub(crate) fn start(
        embedder: Embedder,
        catalogue: Arc<Catalogue>,
        stopping: CancellationToken,
    ) -> Arc<Self> {
        Arc::new(Self(Meaning::start(embedder, catalogue, stopping)))
    }

    pub(crate) fn health_check(&self) -> Arc<dyn HealthCheck> {
        self.0.clone()
    }

    /// Puts the best `wanted` of `candidates`, which are in ascending order, first. A source that
    /// the query names narrows them, and the tool that it names comes before all.
    pub(crate) async fn rank(
        &self,
        snapshot: &Arc<Snapshot>,
        mut candidates: Vec<usize>,
        query: &str,
        wanted: usize,
    ) -> Result<Matches, ToolError> {
        let query = query[..query.floor_char_boundary(LONGEST_QUERY)].trim();
        let index = index_of(snapshot).await?;
        let rest = narrow(snapshot, index, &mut candidates, query);
        let may_be_a_question = rest.is_none()
            && Action::of_words(&name_words(query)).is_none_or(|it| it == Action::Read);
        let query = rest.as_deref().unwrap_or(query);

        let mut scores = index.scores(query, &candidates);
        let cosines = self.0.similarities(snapshot, &candidates, query).await;
        let ranking = if cosines.is_some() { Ranking::Hybrid } else { Ranking::Lexical };
        scores.iter_mut().zip(cosines.into_iter().flatten()).for_each(|(sum, it)| *sum += it);

        let place_of = |position: &usize| candidates.binary_search(position).ok();
        for best in &order(&scores, MATCHES_FOLLOWED)[..MATCHES_FOLLOWED.min(scores.len())] {
            let inherited = INHERITED * scores[*best];
            let lookups = index.lookups(candidates[*best], snapshot).iter();
            for place in lookups.filter_map(|lookups| lookups.iter().find_map(place_of)) {
                scores[place] = scores[place].max(inherited);
            }
        }
        if let Some(place) = snapshot.positions_of(query).find_map(|named| place_of(&named)) {
            scores[place] = f32::MAX;
        }
        let positions = order(&scores, wanted).into_iter().map(|place| candidates[place]).collect();
        Ok(Matches { positions, ranking, may_be_a_question })
    }
}

impl Snapshot {
    /// The other tools on a tool's resource. There are none before the first search.
    pub(crate) fn neighbours(&self, position: usize) -> impl Iterator<Item = usize> {
        let all = self.indexes.words.get().map(|index| index.neighbours(position));
        all.into_iter().flatten().copied().filter(move |&other| other != position)
    }
}

async fn index_of(snapshot: &Arc<Snapshot>) -> Result<&Index, ToolError> {
    let build = || {
        let snapshot = snapshot.clone();
        tokio::task::spawn_blocking(move || Index::of(&snapshot))
    };
    snapshot.indexes.words.get_or_try_init(build).await.map_err(ToolError::internal)
}

/// Keeps the tools of the sources that `query` names, if it names any, and returns the rest of it.
fn narrow(
    snapshot: &Snapshot,
    index: &Index,
    candidates: &mut Vec<usize>,
    query: &str,
) -> Option<String> {
    let (mut kept, mut rest) = (Vec::new(), Vec::new());
    for word in query.split_whitespace() {
        let name = word.trim_matches(|c: char| !c.is_alphanumeric()).trim_end_matches("'s");
        let tools = snapshot.tools_of_source(name);
        let [start, end] =
            [tools.start, tools.end].map(|it| candidates.partition_point(|&at| at < it));
        kept.extend(&candidates[start..end]);
        // A source may be named for what it holds, as in "list the pets".
        if start == end || (!word.ends_with(':') && index.is_resource_word(name, &kept)) {
            rest.push(word);
        }
        kept.sort_unstable();
        kept.dedup();
    }
    if kept.is_empty() {
        return None;
    }
    *candidates = kept;
    Some(if rest.is_empty() { query.to_owned() } else { rest.join(" ") })
}

/// The places of `scores`, of which the best `wanted` come first and in order.
fn order(scores: &[f32], wanted: usize) -> Vec<usize> {
    let mut places: Vec<usize> = (0..scores.len()).collect();
    let by_score = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
    if wanted < places.len() {
        places.select_nth_unstable_by(wanted, by_score);
    }
    places[..wanted.min(scores.len())].sort_unstable_by(by_score);
    places
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn the_wanted_places_are_those_of_a_whole_sort(
            scores in prop::collection::vec((0..9_u8).prop_map(f32::from), 0..40),
            wanted in 0..50_usize,
        ) {
            let (whole, part) = (order(&scores, usize::MAX), order(&scores, wanted));
            prop_assert!(whole.is_sorted_by(|a, b| scores[*a] >= scores[*b]));
            let wanted = wanted.min(scores.len());
            prop_assert_eq!((&part[..wanted], part.len()), (&whole[..wanted], whole.len()));
        }

        #[test]
        fn any_text_splits_into_lower_case_words(text in "\\PC{0,40}") {
            prop_assert!(name_words(&text).iter().all(|it| !it.is_empty() && !it.contains(' ')));
        }
    }
}
