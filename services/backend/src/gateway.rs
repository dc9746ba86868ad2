//! What the backend asks of the gateway, besides tools and uploads.

use std::time::Duration;

use async_trait::async_trait;
use axum::http::Method;
use bytes::Bytes;
use toolyard_proto::current::{
    CheckKeyRequest, DecideRequest, DecideResponse, RelayRequest, RelayResponse,
    approval_service_client::ApprovalServiceClient, key_service_client::KeyServiceClient,
    relay_service_client::RelayServiceClient,
};
use toolyard_runtime::{
    Identity, KeyCheck,
    grpc::{Channel, MAX_MESSAGE_BYTES, request, status_error},
};
use toolyard_tools::{CallContext, Caller, Effect, ToolError};

const NAME: &str = "gateway";
const KEY_CHECK_TIME: Duration = Duration::from_secs(5);
const REJECTION_TIME: Duration = Duration::from_secs(15);
/// Longer than an import of an API or an approved call may take.
const RELAY_TIME: Duration = Duration::from_secs(11 * 60);

#[derive(Clone)]
pub(crate) struct Gateway(pub(crate) Channel);

impl Gateway {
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

#[async_trait]
impl KeyCheck for Gateway {
    async fn check_key(&self, key: &str) -> Result<Caller, ToolError> {
        let asked =
            request(CheckKeyRequest { key: key.to_owned() }, &CallContext::new(KEY_CHECK_TIME));
        let reply = KeyServiceClient::new(self.0.clone()).check_key(asked).await;
        let reply = reply.map_err(|status| status_error(NAME, &status))?.into_inner();
        serde_json::from_slice(&reply.caller_json).map_err(ToolError::internal)
    }
}
