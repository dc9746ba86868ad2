//! Writes a turn as a chat completion, whole or in chunks.

use std::time::Duration;

use axum::response::{IntoResponse, Response, sse};
use jiff::Timestamp;
use serde_json::{Value, json};
use toolyard_runtime::http::{Json, Problem};
use url::Url;
use uuid::Uuid;

use super::{
    errors,
    escape::{escaped, planners_answer},
    request::Completion,
};
use crate::{
    api::event_stream,
    chat::{Answering, Failure},
    reply::{ChatReply, Event, Passage},
};

pub(super) const APPROVAL_PAGE: &str = "/#/approvals/";
/// A turn that fails before its first event, and within this time, gets its own HTTP status.
const LONGEST_HOLD: Duration = Duration::from_secs(10);

pub(super) struct Writer {
    /// The fields that every chunk repeats.
    head: Value,
    includes_usage: bool,
    page: String,
    is_planner: bool,
}

impl Writer {
    pub(super) fn new(asked: &Completion, page: String, is_planner: bool) -> Self {
        let head = json!({
            "id": format!("chatcmpl-{}", Uuid::new_v4().simple()),
            "created": Timestamp::now().as_second(),
            "model": asked.model,
        });
        let includes_usage = asked.stream_options.as_ref().and_then(|it| it.include_usage);
        Self { head, includes_usage: includes_usage == Some(true), page, is_planner }
    }

    pub(super) async fn whole(self, answering: Answering) -> Result<Response, Problem> {
        let reply = answering.reply().await.map_err(problem)?;
        let content = self.answer(&reply) + &self.ending(&reply);
        let message = json!({"role": "assistant", "content": content, "refusal": null});
        let choice =
            json!({"index": 0, "message": message, "logprobs": null, "finish_reason": "stop"});
        Ok(Json(self.object("chat.completion", json!([choice]), usage(&reply))).into_response())
    }

    pub(super) async fn stream(self, mut answering: Answering) -> Result<Response, Problem> {
        let mut first = match tokio::time::timeout(LONGEST_HOLD, answering.events.recv()).await {
            Ok(None) => {
                let reply = answering.reply().await.map_err(problem)?;
                let chunks = [self.opening(), self.text(&self.answer(&reply))];
                let chunks = chunks.into_iter().chain(self.closing(&reply));
                return Ok(event_stream(futures::stream::iter(chunks.collect::<Vec<_>>())));
            }
            Ok(event) => event,
            Err(_) => None,
        };
        Ok(event_stream(async_stream::stream! {
            yield self.opening();
            let (mut has_text, mut gap) = (false, "");
            while let Some(event) = if first.is_some() { first.take() } else { answering.events.recv().await } {
                match event {
                    // Its answer comes in one piece, and only the sources say what to escape in it.
                    _ if self.is_planner => {}
                    Event::Text { text } => {
                        yield self.text(&format!("{}{text}", std::mem::take(&mut gap)));
                        has_text = true;
                    }
                    // What a model says before a call is a paragraph of its own.
                    _ if has_text => gap = "\n\n",
                    _ => {}
                }
            }
            match answering.reply().await {
                Ok(reply) => {
                    if self.is_planner {
                        yield self.text(&self.answer(&reply));
                    }
                    for chunk in self.closing(&reply) {
                        yield chunk;
                    }
                }
                Err(failure) => yield data(&errors::shaped(&problem(failure))),
            }
        }))
    }

    fn answer(&self, reply: &ChatReply) -> String {
        if self.is_planner { planners_answer(reply) } else { reply.response.clone() }
    }

    /// What follows the answer's own text. The format has no other place that a front end shows.
    fn ending(&self, reply: &ChatReply) -> String {
        if let Some(approval) = &reply.pending_approval {
            return format!(
                "\n\nSee the call, and approve or reject it: {}{APPROVAL_PAGE}{}",
                self.page, approval.id
            );
        }
        let places = reply.sources.iter().map(place);
        let lines: String = (1..).zip(places).map(|(n, place)| format!("\n{n}. {place}")).collect();
        if lines.is_empty() { lines } else { format!("\n\nSources:{lines}") }
    }

    fn opening(&self) -> sse::Event {
        self.chunk(json!({"role": "assistant", "content": ""}), None)
    }

    fn text(&self, text: &str) -> sse::Event {
        self.chunk(json!({"content": text}), None)
    }

    fn closing(&self, reply: &ChatReply) -> Vec<sse::Event> {
        let ending = Some(self.ending(reply)).filter(|it| !it.is_empty()).map(|it| self.text(&it));
        let counts = || data(&self.object("chat.completion.chunk", json!([]), usage(reply)));
        (ending.into_iter())
            .chain([self.chunk(json!({}), Some("stop"))])
            .chain(self.includes_usage.then(counts))
            .chain([sse::Event::default().data("[DONE]")])
            .collect()
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> sse::Event {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
        data(&self.object("chat.completion.chunk", json!([choice]), Value::Null))
    }

    fn object(&self, kind: &str, choices: Value, usage: Value) -> Value {
        let mut object = self.head.clone();
        (object["object"], object["choices"], object["usage"]) = (kind.into(), choices, usage);
        object
    }
}

/// As Markdown, and as a link if the passage has an original.
fn place(passage: &Passage) -> String {
    let Passage { title, section, page, .. } = passage;
    let section = section.clone().filter(|section| !section.is_empty() && section != title);
    let parts = [Some(title.clone()), section, page.map(|page| format!("page {page}"))];
    let words = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let words = escaped(&words.replace(char::is_control, " "));
    match passage.label("url").and_then(|url| Url::parse(url).ok()) {
        Some(url) if matches!(url.scheme(), "http" | "https") => {
            let url = url.as_str().replace('\\', "%5C").replace('(', "%28").replace(')', "%29");
            format!("[{words}]({url})")
        }
        _ => words,
    }
}

fn usage(reply: &ChatReply) -> Value {
    let usage = reply.usage.unwrap_or_default();
    json!({
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
    })
}

fn problem(failure: Failure) -> Problem {
    failure.error.into()
}

fn data(value: &Value) -> sse::Event {
    sse::Event::default().data(value.to_string())
}
