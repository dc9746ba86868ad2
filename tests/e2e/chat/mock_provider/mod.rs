//! Mock model providers. Each speaks its provider's wire format, whole or streamed, and refuses
//! what that provider is documented or reported to refuse. A script says what the "model" does.

mod anthropic;
mod gemini;
mod ollama;
mod openai;
mod responses;
mod router;
mod rules;

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::{
    Json, Router,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, Uri, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::post,
};
use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::watch;

use self::openai::{ChatCompletions, Server};
use crate::harness::{PATIENCE, serve_mock};

pub(super) const KEY: &str = "sk-marked-secret-4711";
pub(super) const MODEL: &str = "mock-model";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    Gemini,
    DeepSeek,
    /// A server that keeps to Chat Completions as OpenAI wrote it down.
    OpenAi,
    /// OpenAI itself, whose current models take tools only through the Responses API.
    Responses,
    /// A compatible router in front of Gemini.
    Router,
    /// A compatible server of the sloppiest kind, with a model that thinks aloud.
    Homemade,
    Anthropic,
    Ollama,
}

/// What the model does with one request.
#[derive(Clone, Debug)]
pub(super) enum Act {
    Say(&'static str),
    Call(Vec<(&'static str, Value)>),
    /// Says this much, and reports that it ran out of tokens.
    RunOut(&'static str),
    /// Says this much, and reports that a content filter stopped it.
    Filtered(&'static str),
    Fail(u16),
    /// Streams this text, and ends the body with no closing event.
    BreakOff(&'static str),
    /// Streams this text, and then nothing until the client hangs up.
    Stall(&'static str),
}

/// A request that passed the provider's checks, in no provider's format.
#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    /// The texts of the user and the assistant, in order.
    pub(super) texts: Vec<String>,
    pub(super) results: Vec<String>,
    pub(super) tools: Vec<String>,
    pub(super) max_tokens: Option<u64>,
    /// The request as it came.
    pub(super) body: Value,
}

pub(super) struct MockProvider {
    pub(super) url: String,
    state: Arc<Shared>,
}

struct Shared {
    provider: Provider,
    script: Mutex<VecDeque<Act>>,
    seen: Mutex<Vec<Seen>>,
    refused: AtomicUsize,
    stalled: watch::Sender<usize>,
}

trait Wire: Sync {
    fn base_path(&self) -> &'static str;
    fn check(&self, request: &Request) -> Result<Seen, Refusal>;
    fn refuse(&self, refusal: Refusal) -> (u16, Value);
    fn whole(&self, step: &Step) -> Value;
    /// The stream up to the end of the content, and its closing events.
    fn frames(&self, step: &Step) -> (Vec<String>, Vec<String>);

    fn is_streaming(&self, request: &Request) -> bool {
        request.body["stream"] == true
    }

    /// What a step's thinking is bound to.
    fn binding(&self, _: &Request) -> String {
        String::new()
    }

    fn stream_type(&self) -> &'static str {
        "text/event-stream"
    }
}

struct Request {
    uri: Uri,
    headers: HeaderMap,
    body: Value,
}

enum Refusal {
    /// Holds the key that was sent, which some servers quote.
    Key(String),
    Model(String),
    Invalid(String),
    Status(u16),
}

#[derive(Default)]
struct Step {
    text: &'static str,
    /// The id, the name and the arguments.
    calls: Vec<(String, &'static str, Value)>,
    ran_out: bool,
    is_filtered: bool,
    binding: String,
}

/// Counts a reply as stalled for as long as its body lives.
struct Stalled(Arc<Shared>);

impl Provider {
    pub(super) const ALL: [Self; 8] = [
        Self::Gemini,
        Self::DeepSeek,
        Self::OpenAi,
        Self::Responses,
        Self::Router,
        Self::Homemade,
        Self::Anthropic,
        Self::Ollama,
    ];

    fn setting(self) -> String {
        match self {
            Self::Responses | Self::Router | Self::Homemade => "openai".to_owned(),
            named => format!("{named:?}").to_lowercase(),
        }
    }

    fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Gemini => &gemini::Gemini,
            Self::DeepSeek => &ChatCompletions(Server::DeepSeek),
            Self::OpenAi => &ChatCompletions(Server::Plain),
            Self::Responses => &responses::Responses,
            Self::Router => &router::Router,
            Self::Homemade => &ChatCompletions(Server::Homemade),
            Self::Anthropic => &anthropic::Anthropic,
            Self::Ollama => &ollama::Ollama,
        }
    }
}

impl MockProvider {
    pub(super) fn start(provider: Provider) -> Self {
        let (script, seen, refused, stalled) = Default::default();
        let state = Arc::new(Shared { provider, script, seen, refused, stalled });
        let router = Router::new().route("/{*path}", post(answer)).with_state(state.clone());
        Self { url: serve_mock(router) + provider.wire().base_path(), state }
    }

    /// The settings that point a backend here.
    pub(super) fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("LLM_PROVIDER", self.state.provider.setting()),
            ("LLM_BASE_URL", self.url.clone()),
            ("LLM_MODEL", MODEL.to_owned()),
            ("LLM_API_KEY", KEY.to_owned()),
        ]
    }

    /// Replaces what is left of the script. With none left, a request is refused.
    pub(super) fn script(&self, acts: impl IntoIterator<Item = Act>) {
        *lock(&self.state.script) = acts.into_iter().collect();
    }

    pub(super) fn requests(&self) -> Vec<Seen> {
        lock(&self.state.seen).clone()
    }

    pub(super) fn last_request(&self) -> Seen {
        self.requests().pop().expect("a request")
    }

    /// How many requests have failed the provider's checks.
    pub(super) fn refused(&self) -> usize {
        self.state.refused.load(Ordering::SeqCst)
    }

    /// Waits until this many replies are stalled, with their clients still listening.
    pub(super) async fn until_stalled(&self, count: usize) {
        let mut stalled = self.state.stalled.subscribe();
        let waiting = stalled.wait_for(|&stalled| stalled == count);
        let waited = tokio::time::timeout(PATIENCE, waiting).await;
        assert!(waited.is_ok(), "the stalled replies never came to {count}");
    }
}

impl Step {
    /// The provider's word for how the step ended.
    fn ending<'a>(&self, whole: &'a str, ran_out: &'a str, filtered: &'a str) -> &'a str {
        match (self.ran_out, self.is_filtered) {
            (true, _) => ran_out,
            (_, true) => filtered,
            _ => whole,
        }
    }
}

