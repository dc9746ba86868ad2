//! The links that a write adds: from its documents to others, and from earlier ones to its titles.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::task::spawn_blocking;
use toolyard_retrieval::text;
use toolyard_tools::ToolError;

use crate::graph::{Name, Titles, title_key};
use crate::store::{ChunkKey, Result, Revision, Transaction, Version};

/// How many earlier passages are read for mentions of a new title. A title that more have is an
/// everyday word, whose mentions a search does not follow anyway.
const MAX_EARLIER_MENTIONS: usize = 100;

type Links = Vec<(ChunkKey, Name)>;

/// The title of every document up to `revision`, and of some that are gone.
#[derive(Default)]
pub(super) struct KnownTitles {
    titles: Titles,
    revision: Revision,
}

/// Earlier mentions of the titles that are new to the store. The full-text index finds them, so the
/// corpus is not read again.
pub(super) async fn of_new_titles(
    transaction: &mut dyn Transaction,
    versions: &[Version],
) -> Result<Links> {
    let keys: BTreeSet<_> =
        versions.iter().filter_map(|it| title_key(&it.document.title)).collect();
    let mut links = Links::new();
    for key in keys {
        let name = Name::Title(key.clone());
        if transaction.is_known(&name).await? {
            continue;
        }
        let candidates = transaction.with_phrase(&text::stems(&key), MAX_EARLIER_MENTIONS).await?;
        let confirm = spawn_blocking(move || {
            let title = Titles::from_iter([key]);
            let mentions =
                candidates.iter().filter(|(_, text)| !title.mentioned_in(text).is_empty());
            mentions.map(|(chunk, _)| (*chunk, name.clone())).collect::<Links>()
        });
        links.extend(confirm.await.map_err(ToolError::internal)?);
    }
    Ok(links)
}

impl KnownTitles {
    /// The versions' explicit links, and their mentions of the titles in the store and of their own.
    /// `revision` is the transaction's.
    pub(super) async fn links_from(
        &mut self,
        transaction: &mut dyn Transaction,
        revision: Revision,
        versions: Arc<[Version]>,
    ) -> Result<Links> {
        let new_titles = transaction.titles_since(self.revision).await?;
        let mut titles = std::mem::take(self).titles;
        let find = spawn_blocking(move || {
            let arrived = new_titles.iter().chain(versions.iter().map(|it| &it.document.title));
            titles.extend(arrived.filter_map(|title| title_key(title)));
            let mut links = Links::new();
            for (key, chunk, _) in versions.iter().flat_map(Version::chunks) {
                let mentioned = titles.mentioned_in(&chunk.text).into_iter();
                let names = mentioned.map(|title| Name::Title(title.to_owned()));
                let names = names.chain(chunk.links.iter().cloned().map(Name::Address));
                links.extend(names.map(|name| (key, name)));
            }
            (titles, links)
        });
        let (titles, links) = find.await.map_err(ToolError::internal)?;
        // This write may yet fail, and its revisions go to other documents.
        *self = Self { titles, revision: revision - 1 };
        Ok(links)
    }
}
