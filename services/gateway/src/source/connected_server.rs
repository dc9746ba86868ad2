//! An MCP server that is called with connections: a shared one, or each person's own.
//!
//! What it lists for each is stored, so any replica shows a person's tools without a session.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use serde_json::json;
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;
use toolyard_tools::{
    Annotations, CallContext, JsonObject, Relay, ToolError, ToolList, ToolOutput, ToolSpec, Toolset,
};

use super::{
    Edition, Readers, SourceTools,
    editions::{Listed, Lists},
    sessions::{Open, Sessions},
};
use crate::connections::Access;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How often a shared connection's session is opened if none is, and how long that may take.
const SHARED_INTERVAL: Duration = Duration::from_secs(5 * 60);
const LISTING_TIME: Duration = Duration::from_secs(20);

pub(crate) struct ConnectedServer {
    state: Arc<State>,
    _following: AbortOnDropHandle<()>,
}

struct State {
    sessions: Sessions,
    address: String,
    lists: ArcSwap<Lists>,
    /// Keeps an earlier reading of the store from replacing a later one.
    reading: Mutex<()>,
    changed: watch::Sender<()>,
}

/// The tools of one edition. Those who have not connected have one tool, which gives them the link.
struct EditionTools {
    state: Arc<State>,
    listed: Option<Arc<Listed>>,
}

impl ConnectedServer {
    pub(crate) fn follow(
        access: Arc<Access>,
        address: String,
        changed: watch::Sender<()>,
        open: Open,
    ) -> Self {
        let (sessions, lists) = (Sessions::new(access, open), ArcSwap::default());
        let state =
            Arc::new(State { sessions, address, lists, reading: Mutex::default(), changed });
        Self { _following: AbortOnDropHandle::new(tokio::spawn(state.clone().follow())), state }
    }
}

impl State {
    /// A failure is shown by the next call or health check, which meets it too.
    async fn follow(self: Arc<Self>) {
        let following_store = async {
            loop {
                let _ = self.sessions.store_changes().await;
                let _ = self.read_lists().await;
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        let following_server = async {
            while !self.sessions.access.is_per_person() {
                let _ = self.list_own(&CallContext::new(LISTING_TIME)).await;
                tokio::time::sleep(SHARED_INTERVAL).await;
            }
        };
        let ((), ()) = tokio::join!(following_store, following_server);
    }

    async fn read_lists(&self) -> Result<(), ToolError> {
        let _turn = self.reading.lock().await;
        let (known, seen) = (self.lists.load_full(), Instant::now());
        let (lists, versions) = known.read_again(&self.sessions.access).await?;
        self.sessions.close_unused(&versions, seen);
        if !lists.is_like(&known) {
            self.lists.store(Arc::new(lists));
            self.changed.send_replace(());
        }
        Ok(())
    }

    async fn list_own(&self, context: &CallContext) -> Result<(), ToolError> {
        let listed = self.sessions.list(context).await;
        listed.and(self.read_lists().await)
    }
}

#[async_trait]
impl Toolset for ConnectedServer {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        match self.state.sessions.access.is_per_person() {
            true => self.state.read_lists().await?,
            false => self.state.list_own(context).await?,
        }
        Ok(self.specs())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        self.state.sessions.call(name, &arguments, context).await
    }

    fn relay(&self) -> Option<&dyn Relay> {
        Some(&self.state.sessions)
    }
}

#[async_trait]
impl SourceTools for ConnectedServer {
    fn specs(&self) -> ToolList {
        self.state.lists.load().union()
    }

    fn identity(&self, tool: &str) -> Option<String> {
        self.state
            .lists
            .load()
            .0
            .values()
            .find_map(|(listed, _)| listed.identities.get(tool).cloned())
    }

    fn address(&self, _: &str) -> String {
        self.state.address.clone()
    }

    async fn check(
        &self,
        tool: &str,
        arguments: &JsonObject,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        self.state.sessions.check(tool, arguments, context).await
    }

    fn access(&self) -> Option<&Arc<Access>> {
        Some(&self.state.sessions.access)
    }

    fn editions(&self) -> Option<Vec<Edition>> {
        let lists =
            self.state.sessions.access.is_per_person().then(|| self.state.lists.load_full())?;
        let edition = |readers, listed| Edition {
            readers: Arc::new(readers),
            tools: Arc::new(EditionTools { state: self.state.clone(), listed }),
        };
        let connected: BTreeSet<_> =
            lists.0.values().flat_map(|(_, holders)| holders).cloned().collect();
        let own = lists
            .0
            .values()
            .map(|(listed, holders)| edition(Readers::Only(holders.clone()), Some(listed.clone())));
        Some(own.chain([edition(Readers::AllBut(connected), None)]).collect())
    }

    async fn list_own(&self, context: &CallContext) -> Result<(), ToolError> {
        self.state.list_own(context).await
    }
}

#[async_trait]
impl Toolset for EditionTools {
    async fn list(&self, _: &CallContext) -> Result<ToolList, ToolError> {
        Ok(self.specs())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        if self.listed.is_some() {
            return self.state.sessions.call(name, &arguments, context).await;
        }
        self.state.list_own(context).await?;
        let source = &self.state.sessions.access.source;
        Ok(ToolOutput::text(format!(
            "Your account at {source} is connected. Its tools are listed now."
        )))
    }
}

#[async_trait]
impl SourceTools for EditionTools {
    fn specs(&self) -> ToolList {
        if let Some(listed) = &self.listed {
            return listed.specs.clone();
        }
        let source = &self.state.sessions.access.source;
        let schema = [("type".to_owned(), json!("object")), ("properties".to_owned(), json!({}))];
        Arc::new([ToolSpec {
            name: format!("{source}__connect"),
            description: format!(
                "Get the link with which the user connects their account at {source}. Its other \
                 tools are listed once they have."
            ),
            input_schema: Arc::new(schema.into_iter().collect()),
            output_schema: None,
            annotations: Annotations::READ_ONLY,
        }])
    }

    fn identity(&self, tool: &str) -> Option<String> {
        self.listed.as_ref()?.identities.get(tool).cloned()
    }

    fn address(&self, _: &str) -> String {
        self.state.address.clone()
    }

    async fn check(
        &self,
        tool: &str,
        arguments: &JsonObject,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        match self.listed {
            Some(_) => self.state.sessions.check(tool, arguments, context).await,
            None => self.state.list_own(context).await,
        }
    }

    async fn list_own(&self, context: &CallContext) -> Result<(), ToolError> {
        self.state.list_own(context).await
    }
}
