//! Collections. The knowledge base keeps their rights, since it enforces them, and `sync` keeps
//! their sources. Here the two are shown and changed as one.

mod declared;
mod definition;

use std::{collections::HashMap, slice, sync::Arc, time::Duration};

use serde::Serialize;
use tokio::sync::watch;
use toolyard_proto::current::{self as wire, ListedCollection};
use toolyard_runtime::Identity;
use toolyard_tools::{
    CallContext, ErrorKind, JsonObject, Scope, ToolError, documents::no_such_collection, person_of,
};
use utoipa::ToSchema;

use self::definition::Member;
pub(crate) use self::{declared::DeclaredCollection, definition::CollectionDefinition};
use super::{
    Knowledge,
    sync::{SyncState, Syncs},
};
use crate::{access::people::People, secrets::denied};

const CALL_TIME: Duration = Duration::from_secs(60);
const REMOVAL_TIME: Duration = Duration::from_secs(60 * 60);

pub(crate) struct Collections {
    pub(crate) knowledge: Knowledge,
    pub(crate) people: People,
    pub(crate) syncs: Arc<Syncs>,
    /// Those in the config file.
    pub(crate) declared: watch::Sender<Vec<DeclaredCollection>>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Collection)]
pub(crate) struct CollectionView {
    name: String,
    description: String,
    /// These three are shown to admins and to the collection's writers.
    #[serde(skip_serializing_if = "Option::is_none")]
    readers: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    writers: Option<Vec<String>>,
    /// Without its secrets.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    source: Option<JsonObject>,
    documents: u64,
    /// Whether you may add and delete documents.
    writable: bool,
    /// Set if it has a source.
    #[serde(skip_serializing_if = "Option::is_none")]
    sync: Option<SyncState>,
}

impl CollectionView {
    /// Fields that are shown but never given, so that what was read can be sent back.
    pub(crate) const DERIVED: [&str; 3] = ["documents", "writable", "sync"];
}

impl Collections {
    /// Those that the caller may read, by name.
    pub(crate) async fn list(&self, by: &Identity) -> Result<Vec<ListedCollection>, ToolError> {
        self.knowledge.collections(&by.context(CALL_TIME)).await
    }

    pub(crate) async fn read(
        &self,
        by: &Identity,
        name: &str,
    ) -> Result<CollectionView, ToolError> {
        let mut view = self.view(self.find(by, name).await?).await?;
        self.recount(by, slice::from_mut(&mut view)).await?;
        if let Some(sync) = &mut view.sync {
            sync.files = Some(self.syncs.ledger.problems_shown(name).await?);
        }
        Ok(view)
    }

    pub(crate) async fn view(&self, listed: ListedCollection) -> Result<CollectionView, ToolError> {
        let wire::Collection { name, description, readers, writers } =
            listed.collection.unwrap_or_default();
        let (source, sync) = self.syncs.show(&name).await?.unzip();
        let (documents, writable) = (listed.documents, listed.may_write);
        let view = CollectionView {
            name,
            description,
            readers: None,
            writers: None,
            source: None,
            documents,
            writable,
            sync,
        };
        if !writable {
            return Ok(view);
        }
        let (readers, writers) = (self.shown(readers).await?, self.shown(writers).await?);
        Ok(CollectionView { readers: Some(readers), writers: Some(writers), source, ..view })
    }

    /// A sync may have ended since the documents were counted, and must not be shown with a count
    /// from before its end.
    pub(crate) async fn recount(
        &self,
        by: &Identity,
        views: &mut [CollectionView],
    ) -> Result<(), ToolError> {
        if views.iter().all(|view| view.sync.is_none()) {
            return Ok(());
        }
        let listed = self.list(by).await?.into_iter();
        let counts: HashMap<_, _> =
            listed.filter_map(|it| Some((it.collection?.name, it.documents))).collect();
        for view in views {
            view.documents = counts.get(&view.name).copied().unwrap_or(view.documents);
        }
        Ok(())
    }

    pub(crate) async fn put(
        &self,
        by: &Identity,
        mut definition: CollectionDefinition,
        is_new: bool,
    ) -> Result<(), ToolError> {
        let name = definition.name.0.clone();
        self.require_changeable(by, &name)?;
        let source = match definition.source.take() {
            Some(fields) => Some(self.syncs.check(&name, fields).await?),
            None => None,
        };
        self.put_rights(definition, is_new, &by.context(CALL_TIME)).await?;
        self.syncs.set(&name, source.as_ref()).await
    }

    pub(crate) async fn remove(
        &self,
        by: &Identity,
        name: &str,
        force: bool,
    ) -> Result<(), ToolError> {
        self.require_changeable(by, name)?;
        self.knowledge.remove_collection(name, force, &by.context(REMOVAL_TIME)).await?;
        self.syncs.set(name, None).await
    }

    pub(crate) async fn start_sync(
        &self,
        by: &Identity,
        name: &str,
        confirms: bool,
    ) -> Result<(), ToolError> {
        if !self.find(by, name).await?.may_write || by.caller().is_some_and(|it| it.is_limited()) {
            return Err(denied("Only a collection's writers and admins may start a sync."));
        }
        self.syncs.request(name, confirms).await
    }

    async fn find(&self, by: &Identity, name: &str) -> Result<ListedCollection, ToolError> {
        let is_it =
            |it: &ListedCollection| it.collection.as_ref().is_some_and(|it| it.name == name);
        self.list(by).await?.into_iter().find(is_it).ok_or_else(|| no_such_collection(name))
    }

    fn require_changeable(&self, by: &Identity, name: &str) -> Result<(), ToolError> {
        by.require(Scope::Admin)?;
        if self.declared.borrow().iter().all(|(it, _)| it.name.0 != name) {
            return Ok(());
        }
        Err(ToolError::conflict(format!(
            "The collection {name:?} is declared in the config file. Change it there."
        )))
    }

    async fn put_rights(
        &self,
        definition: CollectionDefinition,
        is_new: bool,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let collection = wire::Collection {
            name: definition.name.0,
            description: definition.description.unwrap_or_default(),
            readers: self.stored(definition.readers.unwrap_or_default()).await?,
            writers: self.stored(definition.writers.unwrap_or_default()).await?,
        };
        self.knowledge.put_collection(collection, is_new, &context.within(CALL_TIME)).await
    }

    /// A right goes to the person who has the id now, and not to one who gets it after their removal.
    async fn stored(&self, members: Vec<Member>) -> Result<Vec<String>, ToolError> {
        let mut stored = Vec::new();
        for Member(member) in members {
            let member = self.present_holder(&member).await?.unwrap_or(member);
            if !stored.contains(&member) {
                stored.push(member);
            }
        }
        Ok(stored)
    }

    /// Leaves out a person whose id has passed to another.
    async fn shown(&self, members: Vec<String>) -> Result<Vec<String>, ToolError> {
        let mut shown = Vec::new();
        for member in members {
            if self.present_holder(&member).await?.is_none_or(|holder| holder == member) {
                shown.push(person_of(&member).map_or(member.clone(), |id| format!("person:{id}")));
            }
        }
        Ok(shown)
    }

    async fn present_holder(&self, member: &str) -> Result<Option<String>, ToolError> {
        let Some(id) = person_of(member) else { return Ok(None) };
        match self.people.read(id).await {
            Ok(person) => Ok(Some(person.owner)),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}
