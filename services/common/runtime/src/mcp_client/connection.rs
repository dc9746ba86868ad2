//! One handshake's worth of talking to a server.

use std::{sync::Arc, time::Duration};

use http::HeaderMap;
use rmcp::{
    ClientLifecycleMode, ClientServiceExt, Peer, RoleClient, ServiceError,
    model::{
        CallToolRequest, CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest,
        Implementation, ProtocolVersion, RequestParamsMeta, SubscriptionFilter,
    },
    service::{ClientCacheConfig, PeerRequestOptions, RequestHandle, RunningService},
    transport::Transport,
};
use tokio::{sync::Notify, time::Instant};
use tokio_util::task::AbortOnDropHandle;
use toolyard_tools::{CallContext, JsonObject, ToolError, ToolOutput};
use tracing::Instrument;

use super::{
    convert::{self, Setback},
    listing::{self, Listing},
    notifications::{Listening, ProgressFor},
};
use crate::telemetry;

const SHORTEST_RESUBSCRIPTION: Duration = Duration::from_secs(2);
const LONGEST_RESUBSCRIPTION: Duration = Duration::from_secs(15 * 60);

/// Closes when it is dropped, which a call in flight delays.
pub(super) struct Connection {
    name: Arc<str>,
    service: RunningService<RoleClient, ClientConfig>,
    _subscription: Option<AbortOnDropHandle<()>>,
}

/// Tells the server to stop, unless it has answered.
struct CancelOnDrop(Option<RequestHandle<RoleClient>>);

impl Connection {
    /// `list_changed` is woken whenever the server says that its tools have changed.
    pub(super) async fn open<T: Transport<RoleClient> + 'static>(
        name: Arc<str>,
        open: impl Fn() -> std::io::Result<T>,
        list_changed: &Arc<Notify>,
    ) -> Result<Self, Setback> {
        let transport = || match open() {
            Ok(transport) => Ok(Listening::new(transport, list_changed.clone())),
            Err(error) => Err(convert::unreachable(&name, error)),
        };
        let client = Implementation::new("toolyard", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), client)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let newest = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let mut service = client.clone().serve_with_lifecycle(transport()?, newest).await;
        // `Auto` falls back only after one kind of refusal. An older server may instead name its
        // own revisions, answer with an HTTP error, or exit.
        if service.is_err() {
            service =
                client.serve_with_lifecycle(transport()?, ClientLifecycleMode::Initialize).await;
        }
        let service = service.map_err(|error| Setback::of_handshake(&name, &error))?;
        // A cached list would hide a restart.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let must_subscribe = service.peer_info().is_some_and(|server| {
            let tools = server.capabilities.tools.as_ref();
            server.protocol_version >= ProtocolVersion::NO_INITIALIZE
                && tools.is_some_and(|tools| tools.list_changed == Some(true))
        });
        let subscription = must_subscribe
            .then(|| AbortOnDropHandle::new(tokio::spawn(subscribe(service.peer().clone()))));
        Ok(Self { name, service, _subscription: subscription })
    }

    pub(super) async fn list(&self) -> Result<Listing, Setback> {
        listing::read(self.service.peer())
            .await
            .map_err(|error| Setback::of_request(&self.name, error))
    }

    pub(super) async fn call(
        &self,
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
        let outcome = self.send_call(name, arguments, context).instrument(span.clone()).await;
        outcome.inspect_err(|_| telemetry::record_failure(&span, "tool_error"))
    }

    async fn send_call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let progress = Arc::new(context.progress.clone());
        let mut params = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let mut trace = HeaderMap::new();
        telemetry::inject(&mut trace);
        if let Some(parent) = trace.get("traceparent").and_then(|value| value.to_str().ok()) {
            params.set_traceparent(parent);
        }
        let mut request = CallToolRequest::new(params);
        request.extensions.insert(ProgressFor(Arc::downgrade(&progress)));
        let send = async {
            let request = ClientRequest::CallToolRequest(request);
            let options = PeerRequestOptions::no_options();
            let mut pending = CancelOnDrop(None);
            let handle =
                pending.0.insert(self.service.send_request_with_option(request, options).await?);
            let reply = (&mut handle.rx).await;
            pending.0 = None;
            reply.unwrap_or(Err(ServiceError::TransportClosed))
        };
        let result = send.await.map_err(|error| convert::request_error(&self.name, error))?;
        convert::output(&self.name, result)
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(request.cancel(None));
        }
    }
}

/// A stateless server sends notifications only to a client that holds a subscription open.
async fn subscribe(peer: Peer<RoleClient>) {
    let mut pause = SHORTEST_RESUBSCRIPTION;
    loop {
        let began = Instant::now();
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        if let Ok(mut subscription) = peer.listen(filter).await {
            // The transport has already acted on each of them.
            while let Ok(Some(_)) = subscription.next().await {}
        }
        // Some servers and proxies end each one at once.
        if began.elapsed() > LONGEST_RESUBSCRIPTION {
            pause = SHORTEST_RESUBSCRIPTION;
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_RESUBSCRIPTION.min(2 * pause);
    }
}
