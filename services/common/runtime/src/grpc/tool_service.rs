//! The gRPC door: any toolset as `toolyard.v1.ToolService`.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::BoxStream};
use tonic::{Code, Request, Response, Status, metadata::MetadataMap};
use toolyard_proto::current::{
    CallProgress, CallToolEvent, CallToolRequest, ListToolsRequest, ListToolsResponse,
    call_tool_event::Event,
    tool_service_server::{ToolService, ToolServiceServer},
};
use toolyard_tools::{CallContext, ErrorKind, JsonObject, Toolset};

use super::{MAX_MESSAGE_BYTES, convert};
use crate::{
    Host, Identity,
    calls::{CallEvent, call_events},
};

pub(super) fn new(host: &Host, tools: Arc<dyn Toolset>) -> ToolServiceServer<Door> {
    ToolServiceServer::new(Door { tools: host.observe(tools), host: host.clone() })
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
}

pub(super) struct Door {
    tools: Arc<dyn Toolset>,
    host: Host,
}

impl Door {
    fn timeout(&self, metadata: &MetadataMap) -> Duration {
        let limit = self.host.call_time;
        requested_timeout(metadata).map_or(limit, |requested| requested.min(limit))
    }
}

#[tonic::async_trait]
impl ToolService for Door {
    type WatchToolsStream = BoxStream<'static, Result<ListToolsResponse, Status>>;
    type CallToolStream = BoxStream<'static, Result<CallToolEvent, Status>>;

    async fn list_tools(
        &self,
        request: Request<ListToolsRequest>,
    ) -> Result<Response<ListToolsResponse>, Status> {
        let (identity, timeout) =
            (Identity::of(request.extensions()), self.timeout(request.metadata()));
        let given = request.into_inner().context.unwrap_or_default();
        let context = convert::decode_context(given, &identity, timeout);
        list(&*self.tools, &context).await.map(Response::new)
    }

    async fn watch_tools(
        &self,
        request: Request<ListToolsRequest>,
    ) -> Result<Response<Self::WatchToolsStream>, Status> {
        let (tools, timeout) = (self.tools.clone(), self.host.limits.tool_timeout);
        let identity = Identity::of(request.extensions());
        let given = request.into_inner().context.unwrap_or_default();
        let lists = async_stream::stream! {
            let mut changes = tools.changes();
            loop {
                yield list(&*tools, &convert::decode_context(given.clone(), &identity, timeout)).await;
                crate::mcp::next_change(&mut changes).await;
            }
        };
        Ok(Response::new(lists.take_until(self.host.stopping().cancelled_owned()).boxed()))
    }

    async fn call_tool(
        &self,
        request: Request<CallToolRequest>,
    ) -> Result<Response<Self::CallToolStream>, Status> {
        let (identity, timeout) =
            (Identity::of(request.extensions()), self.timeout(request.metadata()));
        let call = request.into_inner();
        let share = match self.host.budget.take(&call.arguments_json) {
            Ok(share) => share,
            Err(refusal) => {
                let refused = encode_event(CallEvent::Finished(Err(refusal)));
                return Ok(Response::new(futures::stream::iter([Ok(refused)]).boxed()));
            }
        };
        let arguments = if call.arguments_json.is_empty() {
            JsonObject::new()
        } else {
            serde_json::from_slice(&call.arguments_json).map_err(|error| {
                Status::invalid_argument(format!("arguments_json is not a JSON object: {error}"))
            })?
        };
        let context = convert::decode_context(call.context.unwrap_or_default(), &identity, timeout);
        let events =
            call_events(self.tools.clone(), call.name, arguments, context, call.wants_progress);
        let events = events.map(move |event| {
            let _held = &share;
            Ok(encode_event(event))
        });
        Ok(Response::new(events.boxed()))
    }
}

async fn list(tools: &dyn Toolset, context: &CallContext) -> Result<ListToolsResponse, Status> {
    tools.list(context).await.map(|tools| convert::encode_tools(&tools)).map_err(|error| {
        let code = match error.kind {
            ErrorKind::NotFound => Code::NotFound,
            ErrorKind::InvalidArguments => Code::InvalidArgument,
            ErrorKind::Denied => Code::PermissionDenied,
            _ => Code::Unavailable,
        };
        Status::new(code, error.message)
    })
}

fn encode_event(event: CallEvent) -> CallToolEvent {
    let event = match event {
        CallEvent::Progress(progress) => Event::Progress(CallProgress {
            done: progress.done,
            total: progress.total,
            message: progress.message,
        }),
        CallEvent::Finished(Ok(output)) => Event::Output(convert::encode_output(output)),
        CallEvent::Finished(Err(error)) => Event::Error(convert::encode_error(error)),
    };
    CallToolEvent { event: Some(event) }
}

/// Tonic applies `grpc-timeout` only until a stream starts, and keeps its parser private.
fn requested_timeout(metadata: &MetadataMap) -> Option<Duration> {
    let text = metadata.get("grpc-timeout")?.to_str().ok()?;
    let (amount, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(amount.parse().ok()?)
}
