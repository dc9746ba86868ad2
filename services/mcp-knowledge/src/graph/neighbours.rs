//! The documents that one document links to, and those that link to it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::KnowledgeBase;
use crate::rights::View;
use crate::store::{ChunkKey, Result, Revision};

/// How many linking passages are read in each direction.
const MAX_PASSAGES: usize = 100;
const MAX_NEIGHBOURS: usize = 100;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Neighbour {
    document_id: String,
    title: String,
    direction: Direction,
}

/// `out` if the document that was asked for links to this one or mentions it, `in` for the reverse.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Out,
    In,
    Both,
}

impl KnowledgeBase {
    /// By the links and mentions that a search would follow, in the order of their ids.
    pub(crate) async fn neighbours(&self, of: Revision, view: &View) -> Result<Vec<Neighbour>> {
        let mut directions = BTreeMap::new();
        for (from, to) in self.links_around(of, view).await? {
            let (other, direction) =
                if from == of { (to, Direction::Out) } else { (from, Direction::In) };
            let known = directions.entry(other).or_insert(direction);
            if *known != direction {
                *known = Direction::Both;
            }
        }
        // Any passage names its document.
        let firsts = directions.keys().take(MAX_NEIGHBOURS).map(|other| ChunkKey::new(*other, 0));
        let passages = self.store.passages(view, &firsts.collect::<Vec<_>>()).await?;
        let neighbours = passages.into_iter().map(|(key, passage)| Neighbour {
            document_id: passage.document_id,
            title: passage.title,
            direction: directions[&key.revision()],
        });
        let mut neighbours: Vec<_> = neighbours.collect();
        neighbours.sort_by(|a, b| a.document_id.cmp(&b.document_id));
        Ok(neighbours)
    }

    /// Each link that starts or ends at the document, as the documents at its two ends.
    async fn links_around(
        &self,
        of: Revision,
        view: &View,
    ) -> Result<BTreeSet<(Revision, Revision)>> {
        let keys = self.store.linking_chunks(view, of, MAX_PASSAGES).await?;
        let ends = self.linking(&keys, view).await?.into_iter().flat_map(|linking| {
            linking.documents.into_iter().map(move |to| (linking.key.revision(), to))
        });
        Ok(ends.filter(|&(from, to)| from == of || to == of).collect())
    }
}
