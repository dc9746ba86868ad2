//! A remote MCP server, of either protocol era, as a [`Toolset`].

mod connection;
mod convert;
mod listing;
mod notifications;
mod pace;
mod questions;
mod request;
#[cfg(test)]
mod tests;
mod transport;
mod upkeep;

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::FutureExt;
use reqwest::header::HeaderMap;
use rmcp::{
    ClientLifecycleMode, RoleClient,
    transport::{
        StreamableHttpClientTransport, Transport,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio_util::task::AbortOnDropHandle;
use toolyard_base::outbound::{self, Redirects};
use toolyard_tools::{
    CallContext, Changes, Effect, Entries, Errand, ErrorKind, JsonObject, Relay, Shelf, ToolError,
    ToolList, ToolOutput, Toolset, unknown_tool,
};
use tracing::Instrument;
use url::Url;

use self::{
    connection::Connection,
    convert::Setback,
    notifications::Ears,
    request::Request,
    transport::{Http, OldSse, Program},
    upkeep::{Connect, Link, Upkeep},
};
use crate::{Check, HealthCheck, telemetry};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const OLDER_TIMEOUT: Duration = Duration::from_secs(3);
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
        let open = Arc::new(open);
        let connect = move |ears| {
            let open = open.clone();
            async move { Connection::open(&ears, &*open).await }.boxed()
        };
        Self::start(Upkeep::new(name.into(), &HeaderMap::new()), Box::new(connect))
    }

    fn start(upkeep: Upkeep, connect: Connect) -> Self {
        let upkeep = Arc::new(upkeep);
        let task = tokio::spawn(upkeep.clone().run(connect));
        Self { upkeep, _task: AbortOnDropHandle::new(task) }
    }

    /// A server that speaks Streamable HTTP, or the older HTTP+SSE.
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
        let (upkeep, url, headers) =
            (Upkeep::new(name.into(), headers), url.clone(), headers.clone());
        let connect =
            move |ears| connect_by_http(ears, client.clone(), url.clone(), headers.clone()).boxed();
        Self::start(upkeep, Box::new(connect))
    }

    /// A program that speaks MCP on its standard input and output. It is run again if it ends.
    pub fn over_stdio(
        name: impl Into<String>,
        command: impl Fn() -> Command + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, move || Program::run(command()))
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

    /// Sends what changes nothing, and again if the connection turns out to be broken.
    async fn read<T, F: Future<Output = Result<T, ToolError>>>(
        &self,
        context: &CallContext,
        send: impl Fn(Link) -> F,
    ) -> Result<T, ToolError> {
        let link = self.link(context).await?;
        let mut outcome = context.bound(send(link.clone())).await;
        if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Unavailable) {
            self.upkeep.suspect(&link);
            outcome = context.bound(send(self.link(context).await?)).await;
        }
        outcome.map_err(|error| self.upkeep.secrets.hide_in_error(error).with_effect(Effect::None))
    }

    async fn call_on(
        &self,
        link: &Link,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let span = tracing::debug_span!(
            "mcp",
            otel.name = format!("tools/call {name}"),
            otel.kind = "client",
            mcp.method.name = "tools/call",
            gen_ai.tool.name = name,
        );
        let params = [("name".into(), name.into()), ("arguments".into(), arguments.into())];
        let task = link.tasks.contains(name).then(|| ("task".into(), json!({})));
        let sending = Request::new(&link.connection, context)
            .send("tools/call", params.into_iter().chain(task).collect());
        let outcome = context.bound(sending.instrument(span.clone())).await;
        let outcome = outcome.and_then(|result| convert::output(self.upkeep.name(), result));
        let outcome = outcome.inspect_err(|_| telemetry::record_failure(&span, "tool_error"));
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
impl Relay for McpToolset {
    async fn browse(
        &self,
        shelf: Shelf,
        _: Option<String>,
        context: &CallContext,
    ) -> Result<Entries, ToolError> {
        let list = |link: Link| async move { link.connection.browse(shelf).await };
        Ok(Entries { items: self.read(context, list).await?, next_cursor: None })
    }

    async fn fetch(
        &self,
        errand: Errand,
        params: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let params = &params;
        let send = |link: Link| async move {
            if errand == Errand::Complete && !link.connection.has_completions() {
                return Ok(json!({"completion": {"values": []}}));
            }
            let request = Request::new(&link.connection, context);
            request.send(errand.method(), params.clone()).await.map(|result| json!(result))
        };
        self.read(context, send).await.map_err(|mut error| {
            // So the stateless revision, and some older servers, say that there is no such resource.
            if errand == Errand::ReadResource && error.kind == ErrorKind::InvalidArguments {
                error.kind = ErrorKind::NotFound;
            }
            error
        })
    }

    fn prompt_changes(&self) -> Option<Changes> {
        Some(self.upkeep.ears.prompts_changed.subscribe())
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

/// As the specification has it, the older transport is tried when the newer one is turned away.
async fn connect_by_http(
    ears: Ears,
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
) -> Result<Connection, Setback> {
    let headers: HashMap<_, _> =
        headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.clone())
        .max_concurrent_requests(MOST_OPEN_REQUESTS);
    let newer =
        || Ok(StreamableHttpClientTransport::with_client(Http(client.clone()), config.clone()));
    let setback = match Connection::open(&ears, newer).await {
        Err(setback) if setback.may_be_older => setback,
        outcome => return outcome,
    };
    match tokio::time::timeout(OLDER_TIMEOUT, OldSse::open(client, &url, headers)).await {
        Ok(Ok(Some(older))) => {
            Connection::greet(&ears, older, ClientLifecycleMode::Initialize).await
        }
        Ok(Err(error @ (StreamableHttpError::AuthRequired(_) | StreamableHttpError::Io(_)))) => {
            Err(Setback::of_transport(&ears.server, &error))
        }
        _ => Err(setback),
    }
}
