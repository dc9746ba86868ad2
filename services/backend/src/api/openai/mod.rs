//! Chat in OpenAI's format, so that its SDKs and any front end for them can be used.

mod answer;
mod errors;
mod escape;
mod models;
mod request;

use std::sync::Arc;

use axum::{
    extract::State,
    http::HeaderMap,
    response::Response,
    routing::{get, post},
};
use toolyard_proto::current::ApprovalStatus;
use toolyard_runtime::{
    Identity,
    grpc::RemoteToolset,
    http::{Json, Problem},
    people::PublicAddress,
};
use utoipa_axum::router::OpenApiRouter;

pub(crate) use self::errors::with_its_errors;
use self::{
    answer::{APPROVAL_PAGE, Writer},
    request::Completion,
};
use crate::{
    chat::{Chat, Memory, Request, Resume},
    gateway::Gateway,
    model::Entry,
};

/// OpenAI's SDKs try again by themselves, and number their tries here.
const RETRY_HEADER: &str = "x-stainless-retry-count";
const APPROVAL_ID_LENGTH: usize = 36;

pub(crate) struct Door {
    pub(crate) chat: Arc<Chat>,
    /// `None` under `MCP_SERVER_URL`, where there are no agents.
    pub(crate) gateway: Option<(Gateway, Arc<RemoteToolset>)>,
    pub(crate) address: PublicAddress,
}

/// OpenAI's reference describes these routes, so `/openapi.json` does not.
pub(crate) fn routes(door: Door) -> OpenApiRouter {
    OpenApiRouter::new()
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*id}", get(models::read))
        .route("/v1/chat/completions", post(complete))
        .with_state(Arc::new(door))
}

async fn complete(
    State(door): State<Arc<Door>>,
    by: Identity,
    headers: HeaderMap,
    Json(completion): Json<Completion>,
) -> Result<Response, Problem> {
    let mut context = door.chat.context(&by);
    context.agent = door.agent_of(&completion.model)?;
    let writer = Writer::new(&completion, door.address.page(&headers), door.chat.is_planner());
    let streams = completion.stream == Some(true);
    let mut question = completion.into_question()?;
    let is_retry = headers.get(RETRY_HEADER).is_some_and(|count| count != "0");
    question.resume = is_retry.then_some(Resume { last_trace_id: None });
    if let Memory::Caller(history) = &question.memory
        && let Some(news) = door.news_of_approval(history, &by).await
    {
        question.instructions += &news;
    }
    let answering = door.chat.start(Request::Question(question), context, streams).await;
    let answering = answering.map_err(|failure| failure.error)?;
    if streams { writer.stream(answering).await } else { writer.whole(answering).await }
}

impl Door {
    /// The client keeps the conversation, and never hears of a decision on the web page. Without
    /// this, a model would take a call that has run for one that is still to be made.
    async fn news_of_approval(&self, history: &[Entry], by: &Identity) -> Option<String> {
        let id = history.iter().rev().find_map(|entry| match entry {
            Entry::Assistant(step) => {
                step.text.rsplit_once(APPROVAL_PAGE)?.1.get(..APPROVAL_ID_LENGTH)
            }
            _ => None,
        })?;
        let state = match self.gateway.as_ref()?.0.read_approval(by, id).await.ok()?.status() {
            ApprovalStatus::Pending => {
                "still waits. Only its link can approve it, so give that again"
            }
            ApprovalStatus::Running | ApprovalStatus::Succeeded => "was approved and has run",
            ApprovalStatus::Unknown => "was approved, and may have run",
            _ => "did not run",
        };
        Some(format!("\n\nThe call that last needed approval, {id}, {state}."))
    }
}