impl Request {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

impl Drop for Stalled {
    fn drop(&mut self) {
        self.0.stalled.send_modify(|count| *count -= 1);
    }
}

async fn answer(
    State(state): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let (wire, request) = (state.provider.wire(), Request { uri, headers, body });
    let refuse = |refusal| {
        let (status, body) = wire.refuse(refusal);
        (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
    };
    let number = match wire.check(&request) {
        Ok(seen) => {
            let mut all = lock(&state.seen);
            all.push(Seen { body: request.body.clone(), ..seen });
            all.len()
        }
        Err(refusal) => {
            state.refused.fetch_add(1, Ordering::SeqCst);
            return refuse(refusal);
        }
    };
    let Some(act) = lock(&state.script).pop_front() else {
        return refuse(Refusal::Invalid("the mock's script has ended".into()));
    };
    let step = match act.clone() {
        Act::Fail(status) => return refuse(Refusal::Status(status)),
        Act::Call(calls) => {
            let call =
                |(place, (name, arguments))| (format!("call_{number}_{place}"), name, arguments);
            Step { calls: (0..).zip(calls).map(call).collect(), ..Step::default() }
        }
        Act::RunOut(text) => Step { text, ran_out: true, ..Step::default() },
        Act::Filtered(text) => Step { text, is_filtered: true, ..Step::default() },
        Act::Say(text) | Act::BreakOff(text) | Act::Stall(text) => Step { text, ..Step::default() },
    };
    let step = Step { binding: wire.binding(&request), ..step };
    let (mut frames, closing) = wire.frames(&step);
    let mut tail = stream::empty().boxed();
    match act {
        Act::Stall(_) => {
            state.stalled.send_modify(|count| *count += 1);
            let stalled = Stalled(state.clone());
            tail = stream::once(async move {
                let _stalled = stalled;
                std::future::pending().await
            })
            .boxed();
        }
        Act::BreakOff(_) => {}
        _ if wire.is_streaming(&request) => frames.extend(closing),
        _ => return Json(wire.whole(&step)).into_response(),
    }
    let body = Body::from_stream(stream::iter(frames).chain(tail).map(Ok::<_, Infallible>));
    ([(CONTENT_TYPE, wire.stream_type())], body).into_response()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}
