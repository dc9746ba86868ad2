//! Why a provider gave no step: whether to ask again, and what to tell the user.

use std::{error::Error, time::Duration};

use reqwest::{StatusCode, header::HeaderMap};
use secrecy::ExposeSecret;
use serde_json::Value;
use toolyard_base::outbound::{asked_delay, delay_in};
use toolyard_tools::{ErrorKind, ToolError};

use super::{LlmConfig, draft::Cut, limits::Limit};

/// A provider that asks for a longer wait is reported at once.
const LONGEST_ASKED_DELAY: Duration = Duration::from_secs(30);
const LONGEST_QUOTE: usize = 400;
const SEND_LESS: &str = "Start a new conversation, or lower TOOLYARD_CHAT_MAX_HISTORY_SIZE, \
                         TOOLYARD_CHAT_MAX_RESULT_SIZE or TOOLYARD_CHAT_MAX_TOOLS_SIZE.";

/// Not `Debug`: until [`Failure::explain`] has cleaned it, its text may hold the key.
pub(super) enum Failure {
    Refused {
        status: StatusCode,
        message: String,
        asked_delay: Duration,
    },
    /// An error in the body of a reply that began well.
    Interrupted(String),
    Unreachable(String),
    Unreadable,
    BrokeOff,
    TooLarge(Limit),
    /// The reply was cut before any text, or with a call in it.
    Cut(Cut),
    NoAnswer,
}

impl Failure {
    pub(super) fn may_pass(&self) -> bool {
        match self {
            Self::Refused { status, asked_delay, .. } => {
                (*status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error())
                    && *asked_delay <= LONGEST_ASKED_DELAY
            }
            Self::Interrupted(_) | Self::Unreachable(_) | Self::BrokeOff | Self::NoAnswer => true,
            Self::Unreadable | Self::TooLarge(_) | Self::Cut(_) => false,
        }
    }

    /// What the provider has against the request itself, if that is why it refused.
    pub(super) fn objection(&self) -> Option<&str> {
        match self {
            Self::Refused { status, message, .. } if matches!(status.as_u16(), 400 | 404 | 422) => {
                Some(message)
            }
            _ => None,
        }
    }

    pub(super) fn asked_delay(&self) -> Duration {
        match self {
            Self::Refused { asked_delay, .. } => *asked_delay,
            _ => Duration::ZERO,
        }
    }

    pub(super) fn explain(&self, config: &LlmConfig) -> ToolError {
        let LlmConfig { provider, model, max_tokens, .. } = config;
        let host = config.base_url.origin().ascii_serialization();
        let sentence = match self {
            Self::Refused { status, message, .. } => {
                let cause = refusal(*status, message, config);
                format!("{cause} It answered {}: {}", status.as_u16(), quote(message, config))
            }
            Self::Interrupted(message) => {
                format!(
                    "The provider {provider} failed while answering: {}",
                    quote(message, config)
                )
            }
            Self::Unreachable(cause) => format!(
                "The provider {provider} cannot be reached at {host} ({}). Check LLM_BASE_URL and \
                 the network.",
                quote(cause, config)
            ),
            Self::Unreadable => format!(
                "The reply from {host} is not in the format of the provider {provider}. Check \
                 LLM_PROVIDER and LLM_BASE_URL."
            ),
            Self::BrokeOff => format!("The reply of the provider {provider} broke off."),
            Self::TooLarge(limit) => {
                format!("The reply of the provider {provider} is too large: the limit is {limit}.")
            }
            Self::Cut(Cut::MaxTokens) => format!(
                "The model {model} reached MAX_TOKENS, {max_tokens} tokens, before it had an answer."
            ),
            Self::Cut(Cut::Context) => {
                format!("The model {model} filled its context before it had an answer. {SEND_LESS}")
            }
            Self::Cut(Cut::Filter(reason)) => format!(
                "The content filter of the provider {provider} stopped the reply: {}.",
                quote(reason, config)
            ),
            Self::NoAnswer => format!("The model {model} gave no answer."),
        };
        ToolError::new(ErrorKind::Upstream, sentence)
    }

