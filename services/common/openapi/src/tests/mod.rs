//! Imports documents, and calls their tools against a server that records what it is sent.

mod bodies;
mod choice;
mod documents;
mod mutations;
mod relations;
mod replies;
mod requests;
mod schemas;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    http::{Method, Uri},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use toolyard_base::{
    Settings,
    outbound::{AddressGuard, Outbound},
};
use toolyard_tools::{CallContext, ErrorKind, ToolError, ToolOutput};
use url::Url;

use super::{ApiClient, ApiLimits, ApiTools, ImportedApi, Spec};

const PATIENCE: Duration = Duration::from_secs(120);

/// A server on loopback that keeps every request.
struct Recorder {
    url: Url,
    requests: Arc<Mutex<Vec<Sent>>>,
}

struct Sent {
    method: Method,
    /// The path and query, as they were on the wire.
    target: String,
    headers: HeaderMap,
    body: Bytes,
}

/// An API of one operation, whose server records.
struct Fixture {
    server: Recorder,
    tools: ApiTools,
    headers: HeaderMap,
}

impl Recorder {
    async fn answering<R: IntoResponse>(
        answer: impl Fn(&Sent) -> R + Clone + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let kept = requests.clone();
        let record = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let sent = Sent { method, target: uri.to_string(), headers, body };
            let response: Response = answer(&sent).into_response();
            kept.lock().push(sent);
            std::future::ready(response)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let router: Router = Router::new().fallback(record);
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { url, requests }
    }

    fn take(&self) -> Vec<Sent> {
        std::mem::take(&mut *self.requests.lock())
    }
}

impl Sent {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Fixture {
    async fn new(document: Value) -> Self {
        Self::on(Recorder::answering(|_| "ok").await, document, HeaderMap::new()).await
    }

    /// Goes through the stored form, as every API does.
    async fn on(server: Recorder, document: Value, headers: HeaderMap) -> Self {
        let client = client();
        let api = client.import(Spec::Inline(document), Some(server.url.clone()), &headers).await;
        let api = ImportedApi::from_stored(&api.unwrap().to_stored().unwrap()).unwrap();
        Self { server, tools: client.tools("api", api, &headers), headers }
    }

    async fn call(&self, arguments: Value) -> Result<ToolOutput, ToolError> {
        let arguments = serde_json::from_value(arguments).unwrap();
        let call =
            self.tools.prepare(&self.tools.specs()[0].name, arguments, &self.headers).await?;
        call.send(&CallContext::new(PATIENCE)).await
    }

    async fn sent(&self, arguments: Value) -> Sent {
        self.call(arguments).await.unwrap();
        self.server.take().pop().unwrap()
    }

    async fn assert_refused(&self, arguments: Value, cause: &str) {
        let error = self.call(arguments.clone()).await.expect_err(&arguments.to_string());
        assert_eq!(error.kind, ErrorKind::InvalidArguments, "{error}");
        assert!(error.message.contains(cause), "{error}");
        assert!(self.server.take().is_empty());
    }
}

fn client() -> ApiClient {
    client_with(&Settings::default())
}

fn client_with(settings: &Settings) -> ApiClient {
    ApiClient::new(Outbound::new(AddressGuard::default()).unwrap(), ApiLimits::read(settings))
}

async fn import(document: Value) -> Result<ImportedApi, ToolError> {
    client().import(Spec::Inline(document), None, &HeaderMap::new()).await
}

fn openapi(method: &str, path: &str, operation: Value) -> Value {
    json!({"openapi": "3.0.3", "paths": {path: {method: operation}}})
}

fn swagger(method: &str, path: &str, operation: Value) -> Value {
    json!({"swagger": "2.0", "paths": {path: {method: operation}}})
}

fn posting(media_type: &str, content: Value) -> Value {
    openapi("post", "/things", json!({"requestBody": {"content": {media_type: content}}}))
}

fn with_key() -> HeaderMap {
    HeaderMap::from_iter([("x-key".parse().unwrap(), "secret".parse().unwrap())])
}
