//! The stateless revision repeats some of a request in its headers.

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::RequestBuilder;
use serde_json::Value;

pub(super) const SESSION: &str = "mcp-session-id";
pub(super) const REVISION: &str = "mcp-protocol-version";

/// The revision that a request names, as only a stateless one does.
pub(super) fn stateless_revision(message: &Value) -> Option<&str> {
    message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
}

pub(super) fn mirror(request: RequestBuilder, message: &Value) -> RequestBuilder {
    let (Some(revision), Some(method)) = (stateless_revision(message), message["method"].as_str())
    else {
        return request;
    };
    let name = match method.split('/').next() {
        Some("resources") => "uri",
        Some("tasks") => "taskId",
        _ => "name",
    };
    let request = request.header(REVISION, encode(revision)).header("mcp-method", encode(method));
    match message["params"][name].as_str() {
        Some(name) => request.header("mcp-name", encode(name)),
        None => request,
    }
}

fn encode(text: &str) -> String {
    match text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with("=?") {
        true => text.to_owned(),
        false => format!("=?base64?{}?=", STANDARD.encode(text)),
    }
}
