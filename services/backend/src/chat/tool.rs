//! The one tool of the backend's own `/mcp`.

use std::sync::Arc;

use futures::TryFutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_tools::{CallContext, LocalTools, Tool, ToolError};

use super::{Chat, Memory, Question, Request};
use crate::reply::ChatReply;

const CHAT: Tool = Tool::destructive(
    "chat",
    "Ask Toolyard's assistant in plain words. It answers with the team's tools and documents, and \
     may change data if the message asks for that. It remembers no earlier message.",
)
.open_world();

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The question or request.
    message: String,
}

pub(crate) fn toolset(chat: Arc<Chat>) -> LocalTools<Chat> {
    LocalTools::new(chat).with(CHAT, answer)
}

async fn answer(
    chat: Arc<Chat>,
    Arguments { message }: Arguments,
    context: CallContext,
) -> Result<ChatReply, ToolError> {
    let question = Question::new(message, Memory::Caller(Vec::new()));
    let answering = async {
        chat.start(Request::Question(question), context.clone(), false).await?.reply().await
    };
    context.bound(answering.map_err(|failure| failure.error)).await
}
