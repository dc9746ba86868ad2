use std::{
    error::Error,
    fmt,
    sync::Arc,
    task::{Context, Poll},
};

use futures::{FutureExt, future::BoxFuture};
use http::{HeaderValue, header::AUTHORIZATION, uri::Authority};
use tonic::{Code, Request, Status, TimeoutExpired, body::Body, metadata::MetadataValue};
use toolyard_tools::{CallContext, Effect, ErrorKind, ToolError};
use tower::ServiceExt;
use tracing::Instrument;

use super::{
    REFUSED_HEADER,
    replay::Replay,
    replicas::{Found, Replica, Replicas},
    span::CallSpan,
};
use crate::{Host, telemetry};

const MOST_ATTEMPTS: usize = 5;

/// The way to another service. It spreads calls over the replicas, passes the trace context on, and
/// takes a call to another replica if it surely did not run.
#[derive(Clone)]
pub struct Channel {
    name: Authority,
    replicas: Arc<Replicas>,
    only: Option<Replica>,
    credential: Option<HeaderValue>,
}

impl Channel {
    pub(super) fn new<F>(name: Authority, look_up: impl Fn() -> F + Send + 'static) -> Self
    where
        F: Future<Output = Found> + Send + 'static,
    {
        Self { name, replicas: Arc::new(Replicas::follow(look_up)), only: None, credential: None }
    }

    /// Calls as the service `host`.
    pub(super) fn used_by(self, host: &Host) -> Self {
        let credential = host.tokens.as_ref().map(|tokens| tokens.service_credential.clone());
        Self { credential, ..self }
    }

    /// A channel to each replica alone; with none connected, this one.
    pub(super) fn to_each_replica(&self) -> Vec<Self> {
        let alone = |replica| Self { only: Some(replica), ..self.clone() };
        let each: Vec<_> = self.replicas.open().into_iter().map(alone).collect();
        if each.is_empty() { vec![self.clone()] } else { each }
    }

    async fn send(
        &self,
        request: http::Request<Body>,
        span: &CallSpan,
    ) -> Result<http::Response<Body>, Status> {
        let (mut head, body) = request.into_parts();
        telemetry::inject(&mut head.headers);
        head.headers.extend(self.credential.clone().map(|value| (AUTHORIZATION, value)));
        let (replay, mut tried) = (Replay::new(body), Vec::new());
        let mut replica = match &self.only {
            Some(replica) => replica.clone(),
            None => self.replicas.find(&tried).await.map_err(unsent)?,
        };
        loop {
            let too_large = || unsent("the request is too large to send again");
            let body = replay.attempt().ok_or_else(too_large)?;
            tried.push(replica.id);
            let may_move = self.only.is_none() && tried.len() < MOST_ATTEMPTS;
            span.record_peer(replica.address);
            match replica.transport.oneshot(http::Request::from_parts(head.clone(), body)).await {
                Ok(response) => {
                    let is_refused = response.headers().contains_key(REFUSED_HEADER);
                    match (is_refused && may_move).then(|| self.replicas.pick(&tried)).flatten() {
                        Some(other) => replica = other,
                        None => return Ok(response),
                    }
                }
                Err(error) => {
                    let never_arrived = replay.withdraw() || was_turned_away(&error);
                    let is_late = causes(&error).any(|cause| cause.is::<TimeoutExpired>());
                    if !never_arrived || is_late || !may_move {
                        let status = Status::from_error(error.into());
                        return Err(if never_arrived { marked_unsent(status) } else { status });
                    }
                    self.replicas.forget(replica.id);
                    replica = self.replicas.find(&tried).await.map_err(unsent)?;
                }
            }
        }
    }
}

impl tower::Service<http::Request<Body>> for Channel {
    type Response = http::Response<Body>;
    type Error = Status;
    type Future = BoxFuture<'static, Result<Self::Response, Status>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let (channel, span) = (self.clone(), CallSpan::client(&request, &self.name));
        async move {
            match channel.send(request, &span).instrument(span.span()).await {
                Ok(response) => Ok(span.end_with(response, ())),
                Err(status) => {
                    span.record_code(status.code());
                    Err(status)
                }
            }
        }
        .boxed()
    }
}

impl fmt::Debug for Channel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Channel").field(&self.name).finish()
    }
}

/// A request that carries the context's deadline and caller.
pub fn request<T>(message: T, context: &CallContext) -> Request<T> {
    let mut request = Request::new(message);
    request.set_timeout(context.time_left());
    if let Some(caller) = &context.caller {
        super::access::name_caller(request.metadata_mut(), caller);
    }
    request
}

/// What to tell a caller when a gRPC call to `service` fails.
pub fn status_error(service: &str, status: &Status) -> ToolError {
    let message = status.message();
    let error = match status.code() {
        Code::InvalidArgument | Code::FailedPrecondition => ToolError::invalid(message),
        Code::NotFound => ToolError::not_found(message),
        Code::AlreadyExists => ToolError::conflict(message),
        Code::PermissionDenied => ToolError::denied(message),
        Code::ResourceExhausted | Code::OutOfRange => ToolError::new(ErrorKind::TooLarge, message),
        // Tonic reports its own timeouts as cancellations.
        Code::Cancelled if message == TimeoutExpired(()).to_string() => {
            let late = format!("{service} did not answer within the time limit.");
            ToolError::new(ErrorKind::Timeout, late)
        }
        Code::DeadlineExceeded => ToolError::new(ErrorKind::Timeout, message),
        _ => {
            let cause = causes(status).skip(1).last();
            let cause = cause.map_or_else(|| message.to_owned(), ToString::to_string);
            ToolError::unavailable(format!("{service} is unavailable: {cause}"))
        }
    };
    error.with_effect(effect_of(status))
}

fn effect_of(status: &Status) -> Effect {
    match status.code() {
        _ if status.metadata().contains_key(REFUSED_HEADER) => Effect::None,
        Code::InvalidArgument
        | Code::FailedPrecondition
        | Code::NotFound
        | Code::AlreadyExists
        | Code::PermissionDenied
        | Code::Unauthenticated
        | Code::Unimplemented => Effect::None,
        // A server says this of its own limits, and HTTP/2 of a stream that it reset.
        Code::ResourceExhausted if status.source().is_none() => Effect::None,
        _ => Effect::Unknown,
    }
}

fn unsent(cause: impl Into<String>) -> Status {
    marked_unsent(Status::unavailable(cause))
}

/// The mark is true of one hop only, so a service never answers with a status that it was given.
fn marked_unsent(mut status: Status) -> Status {
    status.metadata_mut().insert(REFUSED_HEADER, MetadataValue::from_static("unsent"));
    status
}

/// Whether the connection broke under a call, which may or may not have run.
#[doc(hidden)]
pub fn broke_off(status: &Status) -> bool {
    causes(status).any(|cause| cause.is::<hyper::Error>())
}

/// HTTP/2 promises that a stream was not processed if it is refused, or comes after a GOAWAY's last.
fn was_turned_away(error: &(dyn Error + 'static)) -> bool {
    causes(error).filter_map(|cause| cause.downcast_ref::<h2::Error>()).any(|error| {
        let expected =
            if error.is_go_away() { h2::Reason::NO_ERROR } else { h2::Reason::REFUSED_STREAM };
        error.is_remote() && error.reason() == Some(expected)
    })
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&cause| cause.source())
}
