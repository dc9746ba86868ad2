use std::{
    convert::Infallible,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::{Router, routing::MethodRouter};
use futures::{FutureExt, future::BoxFuture};
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;
use tonic::{server::NamedService, service::Routes};
use toolyard_tools::Toolset;
use utoipa_axum::router::OpenApiRouter;

use crate::{
    Audience, HealthCheck, KeyCheck, Limits, ModelMetrics, Settings,
    access::{Doorkeeper, PublicAddress, Rules, Tokens},
    budget::Budget,
    calls::Observed,
    mcp,
    metrics::Metrics,
    secret,
    telemetry::ContentRecorder,
};

/// What a service is, apart from how it is served. The implementing type holds its settings.
pub trait Service: Send + Sized + 'static {
    /// Names the binary, the MCP server, and the service in health reports and traces.
    const NAME: &'static str;
    /// One sentence, for `--help`, MCP clients and the API description.
    const ABOUT: &'static str;
    const PORT: u16;

    /// Reads the service's own settings. It does no I/O; bad values are reported afterwards.
    fn configure(settings: &Settings) -> Self;

    /// Opens stores and returns what to serve.
    fn start(self, host: &Host) -> impl Future<Output = anyhow::Result<App>> + Send;
}

/// What the runtime gives a starting service.
#[derive(Clone)]
pub struct Host {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) data_dir: PathBuf,
    pub(crate) limits: Limits,
    /// The time that a door gives a call.
    pub(crate) call_time: Duration,
    /// Set if a call may ask its user something.
    pub(crate) mail: Option<mcp::Mail>,
    pub(crate) budget: Budget,
    pub(crate) metrics: Arc<Metrics>,
    /// Set with `TOOLYARD_AUTH=required`.
    pub(crate) tokens: Option<Arc<Tokens>>,
    pub(crate) address: PublicAddress,
    pub(crate) content: ContentRecorder,
    /// Cancelled when the replica turns unready, the drain delay before `stopping`.
    pub(crate) draining: CancellationToken,
    pub(crate) stopping: CancellationToken,
}

impl Host {
    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    #[doc(hidden)]
    pub fn address(&self) -> &PublicAddress {
        &self.address
    }

    #[doc(hidden)]
    pub fn requires_credentials(&self) -> bool {
        self.tokens.is_some()
    }

    /// Cancelled when shutdown begins. Background work and endless streams must end with it.
    pub fn stopping(&self) -> CancellationToken {
        self.stopping.child_token()
    }

    /// The secret kept under `file_name` in the data folder, generated on first use.
    pub fn kept_secret(&self, file_name: &str) -> anyhow::Result<SecretString> {
        secret::load_or_generate(&self.data_dir.join(file_name))
    }

    /// Gives a toolset's calls a span, metrics and an enforced deadline. Every door does this; a
    /// service needs it only for a toolset that it calls on its own.
    pub fn observe(&self, tools: Arc<dyn Toolset>) -> Arc<dyn Toolset> {
        Arc::new(Observed::new(tools, self.metrics.clone(), self.content))
    }

    pub fn model_metrics(&self, model: &str) -> ModelMetrics {
        self.metrics.of_model(model)
    }

    pub fn content_recorder(&self) -> ContentRecorder {
        self.content
    }
}

/// What a service offers: its tools, and any routes, gRPC services and health checks of its own.
pub struct App {
    pub(crate) tools: Arc<dyn Toolset>,
    pub(crate) catalogue: Arc<dyn Toolset>,
    pub(crate) mcp_timeout: Option<Duration>,
    pub(crate) times_own_calls: bool,
    pub(crate) mail: Option<mcp::Mail>,
    pub(crate) mcp_endpoints: Vec<(&'static str, Arc<dyn Toolset>)>,
    pub(crate) mcp_handler: Option<Mount>,
    pub(crate) routes: OpenApiRouter,
    pub(crate) grpc: Routes,
    pub(crate) checks: Vec<Arc<dyn HealthCheck>>,
    pub(crate) rules: Rules,
    pub(crate) keys: Option<Arc<dyn KeyCheck>>,
    pub(crate) doorkeeper: Option<Arc<dyn Doorkeeper>>,
    pub(crate) outer_layer: fn(Router) -> Router,
    pub(crate) relays_routes: bool,
    pub(crate) last_work: Option<LastWork>,
    pub(crate) closing: Option<LastWork>,
}

pub(crate) type LastWork = Box<dyn FnOnce() -> BoxFuture<'static, ()> + Send + Sync>;
type Mount = Box<dyn FnOnce(&mcp::Transport) -> MethodRouter + Send + Sync>;

impl App {
    /// Serves `tools` at `/mcp`, over stdio, at the REST door and over gRPC.
    pub fn new(tools: Arc<dyn Toolset>) -> Self {
        Self {
            catalogue: tools.clone(),
            tools,
            mcp_timeout: None,
            times_own_calls: false,
            mail: None,
            mcp_endpoints: Vec::new(),
            mcp_handler: None,
            routes: OpenApiRouter::new(),
            grpc: Routes::default(),
            checks: Vec::new(),
            rules: Rules::default(),
            keys: None,
            doorkeeper: None,
            outer_layer: std::convert::identity,
            relays_routes: false,
            last_work: None,
            closing: None,
        }
    }

