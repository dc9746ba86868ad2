//! Acts on a server's notifications in the order that it sent them.
//!
//! rmcp gives each to a task of its own, where progress can overtake other progress, or fall behind
//! the call's result and be lost. So they are read off the transport instead.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use rmcp::{
    RoleClient,
    model::{
        ClientJsonRpcMessage, ErrorCode, GetExtensions, GetMeta, ProgressToken, RequestId,
        ServerJsonRpcMessage, ServerNotification,
    },
    transport::Transport,
};
use tokio::sync::{Notify, watch};
use toolyard_tools::{Asker, CallContext, Progress, ProgressSink};

use super::{listing::Shelves, questions::OpenCalls};

/// Who is told what a server says of its lists, whichever connection it says it on.
#[derive(Clone)]
pub(super) struct Ears {
    pub(super) server: Arc<str>,
    pub(super) tools_changed: Arc<Notify>,
    pub(super) prompts_changed: watch::Sender<()>,
}

/// Who gets a request's progress and questions.
pub(super) struct Following {
    pub(super) caller: String,
    progress: ProgressSink,
    pub(super) asker: Asker,
}

/// In a request's extensions.
#[derive(Clone)]
pub(super) struct Follower(pub(super) Weak<Following>);

pub(super) struct Listening<T> {
    transport: T,
    ears: Ears,
    shelves: Shelves,
    followers: HashMap<ProgressToken, Weak<Following>>,
    calls: OpenCalls,
}

impl Ears {
    pub(super) fn of(server: &str) -> Self {
        Self {
            server: server.into(),
            tools_changed: Arc::default(),
            prompts_changed: Default::default(),
        }
    }
}

impl Following {
    pub(super) fn of(context: &CallContext) -> Arc<Self> {
        let caller = context.caller.as_ref().map(|it| it.id.clone()).unwrap_or_default();
        Arc::new(Self { caller, progress: context.progress.clone(), asker: context.asker.clone() })
    }
}

impl<T> Listening<T> {
    pub(super) fn new(transport: T, ears: Ears, shelves: Shelves) -> Self {
        Self { transport, ears, shelves, followers: HashMap::new(), calls: OpenCalls::default() }
    }

    fn hear(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ToolListChangedNotification(_) => {
                self.ears.tools_changed.notify_one()
            }
            ServerNotification::ResourceListChangedNotification(_) => self.shelves.forget(),
            ServerNotification::PromptListChangedNotification(_) => {
                self.shelves.forget();
                self.ears.prompts_changed.send_replace(());
            }
            ServerNotification::ProgressNotification(notification) => {
                let report = &notification.params;
                if let Some(follower) =
                    self.followers.get(&report.progress_token).and_then(Weak::upgrade)
                {
                    let message = report.message.clone();
                    follower.progress.report(Progress {
                        done: report.progress,
                        total: report.total,
                        message,
                    });
                }
            }
            _ => {}
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Listening<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        if let ClientJsonRpcMessage::Request(sent) = &message
            && let Some(Follower(follower)) = sent.request.extensions().get()
            && let Some(following) = follower.upgrade()
        {
            self.followers.retain(|_, follower| follower.strong_count() > 0);
            let token = sent.request.get_meta().get_progress_token();
            self.followers.extend(token.map(|token| (token, follower.clone())));
            self.calls.add(sent.id.clone(), &following);
        }
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let mut message = self.transport.receive().await;
        match &mut message {
            Some(ServerJsonRpcMessage::Request(asked)) => {
                let addressee = self.calls.addressee(asked.request.extensions().get());
                asked.request.extensions_mut().insert(addressee);
            }
            Some(ServerJsonRpcMessage::Response(response)) => self.calls.remove(&response.id),
            Some(ServerJsonRpcMessage::Notification(received)) => self.hear(&received.notification),
            // So servers answer a session that they have forgotten. It names none of our requests,
            // whose ids are numbers, and they would wait for ever; a new connection is made instead.
            Some(ServerJsonRpcMessage::Error(refusal))
                if !matches!(refusal.id, Some(RequestId::Number(_)))
                    && refusal.error.code != ErrorCode::PARSE_ERROR =>
            {
                return None;
            }
            Some(ServerJsonRpcMessage::Error(error)) => {
                error.id.iter().for_each(|id| self.calls.remove(id))
            }
            _ => {}
        }
        message
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.transport.close().await
    }
}
