//! What a caller may read and write.
//!
//! A store reads nothing without a [`View`], and a document is written only to a [`Writable`]. Both
//! are made here alone, so a new query cannot forget the caller's rights.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::Instant;
use toolyard_tools::{Caller, ErrorKind, Scope, ToolError};

use crate::base::KnowledgeBase;
use crate::collection::{Collection, DEFAULT, no_such};
use crate::store::Result;

/// How long another replica's change of rights may go unseen.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// The documents that one request is about: those of its caller's that pass its filters.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct View {
    /// `None` stands for all.
    collections: Option<Vec<String>>,
    /// A document must have every one of them.
    pub tags: Vec<String>,
    /// In milliseconds since 1970.
    pub updated_since: Option<i64>,
}

/// A collection that the caller may change.
#[derive(Clone, Debug)]
pub(crate) struct Writable(String);

pub(crate) struct Rights<'a> {
    caller: Option<&'a Caller>,
    collections: Arc<[Collection]>,
}

/// The collections, with the time at which they were asked for.
#[derive(Default)]
pub(crate) struct Recent(Mutex<Option<(Instant, Arc<[Collection]>)>>);

impl View {
    /// For work on the whole store, which has no caller.
    pub(crate) fn unrestricted() -> Self {
        Self::of(None)
    }

    fn of(collections: Option<Vec<String>>) -> Self {
        Self { collections, tags: Vec::new(), updated_since: None }
    }

    pub(crate) fn collections(&self) -> Option<&[String]> {
        self.collections.as_deref()
    }

    pub(crate) fn has_collection(&self, name: &str) -> bool {
        self.collections().is_none_or(|names| names.iter().any(|own| own == name))
    }

    /// Whether it leaves out any document of its collections.
    pub(crate) fn is_narrowed(&self) -> bool {
        !self.tags.is_empty() || self.updated_since.is_some()
    }
}

impl Writable {
    /// For the samples, which have no caller.
    pub(crate) fn default_collection() -> Self {
        Self(DEFAULT.to_owned())
    }

    pub(crate) fn name(&self) -> &str {
        &self.0
    }

    pub(crate) fn view(&self) -> View {
        View::of(Some(vec![self.0.clone()]))
    }
}

impl KnowledgeBase {
    /// `named` are the collections that the request names, which may have been made a moment ago.
    pub(crate) async fn rights<'a>(
        &self,
        caller: Option<&'a Caller>,
        named: &[String],
    ) -> Result<Rights<'a>> {
        let recent = self.recent.0.lock().clone().filter(|(at, _)| at.elapsed() < FRESH_FOR);
        match recent.map(|(_, collections)| Rights { caller, collections }) {
            Some(rights) if named.iter().all(|name| rights.find(name).is_ok()) => Ok(rights),
            _ => self.rights_now(caller).await,
        }
    }

    pub(crate) async fn rights_now<'a>(&self, caller: Option<&'a Caller>) -> Result<Rights<'a>> {
        let asked_at = Instant::now();
        let mut collections = self.store.collections().await?;
        collections.push(Collection::of_everyone());
        collections.sort_by(|a, b| a.name.cmp(&b.name));
        let collections: Arc<[_]> = collections.into();
        let mut recent = self.recent.0.lock();
        if recent.as_ref().is_none_or(|(at, _)| *at <= asked_at) {
            *recent = Some((asked_at, collections.clone()));
        }
        Ok(Rights { caller, collections })
    }

    /// Of the `named` collections, or with none of all that the caller may read.
    pub(crate) async fn view(&self, caller: Option<&Caller>, named: &[String]) -> Result<View> {
        if named.is_empty() && caller.is_none_or(|caller| caller.has(Scope::Admin)) {
            return Ok(View::unrestricted());
        }
        let rights = self.rights(caller, named).await?;
        if let Some(error) = named.iter().find_map(|name| rights.find(name).err()) {
            let own: Vec<_> = rights.readable().map(|it| it.name.as_str()).collect();
            return Err(ToolError::not_found(format!("{error} There are: {}.", own.join(", "))));
        }
        let wanted = rights.readable().filter(|it| named.is_empty() || named.contains(&it.name));
        Ok(View::of(Some(wanted.map(|it| it.name.clone()).collect())))
    }

    /// An empty name stands for the default collection.
    pub(crate) async fn writable(&self, caller: Option<&Caller>, name: &str) -> Result<Writable> {
        let name = if name.is_empty() { DEFAULT } else { name }.to_owned();
        let rights = self.rights(caller, std::slice::from_ref(&name)).await?;
        if rights.find(&name)?.is_written_by(caller) {
            return Ok(Writable(name));
        }
        let message = format!("You may read the collection {name:?}, but not change it.");
        Err(ToolError::new(ErrorKind::Denied, message))
    }
}

impl Rights<'_> {
    pub(crate) fn readable(&self) -> impl Iterator<Item = &Collection> {
        self.collections.iter().filter(|collection| collection.is_read_by(self.caller))
    }

    fn find(&self, name: &str) -> Result<&Collection> {
        self.readable().find(|collection| collection.name == name).ok_or_else(|| no_such(name))
    }
}
