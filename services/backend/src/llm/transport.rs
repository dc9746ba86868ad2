//! Sends a request to the provider, and reads its reply within the limits.

use std::time::Duration;

use reqwest::{
    Response,
    header::{CONTENT_TYPE, HeaderValue},
};
use secrecy::ExposeSecret;
use toolyard_base::outbound::{self, Redirects};

use super::{
    LlmConfig, Provider,
    draft::{Draft, Ending},
    failure::Failure,
    framing::{Frame, Framer},
    limits::Limit,
    wire::{Request, Wire},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_ERROR_BODY: usize = 64 << 10;
/// What is read before other tasks get their turn.
const BYTES_IN_A_TURN: usize = 16 << 10;
const ANTHROPIC_VERSION: &str = "2023-06-01";

pub(super) struct Transport(reqwest::Client);

impl Transport {
    pub(super) fn new() -> reqwest::Result<Self> {
        // A redirect to another host would take the key's header with it.
        outbound::builder(Redirects::Never).connect_timeout(CONNECT_TIMEOUT).build().map(Self)
    }

    pub(super) async fn send(
        &self,
        request: Request,
        config: &LlmConfig,
    ) -> Result<Response, Failure> {
        let mut url = config.provider.url(&config.base_url, &request.route);
        if let Some((name, value)) = request.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let post = self.0.post(url).json(&request);
        drop(request);
        // Some servers that check no key still want one.
        let key = config.key.as_ref().map_or("none", |key| key.secret.expose_secret());
        let post = match config.provider {
            Provider::Gemini => post.header("x-goog-api-key", sensitive(key)?),
            Provider::Anthropic => post
                .header("x-api-key", sensitive(key)?)
                .header("anthropic-version", ANTHROPIC_VERSION),
            Provider::Ollama if config.key.is_none() => post,
            Provider::OpenAi | Provider::DeepSeek | Provider::Ollama => post.bearer_auth(key),
        };
        let mut response = post.send().await.map_err(|error| Failure::unreachable(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut body = Vec::new();
        while body.len() < LONGEST_ERROR_BODY
            && let Ok(Some(piece)) = response.chunk().await
        {
            body.extend(piece.iter().take(LONGEST_ERROR_BODY - body.len()));
        }
        Err(Failure::refused(
            response.status(),
            &String::from_utf8_lossy(&body),
            response.headers(),
        ))
    }
}

/// Reads a reply into `draft`, and returns how it ended.
pub(super) async fn read(
    mut response: Response,
    wire: &dyn Wire,
    draft: &mut Draft<'_>,
) -> Result<Ending, Failure> {
    let label = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    let mut has_begun = label.is_some_and(|label| label.starts_with(b"text/event-stream"));
    let limit = Limit::Stream { max_tokens: draft.max_tokens };
    let mut take = |frame, draft: &mut Draft<'_>| match frame {
        _ if draft.is_closed => Ok(()),
        Frame::Done => {
            draft.is_closed = true;
            draft.ending.get_or_insert(Ending::Whole);
            Ok(())
        }
        Frame::Object(event) => {
            Failure::check_event(&event)?;
            has_begun |= wire.recognises(&event);
            wire.read(&event, draft)
        }
    };
    let (mut framer, mut received) = (Framer::default(), 0);
    while !draft.is_closed {
        let Some(piece) = response.chunk().await.or(Err(Failure::BrokeOff))? else {
            framer.finish(&mut |frame| take(frame, draft))?;
            break;
        };
        received += piece.len();
        limit.check(received)?;
        framer.push(&piece, &mut |frame| take(frame, draft))?;
        // A server that sends faster than we read would never leave this task waiting.
        if received / BYTES_IN_A_TURN != (received - piece.len()) / BYTES_IN_A_TURN {
            tokio::task::yield_now().await;
        }
    }
    draft.ending.take().ok_or(if has_begun { Failure::BrokeOff } else { Failure::Unreadable })
}

fn sensitive(key: &str) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::from_str(key).map_err(|error| Failure::unreachable(&error))?;
    value.set_sensitive(true);
    Ok(value)
}
