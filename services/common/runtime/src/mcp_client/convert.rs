//! From rmcp's tools, results and errors to ours.

use std::{error::Error, fmt::Display, time::Duration};

use rmcp::{
    ErrorData, ServiceError,
    model::{ContentBlock, ErrorCode, ServerResult, Tool},
    service::ClientInitializeError,
    transport::streamable_http_client::StreamableHttpError,
};
use serde::Deserialize;
use toolyard_base::outbound::delay_in;
use toolyard_tools::{
    Annotations, Content, CredentialFault, Effect, ErrorKind, ToolError, ToolOutput, ToolSpec,
};
use url::Url;

use crate::mcp::{EFFECT_KEY, URL_ELICITATION_REQUIRED};

const REFUSALS: [ErrorCode; 6] = [
    ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY,
    URL_ELICITATION_REQUIRED,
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
    /// Something answered, though not as Streamable HTTP does.
    pub(super) may_be_older: bool,
}

impl From<ToolError> for Setback {
    fn from(error: ToolError) -> Self {
        Self { error, refuses_for: None, may_be_older: false }
    }
}

impl Setback {
    pub(super) fn of_request(server: &str, error: ServiceError) -> Self {
        let refuses_for = match &error {
            ServiceError::TransportSend(error) => refusal(&*error.error),
            _ => None,
        };
        Self { error: request_error(server, error), refuses_for, may_be_older: false }
    }

    pub(super) fn of_handshake(server: &str, error: &ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => {
                Self::of_transport(server, &*error.error)
            }
            error => Self { may_be_older: true, ..unreachable(server, error).into() },
        }
    }

    pub(super) fn of_transport(server: &str, error: &(dyn Error + 'static)) -> Self {
        use StreamableHttpError::{Client, HttpStatus};
        let refuses_for = refusal(error);
        let is_down = matches!(
            error.downcast_ref::<StreamableHttpError<reqwest::Error>>(),
            Some(Client(_) | HttpStatus(_))
        );
        let may_be_older = refuses_for.is_none() && !is_down;
        Self { error: transport_error(server, error), refuses_for, may_be_older }
    }
}

fn refusal(error: &(dyn Error + 'static)) -> Option<Duration> {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>()? {
        StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_) => {
            Some(Duration::ZERO)
        }
        StreamableHttpError::HttpStatus(error) if error.status == 429 => {
            Some(error.retry_after.as_deref().and_then(delay_in).unwrap_or_default())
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
        ServiceError::McpError(error) if error.code == ErrorCode::RESOURCE_NOT_FOUND => {
            ToolError::not_found(error.message)
        }
        ServiceError::McpError(error) if let Some(link) = link_to_open(&error) => {
            upstream(server, format!("needs you to open {link} first: {}", error.message))
                .with_credential(CredentialFault::Wanted { link: link.into() })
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

fn link_to_open(error: &ErrorData) -> Option<Url> {
    let data = error.data.as_ref().filter(|_| error.code == URL_ELICITATION_REQUIRED)?;
    let link = Url::parse(data["elicitations"][0]["url"].as_str()?).ok();
    link.filter(|link| matches!(link.scheme(), "http" | "https"))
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
        Some(StreamableHttpError::InsufficientScope(refusal)) => {
            let scopes = refusal.required_scope.clone().unwrap_or_default();
            upstream(
                server,
                format!("answered 403 Forbidden, and asks for the scopes `{scopes:.200}`"),
            )
            .with_credential(CredentialFault::LacksScopes(scopes))
        }
        _ => unreachable(server, root_cause(error)),
    }
}

pub(super) fn unreachable(server: &str, cause: impl Display) -> ToolError {
    let cause = cause.to_string();
    ToolError::unavailable(format!("The MCP server {server} cannot be reached: {cause:.300}."))
}

pub(super) fn upstream(server: &str, what: impl Display) -> ToolError {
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
