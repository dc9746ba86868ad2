//! `POST /api/chat`, `GET /chat` and `POST /api/approvals/{id}`.

use std::sync::Arc;

use axum::{
    extract::{
        Path, Query, State,
        rejection::{PathRejection, QueryRejection},
    },
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::CallContext;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Failures, event, event_stream};
use crate::{
    chat::{Answering, Chat, Decision, Failure, Memory, Question, Request, Resume},
    model::{Entry, Step},
    reply::{ChatReply, Event},
    turn::Access,
};

const CONVERSATION_HEADER: &str = "toolyard-conversation-id";

/// Only the gateway can hold a turn to an agent's tools, so `has_agents` says that it is in use.
pub(crate) fn routes(chat: Arc<Chat>, has_agents: bool) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(post_chat))
        .routes(routes!(get_chat))
        .routes(routes!(post_decision))
        .with_state(Door { chat, has_agents })
}

#[derive(Clone)]
struct Door {
    chat: Arc<Chat>,
    has_agents: bool,
}

#[derive(Deserialize, ToSchema)]
#[schema(examples(json!({"message": "What documents are available?"})))]
struct ChatRequest {
    message: String,
    /// The earlier messages, oldest first. With this, the backend keeps no conversation.
    conversation_history: Option<Vec<HistoryMessage>>,
    /// Continues a conversation that the backend keeps.
    conversation_id: Option<String>,
    /// Limits the turn to this agent's tools.
    agent: Option<String>,
    /// Answers with server-sent events.
    stream: Option<bool>,
    /// Marks another try. If the message's turn did finish, its reply is returned again.
    resume: Option<bool>,
    /// With `resume`: the `trace_id` of the last reply that did arrive, which is not returned again.
    last_trace_id: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct HistoryMessage {
    role: Role,
    content: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
}

#[derive(Deserialize, ToSchema)]
struct DecisionRequest {
    /// False rejects the call.
    approve: bool,
    /// Answers with server-sent events.
    stream: Option<bool>,
    /// Marks another try. If the turn has gone on already, its reply is returned again.
    resume: Option<bool>,
}

/// The problem document of a turn that failed.
#[derive(Serialize)]
struct TurnProblem {
    #[serde(flatten)]
    problem: Problem,
    #[serde(skip_serializing_if = "Option::is_none")]
    conversation_id: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ChatQuery {
    message: String,
}

/// Answer a message
///
/// A turn that fails or is stopped is kept, and the same message resumes it. Its problem document
/// has the `conversation_id`, and a stream has it in the header `Toolyard-Conversation-Id`.
#[utoipa::path(post, path = "/api/chat", tag = "chat", request_body = ChatRequest, responses(
    (
        status = 200,
        description = "The reply; with `stream`, the events `text`, `tool_call` and `tool_result`, \
                       and last `done` or `error`",
        content((ChatReply = "application/json"), (String = "text/event-stream")),
    ),
    Failures,
))]
async fn post_chat(
    State(Door { chat, has_agents }): State<Door>,
    caller: Identity,
    Json(request): Json<ChatRequest>,
) -> Result<Response, Problem> {
    if request.agent.is_some() && !has_agents {
        return Err(Problem::bad_request("`agent` needs the gateway, but MCP_SERVER_URL is set."));
    }
    let memory = match (request.conversation_history, request.conversation_id) {
        (None, None) => Memory::NewConversation,
        (None, Some(id)) => Memory::Conversation(id),
        (Some(history), None) => Memory::Caller(transcript(history)),
        (Some(_), Some(_)) => {
            let detail = "Send `conversation_history` or `conversation_id`, not both.";
            return Err(Problem::bad_request(detail));
        }
    };
    let mut context = chat.context(&caller);
    context.agent = request.agent;
    let last_trace_id = request.last_trace_id;
    let resume = (request.resume == Some(true)).then_some(Resume { last_trace_id });
    let question = Question { resume, ..Question::new(request.message, memory) };
    Ok(respond(&chat, Request::Question(question), context, request.stream).await)
}

