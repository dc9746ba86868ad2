//! The HTTP+SSE transport of 2024-11-05: one stream from the server, which first says where to post.

use std::{collections::HashMap, sync::Arc};

use futures::{StreamExt, stream::BoxStream};
use http::{HeaderName, HeaderValue};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        Transport,
        streamable_http_client::{
            AuthRequiredError, HttpStatusError, StreamableHttpClient, StreamableHttpError,
        },
    },
};
use sse_stream::{Error as SseError, Sse};
use url::Url;

use super::keep_task_support;

type Error = StreamableHttpError<reqwest::Error>;

pub(crate) struct OldSse {
    client: reqwest::Client,
    endpoint: Arc<str>,
    headers: HashMap<HeaderName, HeaderValue>,
    events: BoxStream<'static, Result<Sse, SseError>>,
}

impl OldSse {
    /// `None` if what answers at `url` is not such a server.
    pub(crate) async fn open(
        client: reqwest::Client,
        url: &Url,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<Option<Self>, Error> {
        let mut events =
            client.get_stream(url.as_str().into(), None, None, None, headers.clone()).await?;
        while let Some(Ok(event)) = events.next().await {
            let Some(data) = event.data.filter(|_| event.event.as_deref() == Some("endpoint"))
            else {
                continue;
            };
            // The headers go with every message, so they must stay at their origin.
            let Some(endpoint) =
                url.join(data.trim()).ok().filter(|it| it.origin() == url.origin())
            else {
                let cause = "it wants its messages at another origin than its own";
                return Err(Error::Io(std::io::Error::other(cause)));
            };
            return Ok(Some(Self { client, endpoint: endpoint.as_str().into(), headers, events }));
        }
        Ok(None)
    }
}

impl Transport<RoleClient> for OldSse {
    type Error = Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Error>> + Send + 'static {
        let headers = self.headers.clone().into_iter().collect();
        let request = self.client.post(&*self.endpoint).headers(headers).json(&message);
        async move {
            match request.send().await?.status().as_u16() {
                200..=299 => Ok(()),
                401 => Err(Error::AuthRequired(AuthRequiredError::new(String::new()))),
                status => Err(HttpStatusError::new(status, None).into()),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let mut text = self.events.next().await?.ok()?.data.unwrap_or_default();
            keep_task_support(&mut text);
            if let Ok(message) = serde_json::from_str(&text) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Error> {
        Ok(())
    }
}
