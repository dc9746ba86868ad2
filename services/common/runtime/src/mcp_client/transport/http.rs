//! rmcp's client for Streamable HTTP, with lists of tools that say which need a task.

use std::{collections::HashMap, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use http::{HeaderName, HeaderValue, header::ACCEPT};
use rmcp::{
    model::{ClientJsonRpcMessage, GetExtensions, ServerJsonRpcMessage},
    transport::streamable_http_client::{
        StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Response,
    },
};
use sse_stream::{Error as SseError, Sse};
use toolyard_base::outbound::read_within;

use super::{keep_task_support, program::LARGEST_MESSAGE};

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<reqwest::Error>>;

#[derive(Clone)]
pub(crate) struct Http(pub(crate) reqwest::Client);

/// In the extensions of a request for tools, if the server has tasks.
#[derive(Clone)]
pub(crate) struct HasTasks;

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<Response> {
        let has_tasks = matches!(&message, ClientJsonRpcMessage::Request(sent)
            if sent.request.extensions().get::<HasTasks>().is_some());
        if !has_tasks {
            return self.0.post_message(uri, message, session, auth, headers).await;
        }
        let mut again = self.0.post(&*uri).headers(headers.clone().into_iter().collect());
        if let Some(session) = &session {
            again = again.header("mcp-session-id", &**session);
        }
        let again = again.header(ACCEPT, "application/json, text/event-stream").json(&message);
        Ok(match self.0.post_message(uri, message, session, auth, headers).await? {
            Response::Sse(events, session) => {
                let kept = events.map_ok(|mut event| {
                    event.data.iter_mut().for_each(keep_task_support);
                    event
                });
                Response::Sse(kept.boxed(), session)
            }
            // rmcp has parsed this one already, so its text must be fetched anew.
            Response::Json(ServerJsonRpcMessage::Response(_), session) => {
                let body = read_within(&mut again.send().await?, LARGEST_MESSAGE).await?;
                let mut text = String::from_utf8_lossy(&body.unwrap_or_default()).into_owned();
                keep_task_support(&mut text);
                Response::Json(serde_json::from_str(&text)?, session)
            }
            other => other,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.0.delete_session(uri, session, auth, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<BoxStream<'static, Result<Sse, SseError>>> {
        self.0.get_stream(uri, session, last_event, auth, headers).await
    }
}
