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
use tokio::sync::Notify;
use toolyard_tools::{Progress, ProgressSink};

/// Put in a request's extensions, it gets that request's progress for as long as the sink lives.
#[derive(Clone)]
pub(super) struct ProgressFor(pub(super) Weak<ProgressSink>);

pub(super) struct Listening<T> {
    transport: T,
    sinks: HashMap<ProgressToken, Weak<ProgressSink>>,
    list_changed: Arc<Notify>,
}

impl<T> Listening<T> {
    pub(super) fn new(transport: T, list_changed: Arc<Notify>) -> Self {
        Self { transport, sinks: HashMap::new(), list_changed }
    }

    fn hear(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ToolListChangedNotification(_) => self.list_changed.notify_one(),
            ServerNotification::ProgressNotification(notification) => {
                let report = &notification.params;
                if let Some(sink) = self.sinks.get(&report.progress_token).and_then(Weak::upgrade) {
                    let message = report.message.clone();
                    sink.report(Progress { done: report.progress, total: report.total, message });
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
            && let Some(ProgressFor(sink)) = sent.request.extensions().get()
            && let Some(token) = sent.request.get_meta().get_progress_token()
        {
            self.sinks.retain(|_, sink| sink.strong_count() > 0);
            self.sinks.insert(token, sink.clone());
        }
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.transport.receive().await;
        match &message {
            Some(ServerJsonRpcMessage::Notification(received)) => self.hear(&received.notification),
            // So servers answer a session that they have forgotten. It names none of our requests,
            // whose ids are numbers, and they would wait for ever; a new connection is made instead.
            Some(ServerJsonRpcMessage::Error(refusal))
                if !matches!(refusal.id, Some(RequestId::Number(_)))
                    && refusal.error.code != ErrorCode::PARSE_ERROR =>
            {
                return None;
            }
            _ => {}
        }
        message
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.transport.close().await
    }
}
