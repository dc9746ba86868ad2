//! Collections. The knowledge base keeps their rights, since it enforces them, and `sync` keeps
//! their sources. Here the two are shown and changed as one.

mod declared;
mod definition;

use std::{sync::Arc, time::Duration};

use futures::future::try_join_all;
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
    sync::{Row, SyncState, Syncs},
};
use crate::{
    access::people::People,
    paging::{Page, Paging},
};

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
    pub(crate) async fn page(
        &self,
        by: &Identity,
        paging: Paging<'_>,
    ) -> Result<Page<CollectionView>, ToolError> {
        let mut rows = self.syncs.ledger.rows().await?;
        let listed = self.list(by).await?;
        let Page { items: names, total, next_cursor } =
            paging.take(&listed, |it| name_of(it).to_owned())?;
        let mut views = Vec::new();
        for it in listed.into_iter().filter(|it| names.iter().any(|name| name == name_of(it))) {
            let row = rows.remove(name_of(&it));
            views.push(self.view(it, row));
        }
        Ok(Page { items: try_join_all(views).await?, total, next_cursor })
    }

    pub(crate) async fn read(
        &self,
        by: &Identity,
        name: &str,
    ) -> Result<CollectionView, ToolError> {
        let row = self.syncs.ledger.row(name).await?;
        let mut view = self.view(self.find(by, name).await?, row).await?;
        if let Some(sync) = &mut view.sync {
            sync.files = Some(self.syncs.ledger.problems_shown(name).await?);
        }
        Ok(view)
    }

    /// `row` must be read before `listed`, or a sync that ends between the two is shown with a count
    /// from before its end.
    async fn view(
        &self,
        listed: ListedCollection,
        row: Option<Row>,
    ) -> Result<CollectionView, ToolError> {
        let wire::Collection { name, description, readers, writers } =
            listed.collection.unwrap_or_default();
        let (source, sync) = self.syncs.show(row).await?.unzip();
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
            return Err(ToolError::denied(
                "Only a collection's writers and admins may start a sync.",
            ));
        }
        self.syncs.request(name, confirms).await
    }

    async fn list(&self, by: &Identity) -> Result<Vec<ListedCollection>, ToolError> {
        self.knowledge.collections(&by.context(CALL_TIME)).await
    }

    async fn find(&self, by: &Identity, name: &str) -> Result<ListedCollection, ToolError> {
        let found = self.list(by).await?.into_iter().find(|it| name_of(it) == name);
        found.ok_or_else(|| no_such_collection(name))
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

fn name_of(listed: &ListedCollection) -> &str {
    listed.collection.as_ref().map_or("", |it| &it.name)
}
