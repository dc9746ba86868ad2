//! An MCP session for each connection that is in use. No two credentials ever share one.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::Value;
use toolyard_tools::{
    CallContext, Entries, Errand, JsonObject, Relay, Shelf, ToolError, ToolList, ToolOutput,
};

use super::{SourceTools, editions::Listed};
use crate::{
    connections::{Access, ListedVersion, Proof, Ticket},
    secrets::hash,
};

const MOST_SESSIONS: NonZeroUsize = NonZeroUsize::new(256).expect("it is not zero");
const IDLE_LIFE: Duration = Duration::from_secs(10 * 60);

/// Starts a session with one credential.
pub(crate) type Open = Box<dyn Fn(&Proof) -> Arc<dyn SourceTools> + Send + Sync>;

pub(super) struct Sessions {
    pub(super) access: Arc<Access>,
    open: Open,
    by_holder: Mutex<LruCache<String, (Arc<Session>, Instant)>>,
}

struct Session {
    ticket: Arc<Ticket>,
    server: Arc<dyn SourceTools>,
    /// The list that was last stored. `None` until the server has given one.
    stored: Mutex<Option<ToolList>>,
}

impl Sessions {
    pub(super) fn new(access: Arc<Access>, open: Open) -> Self {
        Self { access, open, by_holder: Mutex::new(LruCache::sparse(MOST_SESSIONS)) }
    }

    /// Asks for the caller's tools, and stores them.
    pub(super) async fn list(&self, context: &CallContext) -> Result<(), ToolError> {
        let listing = |ticket| async move { self.listed(ticket, context).await.map(drop) };
        self.access.with_ticket(context, listing).await
    }

    pub(super) async fn call(
        &self,
        name: &str,
        arguments: &JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let calling = |ticket| async move {
            self.listed(ticket, context).await?.server.call(name, arguments.clone(), context).await
        };
        self.access.with_ticket(context, calling).await
    }

    pub(super) async fn check(
        &self,
        name: &str,
        arguments: &JsonObject,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let checking = |ticket| async move {
            self.listed(ticket, context).await?.server.check(name, arguments, context).await
        };
        self.access.with_ticket(context, checking).await
    }

    /// Stores each list that has changed since.
    pub(super) async fn store_changes(&self) -> Result<(), ToolError> {
        let sessions: Vec<_> =
            self.by_holder.lock().iter().map(|(_, (it, _))| it.clone()).collect();
        for session in sessions {
            let has_listed = session.stored.lock().is_some();
            if has_listed {
                self.store(&session).await?;
            }
        }
        Ok(())
    }

    /// Closes those that are idle, and those whose credential was gone at the time `seen`.
    pub(super) fn close_unused(&self, versions: &BTreeMap<String, String>, seen: Instant) {
        let mut sessions = self.by_holder.lock();
        let unused = sessions.iter().filter(|(holder, (session, used_at))| {
            let is_gone = *used_at < seen && versions.get(*holder) != Some(&session.ticket.version);
            is_gone || used_at.elapsed() > IDLE_LIFE
        });
        let unused: Vec<_> = unused.map(|(holder, _)| holder.clone()).collect();
        for holder in unused {
            sessions.pop(&holder);
        }
    }

    async fn listed(
        &self,
        ticket: Arc<Ticket>,
        context: &CallContext,
    ) -> Result<Arc<Session>, ToolError> {
        let session = self.session(ticket);
        session.server.list(context).await?;
        self.store(&session).await.map(|()| session)
    }

    fn session(&self, ticket: Arc<Ticket>) -> Arc<Session> {
        let mut sessions = self.by_holder.lock();
        let session = match sessions.get(&ticket.holder) {
            Some((session, _)) if session.ticket.version == ticket.version => session.clone(),
            _ => Arc::new(Session {
                server: (self.open)(&ticket.proof),
                ticket,
                stored: Mutex::default(),
            }),
        };
        sessions.put(session.ticket.holder.clone(), (session.clone(), Instant::now()));
        session
    }

    async fn store(&self, session: &Session) -> Result<(), ToolError> {
        let specs = session.server.specs();
        if session.stored.lock().as_ref().is_some_and(|stored| Arc::ptr_eq(stored, &specs)) {
            return Ok(());
        }
        let listed = Listed::of(&*session.server, &specs, &session.ticket.proof.secrets())?;
        let Ticket { holder, version, .. } = &*session.ticket;
        let digest = hash(&serde_json::to_string(&listed).map_err(ToolError::internal)?);
        let row = ListedVersion { holder: holder.clone(), version: version.clone(), digest };
        self.access.save_tools(&row, &listed).await?;
        *session.stored.lock() = Some(specs);
        Ok(())
    }
}

#[async_trait]
impl Relay for Sessions {
    async fn browse(
        &self,
        shelf: Shelf,
        _: Option<String>,
        context: &CallContext,
    ) -> Result<Entries, ToolError> {
        let browsing = |ticket| async move {
            self.listed(ticket, context).await?.relay()?.browse(shelf, None, context).await
        };
        self.access.with_ticket(context, browsing).await
    }

    async fn fetch(
        &self,
        errand: Errand,
        params: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let params = &params;
        let fetching = |ticket| async move {
            self.listed(ticket, context)
                .await?
                .relay()?
                .fetch(errand, params.clone(), context)
                .await
        };
        self.access.with_ticket(context, fetching).await
    }
}

impl Session {
    fn relay(&self) -> Result<&dyn Relay, ToolError> {
        self.server.relay().ok_or_else(|| ToolError::internal("a session is not with a server"))
    }
}
