//! From rmcp's tools, results and errors to ours.

use std::{error::Error, fmt::Display, time::Duration};

use rmcp::{
    ServiceError,
    model::{ContentBlock, ErrorCode, ServerResult, Tool},
    service::ClientInitializeError,
    transport::streamable_http_client::StreamableHttpError,
};
use serde::Deserialize;
use toolyard_tools::{
    Annotations, Content, CredentialFault, Effect, ErrorKind, ToolError, ToolOutput, ToolSpec,
};

use crate::mcp::EFFECT_KEY;

const REFUSALS: [ErrorCode; 4] = [
    ErrorCode::PARSE_ERROR,
    ErrorCode::INVALID_REQUEST,
    ErrorCode::METHOD_NOT_FOUND,
    ErrorCode::INVALID_PARAMS,
];

/// Why a server could not be connected to, or listed.
#[derive(Debug)]
pub(super) struct Setback {
    pub(super) error: ToolError,
    /// Set if it refuses our requests: for how long, or zero if it does not say.
    pub(super) refuses_for: Option<Duration>,
}

impl From<ToolError> for Setback {
    fn from(error: ToolError) -> Self {
        Self { error, refuses_for: None }
    }
}

impl Setback {
    pub(super) fn of_request(server: &str, error: ServiceError) -> Self {
        let refuses_for = match &error {
            ServiceError::TransportSend(error) => refusal(&*error.error),
            _ => None,
        };
        Self { error: request_error(server, error), refuses_for }
    }

    pub(super) fn of_handshake(server: &str, error: &ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => Self {
                error: transport_error(server, &*error.error),
                refuses_for: refusal(&*error.error),
            },
            error => unreachable(server, error).into(),
        }
    }
}

fn refusal(error: &(dyn Error + 'static)) -> Option<Duration> {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>()? {
        StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_) => {
            Some(Duration::ZERO)
        }
        StreamableHttpError::HttpStatus(error) if error.status == 429 => {
            let seconds = error.retry_after.as_deref().and_then(|text| text.parse().ok());
            Some(Duration::from_secs(seconds.unwrap_or(0)))
        }
        _ => None,
    }
}

/// A missing hint takes the protocol's default, which is the cautious one.
pub(super) fn spec(tool: Tool) -> ToolSpec {
    let hints = tool.annotations.unwrap_or_default();
    let read_only = hints.read_only_hint.unwrap_or(false);
    ToolSpec {
        name: tool.name.into_owned(),
        description: tool.description.map(Into::into).or(tool.title).unwrap_or_default(),
        input_schema: tool.input_schema,
        output_schema: tool.output_schema,
        annotations: Annotations {
            read_only,
            destructive: !read_only && hints.destructive_hint.unwrap_or(true),
            idempotent: read_only || hints.idempotent_hint.unwrap_or(false),
            open_world: hints.open_world_hint.unwrap_or(true),
        },
    }
}

pub(super) fn output(server: &str, result: ServerResult) -> Result<ToolOutput, ToolError> {
    let result = match result {
        ServerResult::CallToolResult(result) => result,
        // This is how rmcp reads a result with no content.
        ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_) => Default::default(),
        ServerResult::InputRequiredResult(_) => {
            return Err(upstream(server, "asks its user for input, which Toolyard cannot give"));
        }
        _ => {
            let error = upstream(server, "sent something other than a tool's result");
            return Err(error.with_effect(Effect::Unknown));
        }
    };
    let content = result.content.into_iter().map(|block| match block {
        ContentBlock::Text(text) if text.annotations.is_none() && text.meta.is_none() => {
            Content::Text(text.text)
        }
        block => Content::Block(serde_json::json!(block)),
    });
    let output = ToolOutput { content: content.collect(), structured: result.structured_content };
    if result.is_error == Some(true) {
        let stated = result.meta.as_ref().and_then(|meta| meta.get(EFFECT_KEY));
        let effect = stated.and_then(|it| Effect::deserialize(it).ok()).unwrap_or_default();
        let error = ToolError::new(ErrorKind::Upstream, error_text(&output));
        return Err(error.with_output(output).with_effect(effect));
    }
    Ok(output)
}

pub(super) fn request_error(server: &str, error: ServiceError) -> ToolError {
    let effect = if was_refused(&error) { Effect::None } else { Effect::Unknown };
    let error = match error {
        ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS => {
            ToolError::invalid(error.message)
        }
        ServiceError::McpError(error) => {
            upstream(server, format!("answered with an error: {}", error.message))
        }
        ServiceError::TransportSend(error) => transport_error(server, &*error.error),
        ServiceError::TransportClosed => unreachable(server, "the connection closed"),
        error => upstream(server, format!("sent a reply that cannot be used: {error}")),
    };
    error.with_effect(effect)
}

/// Whether a request surely did not run. Any other error may have come halfway through it.
fn was_refused(error: &ServiceError) -> bool {
    use StreamableHttpError::{
        AuthRequired, Client, HttpStatus, InsufficientScope, SessionExpired,
    };
    match error {
        ServiceError::McpError(error) => REFUSALS.contains(&error.code),
        ServiceError::TransportSend(error) => {
            match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
                Some(Client(error)) => error.is_connect(),
                Some(HttpStatus(error)) => error.status < 500,
                Some(AuthRequired(_) | InsufficientScope(_) | SessionExpired) => true,
                _ => false,
            }
        }
        _ => false,
    }
}

fn transport_error(server: &str, error: &(dyn Error + 'static)) -> ToolError {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::AuthRequired(_)) => {
            unreachable(server, "it answered 401 Unauthorized")
                .with_credential(CredentialFault::Refused)
        }
        _ => unreachable(server, root_cause(error)),
    }
}

pub(super) fn unreachable(server: &str, cause: impl Display) -> ToolError {
    let cause = cause.to_string();
    ToolError::unavailable(format!("The MCP server {server} cannot be reached: {cause:.300}."))
}

fn upstream(server: &str, what: impl Display) -> ToolError {
    ToolError::new(ErrorKind::Upstream, format!("The MCP server {server} {what}."))
}

fn error_text(output: &ToolOutput) -> String {
    let texts: Vec<&str> = output
        .content
        .iter()
        .filter_map(|content| match content {
            Content::Text(text) => Some(text.as_str()),
            Content::Block(block) => block["text"].as_str(),
        })
        .collect();
    match &output.structured {
        _ if !texts.is_empty() => texts.join("\n"),
        Some(structured) => structured.to_string(),
        None => "The tool failed and gave no reason.".to_owned(),
    }
}

/// The outer errors name Rust types and repeat the URL, whose query may hold a secret.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        // rmcp does not give this one as its source.
        Some(StreamableHttpError::Client(error)) => root_cause(error),
        _ => error.source().map_or_else(|| error.to_string(), root_cause),
    }
}