/// Approve or reject the call that a turn waits for, and continue the turn
///
/// Approving needs the scope `approve`, unless the call has been decided at the gateway already. If
/// the turn broke off after the decision, the same request resumes it.
#[utoipa::path(post, path = "/api/approvals/{id}", tag = "chat", params(("id" = String, Path)),
    request_body = DecisionRequest,
    responses(
        (
            status = 200,
            description = "The reply, or its events, as for `POST /api/chat`",
            content((ChatReply = "application/json"), (String = "text/event-stream")),
        ),
        Failures,
    ),
)]
async fn post_decision(
    State(Door { chat, .. }): State<Door>,
    by: Identity,
    id: Result<Path<String>, PathRejection>,
    Json(DecisionRequest { approve, stream, resume }): Json<DecisionRequest>,
) -> Result<Response, Problem> {
    let decision = Decision { approval_id: id?.0, approve, resume: resume == Some(true) };
    Ok(respond(&chat, Request::Decision(decision), chat.context(&by), stream).await)
}

/// Answer a message with read-only tools, and keep nothing
#[utoipa::path(get, path = "/chat", tag = "chat", params(ChatQuery), responses(
    (status = 200, description = "The reply", body = ChatReply),
    Failures,
))]
async fn get_chat(
    State(Door { chat, .. }): State<Door>,
    caller: Identity,
    query: Result<Query<ChatQuery>, QueryRejection>,
) -> Result<impl IntoResponse, Problem> {
    let Query(ChatQuery { message }) = query?;
    let memory = Memory::Caller(Vec::new());
    let question = Question { access: Access::ReadOnly, ..Question::new(message, memory) };
    let response = respond(&chat, Request::Question(question), chat.context(&caller), None).await;
    Ok(([(CACHE_CONTROL, "no-store")], response))
}

async fn respond(
    chat: &Arc<Chat>,
    request: Request,
    context: CallContext,
    streams: Option<bool>,
) -> Response {
    let streams = streams == Some(true);
    let reply = match chat.start(request, context, streams).await {
        Ok(answering) if streams => return stream(answering),
        Ok(answering) => answering.reply().await,
        Err(refusal) => Err(refusal),
    };
    reply.map(Json).map_err(TurnProblem::from).into_response()
}

fn stream(mut answering: Answering) -> Response {
    let header = answering.conversation_id.clone().map(|id| [(CONVERSATION_HEADER, id)]);
    let events = event_stream(async_stream::stream! {
        while let Some(happened) = answering.events.recv().await {
            let name = match happened {
                Event::Text { .. } => "text",
                Event::ToolCall { .. } => "tool_call",
                Event::ToolResult { .. } => "tool_result",
            };
            yield event(name, happened);
        }
        yield match answering.reply().await {
            Ok(reply) => event("done", reply),
            Err(failure) => event("error", TurnProblem::from(failure)),
        };
    });
    (header, events).into_response()
}

impl From<Failure> for TurnProblem {
    fn from(Failure { error, conversation_id }: Failure) -> Self {
        Self { problem: error.into(), conversation_id }
    }
}

impl IntoResponse for TurnProblem {
    fn into_response(self) -> Response {
        if self.conversation_id.is_none() {
            return self.problem.into_response();
        }
        let media_type = [(CONTENT_TYPE, "application/problem+json")];
        (self.problem.status(), media_type, axum::Json(self)).into_response()
    }
}

/// Providers refuse a blank message, and one says nothing.
fn transcript(history: Vec<HistoryMessage>) -> Vec<Entry> {
    let entry = |HistoryMessage { role, content }| match role {
        Role::User => Entry::User(content),
        Role::Assistant => Entry::Assistant(Step::answer(content)),
    };
    history.into_iter().filter(|message| !message.content.trim().is_empty()).map(entry).collect()
}
