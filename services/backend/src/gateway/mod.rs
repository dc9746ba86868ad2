//! What the backend asks of the gateway, besides tools and uploads.

pub(crate) mod ingest;
mod people;
mod tools;

use std::time::Duration;

use axum::http::Method;
use bytes::Bytes;
use toolyard_proto::current::{
    DecideRequest, DecideResponse, DescribeRequest, OfferRequest, OfferResponse,
    ReadApprovalRequest, RelayRequest, RelayResponse,
    approval_service_client::ApprovalServiceClient, describe_response::Outcome,
    relay_service_client::RelayServiceClient, turn_service_client::TurnServiceClient,
};
use toolyard_runtime::{
    Identity,
    grpc::{
        Channel, MAX_MESSAGE_BYTES, broke_off, decode_error, decode_tool, encode_context, request,
        status_error,
    },
};
use toolyard_tools::{CallContext, Effect, ToolError, ToolSpec};

pub(crate) use self::tools::{LARGEST_KEPT_TOOL, MOST_KEPT_TOOLS, offered_tool};

pub(crate) const GATEWAY_PORT: u16 = 8080;
const NAME: &str = "gateway";
const REJECTION_TIME: Duration = Duration::from_secs(15);
/// Longer than an import of an API or an approved call may take.
const RELAY_TIME: Duration = Duration::from_secs(11 * 60);

#[derive(Clone)]
pub(crate) struct Gateway(pub(crate) Channel);

impl Gateway {
    pub(crate) async fn offer(
        &self,
        asked: OfferRequest,
        context: &CallContext,
    ) -> Result<OfferResponse, ToolError> {
        let mut client = self.turns();
        // It only reads, so a replica that dies under it need not cost the turn.
        let reply = match client.offer(request(asked.clone(), context)).await {
            Err(status) if broke_off(&status) => client.offer(request(asked, context)).await,
            reply => reply,
        };
        Ok(reply
            .map_err(|status| status_error(NAME, &status).with_effect(Effect::None))?
            .into_inner())
    }

    pub(crate) async fn describe(
        &self,
        name: &str,
        context: &CallContext,
    ) -> Result<ToolSpec, ToolError> {
        let asked =
            DescribeRequest { context: Some(encode_context(context)), name: name.to_owned() };
        let reply = self.turns().describe(request(asked, context)).await;
        match reply.map_err(|status| status_error(NAME, &status))?.into_inner().outcome {
            Some(Outcome::Tool(tool)) => decode_tool(tool),
            Some(Outcome::Error(error)) => Err(decode_error(error)),
            None => Err(ToolError::internal("the gateway described no tool")),
        }
    }

    fn turns(&self) -> TurnServiceClient<Channel> {
        TurnServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// Requests one of the gateway's HTTP routes, with `caller`'s rights.
    pub(crate) async fn relay(
        &self,
        caller: &Identity,
        method: Method,
        path: String,
        body: Bytes,
    ) -> Result<RelayResponse, ToolError> {
        let mut client =
            RelayServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let message = RelayRequest { method: method.to_string(), path, body };
        let reply = client.relay(request(message, &caller.context(RELAY_TIME))).await;
        Ok(reply.map_err(|status| status_error(NAME, &status))?.into_inner())
    }

    pub(crate) async fn read_approval(
        &self,
        by: &Identity,
        id: &str,
    ) -> Result<DecideResponse, ToolError> {
        let mut client =
            ApprovalServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let asked = request(ReadApprovalRequest { id: id.to_owned() }, &by.context(REJECTION_TIME));
        Ok(client.read(asked).await.map_err(|status| status_error(NAME, &status))?.into_inner())
    }

    /// Approves or rejects a held call, or reports what became of it.
    pub(crate) async fn decide(
        &self,
        by: &Identity,
        id: &str,
        approve: bool,
    ) -> Result<DecideResponse, ToolError> {
        let mut client =
            ApprovalServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let context = by.context(if approve { RELAY_TIME } else { REJECTION_TIME });
        let reply = client.decide(request(DecideRequest { id: id.to_owned(), approve }, &context));
        let reply = reply.await.map_err(|status| status_error(NAME, &status));
        let reply =
            reply.map_err(|error| if approve { error } else { error.with_effect(Effect::None) });
        Ok(reply?.into_inner())
    }
}
