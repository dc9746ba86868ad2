//! What the backend asks the gateway about its callers.

use std::time::Duration;

use serde_json::json;
use tonic::{Response, Status};
use toolyard_proto::current::{
    CheckKeyRequest, CheckKeyResponse, RecogniseRequest, RecordRefusalsRequest, Refusal,
    SignInRequest, SignOutRequest, key_service_client::KeyServiceClient,
    people_service_client::PeopleServiceClient, sign_in_request::Proof,
};
use toolyard_runtime::{
    Identity, Service,
    grpc::{Channel, request, status_error},
};
use toolyard_tools::{CallContext, Caller, Effect, ToolError};

use super::{Gateway, NAME};
use crate::Backend;

const TIME: Duration = Duration::from_secs(5);

impl Gateway {
    pub(crate) async fn check_key(&self, key: &str) -> Result<CheckKeyResponse, ToolError> {
        let asked = unnamed(CheckKeyRequest { key: key.to_owned() });
        answer(KeyServiceClient::new(self.0.clone()).check_key(asked).await)
    }

    pub(crate) async fn recognise(&self, subject: &Caller) -> Result<CheckKeyResponse, ToolError> {
        let asked = RecogniseRequest { caller_json: json!(subject).to_string().into() };
        answer(self.people().recognise(unnamed(asked)).await)
    }

    /// Returns the session.
    pub(crate) async fn sign_in(&self, proof: Proof) -> Result<String, ToolError> {
        let asked = unnamed(SignInRequest { proof: Some(proof) });
        Ok(answer(self.people().sign_in(asked).await)?.session)
    }

    pub(crate) async fn sign_out(&self, by: &Identity) -> Result<(), ToolError> {
        answer(self.people().sign_out(request(SignOutRequest {}, &by.context(TIME))).await)
            .map(drop)
    }

    pub(crate) async fn record_refusals(&self, refusals: Vec<Refusal>) -> Result<(), ToolError> {
        let asked = RecordRefusalsRequest { service: Backend::NAME.to_owned(), refusals };
        answer(self.people().record_refusals(unnamed(asked)).await).map(drop)
    }

    fn people(&self) -> PeopleServiceClient<Channel> {
        PeopleServiceClient::new(self.0.clone())
    }
}

fn unnamed<T>(message: T) -> tonic::Request<T> {
    request(message, &CallContext::new(TIME))
}

fn answer<T>(reply: Result<Response<T>, Status>) -> Result<T, ToolError> {
    let reply = reply.map_err(|status| status_error(NAME, &status).with_effect(Effect::None));
    reply.map(Response::into_inner)
}
