//! One request of a session revision, served by itself.
//!
//! rmcp keeps a task and a handler for each session, which ties a session to one replica. Here each
//! request gets its own short-lived rmcp service, told what `initialize` agreed on.

use std::{collections::HashMap, convert::Infallible, sync::Arc};

use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use rmcp::{
    RoleServer, ServerHandler,
    model::{
        ClientJsonRpcMessage, ClientRequest, InitializeRequestParams, JsonRpcRequest, RequestId,
        ServerJsonRpcMessage,
    },
    service::serve_directly_with_ct,
    transport::Transport,
};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;

use super::Mail;

const BACKLOG: usize = 16;

/// A session's running requests, so that later messages can find theirs.
#[derive(Default)]
pub(super) struct Exchanges(Mutex<HashMap<u64, Running>>);

struct Running {
    request_id: RequestId,
    /// `None` if the request cannot ask the client anything.
    inbox: Option<mpsc::Sender<ClientJsonRpcMessage>>,
    cancellation: CancellationToken,
}

impl Exchanges {
    /// Starts serving `request`. The stream has what the handler sends, and ends with the response
    /// or as soon as the request is cancelled.
    pub(super) fn start<H: ServerHandler>(
        self: &Arc<Self>,
        handler: H,
        request: JsonRpcRequest<ClientRequest>,
        client: InitializeRequestParams,
        cancellation: CancellationToken,
        place: OwnedSemaphorePermit,
        mail: Option<Mail>,
    ) -> impl Stream<Item = ServerJsonRpcMessage> + Send + use<H> {
        let (inbox, received) = mpsc::channel(BACKLOG);
        let (outbox, sent) = mpsc::channel(BACKLOG);
        let number = self.enter(request.id.clone(), Some(inbox), &cancellation);
        let transport = Exchange {
            exchanges: self.clone(),
            number,
            request: Some(request),
            received,
            outbox,
            mail,
            ended: CancellationToken::new(),
            _place: place,
        };
        let service =
            serve_directly_with_ct(handler, transport, Some(client), cancellation.child_token());
        tokio::spawn(service.waiting());
        ReceiverStream::new(sent).take_until(cancellation.cancelled_owned())
    }

    /// The same for a request whose only message is `reply`.
    pub(super) fn start_plainly<F: Future<Output = ServerJsonRpcMessage> + Send + 'static>(
        self: &Arc<Self>,
        request_id: RequestId,
        reply: F,
        cancellation: CancellationToken,
        place: OwnedSemaphorePermit,
    ) -> impl Stream<Item = ServerJsonRpcMessage> + Send + use<F> {
        let (exchanges, number) = (self.clone(), self.enter(request_id, None, &cancellation));
        let running = tokio::spawn(async move {
            let reply = reply.await;
            exchanges.0.lock().remove(&number);
            drop(place);
            Some(reply).filter(|_| !cancellation.is_cancelled())
        });
        stream::once(running).filter_map(|ended| std::future::ready(ended.ok().flatten()))
    }

    fn enter(
        &self,
        request_id: RequestId,
        inbox: Option<mpsc::Sender<ClientJsonRpcMessage>>,
        cancellation: &CancellationToken,
    ) -> u64 {
        let (number, cancellation) = (rand::random(), cancellation.clone());
        self.0.lock().insert(number, Running { request_id, inbox, cancellation });
        number
    }

    pub(super) fn cancel(&self, request_id: &RequestId) {
        let running = self.0.lock();
        if let Some(found) = running.values().find(|running| running.request_id == *request_id) {
            found.cancellation.cancel();
        }
    }

    pub(super) fn cancel_all(&self) {
        self.0.lock().values().for_each(|running| running.cancellation.cancel());
    }

    /// Hands a client's reply to the exchange whose handler asked for it, here or on another replica.
    pub(super) fn deliver(&self, mut reply: ClientJsonRpcMessage, mail: Option<Mail>) {
        let id = match &mut reply {
            ClientJsonRpcMessage::Response(response) => Some(&mut response.id),
            ClientJsonRpcMessage::Error(error) => error.id.as_mut(),
            _ => None,
        };
        let Some((id, (number, own_id))) = id.and_then(|id| split_id(id).map(|it| (id, it))) else {
            return;
        };
        let key = std::mem::replace(id, RequestId::Number(own_id)).to_string();
        match (self.inbox(number), mail) {
            (Some(inbox), _) => _ = inbox.try_send(reply),
            (None, Some(mail)) => drop(tokio::spawn(async move { mail.post(&key, reply).await })),
            (None, None) => {}
        }
    }

    fn inbox(&self, number: u64) -> Option<mpsc::Sender<ClientJsonRpcMessage>> {
        self.0.lock().get(&number)?.inbox.clone()
    }
}

fn split_id(id: &RequestId) -> Option<(u64, i64)> {
    let text = id.to_string();
    let (number, own_id) = text.split_once('-')?;
    Some((number.parse().ok()?, own_id.parse().ok()?))
}

struct Exchange {
    exchanges: Arc<Exchanges>,
    number: u64,
    request: Option<JsonRpcRequest<ClientRequest>>,
    received: mpsc::Receiver<ClientJsonRpcMessage>,
    outbox: mpsc::Sender<ServerJsonRpcMessage>,
    mail: Option<Mail>,
    ended: CancellationToken,
    _place: OwnedSemaphorePermit,
}

impl Exchange {
    /// Dropping the inbox ends the input, and with it the rmcp service.
    fn finish(&self) {
        self.exchanges.0.lock().remove(&self.number);
        self.ended.cancel();
    }

    /// Opens a box for the reply to the request `id`, and watches it until the exchange ends.
    fn expect_by_mail(&self, id: &RequestId) -> Option<impl Future<Output = ()> + use<>> {
        let (mail, key) = (self.mail.clone()?, id.to_string());
        let (exchanges, number, ended) = (self.exchanges.clone(), self.number, self.ended.clone());
        Some(async move {
            // Without the box, a reply that comes to this replica still arrives.
            let _ = mail.open(&key).await;
            tokio::spawn(ended.run_until_cancelled_owned(async move {
                if let Ok(Some(reply)) = mail.keep_open(&key, mail.wait(&key)).await
                    && let Some(inbox) = exchanges.inbox(number)
                {
                    let _ = inbox.try_send(reply);
                }
            }));
        })
    }
}

impl Transport<RoleServer> for Exchange {
    type Error = Infallible;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let mut expecting = None;
        match &mut message {
            // Every exchange numbers its own requests from zero, but they share a session.
            ServerJsonRpcMessage::Request(request) => {
                request.id = RequestId::String(format!("{}-{}", self.number, request.id).into());
                expecting = self.expect_by_mail(&request.id);
            }
            ServerJsonRpcMessage::Notification(_) => {}
            ServerJsonRpcMessage::Response(_) | ServerJsonRpcMessage::Error(_) => self.finish(),
        }
        let outbox = self.outbox.clone();
        async move {
            if let Some(expecting) = expecting {
                expecting.await;
            }
            // In a session, a client that hangs up has not cancelled: its call runs on, unheard.
            let _ = outbox.send(message).await;
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        match self.request.take() {
            Some(request) => Some(ClientJsonRpcMessage::Request(request)),
            None => self.received.recv().await,
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.finish();
    }
}
