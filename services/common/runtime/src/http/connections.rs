//! The accept loop. `axum::serve` has no header timeout and no bound on connections.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
    serve::Listener,
};
use http::{HeaderValue, StatusCode, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    task::JoinSet,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::{PROBES, Problem, problem, unread::Unread};
use crate::{Host, Limits, load::Load};

/// Connections being refused or closed, as a share of those being served.
const CLOSING_SHARE: usize = 4;
const PARTING_TIME: Duration = Duration::from_secs(2);
/// After a drain delay, how long a request that is already on its way has to arrive.
const LAST_CALL: Duration = Duration::from_millis(500);

struct Door {
    router: Router,
    load: Load,
    draining: CancellationToken,
}

/// Serves until the host is stopping and every request has been answered.
pub(crate) async fn serve(mut listener: TcpListener, router: Router, host: &Host, load: Load) {
    // Without a state, axum would build a plain handler's route again for each request.
    let door =
        Arc::new(Door { router: router.with_state(()), load, draining: host.draining.clone() });
    let limits = host.limits;
    let places = Arc::new(Semaphore::new(limits.connections));
    let take = |mut stream: TcpStream| {
        let place = places.clone().try_acquire_owned();
        let (door, stopping) = (door.clone(), host.stopping());
        if place.is_err() {
            host.metrics.refusals.inc();
        }
        async move {
            match place {
                Ok(_place) => answer(&mut stream, door, &limits, &stopping).await,
                Err(_) => refuse(&mut stream, limits.connections).await,
            }
            stopping.run_until_cancelled(close(stream)).await;
        }
    };
    let most_tasks = limits.connections + limits.connections.div_ceil(CLOSING_SHARE);
    let mut tasks = JoinSet::new();
    loop {
        let (stream, _) = tokio::select! {
            biased;
            () = host.stopping.cancelled() => break,
            Some(_) = tasks.join_next() => continue,
            accepted = Listener::accept(&mut listener), if tasks.len() < most_tasks => accepted,
        };
        tasks.spawn(take(stream));
    }
    tasks.extend(backlog(listener, most_tasks).map(take));
    while tasks.join_next().await.is_some() {}
}

/// Closes the listener, and returns the connections that closing it would have reset.
fn backlog(listener: TcpListener, most: usize) -> impl Iterator<Item = TcpStream> {
    let waiting: Vec<_> = match listener.into_std() {
        Ok(listener) => listener.incoming().map_while(Result::ok).take(most).collect(),
        Err(_) => Vec::new(),
    };
    let adopt = |stream: std::net::TcpStream| {
        stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)).ok()
    };
    waiting.into_iter().filter_map(adopt)
}

/// Refuses a request too many, and tells clients when to come back and when to go elsewhere.
async fn shed(door: Arc<Door>, request: Request<Incoming>) -> Result<Response, Infallible> {
    let Door { router, load, draining } = &*door;
    // A replica that is only busy must not look dead, or it would be restarted.
    let is_probe = PROBES.contains(&request.uri().path());
    let (request, unread) = Unread::watch(request.map(Body::new));
    let mut response = match (!is_probe).then(|| load.admit()).transpose() {
        Ok(_place) => router.clone().oneshot(request).await?,
        Err(refusal) => Problem::new(StatusCode::SERVICE_UNAVAILABLE, refusal).into_response(),
    };
    if response.status() == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().entry(header::RETRY_AFTER).or_insert(HeaderValue::from(1));
    }
    // After an unread body hyper may hang up unannounced, under the client's next request.
    if draining.is_cancelled() || unread.remains() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    Ok(response)
}

async fn answer(
    stream: &mut TcpStream,
    door: Arc<Door>,
    limits: &Limits,
    stopping: &CancellationToken,
) {
    // Without this, each small event of a stream would wait for the one before to be acknowledged.
    let _ = stream.set_nodelay(true);
    // A client that stops reading must not keep its place.
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(limits.read_timeout));
    let service = service_fn(move |request| shed(door.clone(), request));
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(limits.read_timeout)
            .serve_connection(TokioIo::new(Box::pin(stream)), service)
    );
    let mut outcome = stopping.run_until_cancelled(connection.as_mut()).await;
    if outcome.is_none() {
        let last_call = LAST_CALL.min(limits.drain_delay);
        outcome = tokio::time::timeout(last_call, connection.as_mut()).await.ok();
    }
    let outcome = match outcome {
        Some(outcome) => outcome,
        None => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "a connection ended early");
    }
}

async fn refuse(stream: &mut TcpStream, limit: usize) {
    let detail = format!("The limit of {limit} connections is reached (TOOLYARD_MAX_CONNECTIONS).");
    let body = serde_json::json!(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail)).to_string();
    let reply = format!(
        "HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\
         content-type: {}\r\ncontent-length: {}\r\n\r\n{body}",
        problem::MEDIA_TYPE,
        body.len()
    );
    // A client drops a reply that arrives before it has sent its request.
    let _ = tokio::time::timeout(PARTING_TIME, stream.peek(&mut [0])).await;
    let _ = stream.write_all(reply.as_bytes()).await;
}

/// Closing with input unread resets the connection, and a client that is still sending an
/// oversized body would see that reset and not our reply. So discard input for a moment first.
async fn close(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let mut nowhere = tokio::io::sink();
    let discarding = tokio::io::copy(&mut stream, &mut nowhere);
    let _ = tokio::time::timeout(PARTING_TIME, discarding).await;
}
