use std::error::Error;

use axum::{
    body::Body,
    extract::{FromRequest, Request},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use bytesize::ByteSize;
use http::{Extensions, StatusCode};
use http_body::Body as _;
use http_body_util::LengthLimitError;
use serde::{Serialize, de::DeserializeOwned};

use super::{Problem, holding::Holding};
use crate::Limits;

/// A client gets the read timeout once, and again for each this many bytes that it may send.
const BYTES_PER_TIMEOUT: usize = 2 << 20;

/// A JSON body. As an extractor it keeps the request limit, and its errors name the wrong field.
///
/// It ignores `Content-Type`, as `curl -d` sends a wrong one and the origin guard stops forms.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> Json<T> {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        // Windows tools put a byte-order mark before what they save.
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        match axum::Json::from_bytes(bytes) {
            Ok(axum::Json(value)) => Ok(Self(value)),
            Err(rejection) => Err(Problem::bad_request(rejection.body_text())),
        }
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        Self::parse(&read_json_body(&parts.extensions, body).await?)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

/// Reads a whole body of at most `limit` bytes. The error for a larger one names `setting`.
pub async fn read_body(request: Request, limit: usize, setting: &str) -> Result<Bytes, Problem> {
    let limits = provided(request.extensions())?;
    read_within(request.into_body(), limit, setting, &limits).await
}

/// The same for JSON that will be parsed, which must also fit in the service's memory for requests.
#[doc(hidden)]
pub async fn read_json(request: Request, limit: usize, setting: &str) -> Result<Bytes, Problem> {
    let holding: Holding = provided(request.extensions())?;
    let json = read_body(request, limit, setting).await?;
    holding.weigh(&json, limit).map(|()| json)
}

pub(crate) async fn read_json_body(extensions: &Extensions, body: Body) -> Result<Bytes, Problem> {
    let (limits, holding): (Limits, Holding) = (provided(extensions)?, provided(extensions)?);
    let limit = limits.request_bytes;
    let json = read_within(body, limit, "TOOLYARD_MAX_REQUEST_SIZE", &limits).await?;
    holding.weigh(&json, limit).map(|()| json)
}

fn provided<T: Clone + Send + Sync + 'static>(extensions: &Extensions) -> Result<T, Problem> {
    extensions.get().cloned().ok_or_else(|| {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "This route is served outside the runtime.")
    })
}

async fn read_within(
    body: Body,
    limit: usize,
    setting: &str,
    limits: &Limits,
) -> Result<Bytes, Problem> {
    let too_large = || {
        let limit = ByteSize::b(limit as u64);
        let detail = format!("The request is larger than the limit of {limit} ({setting}).");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    };
    let too_slow = || {
        let detail = "The request's body did not arrive in time (TOOLYARD_READ_TIMEOUT).";
        Problem::new(StatusCode::REQUEST_TIMEOUT, detail)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let expected = body.size_hint().upper().map_or(limit, |size| size as usize);
    let periods = u32::try_from(1 + expected / BYTES_PER_TIMEOUT).unwrap_or(u32::MAX);
    let reading = axum::body::to_bytes(body, limit);
    let read = tokio::time::timeout(limits.read_timeout.saturating_mul(periods), reading).await;
    read.map_err(|_| too_slow())?.map_err(|error| {
        let causes = || std::iter::successors(error.source(), |&cause| cause.source());
        if causes().any(|cause| cause.is::<LengthLimitError>()) {
            too_large()
        } else if causes().any(|cause| cause.is::<tower_http::timeout::TimeoutError>()) {
            too_slow()
        } else {
            Problem::bad_request(format!("The request's body could not be read: {error}."))
        }
    })
}
