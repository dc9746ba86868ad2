//! Changing the store: one transaction for each change, which also keeps the links right.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use toolyard_retrieval::text;
use toolyard_tools::ToolError;
use tracing::Instrument;

use crate::collection::{Collection, DEFAULT, MAX_COLLECTIONS, no_such};
use crate::document::Document;
use crate::file_names;
use crate::graph::{Name, Titles, title_key};
use crate::rights::Writable;
use crate::store::{ChunkKey, Model, Result, Revision, Store, Summary, Transaction};

/// How many earlier passages are read for mentions of a new title. A title that more have is an
/// everyday word, whose mentions a search does not follow anyway.
const MAX_EARLIER_MENTIONS: usize = 100;

pub(crate) struct Writer {
    store: Arc<dyn Store>,
    /// Its lock also queues this process's writes.
    known: Arc<Mutex<KnownTitles>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IfExists {
    Replace,
    Refuse,
    /// Refuse, unless the stored document is the same.
    RefuseChange,
    /// Replace, unless a person added the stored document.
    ReplaceSynced,
}

pub(crate) struct Removal {
    pub id: String,
    pub from: Writable,
    /// Spares a document that a person added.
    pub is_by_sync: bool,
}

/// The title of every document up to `revision`, and of some that are gone.
#[derive(Default)]
struct KnownTitles {
    titles: Titles,
    revision: Revision,
}

enum Change {
    Put { documents: Vec<Analysed>, if_exists: IfExists },
    Delete(Removal),
    PutCollection { collection: Collection, is_new: bool },
    RemoveCollection(Writable),
    SetModel { name: String, dimension: usize, is_stale: bool },
}

struct Analysed {
    document: Arc<Document>,
    /// Those of each chunk, joined by spaces.
    terms: Vec<String>,
}

struct Write<'a> {
    transaction: &'a mut dyn Transaction,
    /// The last revision before this transaction.
    committed: Revision,
    revision: Revision,
}

impl Writer {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, known: Arc::default() }
    }

    /// Stores all or none of the documents, which `model` embedded. Says whether any replaced one.
    pub(crate) async fn put(
        &self,
        model: &Model,
        documents: Vec<Document>,
        if_exists: IfExists,
    ) -> Result<bool> {
        let analysing = spawn_blocking(move || documents.into_iter().map(analyse).collect());
        let documents = analysing.await.map_err(ToolError::internal)?;
        self.apply(Some(model), Change::Put { documents, if_exists }).await
    }

    /// Says whether there was such a document.
    pub(crate) async fn delete(&self, model: &Model, removal: Removal) -> Result<bool> {
        self.apply(Some(model), Change::Delete(removal)).await
    }

    pub(crate) async fn put_collection(&self, collection: Collection, is_new: bool) -> Result<()> {
        self.apply(None, Change::PutCollection { collection, is_new }).await.map(drop)
    }

    pub(crate) async fn remove_collection(&self, collection: Writable) -> Result<()> {
        if self.apply(None, Change::RemoveCollection(collection)).await? {
            return Ok(());
        }
        Err(ToolError::conflict("A document was added to the collection meanwhile. Try again."))
    }

    /// Records the store's model. With `is_stale`, every document so far awaits its vectors.
    pub(crate) async fn set_model(
        &self,
        name: &str,
        dimension: usize,
        is_stale: bool,
    ) -> Result<()> {
        self.apply(None, Change::SetModel { name: name.to_owned(), dimension, is_stale })
            .await
            .map(drop)
    }

    async fn apply(&self, expected: Option<&Model>, change: Change) -> Result<bool> {
        let mut known = self.known.clone().lock_owned().await;
        let (store, expected) = (self.store.clone(), expected.cloned());
        // In a task of its own: a caller that gives up must not leave the store's write lock held.
        let write = async move {
            let (mut transaction, revision, model) = store.begin().await?;
            let outcome = match expected {
                Some(expected) if expected != model => Err(mismatch(&model, &expected)),
                _ => {
                    Write { transaction: &mut *transaction, committed: revision - 1, revision }
                        .apply(change, &mut known)
                        .await
                }
            };
            match outcome {
                Ok(existed) => transaction.commit().await.map(|()| existed),
                Err(error) => {
                    transaction.roll_back().await;
                    Err(error)
                }
            }
        };
        tokio::spawn(write.in_current_span()).await.map_err(ToolError::internal)?
    }
}