    pub(super) fn refused(status: StatusCode, body: &str, headers: &HeaderMap) -> Self {
        let json = serde_json::from_str::<Value>(body).ok();
        // Gemini gives its wait in the body, as in "21s".
        let details = json.as_ref().and_then(|json| json["error"]["details"].as_array());
        let in_body = details.and_then(|all| all.iter().find_map(|one| one["retryDelay"].as_str()));
        let in_body = in_body.and_then(|text| delay_in(text.trim_end_matches('s')));
        Self::Refused {
            status,
            message: json.as_ref().map_or(body.to_owned(), message_in),
            asked_delay: asked_delay(headers).or(in_body).unwrap_or_default(),
        }
    }

    /// Fails if `event`, from the body of a 200, is an error.
    pub(super) fn check_event(event: &Value) -> Result<(), Self> {
        let error = &event["error"];
        let is_error = error.as_object().is_some_and(|fields| !fields.is_empty())
            || error.as_str().is_some_and(|message| !message.is_empty())
            || event["type"] == "error"
            || event["object"] == "error";
        if !is_error {
            return Ok(());
        }
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = code.filter(|code| (400..600).contains(code)).map(StatusCode::from_u16);
        let message = message_in(event);
        Err(match status {
            Some(Ok(status)) => Self::Refused { status, message, asked_delay: Duration::ZERO },
            _ => Self::Interrupted(message),
        })
    }

    pub(super) fn stopped(reason: &str) -> Self {
        Self::Interrupted(format!("it stopped with the reason {reason}."))
    }

    /// Names only the root cause: the outer errors repeat the URL, whose query may hold a secret.
    pub(super) fn unreachable(error: &(dyn Error + 'static)) -> Self {
        error.source().map_or_else(|| Self::Unreachable(error.to_string()), Self::unreachable)
    }
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        Self::TooLarge(limit)
    }
}

/// Whether a provider's objection is that the request does not fit the model's context.
pub(super) fn is_about_context(objection: &str) -> bool {
    let objection = objection.to_lowercase();
    ["context length", "context size", "context window", "prompt is too long"]
        .iter()
        .any(|phrase| objection.contains(phrase))
}

/// Statuses alone do not tell: Gemini answers a wrong key, and DeepSeek a wrong model, with 400.
fn refusal(status: StatusCode, message: &str, config: &LlmConfig) -> String {
    let LlmConfig { provider, model, key, .. } = config;
    let message = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let is_gone = says(&["model"])
        && says(&[
            "not exist",
            "not found",
            "retired",
            "decommissioned",
            "no longer",
            "model names",
        ]);
    match (status.as_u16(), key) {
        (429, _) => format!("The provider {provider} is limiting requests."),
        (500.., _) => format!("The provider {provider} is failing."),
        (401 | 403, None) => format!("The provider {provider} needs a key: set LLM_API_KEY."),
        (code, Some(key)) if matches!(code, 401 | 403) || says(&["api key"]) => {
            format!("The provider {provider} rejected the key in {}.", key.setting)
        }
        (code, _) if matches!(code, 404 | 410) || is_gone => format!(
            "The provider {provider} has no model {model:?}, which may be retired. Check LLM_MODEL, \
             and LLM_BASE_URL if it is set."
        ),
        _ if is_about_context(&message) => {
            format!("The request does not fit the context of the model {model}. {SEND_LESS}")
        }
        _ => format!("The provider {provider} refused the request."),
    }
}

fn message_in(body: &Value) -> String {
    // OpenRouter keeps the words of the provider behind it in `raw`.
    ["/error/metadata/raw", "/error/message", "/0/error/message", "/error", "/message"]
        .into_iter()
        .find_map(|pointer| body.pointer(pointer)?.as_str())
        .map_or_else(|| body.to_string(), str::to_owned)
}

/// A provider's own words, without the key and on one short line.
fn quote(message: &str, config: &LlmConfig) -> String {
    let message = match &config.key {
        Some(key) => message.replace(key.secret.expose_secret(), "[key]"),
        None => message.to_owned(),
    };
    message.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST_QUOTE).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_that_is_asked_for_in_the_body_counts() {
        let body = r#"{"error": {"details": [{"violations": []}, {"retryDelay": "2.5s"}]}}"#;
        let failure = Failure::refused(StatusCode::TOO_MANY_REQUESTS, body, &HeaderMap::new());
        assert_eq!(failure.asked_delay(), Duration::from_millis(2500));
    }
}
