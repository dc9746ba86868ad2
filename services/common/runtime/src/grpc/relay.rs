//! Serves a service's HTTP routes over gRPC, with the rights of the call's caller.

use axum::{Router, body::Body};
use http::header::{CONTENT_TYPE, HOST};
use tonic::{Request, Response, Status};
use toolyard_proto::current::{
    RelayRequest, RelayResponse,
    relay_service_server::{RelayService, RelayServiceServer},
};
use tower::ServiceExt;

use super::MAX_MESSAGE_BYTES;
use crate::{
    access::{Identity, Vouched},
    telemetry,
};

pub(super) struct Door(Router);

pub(super) fn new(routes: Router) -> RelayServiceServer<Door> {
    RelayServiceServer::new(Door(routes)).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

#[tonic::async_trait]
impl RelayService for Door {
    async fn relay(
        &self,
        request: Request<RelayRequest>,
    ) -> Result<Response<RelayResponse>, Status> {
        let caller = Vouched(Identity::of(request.extensions()));
        let RelayRequest { method, path, body } = request.into_inner();
        let request = http::Request::builder().method(&*method).uri(path).header(HOST, "localhost");
        let request = request.extension(caller).body(Body::from(body));
        let mut request = request.map_err(|error| Status::invalid_argument(error.to_string()))?;
        telemetry::inject(request.headers_mut());

        let Ok(response) = self.0.clone().oneshot(request).await;
        let (head, body) = response.into_parts();
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or_default().to_owned();
        if content_type.starts_with("text/event-stream") {
            return Err(Status::invalid_argument("A stream cannot be relayed."));
        }
        let body = axum::body::to_bytes(body, MAX_MESSAGE_BYTES).await;
        let body = body.map_err(|error| Status::out_of_range(error.to_string()))?;
        Ok(Response::new(RelayResponse { status: head.status.as_u16().into(), content_type, body }))
    }
}