fn analyse(document: Document) -> Analysed {
    let mut of_name = file_names::index_terms(&document.id);
    let terms = document.chunks.iter().map(|chunk| {
        let searched = [document.title.as_str(), &chunk.section, &chunk.text].join("\n");
        let mut terms = text::index_terms(&searched);
        // A name that repeats the title must not make its words count twice.
        of_name.retain(|term| !terms.contains(term));
        terms.append(&mut of_name);
        terms.join(" ")
    });
    Analysed { terms: terms.collect(), document: Arc::new(document) }
}

pub(crate) fn mismatch(stored: &Model, own: &Model) -> ToolError {
    let describe = |model: &Model| format!("{} ({} dimensions)", model.name, model.dimension);
    let (stored, own) = (describe(stored), describe(own));
    ToolError::unavailable(if stored == own {
        format!("A reindex of the knowledge base to {own} is unfinished. Run `toolyard reindex`.")
    } else {
        format!(
            "The knowledge base is embedded with {stored}, but the embedder is {own}. Go back to \
             that model, or run `toolyard reindex` to embed it again."
        )
    })
}

/// The collection that has the id may be hidden, so nothing is said of it.
pub(crate) fn not_available(id: &str, collection: &str) -> ToolError {
    ToolError::conflict(format!(
        "The id {id:?} cannot be used in the collection {collection:?}, as it belongs to another."
    ))
}

impl IfExists {
    /// Fails unless a document for `collection` may take the place of `old`.
    pub(crate) fn permit(self, old: &Summary, collection: &str) -> Result<()> {
        let id = &old.id;
        Err(ToolError::conflict(match self {
            _ if old.collection != collection => return Err(not_available(id, collection)),
            Self::Replace => return Ok(()),
            Self::ReplaceSynced if old.origin.version.is_some() => return Ok(()),
            Self::ReplaceSynced => {
                format!("Someone has added a document with the id {id:?}, which is kept.")
            }
            Self::Refuse | Self::RefuseChange => format!(
                "A document with the id {id:?} already exists. Choose another id, or delete it first."
            ),
        }))
    }
}

