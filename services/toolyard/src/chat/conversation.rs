//! A conversation that the backend keeps.

use anyhow::{Context, anyhow};
use futures::{StreamExt, stream::BoxStream};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};

use super::{Approval, Call, Reply};
use crate::{
    client::{Client, Problem},
    output::items,
};

/// The most that the backend puts in a page, and the most that a resumed conversation shows.
const PAST_TURNS: u64 = 200;
const BROKE_OFF: &str = "The connection broke before the answer was complete. \
                         Tools that were called may have run";

pub(crate) struct Conversation {
    pub(crate) backend: Client,
    pub(crate) agent: Option<String>,
    /// `None` until the first turn has begun.
    pub(crate) id: Option<String>,
    /// The id and the trace of the last reply that was kept.
    answered: (Option<String>, Option<String>),
    /// What was said last, until its reply comes. To say it again is to try again.
    unanswered: Option<Say>,
}

/// What the user has to say.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Say {
    Message(String),
    Decision { approval: String, approve: bool },
}

/// What is left to do after a failure.
pub(crate) enum Next {
    TryAgain(Say),
    /// The user may not approve the call, but can still reject it.
    Decide(Approval),
    Nothing,
}

impl Next {
    /// `decided` is the call that `said` decided, if it did.
    pub(crate) fn after(error: &anyhow::Error, said: Say, decided: Option<Approval>) -> Self {
        match (error.downcast_ref::<Problem>().map(|problem| problem.status), decided) {
            (Some(StatusCode::FORBIDDEN), Some(call)) => Self::Decide(call),
            (Some(StatusCode::NOT_FOUND), Some(_)) => Self::Nothing,
            _ => Self::TryAgain(said),
        }
    }
}

/// One of a streamed turn's events.
pub(crate) enum Update {
    /// The turn is in the conversation with this id.
    Began(String),
    Text(String),
    CallStarted(Call),
    CallEnded(Call),
    Done(Reply),
}

impl Conversation {
    pub(crate) fn new(backend: Client, agent: Option<String>, id: Option<String>) -> Self {
        Self { backend, agent, answered: (id.clone(), None), id, unanswered: None }
    }

    /// The latest stored turns, as messages and their replies. Fails if the backend cannot be used.
    pub(crate) async fn past_turns(&mut self) -> anyhow::Result<Vec<(String, Reply)>> {
        let get = async |path: &[&str], query: &[(&str, u64)]| {
            self.backend.json(self.backend.request(Method::GET, path).query(query)).await
        };
        let Some(id) = &self.id else {
            return get(&["api", "conversations"], &[("limit", 1)]).await.map(|_| Vec::new());
        };
        let path = ["api", "conversations", id];
        let mut page = get(&path, &[("limit", PAST_TURNS)]).await?;
        if let Some(total) = page["total"].as_u64().filter(|total| *total > PAST_TURNS) {
            page = get(&path, &[("limit", PAST_TURNS), ("cursor", total - PAST_TURNS)]).await?;
        }
        let turns = items(&page["turns"]).iter().map(|turn| {
            Ok((turn["message"].as_str().unwrap_or_default().to_owned(), Reply::read(turn)?))
        });
        let turns = turns.collect::<anyhow::Result<Vec<_>>>()?;
        self.answered.1 = turns.last().and_then(|(_, reply)| reply.trace_id.clone());
        Ok(turns)
    }

    /// The whole reply, as the backend sent it.
    pub(crate) async fn send(&mut self, say: &Say) -> anyhow::Result<Value> {
        let request = self.request(say, false);
        let reply = self.backend.json(request).await.inspect_err(|error| {
            let kept_in = error.downcast_ref::<Problem>().and_then(|it| it.conversation_id.clone());
            self.id = kept_in.or(self.id.take());
        })?;
        self.follow(&Reply::read(&reply)?);
        Ok(reply)
    }

    /// The turn as it happens, ending in [`Update::Done`] or an error. Dropping it stops the turn.
    pub(crate) fn stream(&mut self, say: &Say) -> BoxStream<'static, anyhow::Result<Update>> {
        let (backend, request) = (self.backend.clone(), self.request(say, true));
        Box::pin(async_stream::try_stream! {
            let response = backend.send(request).await?;
            let id = response.headers().get("toolyard-conversation-id");
            if let Some(id) = id.and_then(|id| id.to_str().ok()).map(str::to_owned) {
                yield Update::Began(id);
            }
            let mut events = SseStream::from_bytes_stream(response.bytes_stream());
            loop {
                let event = events.next().await.and_then(Result::ok).context(BROKE_OFF)?;
                let Some(update) = Update::read(event)? else { continue };
                let is_last = matches!(update, Update::Done(_));
                yield update;
                if is_last {
                    break;
                }
            }
        })
    }

    /// Makes the next message continue from `reply`. A turn that was not kept changes nothing.
    pub(crate) fn follow(&mut self, reply: &Reply) {
        if reply.conversation_id.is_some() {
            self.answered = (reply.conversation_id.clone(), reply.trace_id.clone());
        }
        (self.id, self.unanswered) = (self.answered.0.clone(), None);
    }

    /// Makes the next message start a new conversation.
    pub(crate) fn forget(&mut self) {
        (self.id, self.answered, self.unanswered) = Default::default();
    }

    fn request(&mut self, say: &Say, stream: bool) -> RequestBuilder {
        // With no id, the backend might take another conversation's turn for this one.
        let resume =
            self.unanswered.replace(say.clone()).as_ref() == Some(say) && self.id.is_some();
        let post =
            |path: &[&str], body: Value| self.backend.request(Method::POST, path).json(&body);
        match say {
            Say::Message(message) => post(
                &["api", "chat"],
                json!({
                    "message": message,
                    "conversation_id": self.id,
                    "agent": self.agent,
                    "stream": stream,
                    "resume": resume,
                    "last_trace_id": self.answered.1,
                }),
            ),
            Say::Decision { approval, approve } => {
                let body = json!({"approve": approve, "stream": stream, "resume": resume});
                post(&["api", "approvals", approval], body)
            }
        }
    }
}

impl Update {
    /// `None` for a keep-alive, or an event that a newer backend has added.
    fn read(event: Sse) -> anyhow::Result<Option<Self>> {
        let data = || serde_json::from_str::<Value>(event.data.as_deref().unwrap_or_default());
        let field = |name: &str| anyhow::Ok(data()?[name].as_str().unwrap_or_default().to_owned());
        Ok(Some(match event.event.as_deref() {
            Some("text") => Self::Text(field("text")?),
            Some("tool_call") => Self::CallStarted(serde_json::from_value(data()?)?),
            Some("tool_result") => Self::CallEnded(serde_json::from_value(data()?)?),
            Some("done") => Self::Done(Reply::read(&data()?)?),
            Some("error") => return Err(anyhow!(field("detail")?)),
            _ => return Ok(None),
        }))
    }
}
