//! MCP on standard input and output, one message a line.

use std::{collections::HashMap, io, sync::Arc};

use bytesize::ByteSize;
use futures::{FutureExt, StreamExt};
use rmcp::{
    RoleServer, ServerHandler,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, RequestId,
        ServerJsonRpcMessage,
    },
    service::serve_directly,
    transport::Transport,
};
use tokio::{
    io::{AsyncWriteExt, Stdout},
    sync::{Mutex, mpsc, watch},
};
use tokio_util::{
    codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead},
    sync::CancellationToken,
    task::AbortOnDropHandle,
};

use super::{
    ListChanges,
    message::{self, refusal},
};
use crate::budget::{Budget, Share};

/// Past this many unanswered requests, further input waits in the pipe.
const MOST_RUNNING: usize = 256;

/// Serves until the input has ended and every request has been answered. Then it cancels
/// `finishing`, with which the handler's subscriptions must end.
pub(crate) async fn serve_stdio(
    handler: impl ServerHandler,
    changes: ListChanges,
    limit: usize,
    budget: Budget,
    finishing: CancellationToken,
) {
    let output = Output {
        stdout: Arc::new(Mutex::new(tokio::io::stdout())),
        running: watch::Sender::default(),
    };
    let (inbox, received) = mpsc::channel(1);
    let reading =
        read_input(inbox, output.clone(), limit, budget).map(move |()| finishing.cancel());
    let _reading = AbortOnDropHandle::new(tokio::spawn(reading));
    // Serving "directly" lets the first request be `initialize`, a stateless one or a bare one.
    let service = serve_directly(handler, Stdio { received, output }, None);
    let peer = service.peer().clone();
    let notifying = async {
        let mut notifications = changes.notifications();
        while let Some(notification) = notifications.next().await {
            // A stateless client has no peer info, and subscribes if it wants to hear.
            if peer.peer_info().is_some() {
                // The service ends by itself when its output has.
                let _ = peer.send_notification(notification).await;
            }
        }
    };
    tokio::select! {
        _ = service.waiting() => {}
        () = notifying => {}
    }
}

async fn read_input(
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
    output: Output,
    limit: usize,
    budget: Budget,
) {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), limit);
    let mut lines = FramedRead::new(tokio::io::stdin(), codec);
    let mut running = output.running.subscribe();
    while let Some(line) = lines.next().await {
        let message = match line {
            Ok(line) if line.trim_ascii().is_empty() => continue,
            Ok(line) => match budget.wait_for(&line).await {
                Ok(share) => {
                    message::parse_json(&line).and_then(message::decode).map(|it| (it, share))
                }
                Err(error) => Err(refusal(ErrorCode::INVALID_REQUEST, error.message, None)),
            },
            Err(AnyDelimiterCodecError::Io(_)) => break,
            Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => {
                // After an error the reader yields one `None`, and then goes on with the next line.
                lines.next().await;
                let limit = ByteSize::b(limit as u64);
                let text = format!(
                    "The message is larger than the limit of {limit} (TOOLYARD_MAX_REQUEST_SIZE)."
                );
                Err(refusal(ErrorCode::INVALID_REQUEST, text, None))
            }
        };
        let delivered = match message {
            Ok((message, share)) => {
                output.track(&message, share);
                inbox.send(message).await.is_ok()
            }
            Err(refusal) => output.clone().write(*refusal).await.is_ok(),
        };
        if !delivered {
            return;
        }
        let _ = running.wait_for(|requests| requests.len() < MOST_RUNNING).await;
    }
    // rmcp gives running requests only five seconds once its input ends.
    let _ = running.wait_for(HashMap::is_empty).await;
}

#[derive(Clone)]
struct Output {
    stdout: Arc<Mutex<Stdout>>,
    /// The requests that still need an answer.
    running: watch::Sender<HashMap<RequestId, Share>>,
}

impl Output {
    fn track(&self, message: &ClientJsonRpcMessage, share: Share) {
        match message {
            // A subscription has no answer to wait for.
            ClientJsonRpcMessage::Request(request)
                if !matches!(request.request, ClientRequest::SubscriptionsListenRequest(_)) =>
            {
                self.running.send_if_modified(|running| {
                    running.insert(request.id.clone(), share).is_none()
                });
            }
            ClientJsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancelled) =
                    &notification.notification
                {
                    self.settle(cancelled.params.request_id.as_ref());
                }
            }
            _ => {}
        }
    }

    fn settle(&self, id: Option<&RequestId>) {
        self.running.send_if_modified(|running| id.is_some_and(|id| running.remove(id).is_some()));
    }

    async fn write(self, message: ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        let mut stdout = self.stdout.lock().await;
        let written = stdout.write_all(&line).await.and(stdout.flush().await);
        match &message {
            ServerJsonRpcMessage::Response(response) => self.settle(Some(&response.id)),
            ServerJsonRpcMessage::Error(error) => self.settle(error.id.as_ref()),
            _ => {}
        }
        written
    }
}

struct Stdio {
    received: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Output,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.clone().write(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.received.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
