//! Following the links of the best passages one step.

use std::collections::HashMap;

use super::{Ranked, Within};
use crate::base::KnowledgeBase;
use crate::document::{Passage, Referrer};
use crate::graph::{Name, Titles};
use crate::rights::View;
use crate::store::{ChunkKey, Link, Result, Revision};

/// How many of the best passages have their links followed.
const SOURCES: usize = 3;
/// The share of its source's score that a linked passage gets.
const SHARE: f32 = 0.8;
/// A passage may link to a whole table of contents. Only the targets nearest the question count.
const TARGETS_PER_SOURCE: usize = 3;
const MAX_LINKED_DOCUMENTS: usize = 64;
/// A title that more documents than this mention, or bear, tells nothing. A document's own mention
/// of its title counts too.
const MAX_REFERRERS: usize = 11;
const MAX_NAMESAKES: usize = 4;

/// A passage, and the other documents that it leads to.
pub(crate) struct Linking {
    pub key: ChunkKey,
    passage: Passage,
    pub documents: Vec<Revision>,
}

impl KnowledgeBase {
    /// Those of the chunks that lead anywhere, in any order.
    pub(crate) async fn linking(&self, keys: &[ChunkKey], view: &View) -> Result<Vec<Linking>> {
        let mut links = HashMap::<_, Vec<_>>::new();
        for link in self.store.links(view, keys).await? {
            links.entry(link.from).or_default().push(link);
        }
        if links.is_empty() {
            return Ok(Vec::new());
        }
        let passages =
            self.store.passages(view, &links.keys().copied().collect::<Vec<_>>()).await?;
        let linking = passages.into_iter().filter_map(|(key, passage)| {
            let documents = targets(key, &passage, links.remove(&key)?);
            (!documents.is_empty()).then_some(Linking { key, passage, documents })
        });
        Ok(linking.collect())
    }

    /// Raises in `ranking`, or adds to it, a passage of each document that its best ones lead to.
    pub(super) async fn follow_links(
        &self,
        ranking: &mut Vec<Ranked>,
        vector: &[f32],
        Within { view, finder }: Within<'_>,
    ) -> Result<()> {
        let best = &ranking[..ranking.len().min(SOURCES)];
        let keys: Vec<_> = best.iter().map(|ranked| ranked.key).collect();
        let linking = self.linking(&keys, view).await?;
        let mut reached = Vec::new();
        for source in best {
            let Some(Linking { passage, documents, .. }) =
                linking.iter().find(|linking| linking.key == source.key)
            else {
                continue;
            };
            let nearest = finder.nearest_in(vector, view, documents).await?;
            let from =
                Referrer { document_id: passage.document_id.clone(), title: passage.title.clone() };
            reached.extend(nearest.into_iter().take(TARGETS_PER_SOURCE).map(|(key, _)| Ranked {
                reached_from: Some(from.clone()),
                ..(key, SHARE * source.score).into()
            }));
        }

        for target in reached {
            match ranking.iter_mut().find(|ranked| ranked.key.revision() == target.key.revision()) {
                Some(found) if found.score < target.score => {
                    *found = Ranked { key: found.key, relevance: found.relevance, ..target }
                }
                Some(_) => {}
                None => ranking.push(target),
            }
        }
        ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(())
    }
}

/// The other documents that a passage links to, or names by a title that means something.
fn targets(key: ChunkKey, passage: &Passage, links: Vec<Link>) -> Vec<Revision> {
    let title = |link: &Link| match &link.name {
        Name::Title(title) => Some(title.clone()),
        Name::Address(_) => None,
    };
    let titles: Titles = links.iter().filter_map(title).collect();
    let meant = titles.meant_in(&passage.text);
    let followed = links.into_iter().filter(|link| match &link.name {
        Name::Address(_) => true,
        Name::Title(title) => {
            meant.contains(title.as_str())
                && link.referrers <= MAX_REFERRERS
                && link.documents.len() <= MAX_NAMESAKES
                && !link.documents.contains(&key.revision())
        }
    });
    let documents = followed.flat_map(|link| link.documents);
    documents.filter(|document| *document != key.revision()).take(MAX_LINKED_DOCUMENTS).collect()
}
