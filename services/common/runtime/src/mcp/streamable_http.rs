//! Streamable HTTP: the stateless revision, the session revisions and bare calls at one route.

mod plain_call;
mod session_era;

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{RawPathParams, Request, State},
    response::{
        IntoResponse, Response,
        sse::{Event, KeepAlive, Sse},
    },
    routing::{MethodRouter, get, post},
};
use futures::{Stream, StreamExt};
use http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts};
use rmcp::{
    ErrorData, ServerHandler,
    model::{ErrorCode, ProtocolVersion, ServerJsonRpcMessage},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{
    ListChanges, ToolsetHandler,
    message::{self, Refusal, refusal},
    session_id::Signer,
    sessions::{Session, Sessions},
};
use crate::{
    Host, Identity,
    http::{Json, read_json_body},
};

const SESSION_HEADER: &str = "mcp-session-id";
const REVISION_HEADER: &str = "mcp-protocol-version";
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// What all of a service's MCP endpoints share.
#[derive(Clone)]
pub(crate) struct Transport {
    host: Host,
    sessions: Arc<Sessions>,
    /// A session's calls outlive their connections, so the connection limit does not bound them.
    places: Arc<Semaphore>,
}

/// The agent that an endpoint's path names.
#[derive(Clone)]
pub(super) struct Agent(pub(super) String);

struct Endpoint<H> {
    transport: Transport,
    handler: Arc<H>,
    /// The same handler, if it serves a toolset.
    toolset: Option<Arc<ToolsetHandler>>,
    changes: ListChanges,
    stateless: StreamableHttpService<Arc<H>, NeverSessionManager>,
}

/// A JSON-RPC error with its HTTP status.
struct Refused(StatusCode, Refusal);

impl Transport {
    pub(crate) fn new(host: &Host, secret: &SecretString) -> Self {
        let signer = Signer::new(secret, host.name);
        let sessions = Sessions::new(signer, host.limits, host.metrics.sessions.clone());
        Self {
            host: host.clone(),
            sessions: Arc::new(sessions),
            places: Arc::new(Semaphore::new(host.limits.connections)),
        }
    }

    pub(crate) fn endpoint<H: ServerHandler>(&self, handler: H) -> MethodRouter {
        self.routes(Arc::new(handler), None)
    }

    pub(crate) fn toolset_endpoint(&self, handler: ToolsetHandler) -> MethodRouter {
        let handler = Arc::new(handler);
        self.routes(handler.clone(), Some(handler))
    }

    fn routes<H: ServerHandler>(
        &self,
        handler: Arc<H>,
        toolset: Option<Arc<ToolsetHandler>>,
    ) -> MethodRouter {
        let changes = toolset.as_ref().map(|toolset| toolset.changes()).unwrap_or_default();
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            // The runtime has checked the size and the host, as it does for every route.
            .with_max_request_body_bytes(usize::MAX)
            .disable_allowed_hosts();
        let shared = handler.clone();
        let stateless =
            StreamableHttpService::new(move || Ok(shared.clone()), Arc::default(), config);
        post(receive::<H>).get(open_stream::<H>).delete(end_session::<H>).with_state(Arc::new(
            Endpoint { transport: self.clone(), handler, toolset, changes, stateless },
        ))
    }

    /// The notification stream that needs no session.
    pub(crate) fn notifications(&self, changes: ListChanges) -> MethodRouter {
        let transport = self.clone();
        get(move || std::future::ready(transport.stream(changes, std::future::pending::<()>())))
    }

    fn stream(&self, changes: ListChanges, closed: impl Future + Send + 'static) -> Response {
        // Clients and proxies wait for a first byte before they call the stream open.
        let open = futures::stream::iter([Event::default().comment("open")]);
        let notifications = changes.notifications().map(ServerJsonRpcMessage::notification);
        let events = open.chain(notifications.map(|message| event(&message)));
        let stopping = self.host.stopping().cancelled_owned();
        event_stream(events.take_until(async {
            tokio::select! {
                _ = closed => {}
                () = stopping => {}
            }
        }))
    }

    /// The session that a request names, if it names one.
    fn session(&self, request: &Parts) -> Result<Option<Arc<Session>>, Refused> {
        let Some(id) = request.headers.get(SESSION_HEADER) else { return Ok(None) };
        let caller = Identity::of(&request.extensions);
        self.sessions.find(id.as_bytes(), caller.owner()).map(Some).ok_or_else(|| {
            let message =
                "The session is unknown, ended or expired. Send initialize to start another.";
            Refused(StatusCode::NOT_FOUND, refusal(ErrorCode::INVALID_REQUEST, message, None))
        })
    }

    /// For `GET` and `DELETE`, which exist only in a session.
    fn required_session(&self, request: &Parts) -> Result<Arc<Session>, Refused> {
        let revision = revision(&request.headers)?;
        let session = self.session(request)?;
        session.filter(|_| revision < ProtocolVersion::NO_INITIALIZE).ok_or_else(|| {
            let message = "Without an Mcp-Session-Id this endpoint takes only POST. \
                           GET /mcp/sse streams notifications with no session.";
            Refused(
                StatusCode::METHOD_NOT_ALLOWED,
                refusal(ErrorCode::INVALID_REQUEST, message, None),
            )
        })
    }
}

async fn receive<H: ServerHandler>(
    State(endpoint): State<Arc<Endpoint<H>>>,
    path: RawPathParams,
    request: Request,
) -> Result<Response, Refused> {
    let (mut parts, body) = request.into_parts();
    let bytes = read_json_body(&parts.extensions, body).await.map_err(|problem| {
        Refused(problem.status(), refusal(ErrorCode::INVALID_REQUEST, problem.to_string(), None))
    })?;
    if let Some((_, agent)) = path.iter().next() {
        parts.extensions.insert(Agent(agent.to_owned()));
    }
    if let Some(toolset) = &endpoint.toolset
        && let Some(reply) = plain_call::answer(&endpoint.transport, toolset, &parts, &bytes).await
    {
        return Ok(reply);
    }
    match message::parse_json(&bytes)? {
        Value::Array(batch) => endpoint.answer_batch(batch, parts).await,
        mut message if is_stateless(&message, &parts.headers) => {
            message::tidy(&mut message)?;
            // rmcp insists on these two, which curl does not send.
            let headers = &mut parts.headers;
            headers.insert(
                header::ACCEPT,
                HeaderValue::from_static("application/json, text/event-stream"),
            );
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
            let request = Request::from_parts(parts, Body::from(message.to_string()));
            Ok(endpoint.stateless.handle(request).await.into_response())
        }
        message => endpoint.answer(message::decode(message)?, parts).await,
    }
}

async fn open_stream<H>(
    State(endpoint): State<Arc<Endpoint<H>>>,
    request: Parts,
) -> Result<Response, Refused> {
    let transport = endpoint.transport.clone();
    let session = transport.required_session(&request)?;
    let closed = session.open_stream();
    // A session with an open stream is not idle.
    let period = KEEP_ALIVE.min(transport.host.limits.session_idle / 2);
    let listening = closed.run_until_cancelled_owned(async move {
        while transport.sessions.touch(&session) {
            tokio::time::sleep(period).await;
        }
    });
    Ok(endpoint.transport.stream(endpoint.changes.clone(), listening))
}

async fn end_session<H>(
    State(endpoint): State<Arc<Endpoint<H>>>,
    request: Parts,
) -> Result<StatusCode, Refused> {
    let session = endpoint.transport.required_session(&request)?;
    endpoint.transport.sessions.end(&session);
    // A session that expires or is evicted lets its calls finish; only its client stops them.
    session.exchanges.cancel_all();
    Ok(StatusCode::NO_CONTENT)
}

fn is_stateless(message: &Value, headers: &HeaderMap) -> bool {
    let by_header = headers
        .get(REVISION_HEADER)
        .is_some_and(|named| named == ProtocolVersion::NO_INITIALIZE.as_str());
    let by_body = message["method"] == "server/discover"
        || message["params"]["_meta"].get("io.modelcontextprotocol/protocolVersion").is_some();
    let is_handshake =
        message["method"] == "initialize" && message["params"]["protocolVersion"].is_string();
    (by_header || by_body) && !is_handshake
}

/// The revision that a request's header names. The specification reads none as 2025-03-26.
fn revision(headers: &HeaderMap) -> Result<ProtocolVersion, Refused> {
    let Some(named) = headers.get(REVISION_HEADER) else {
        return Ok(ProtocolVersion::V_2025_03_26);
    };
    let known = ProtocolVersion::KNOWN_VERSIONS;
    known.iter().find(|revision| named == revision.as_str()).cloned().ok_or_else(|| {
        let data =
            json!({ "supported": known, "requested": String::from_utf8_lossy(named.as_bytes()) });
        let error = ErrorData::new(
            ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
            "Unsupported protocol version",
            Some(data),
        );
        Box::new(ServerJsonRpcMessage::error(error, None)).into()
    })
}

fn event(message: &impl serde::Serialize) -> Event {
    Event::default().event("message").json_data(message).expect("messages always serialise")
}

fn event_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    Sse::new(events.map(Ok::<_, Infallible>))
        .keep_alive(KeepAlive::new().interval(KEEP_ALIVE))
        .into_response()
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self(StatusCode::BAD_REQUEST, refusal)
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let allow = (self.0 == StatusCode::METHOD_NOT_ALLOWED).then_some([(header::ALLOW, "POST")]);
        (self.0, allow, Json(self.1)).into_response()
    }
}