    /// Serves another toolset than `/mcp`'s at the REST door and over gRPC.
    pub fn with_catalogue(mut self, catalogue: Arc<dyn Toolset>) -> Self {
        self.catalogue = catalogue;
        self
    }

    /// Gives calls at `/mcp` and over stdio another time limit than a tool call's.
    pub fn with_mcp_timeout(mut self, timeout: Duration) -> Self {
        self.mcp_timeout = Some(timeout);
        self
    }

    /// The doors then allow the longest time that any call may take, and the toolsets limit each.
    #[doc(hidden)]
    pub fn timing_own_calls(mut self) -> Self {
        self.times_own_calls = true;
        self
    }

    /// Lets a call put questions to the MCP client that made it.
    #[doc(hidden)]
    pub fn with_mailboxes(mut self, boxes: Arc<dyn mcp::Mailboxes>) -> Self {
        self.mail = Some(mcp::Mail::new(boxes));
        self
    }

    /// Adds an MCP endpoint. A `{parameter}` in `path` becomes the agent of each call's context.
    pub fn with_mcp_endpoint(mut self, path: &'static str, tools: Arc<dyn Toolset>) -> Self {
        self.mcp_endpoints.push((path, tools));
        self
    }

    /// Serves any rmcp handler at `/mcp` over HTTP, for what a toolset cannot express, such as
    /// prompts. One handler serves all sessions, since any replica may get any request.
    pub fn with_mcp_handler(mut self, handler: impl rmcp::ServerHandler) -> Self {
        self.mcp_handler = Some(Box::new(|transport| transport.endpoint(handler)));
        self
    }

    /// Takes API keys and an OIDC issuer's tokens. Without this a service takes only admins' tokens.
    pub fn with_keys(mut self, keys: Arc<dyn KeyCheck>) -> Self {
        self.keys = Some(keys);
        self
    }

    /// Takes people's sessions, and reports whom it refuses. It needs keys too.
    #[doc(hidden)]
    pub fn with_people(mut self, doorkeeper: Arc<dyn Doorkeeper>) -> Self {
        self.doorkeeper = Some(doorkeeper);
        self
    }

    /// Wraps the whole router, so that `layer` sees the runtime's refusals too.
    #[doc(hidden)]
    pub fn with_outer_layer(mut self, layer: fn(Router) -> Router) -> Self {
        self.outer_layer = layer;
        self
    }

    /// Says who these routes are for, each as it was declared. They refuse requests from tools.
    pub fn with_audience(mut self, audience: Audience, routes: &[&'static str]) -> Self {
        self.rules.0.extend(routes.iter().map(|&route| (route, audience)));
        self
    }

    /// Serves the HTTP routes to other services too, as `toolyard.v1.RelayService`.
    pub fn with_relay(mut self) -> Self {
        self.relays_routes = true;
        self
    }

    /// Runs `work` after the last request has ended, for at most five seconds.
    pub fn with_last_work<F: Future<Output = ()> + Send + 'static>(
        mut self,
        work: impl FnOnce() -> F + Send + Sync + 'static,
    ) -> Self {
        self.last_work = Some(Box::new(|| work().boxed()));
        self
    }

    /// Runs `close` after the last work, which may still need the store that it closes.
    #[doc(hidden)]
    pub fn with_closing<F: Future<Output = ()> + Send + 'static>(
        mut self,
        close: impl FnOnce() -> F + Send + Sync + 'static,
    ) -> Self {
        self.closing = Some(Box::new(|| close().boxed()));
        self
    }

    /// Adds HTTP routes, and their descriptions to `/openapi.json`. They are for admins, unless
    /// [`with_audience`](Self::with_audience) says otherwise.
    pub fn with_routes(mut self, routes: OpenApiRouter) -> Self {
        self.routes = self.routes.merge(routes);
        self
    }

    pub fn with_grpc<S>(mut self, service: S) -> Self
    where
        S: tower::Service<http::Request<tonic::body::Body>, Error = Infallible>
            + NamedService
            + Clone
            + Send
            + Sync
            + 'static,
        S::Response: axum::response::IntoResponse,
        S::Future: Send + 'static,
    {
        self.grpc = self.grpc.add_service(service);
        self
    }

    pub fn with_health(mut self, check: Arc<dyn HealthCheck>) -> Self {
        self.checks.push(check);
        self
    }
}
