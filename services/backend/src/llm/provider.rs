//! Which language model answers, and how it is reached.

use std::{fmt, str::FromStr};

use secrecy::SecretString;
use url::Url;

#[derive(Clone, Debug)]
pub(crate) struct LlmConfig {
    pub(crate) provider: Provider,
    pub(crate) model: String,
    pub(crate) base_url: Url,
    pub(crate) key: Option<ApiKey>,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_tokens: u32,
    pub(crate) retries: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct ApiKey {
    /// The variable that held it, so that an error can say which one to mend.
    pub(crate) setting: &'static str,
    pub(crate) secret: SecretString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provider {
    Gemini,
    DeepSeek,
    OpenAi,
    Anthropic,
    Ollama,
}

impl Provider {
    const ALL: [Self; 5] =
        [Self::Gemini, Self::DeepSeek, Self::OpenAi, Self::Anthropic, Self::Ollama];

    /// The provider's own variable, read when `LLM_API_KEY` is not set.
    pub(crate) fn key_setting(self) -> Option<&'static str> {
        match self {
            Self::Gemini => Some("GOOGLE_API_KEY"),
            Self::DeepSeek => Some("DEEPSEEK_API_KEY"),
            Self::OpenAi => Some("OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Ollama => None,
        }
    }

    pub(crate) fn default_model(self) -> Option<&'static str> {
        match self {
            Self::Gemini => Some("gemini-3.8-flash"),
            Self::DeepSeek => Some("deepseek-flash"),
            Self::OpenAi | Self::Anthropic | Self::Ollama => None,
        }
    }

    pub(crate) fn default_base_url(self) -> Url {
        let url = match self {
            Self::Gemini => "https://generativelanguage.googleapis.com/v1beta",
            Self::DeepSeek => "https://api.deepseek.com/v1",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com/v1",
            Self::Ollama => "http://127.0.0.1:11434",
        };
        url.parse().expect("the URLs above are valid")
    }

    /// Gemini's and Anthropic's own clients take a bare host, so one gets their version's path.
    pub(super) fn url(self, base_url: &Url, route: &str) -> Url {
        let path = match (self, base_url.path().trim_end_matches('/')) {
            (Self::Gemini, "") => "/v1beta",
            (Self::Anthropic, "") => "/v1",
            (_, path) => path,
        };
        let mut url = base_url.clone();
        url.set_path(&format!("{path}/{route}"));
        url
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Gemini => "gemini",
            Self::DeepSeek => "deepseek",
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
        })
    }
}

impl FromStr for Provider {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|provider| provider.to_string().eq_ignore_ascii_case(name))
            .ok_or("expected gemini, deepseek, openai, anthropic, ollama or builtin")
    }
}
