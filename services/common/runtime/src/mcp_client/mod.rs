//! A remote MCP server, of either protocol era, as a [`Toolset`].

mod connection;
mod convert;
mod listing;
mod notifications;
mod pace;
#[cfg(test)]
mod tests;
mod upkeep;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reqwest::header::HeaderMap;
use rmcp::{
    RoleClient,
    transport::{
        StreamableHttpClientTransport, TokioChildProcess, Transport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::process::Command;
use tokio_util::task::AbortOnDropHandle;
use toolyard_base::outbound::{self, Redirects};
use toolyard_tools::{
    CallContext, Changes, Effect, ErrorKind, JsonObject, ToolError, ToolList, ToolOutput, Toolset,
    unknown_tool,
};
use url::Url;

use self::upkeep::{Link, Upkeep};
use crate::{Check, HealthCheck};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
const MOST_OPEN_REQUESTS: usize = 256;

/// Keeps one connection open, and reconnects and lists again after the server restarts.
///
/// The server's annotations are passed on as it states them; trusting them is the caller's choice.
pub struct McpToolset {
    upkeep: Arc<Upkeep>,
    _task: AbortOnDropHandle<()>,
}

impl McpToolset {
    /// Connects in the background, over a fresh transport from `open` each time.
    ///
    /// Errors and health reports call the server `name`.
    pub fn new<T: Transport<RoleClient> + 'static>(
        name: impl Into<String>,
        open: impl Fn() -> std::io::Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::start(Upkeep::new(name.into(), &HeaderMap::new()), open)
    }

    fn start<T: Transport<RoleClient> + 'static>(
        upkeep: Upkeep,
        open: impl Fn() -> std::io::Result<T> + Send + Sync + 'static,
    ) -> Self {
        let upkeep = Arc::new(upkeep);
        let task = tokio::spawn(upkeep.clone().run(open));
        Self { upkeep, _task: AbortOnDropHandle::new(task) }
    }

    /// A server that speaks Streamable HTTP.
    pub fn over_http(name: impl Into<String>, url: &Url) -> reqwest::Result<Self> {
        // rmcp's own client opens a socket for every request.
        let client =
            outbound::builder(Redirects::WithinOrigin).connect_timeout(CONNECT_TIMEOUT).build()?;
        Ok(Self::over_http_client(name, url, client, &HeaderMap::new()))
    }

    /// The same through `client`, which must not follow a redirect to another origin, as every
    /// request carries `headers`.
    pub fn over_http_client(
        name: impl Into<String>,
        url: &Url,
        client: reqwest::Client,
        headers: &HeaderMap,
    ) -> Self {
        let upkeep = Upkeep::new(name.into(), headers);
        let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone()));
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers.collect())
            .max_concurrent_requests(MOST_OPEN_REQUESTS);
        Self::start(upkeep, move || {
            Ok(StreamableHttpClientTransport::with_client(client.clone(), config.clone()))
        })
    }

    /// A program that speaks MCP on its standard input and output. It is run again if it ends.
    pub fn over_stdio(
        name: impl Into<String>,
        command: impl Fn() -> Command + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, move || {
            let mut command = command();
            command.kill_on_drop(true);
            let program = command.as_std().get_program().display().to_string();
            TokioChildProcess::new(command)
                .map_err(|error| std::io::Error::other(format!("cannot run {program}: {error}")))
        })
    }

    /// A call that is never sent again, for a caller that does not believe the server's annotations.
    #[doc(hidden)]
    pub async fn call_once(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        self.call_on(&self.link(context).await?, name, arguments, context).await
    }

    async fn link(&self, context: &CallContext) -> Result<Link, ToolError> {
        context.bound(self.upkeep.link()).await.map_err(|error| error.with_effect(Effect::None))
    }

    async fn call_on(
        &self,
        link: &Link,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let outcome = context.bound(link.connection.call(name, arguments, context)).await;
        match outcome.as_ref().map_err(|error| error.kind) {
            Err(ErrorKind::Unavailable) => self.upkeep.suspect(link),
            Err(ErrorKind::Timeout | ErrorKind::Cancelled) => {}
            // Servers word this in many ways, and none offers the nearest names.
            Err(_) if link.tools.iter().all(|spec| spec.name != name) => {
                return Err(unknown_tool(name, link.tools.iter().map(|spec| spec.name.as_str())));
            }
            _ => {}
        }
        self.upkeep.secrets.hide_in(outcome)
    }
}

#[async_trait]
impl Toolset for McpToolset {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        Ok(self.link(context).await?.tools)
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let link = self.link(context).await?;
        if !link.tools.iter().any(|spec| spec.name == name && spec.annotations.read_only) {
            return self.call_on(&link, name, arguments, context).await;
        }
        // The server may have run a call that broke off, so only a read is sent again.
        let outcome = match self.call_on(&link, name, arguments.clone(), context).await {
            Err(error) if error.kind == ErrorKind::Unavailable => {
                self.call_once(name, arguments, context).await
            }
            outcome => outcome,
        };
        outcome.map_err(|error| error.with_effect(Effect::None))
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.upkeep.changes())
    }
}

#[async_trait]
impl HealthCheck for McpToolset {
    async fn check(&self) -> Vec<Check> {
        vec![match self.list(&CallContext::new(PROBE_TIMEOUT)).await {
            Ok(_) => Check::healthy(self.upkeep.name()),
            Err(error) => Check::degraded(self.upkeep.name(), error.message),
        }]
    }
}
