//! Answers the messages of the revisions that have sessions, in a session or bare.

use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream::BoxStream};
use http::{StatusCode, request::Parts};
use rmcp::{
    ServerHandler,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, GetExtensions,
        InitializeRequestParams, ProtocolVersion, ServerJsonRpcMessage, ServerResult,
    },
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Endpoint, Refused, SESSION_HEADER, event, event_stream, is_stateless, revision};
use crate::{
    Identity,
    http::{Json, accepts_event_stream},
    mcp::{
        message::{self, refusal},
        sessions::Session,
    },
};

const LARGEST_BATCH: usize = 64;

type Replies = BoxStream<'static, ServerJsonRpcMessage>;

impl<H: ServerHandler> Endpoint<H> {
    pub(super) async fn answer(
        &self,
        message: ClientJsonRpcMessage,
        parts: Parts,
    ) -> Result<Response, Refused> {
        if let ClientJsonRpcMessage::Request(request) = &message
            && let ClientRequest::InitializeRequest(initialize) = &request.request
        {
            let capabilities = initialize.params.capabilities.clone();
            let caller = Identity::of(&parts.extensions);
            let replies = self.dispatch(message, parts, None, ProtocolVersion::V_2025_03_26);
            let reply = last(replies).await;
            let id = match &reply {
                Some(ServerJsonRpcMessage::Response(response))
                    if let ServerResult::InitializeResult(agreed) = &response.result =>
                {
                    Some(self.transport.sessions.open(
                        agreed.protocol_version.clone(),
                        &capabilities,
                        caller.owner(),
                    ))
                }
                _ => None,
            };
            return Ok((id.map(|id| [(SESSION_HEADER, id)]), Json(reply)).into_response());
        }

        let (session, revision) = (self.transport.session(&parts)?, revision(&parts.headers)?);
        let can_stream = accepts_event_stream(&parts.headers);
        Ok(match self.dispatch(message, parts, session.as_deref(), revision) {
            Some(replies) => respond(replies, can_stream).await,
            None => StatusCode::ACCEPTED.into_response(),
        })
    }

    /// Only the 2025-03-26 revision has batches.
    pub(super) async fn answer_batch(
        &self,
        batch: Vec<Value>,
        parts: Parts,
    ) -> Result<Response, Refused> {
        let session = self.transport.session(&parts)?;
        let revision = match &session {
            Some(session) => session.claims.revision.clone(),
            None => revision(&parts.headers)?,
        };
        if revision > ProtocolVersion::V_2025_03_26 || !(1..=LARGEST_BATCH).contains(&batch.len()) {
            let message =
                format!("A batch needs revision 2025-03-26, and 1 to {LARGEST_BATCH} messages.");
            return Err(refusal(ErrorCode::INVALID_REQUEST, message, None).into());
        }
        let running = batch.into_iter().map(|message| async {
            if message["method"] == "initialize" || is_stateless(&message, &parts.headers) {
                let (text, id) =
                    ("This request cannot be part of a batch.", message::request_id(&message));
                return Some(*refusal(ErrorCode::INVALID_REQUEST, text, id));
            }
            match message::decode(message) {
                Ok(message) => {
                    last(self.dispatch(
                        message,
                        parts.clone(),
                        session.as_deref(),
                        revision.clone(),
                    ))
                    .await
                }
                Err(refusal) => Some(*refusal),
            }
        });
        let replies: Vec<_> =
            futures::future::join_all(running).await.into_iter().flatten().collect();
        Ok(if replies.is_empty() {
            StatusCode::ACCEPTED.into_response()
        } else {
            Json(replies).into_response()
        })
    }

    /// Acts on one message. Only a request has replies.
    fn dispatch(
        &self,
        message: ClientJsonRpcMessage,
        parts: Parts,
        session: Option<&Session>,
        revision: ProtocolVersion,
    ) -> Option<Replies> {
        let exchanges = session.map(|session| session.exchanges.clone()).unwrap_or_default();
        let mail = self.transport.host.mail.clone();
        let mut request = match message {
            ClientJsonRpcMessage::Request(request) => request,
            ClientJsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancelled) =
                    notification.notification
                {
                    exchanges.cancel(&cancelled.params.request_id?);
                }
                return None;
            }
            reply => {
                exchanges.deliver(reply, mail.filter(|_| session.is_some()));
                return None;
            }
        };
        request.request.extensions_mut().insert(parts);
        let mut client = InitializeRequestParams::default().with_protocol_version(revision);
        if let Some(session) = session {
            client.protocol_version = session.claims.revision.clone();
            client.capabilities = session.claims.capabilities.clone();
        }
        let Ok(place) = self.transport.places.clone().try_acquire_owned() else {
            let text =
                "Too many requests are running (TOOLYARD_MAX_CONNECTIONS). Try again shortly.";
            let refusal = refusal(ErrorCode::INTERNAL_ERROR, text, Some(request.id));
            return Some(futures::stream::iter([*refusal]).boxed());
        };
        let cancellation = CancellationToken::new();
        // With no session to send a cancellation in, hanging up is the way to cancel.
        let on_hang_up = session.is_none().then(|| cancellation.clone().drop_guard());
        let replies =
            exchanges.start(self.handler.clone(), request, client, cancellation, place, mail);
        Some(
            replies
                .inspect(move |_| {
                    let _keep = &on_hang_up;
                })
                .boxed(),
        )
    }
}

/// A response that comes first is sent as JSON, and anything else begins a stream.
pub(super) async fn respond(mut replies: Replies, can_stream: bool) -> Response {
    let first = if can_stream { replies.next().await } else { last(Some(&mut replies)).await };
    match first {
        Some(reply) if is_final(&reply) => Json(reply).into_response(),
        None if !can_stream => StatusCode::NO_CONTENT.into_response(),
        first => {
            event_stream(futures::stream::iter(first).chain(replies).map(|reply| event(&reply)))
        }
    }
}

fn is_final(message: &ServerJsonRpcMessage) -> bool {
    matches!(message, ServerJsonRpcMessage::Response(_) | ServerJsonRpcMessage::Error(_))
}

/// The response alone, for a client that takes no stream.
async fn last(
    replies: Option<impl Stream<Item = ServerJsonRpcMessage> + Unpin>,
) -> Option<ServerJsonRpcMessage> {
    replies?.filter(|reply| std::future::ready(is_final(reply))).next().await
}
