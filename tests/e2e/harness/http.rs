use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

use super::{Collector, PATIENCE};

/// Talks to one service as curl would: with no headers but those given.
#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) url: String,
    http: reqwest::Client,
    key: Option<String>,
    cookie: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
    /// `Null` if the body is not JSON.
    pub(crate) json: Value,
}

impl Client {
    pub(crate) fn new(url: String) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        Self { url, http: http.build().unwrap(), key: None, cookie: None }
    }

    /// The same client, with a bearer credential.
    pub(crate) fn with_key(&self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), ..self.clone() }
    }

    /// The same client as the web page, with a session's cookie.
    pub(crate) fn with_cookie(&self, cookie: &str) -> Self {
        Self { cookie: Some(cookie.to_owned()), ..self.clone() }
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut request = self.http.request(method, format!("{}{path}", self.url));
        if let Some(cookie) = &self.cookie {
            request = request.header("cookie", cookie).header("origin", &self.url);
        }
        self.key.iter().fold(request, |request, key| request.bearer_auth(key))
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    pub(crate) async fn send(&self, method: Method, path: &str, body: Value) -> Reply {
        Reply::to(self.request(method, path).json(&body)).await
    }

    /// Posts as part of [`Collector::TRACE`].
    pub(crate) async fn post_traced(&self, path: &str, body: Value) -> Reply {
        let request = self.request(Method::POST, path).json(&body);
        Reply::to(request.header("traceparent", Collector::traceparent())).await
    }

    pub(crate) async fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path)).await
    }

    /// Calls a tool at the REST door.
    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.post(&format!("/mcp/call/{tool}"), arguments).await
    }

    /// Sends a bare JSON-RPC request to an MCP endpoint, and returns the whole response message.
    pub(crate) async fn rpc(&self, path: &str, method: &str, params: Value) -> Value {
        self.post(path, json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            .await
            .ok()
    }

    /// The value of a series at `/metrics`, or 0 if it has none yet.
    pub(crate) async fn metric(&self, series: &str) -> u64 {
        let page = self.get("/metrics").await.text;
        let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.map_or(0, |value| value.parse().unwrap())
    }

    /// The names in an MCP endpoint's `tools/list`.
    pub(crate) async fn tool_names(&self, path: &str) -> Vec<String> {
        let listed = self.rpc(path, "tools/list", json!({})).await;
        let tools = listed["result"]["tools"].as_array().unwrap_or_else(|| panic!("{listed}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }
}

impl Reply {
    pub(crate) async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// The JSON of a reply that must be a success.
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        self.json
    }

    /// Asserts a problem document with this status, whose detail mentions `cause`.
    #[track_caller]
    pub(crate) fn assert_problem(&self, status: u16, cause: &str) {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert!(self.json["detail"].as_str().unwrap().contains(cause), "{}", self.text);
    }
}
