use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::RwLock;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use toolyard_proto::current::{
    CallToolRequest, GetStatusRequest, ListToolsRequest, call_tool_event::Event,
    status_service_client::StatusServiceClient, tool_service_client::ToolServiceClient,
};
use toolyard_tools::{
    CallContext, Caller, Changes, Effect, ErrorKind, JsonObject, Progress, Scope, ToolError,
    ToolList, ToolOutput, Toolset, fold_name,
};

use super::{
    Address, Channel, MAX_MESSAGE_BYTES, channel::broke_off, convert, request, status_error,
};
use crate::{Check, HealthCheck, Host, ServiceStatus, status};

/// How often a read is sent again after its connection broke.
const MOST_REPEATS: usize = 2;
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// How long a health check waits for a service that is not known to be up.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

/// Another service's tools, over gRPC. It follows that service's list, and its restarts.
pub struct RemoteToolset {
    link: Arc<Link>,
    _watching: AbortOnDropHandle<()>,
}

struct Link {
    name: String,
    channel: Channel,
    /// The service's list, for as long as it is being watched.
    tools: RwLock<Option<ToolList>>,
    /// The latest list, which outlasts the replica that sent it.
    last_known: RwLock<ToolList>,
    changed: watch::Sender<()>,
}

impl RemoteToolset {
    /// `name` is what errors and health reports call the service.
    pub fn new(host: &Host, name: impl Into<String>, address: &Address) -> Self {
        let link = Arc::new(Link {
            name: name.into(),
            channel: address.channel().used_by(host),
            tools: RwLock::default(),
            last_known: RwLock::default(),
            changed: watch::Sender::default(),
        });
        let watching = AbortOnDropHandle::new(tokio::spawn(link.clone().keep_watching()));
        Self { link, _watching: watching }
    }

    /// The connection, for the service's other gRPC services.
    pub fn channel(&self) -> Channel {
        self.link.channel.clone()
    }
}

#[async_trait]
impl Toolset for RemoteToolset {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        let is_narrowed = context.agent.is_some() || context.caller.is_some();
        if !is_narrowed && let Some(tools) = self.link.tools.read().clone() {
            return Ok(tools);
        }
        let message = ListToolsRequest { context: Some(convert::encode_context(context)) };
        let attempt =
            || async { self.link.client().list_tools(request(message.clone(), context)).await };
        let reply = context.bound(self.link.repeat_if(|| true, attempt)).await;
        let reply = reply.map_err(|error| error.with_effect(Effect::None))?;
        convert::decode_tools(reply.into_inner())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let message = CallToolRequest {
            context: Some(convert::encode_context(context)),
            name: name.to_owned(),
            arguments_json: convert::encode_json(&arguments),
            wants_progress: context.progress.is_listening(),
        };
        let attempt = || self.link.call(message.clone(), context);
        context.bound(self.link.repeat_if(|| self.link.only_reads(name), attempt)).await?
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.link.changed.subscribe())
    }
}

#[async_trait]
impl HealthCheck for RemoteToolset {
    async fn check(&self) -> Vec<Check> {
        vec![match self.list(&CallContext::new(PROBE_TIMEOUT)).await {
            Ok(_) => Check::healthy(&self.link.name),
            Err(error) => Check::degraded(&self.link.name, error.message),
        }]
    }

    async fn services_behind(&self, context: &CallContext) -> Vec<ServiceStatus> {
        let ask = |channel| async move {
            let mut client = StatusServiceClient::new(channel);
            let asking = async {
                let reply = client.get_status(request(GetStatusRequest {}, context)).await;
                reply.map(tonic::Response::into_inner).map_err(|status| self.link.error(&status))
            };
            context.bound(asking).await.map_err(|error| match error.kind {
                ErrorKind::Timeout => "a replica did not answer in time".to_owned(),
                _ => error.message,
            })
        };
        let answers = join_all(self.link.channel.to_each_replica().into_iter().map(ask)).await;
        status::merge(&self.link.name, answers)
    }
}

impl Link {
    fn client(&self) -> ToolServiceClient<Channel> {
        ToolServiceClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    fn error(&self, status: &Status) -> ToolError {
        status_error(&self.name, status)
    }

    /// Makes `attempt` again if its connection broke and it `only_reads`.
    async fn repeat_if<T, F: Future<Output = Result<T, Status>>>(
        &self,
        only_reads: impl Fn() -> bool,
        attempt: impl Fn() -> F,
    ) -> Result<T, ToolError> {
        let mut repeats = 0;
        loop {
            let status = match attempt().await {
                Ok(reply) => return Ok(reply),
                Err(status) => status,
            };
            if !only_reads() {
                return Err(self.error(&status));
            }
            if !broke_off(&status) || repeats == MOST_REPEATS {
                return Err(self.error(&status).with_effect(Effect::None));
            }
            repeats += 1;
        }
    }

    /// Whether every tool that `name` may stand for is read-only.
    fn only_reads(&self, name: &str) -> bool {
        let (tools, folded) = (self.last_known.read().clone(), fold_name(name));
        let mut meant = tools.iter().filter(|tool| fold_name(&tool.name) == folded).peekable();
        meant.peek().is_some() && meant.all(|tool| tool.annotations.read_only)
    }

    /// The outer error is the connection's, and the inner one the tool's.
    async fn call(
        &self,
        message: CallToolRequest,
        context: &CallContext,
    ) -> Result<Result<ToolOutput, ToolError>, Status> {
        let mut events = self.client().call_tool(request(message, context)).await?.into_inner();
        let outcome = loop {
            let no_result = || Status::unavailable("it ended the call with no result");
            let event = events.message().await?.ok_or_else(no_result)?;
            match event.event {
                Some(Event::Output(output)) => {
                    let output = convert::decode_output(output);
                    break output.map_err(|error| error.with_effect(Effect::Done));
                }
                Some(Event::Error(error)) => break Err(convert::decode_error(error)),
                Some(Event::Progress(report)) => context.progress.report(Progress {
                    done: report.done,
                    total: report.total,
                    message: report.message,
                }),
                None => {}
            }
        };
        // Dropping the stream before its end would reset it, and many resets close the connection.
        let _ = events.message().await;
        Ok(outcome)
    }

    async fn keep_watching(self: Arc<Self>) {
        loop {
            let ending = self.watch().await;
            if self.tools.write().take().is_some() {
                let cause =
                    ending.map_or_else(|error| error.message, |()| "it is stopping".to_owned());
                tracing::warn!(service = self.name, cause, "lost the connection to a replica");
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn watch(&self) -> Result<(), ToolError> {
        let mut whole_list = tonic::Request::new(ListToolsRequest::default());
        let service = Caller::new("service", "service", vec![Scope::Admin]);
        super::access::name_caller(whole_list.metadata_mut(), &service);
        let reply = self.client().watch_tools(whole_list).await;
        let mut lists = reply.map_err(|status| self.error(&status))?.into_inner();
        while let Some(list) = lists.message().await.map_err(|status| self.error(&status))? {
            let tools = convert::decode_tools(list)?;
            *self.last_known.write() = tools.clone();
            *self.tools.write() = Some(tools);
            self.changed.send_replace(());
        }
        Ok(())
    }
}
