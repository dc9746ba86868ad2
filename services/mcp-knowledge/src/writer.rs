//! Changing the store: one transaction for each change, which also keeps the links right.

mod mentions;

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use toolyard_retrieval::text;
use toolyard_tools::ToolError;
use tracing::Instrument;

use self::mentions::KnownTitles;
use crate::collection::{Collection, DEFAULT, MAX_COLLECTIONS, no_such};
use crate::document::Document;
use crate::file_names;
use crate::rights::Writable;
use crate::store::{Model, Result, Revision, Store, Summary, Transaction, Version};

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

enum Change {
    Put { documents: Vec<Analysed>, if_exists: IfExists },
    Delete(Removal),
    PutCollection { collection: Collection, is_new: bool },
    RemoveCollection(Writable),
    SetModel { name: String, dimension: usize, is_stale: bool },
}

/// A document, and the terms of each of its chunks.
type Analysed = (Document, Vec<String>);

struct Write<'a> {
    transaction: &'a mut dyn Transaction,
    revision: Revision,
}

impl Writer {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, known: Arc::default() }
    }

    /// Stores all or none of the documents, which `model` embedded and whose ids differ. Says whether
    /// any replaced one.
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
                    Write { transaction: &mut *transaction, revision }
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
    let terms = terms.collect();
    (document, terms)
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
            Change::Put { documents, if_exists } => self.put(documents, if_exists, known).await,
            Change::Delete(Removal { id, from, is_by_sync }) => {
                let old = self.transaction.holder_of(&id).await?.filter(|old| {
                    old.collection == from.name() && (!is_by_sync || old.origin.version.is_some())
                });
                let Some(old) = old else { return Ok(false) };
                self.transaction.remove(old.revision).await.map(|()| true)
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

    /// All is read before anything is written: for each full-text query, Neo4j indexes anew whatever the
    /// transaction has written so far.
    async fn put(
        &mut self,
        documents: Vec<Analysed>,
        if_exists: IfExists,
        known: &mut KnownTitles,
    ) -> Result<bool> {
        let numbered = (self.revision..).zip(documents);
        let versions: Arc<[_]> = numbered
            .map(|(revision, (document, terms))| Version { revision, document, terms })
            .collect();
        let replaced = self.replaced_by(&versions, if_exists).await?;
        let mut links = mentions::of_new_titles(self.transaction, &versions).await?;
        links.retain(|(chunk, _)| !replaced.contains(&chunk.revision()));
        links.extend(known.links_from(self.transaction, self.revision, versions.clone()).await?);

        for revision in &replaced {
            self.transaction.remove(*revision).await?;
        }
        self.transaction.insert(&versions).await?;
        self.transaction.link(&links).await?;
        Ok(!replaced.is_empty())
    }

    /// Fails unless every version may be stored.
    async fn replaced_by(
        &mut self,
        versions: &[Version],
        if_exists: IfExists,
    ) -> Result<BTreeSet<Revision>> {
        // Were one removed meanwhile, the next collection of its name would inherit the document.
        let mut named: BTreeSet<_> = versions.iter().map(|it| &it.document.collection).collect();
        named.retain(|name| *name != DEFAULT);
        if !named.is_empty() {
            let existing = self.transaction.collection_names().await?;
            if let Some(missing) = named.into_iter().find(|name| !existing.contains(name)) {
                return Err(no_such(missing));
            }
        }
        let mut replaced = BTreeSet::new();
        for Version { document, .. } in versions {
            if let Some(old) = self.transaction.holder_of(&document.id).await? {
                if_exists.permit(&old, &document.collection)?;
                replaced.insert(old.revision);
            }
        }
        Ok(replaced)
    }
}
