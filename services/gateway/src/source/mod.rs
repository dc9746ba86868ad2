//! Where tools come from: Toolyard's own services, REST APIs and MCP servers.

mod api;
mod api_health;
mod builtin;
mod client;
mod connected_server;
mod editions;
mod program;
mod result_limit;
mod server;
mod sessions;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::Serialize;
use toolyard_openapi::{Route, Skipped};
use toolyard_tools::{CallContext, JsonObject, ToolError, ToolList, ToolSpec, Toolset};
use url::Url;
use utoipa::ToSchema;

pub(crate) use self::{
    api::Api,
    builtin::{BuiltinTools, DOCUMENT_SEARCH, KNOWLEDGE, Peer},
    connected_server::ConnectedServer,
    editions::{Edition, Readers},
    program::Program,
    result_limit::cut,
    server::{Server, ServerOptions},
};
use crate::{
    connections::{Access, Auth},
    definitions::TimeLimit,
    scripts::Script,
};

/// How long a health check, or a call by a name not yet known, waits for a source that is not up.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

/// A toolset with all else that the catalogue asks of one. Tools go by their names in the catalogue.
///
/// One that goes down keeps its tools in [`specs`](Self::specs), so that calling one names the
/// outage. [`Toolset::list`] brings that list up to date, and fails with the cause of an outage.
#[async_trait]
pub(crate) trait SourceTools: Toolset {
    fn specs(&self) -> ToolList;

    /// What a tool is, whatever it is named here: a method and path, or its server's name for it.
    fn identity(&self, tool: &str) -> Option<String>;

    /// Where a call of the tool goes. It may hold a secret.
    fn address(&self, tool: &str) -> String;

    /// Fails as a call with these arguments would, before anything is sent.
    async fn check(
        &self,
        tool: &str,
        arguments: &JsonObject,
        context: &CallContext,
    ) -> Result<(), ToolError>;

    /// Whether the tool, if it writes, may do harm.
    fn may_harm(&self, spec: &ToolSpec) -> bool {
        spec.annotations.destructive
    }

    /// The HTTP route behind a tool, which says more of it than its name and description.
    fn route(&self, _tool: &str) -> Option<Route<'_>> {
        None
    }

    /// A tool's whole input schema, if the one in its spec may leave deep parts out.
    fn full_schema(&self, _tool: &str) -> Option<JsonObject> {
        None
    }

    /// The shape of a tool's reply, where its document or its server gives one.
    fn reply_shape(&self, _tool: &str) -> Option<String> {
        None
    }

    /// Set for a tool that the checkpoint runs itself.
    fn script(&self, _tool: &str) -> Option<Script> {
        None
    }

    /// Differs between two imports when the tool does.
    fn fingerprint(&self, _tool: &str) -> Option<u64> {
        None
    }

    /// What its recent calls met, if that shows it to be out of order.
    fn fault(&self) -> Option<String> {
        None
    }

    /// Its credentials, where connections may be among them.
    fn access(&self) -> Option<&Arc<Access>> {
        None
    }

    /// If each person has tools of their own, these stand in the catalogue in its place.
    fn editions(&self) -> Option<Vec<Edition>> {
        None
    }

    /// True of a program that is not running, and may have changed since it last did.
    fn may_be_outdated(&self) -> bool {
        false
    }

    /// Asks for the tools that a call would meet now. Fails with the link if the caller must connect.
    async fn list_own(&self, _context: &CallContext) -> Result<(), ToolError> {
        Ok(())
    }
}

/// An API or an MCP server that has been added.
pub(crate) struct Source {
    pub(crate) details: Details,
    /// A source that cannot be set up has no tools, and its error says why.
    pub(crate) tools: Result<Arc<dyn SourceTools>, ToolError>,
}

/// All that may be shown of a source.
pub(crate) enum Details {
    Api(Box<ApiDetails>),
    Server(Box<ServerDetails>),
}

#[derive(Clone, Default, Serialize, ToSchema)]
pub(crate) struct ApiDetails {
    /// The document's title.
    pub(crate) title: String,
    #[schema(value_type = Option<String>)]
    pub(crate) spec_url: Option<Url>,
    #[schema(value_type = Option<String>)]
    pub(crate) base_url: Option<Url>,
    pub(crate) header_names: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) auth: Option<Auth>,
    /// What the document's security schemes offer, while the API has no `auth`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>, required = false)]
    pub(crate) proposed_auth: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub(crate) timeout: Option<TimeLimit>,
    /// Every origin that calls, and so the headers, go to.
    pub(crate) origins: Vec<String>,
    /// The operations that could not be imported.
    pub(crate) skipped: Vec<Skipped>,
    /// What imported, but may not be what was meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub(crate) warnings: Vec<String>,
    /// Set, like `operations`, if only some of the document was taken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub(crate) tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub(crate) operations: Vec<String>,
}

#[derive(Clone, Default, Serialize, ToSchema)]
pub(crate) struct ServerDetails {
    /// None for a server that the gateway runs.
    #[schema(value_type = Option<String>)]
    pub(crate) url: Option<Url>,
    pub(crate) header_names: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) auth: Option<Auth>,
    pub(crate) trust_annotations: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub(crate) timeout: Option<TimeLimit>,
    #[schema(required = false)]
    pub(crate) pin: bool,
}

/// The source that a tool's name starts with; none for a built-in tool.
pub(crate) fn source_of(tool: &str) -> Option<&str> {
    tool.split_once("__").map(|(source, _)| source)
}

impl Source {
    pub(crate) fn is_api(&self) -> bool {
        matches!(self.details, Details::Api(_))
    }

    pub(crate) fn is_pinned(&self) -> bool {
        matches!(&self.details, Details::Server(server) if server.pin)
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        let limit = match &self.details {
            Details::Api(api) => api.timeout,
            Details::Server(server) => server.timeout,
        };
        limit.map(|limit| limit.0)
    }

    /// Fails with the cause if the source cannot be used now. Its list is brought up to date.
    pub(crate) async fn probe(&self) -> Result<(), ToolError> {
        self.probe_within(PROBE_TIMEOUT).await
    }

    /// Why the source is not healthy.
    pub(crate) async fn ailment(&self) -> Option<String> {
        let outage = self.probe().await.err().map(|error| error.message);
        outage.or_else(|| self.tools.as_ref().ok()?.fault())
    }

    pub(crate) async fn probe_within(&self, patience: Duration) -> Result<(), ToolError> {
        self.tools.clone()?.list(&CallContext::new(patience)).await.map(drop)
    }
}
