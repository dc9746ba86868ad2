//! The HTTP client of every service, and the guard on addresses that users supply.

mod guard;
mod retry_after;
#[cfg(test)]
mod tests;

use std::{error::Error, time::Duration};

use reqwest::{
    Client, ClientBuilder, Method, Request, Response, StatusCode,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION},
    redirect::{Action, Attempt, Policy},
};
use toolyard_tools::{Effect, ToolError};
use url::{Host, Url};

pub use self::guard::AddressGuard;
use self::guard::Refusal;
pub use self::retry_after::{asked_delay, delay_in};
use crate::VERSION;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REDIRECTS: usize = 5;

/// Marks the requests that the gateway sends on a tool's behalf. Only the tool doors take them, so
/// that no tool can chat, approve a call or change the gateway.
pub const TOOL_REQUEST_HEADER: &str = "toolyard-tool-request";

/// In a response's extensions: it answers the GET that followed a write's 303, and not the write.
#[derive(Clone, Copy, Debug)]
pub struct AfterSeeOther;

/// Which redirects a client follows by itself.
#[derive(Clone, Copy, Debug)]
pub enum Redirects {
    Never,
    /// Those that keep the origin, the method and the body, as from `/mcp` to `/mcp/`.
    WithinOrigin,
    /// Up to ten. Another origin sees every header but `Authorization` and cookies.
    Anywhere,
}

/// A client that connects only where its guard allows. It marks every request as a tool's.
/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Outbound {
    client: Client,
    guard: AddressGuard,
}

/// The start of every HTTP client of a service. It is for a URL that the operator has set, which
/// may lead anywhere; one that a user supplies goes through [`Outbound`].
#[expect(clippy::disallowed_methods, reason = "the one place that builds a client")]
pub fn builder(redirects: Redirects) -> ClientBuilder {
    Client::builder().redirect(match redirects {
        Redirects::Never => Policy::none(),
        Redirects::WithinOrigin => Policy::custom(follow_within_origin),
        Redirects::Anywhere => Policy::default(),
    })
}

impl Outbound {
    pub fn new(guard: AddressGuard) -> reqwest::Result<Self> {
        let mark = (HeaderName::from_static(TOOL_REQUEST_HEADER), HeaderValue::from_static("1"));
        let client = builder(Redirects::WithinOrigin)
            .user_agent(format!("toolyard/{VERSION}"))
            .default_headers(HeaderMap::from_iter([mark]))
            .connect_timeout(CONNECT_TIMEOUT)
            .dns_resolver(guard.clone())
            .referer(false)
            .build()?;
        Ok(Self { client, guard })
    }

    /// The client for requests to the origin of `url`, which it never leaves by itself.
    ///
    /// Names are checked as they are resolved. An address written in the URL skips the resolver,
    /// so it is checked here.
    pub fn client_for(&self, url: &Url) -> Result<&Client, ToolError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(ToolError::invalid("The URL must start with http:// or https://."));
        }
        match url.host() {
            Some(Host::Ipv4(address)) => self.guard.check(address.into())?,
            Some(Host::Ipv6(address)) => self.guard.check(address.into())?,
            _ => {}
        }
        Ok(&self.client)
    }

    /// Sends a request, and follows redirects. One to another origin, as downloads often are, is
    /// followed with no header or body of the request, so never where the body would be needed.
    ///
    /// An error's effect is unknown unless nothing was sent. Whether the call only reads is for the
    /// caller to know.
    pub async fn send(&self, mut request: Request) -> Result<Response, ToolError> {
        let writes = !request.method().is_safe();
        let mut redirects = 0;
        loop {
            let (method, headers) = (request.method().clone(), request.headers().clone());
            let follows_write = writes && redirects > 0;
            let mut response = self.send_once(request).await.map_err(|error| {
                if follows_write { error.with_effect(Effect::Unknown) } else { error }
            })?;
            if follows_write {
                response.extensions_mut().insert(AfterSeeOther);
            }
            match redirected(&method, headers, &response) {
                Some(next) if redirects < MOST_REDIRECTS => request = next,
                _ => return Ok(response),
            }
            redirects += 1;
        }
    }

    async fn send_once(&self, request: Request) -> Result<Response, ToolError> {
        let url = request.url().clone();
        self.client_for(&url)?.execute(request).await.map_err(|error| explain(&url, &error))
    }
}

/// A reply's whole body, or `None` if it is longer than `limit`.
pub async fn read_within(
    response: &mut Response,
    limit: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// Says why a request to `url` got no answer. Only the origin is named, as the rest may be secret.
pub fn explain(url: &Url, error: &(dyn Error + 'static)) -> ToolError {
    let causes = || std::iter::successors(Some(error), |&error| error.source());
    if let Some(refusal) = causes().find_map(|cause| cause.downcast_ref::<Refusal>()) {
        return (*refusal).into();
    }
    let (origin, cause) = (url.origin().ascii_serialization(), causes().last().unwrap_or(error));
    let never_left = (causes().filter_map(|cause| cause.downcast_ref::<reqwest::Error>()))
        .any(|error| error.is_connect() || error.is_builder());
    ToolError::unavailable(format!("The request to {origin} failed: {cause}."))
        .with_effect(if never_left { Effect::None } else { Effect::Unknown })
}

/// The client would carry configured headers along, so a redirect elsewhere is handed back.
/// So is one for which it would change the method, and turn a write into a read that succeeds.
fn follow_within_origin(attempt: Attempt<'_>) -> Action {
    let first = attempt.previous().first();
    let keeps_method =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    if !keeps_method || first.is_none_or(|first| first.origin() != attempt.url().origin()) {
        attempt.stop()
    } else if attempt.previous().len() > MOST_REDIRECTS {
        attempt.error(format!("it was redirected more than {MOST_REDIRECTS} times"))
    } else {
        attempt.follow()
    }
}

fn redirected(method: &Method, mut headers: HeaderMap, response: &Response) -> Option<Request> {
    let method = match (response.status().as_u16(), method) {
        (301..=303 | 307 | 308, &Method::GET | &Method::HEAD | &Method::OPTIONS) => method.clone(),
        (303, _) => Method::GET,
        _ => return None,
    };
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    let mut next = Request::new(method, response.url().join(location).ok()?);
    if next.url().origin() == response.url().origin() {
        headers.remove(CONTENT_TYPE);
        headers.remove(CONTENT_LENGTH);
        *next.headers_mut() = headers;
    }
    Some(next)
}