impl Write<'_> {
    async fn apply(&mut self, change: Change, known: &mut KnownTitles) -> Result<bool> {
        match change {
            Change::Put { documents, if_exists } => {
                let mut replaced = false;
                for (index, document) in documents.into_iter().enumerate() {
                    if index > 0 {
                        self.revision = self.transaction.next_revision().await?;
                    }
                    replaced |= self.put(document, if_exists, known).await?;
                }
                Ok(replaced)
            }
            Change::Delete(Removal { id, from, is_by_sync }) => {
                let old = self.transaction.holder_of(&id).await?.filter(|old| {
                    old.collection == from.name() && (!is_by_sync || old.origin.version.is_some())
                });
                self.remove(old.map(|old| old.revision)).await
            }
            Change::PutCollection { collection, is_new } => {
                self.put_collection(&collection, is_new).await
            }
            Change::RemoveCollection(it) => self.transaction.remove_collection(it.name()).await,
            Change::SetModel { name, dimension, is_stale } => {
                let stale_through = if is_stale { self.revision } else { 0 };
                self.transaction.set_model(&Model { name, dimension, stale_through }).await?;
                Ok(true)
            }
        }
    }

    async fn put_collection(&mut self, collection: &Collection, is_new: bool) -> Result<bool> {
        let (names, name) = (self.transaction.collection_names().await?, &collection.name);
        let exists = names.contains(name);
        if exists && is_new {
            return Err(ToolError::conflict(format!(
                "A collection named {name:?} already exists."
            )));
        }
        if !exists && names.len() >= MAX_COLLECTIONS {
            let message = format!("There are {MAX_COLLECTIONS} collections, which is the limit.");
            return Err(ToolError::conflict(message));
        }
        self.transaction.put_collection(collection).await.map(|()| exists)
    }

    async fn put(
        &mut self,
        Analysed { document, terms }: Analysed,
        if_exists: IfExists,
        known: &mut KnownTitles,
    ) -> Result<bool> {
        // Were it removed meanwhile, the next collection of its name would inherit the document.
        let collection = &document.collection;
        if collection != DEFAULT && !self.transaction.collection_names().await?.contains(collection)
        {
            return Err(no_such(collection));
        }
        let old = self.transaction.holder_of(&document.id).await?;
        if let Some(old) = &old {
            if_exists.permit(old, collection)?;
        }
        let old = old.map(|old| old.revision);
        let mut links = self.links_to(&document).await?;
        links.retain(|(chunk, _)| Some(chunk.revision()) != old);
        links.extend(self.links_from(document.clone(), known).await?);

        let replaced = self.remove(old).await?;
        let names = Name::of_document(&document);
        self.transaction.insert(&document, &terms, &names).await?;
        self.transaction.link(&links).await?;
        Ok(replaced)
    }

    async fn remove(&mut self, revision: Option<Revision>) -> Result<bool> {
        let Some(revision) = revision else { return Ok(false) };
        self.transaction.remove(revision).await.map(|()| true)
    }

    /// Earlier mentions of a title that is new to the store. The full-text index finds them, so the
    /// corpus is not read again.
    async fn links_to(&mut self, document: &Document) -> Result<Vec<(ChunkKey, Name)>> {
        let Some(key) = title_key(&document.title) else { return Ok(Vec::new()) };
        let name = Name::Title(key.clone());
        if self.transaction.is_known(&name).await? {
            return Ok(Vec::new());
        }
        let candidates =
            self.transaction.with_phrase(&text::stems(&key), MAX_EARLIER_MENTIONS).await?;
        let confirm = spawn_blocking(move || {
            let title = Titles::from_iter([key]);
            let mentions =
                candidates.iter().filter(|(_, text)| !title.mentioned_in(text).is_empty());
            mentions.map(|(chunk, _)| (*chunk, name.clone())).collect()
        });
        confirm.await.map_err(ToolError::internal)
    }

    /// A document's explicit links, and its mentions of the titles in the store and of its own.
    async fn links_from(
        &mut self,
        document: Arc<Document>,
        known: &mut KnownTitles,
    ) -> Result<Vec<(ChunkKey, Name)>> {
        let revision = self.revision;
        let new_titles = self.transaction.titles_since(known.revision).await?;
        let mut titles = std::mem::take(known).titles;
        let find = spawn_blocking(move || {
            let arrived = new_titles.iter().chain([&document.title]);
            titles.extend(arrived.filter_map(|title| title_key(title)));
            let mut links = Vec::new();
            for (position, chunk) in document.chunks.iter().enumerate() {
                let mentioned = titles.mentioned_in(&chunk.text).into_iter();
                let names = mentioned.map(|title| Name::Title(title.to_owned()));
                let names = names.chain(chunk.links.iter().cloned().map(Name::Address));
                links.extend(names.map(|name| (ChunkKey::new(revision, position), name)));
            }
            (titles, links)
        });
        let (titles, links) = find.await.map_err(ToolError::internal)?;
        // This write may yet fail, and its revisions go to other documents.
        *known = KnownTitles { titles, revision: self.committed };
        Ok(links)
    }
}
