use std::io;

use axum::{
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
};
use futures::StreamExt;
use http::HeaderValue;
use tokio::net::{TcpListener, TcpStream};
use tonic::{
    Status,
    body::Body,
    service::Routes,
    transport::{Server, server::TcpIncoming},
};
use tonic_health::pb::health_server::HealthServer;
use toolyard_proto::current::status_service_server::StatusServiceServer;
use tracing::Instrument;

use super::{
    REFUSED_HEADER, access,
    health::HealthDoor,
    relay,
    span::{CallSpan, is_upkeep},
    tool_service,
};
use crate::{App, Host, load::Load};

/// Beyond the limit on requests, so that a call too many is refused and does not wait for a stream.
const SPARE_STREAMS: usize = 4096;
const MOST_SILENT: usize = 256;
/// They hold the caller, with its groups and its limits.
const LARGEST_HEADERS: u32 = 64 << 10;

/// The app's own gRPC services, with the tool, health, status and reflection services.
pub(crate) fn routes(host: &Host, app: &mut App) -> anyhow::Result<Routes> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(toolyard_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let health = HealthDoor { host: host.clone(), checks: app.checks.clone().into() };
    Ok(std::mem::take(&mut app.grpc)
        .add_service(tool_service::new(host, app.catalogue.clone()))
        .add_service(StatusServiceServer::new(health.clone()))
        .add_service(HealthServer::new(health))
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?))
}

/// Puts every service behind the check of credentials, with a relay to `http` if there is one.
pub(crate) fn guard(host: &Host, mut routes: Routes, http: Option<axum::Router>) -> Routes {
    if let Some(http) = http {
        routes = routes.add_service(relay::new(http));
    }
    let check = middleware::from_fn_with_state(host.tokens.clone(), access::admit);
    routes.into_axum_router().layer(check).into()
}

/// Serves until the host is stopping and every call has ended.
pub(crate) async fn serve(
    listener: TcpListener,
    routes: Routes,
    host: &Host,
    load: Load,
) -> anyhow::Result<()> {
    // Tonic would wait for ever for a connection to speak, and hold up shutdown for it.
    let patience = host.limits.read_timeout;
    let speaks = move |accepted: io::Result<TcpStream>| async move {
        if let Ok(stream) = &accepted {
            tokio::time::timeout(patience, stream.peek(&mut [0])).await.ok()?.ok()?;
        }
        Some(accepted)
    };
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let incoming =
        incoming.map(speaks).buffer_unordered(MOST_SILENT).filter_map(std::future::ready);
    let routes = routes.into_axum_router().layer(middleware::from_fn_with_state(load, admit));
    Server::builder()
        .http2_max_header_list_size(LARGEST_HEADERS)
        .max_concurrent_streams(u32::try_from(host.limits.requests + SPARE_STREAMS).ok())
        .add_routes(routes.into())
        .serve_with_incoming_shutdown(incoming, host.stopping.cancelled())
        .await?;
    Ok(())
}

/// Gives a call its span and its place, both until its stream ends.
async fn admit(State(load): State<Load>, request: Request, next: Next) -> Response<Body> {
    let span = CallSpan::server(&request);
    match (!is_upkeep(&request)).then(|| load.admit()).transpose() {
        Ok(place) => {
            let response = next.run(request).instrument(span.span()).await;
            span.end_with(response, place)
        }
        Err(refusal) => {
            let mut response = Status::unavailable(refusal).into_http::<Body>();
            response.headers_mut().insert(REFUSED_HEADER, HeaderValue::from_static("overload"));
            span.end_with(response, ())
        }
    }
}
