//! The backend's settings.

use std::time::Duration;

use secrecy::ExposeSecret;
use toolyard_runtime::{Settings, grpc::Address};
use url::Url;

use crate::{
    access::issuer::IssuerConfig,
    api::about::Links,
    chat::ChatLimits,
    gateway::GATEWAY_PORT,
    llm::{ApiKey, LlmConfig, Provider},
    turn::ToolBudget,
};

/// Leaves room for the notice that a result was cut.
const SMALLEST_RESULT: usize = 256;

pub(crate) struct Config {
    pub(crate) gateway: Address,
    pub(crate) mcp_server: Option<Url>,
    /// `None` selects the built-in planner.
    pub(crate) llm: Option<LlmConfig>,
    pub(crate) chat: ChatLimits,
    pub(crate) upload_bytes: usize,
    pub(crate) approval_timeout: Duration,
    pub(crate) links: Links,
    pub(crate) issuer: Option<IssuerConfig>,
}

impl Config {
    pub(crate) fn read(settings: &Settings) -> Self {
        let result = settings.bytes("TOOLYARD_CHAT_MAX_RESULT_SIZE", 32 << 10);
        if result < SMALLEST_RESULT {
            let problem = format!("must be at least {SMALLEST_RESULT} bytes");
            settings.reject("TOOLYARD_CHAT_MAX_RESULT_SIZE", problem);
        }
        let mcp_server = settings.url("MCP_SERVER_URL");
        let llm = provider(settings).map(|provider| llm(settings, provider));
        let budget = ToolBudget {
            tools: settings.count("TOOLYARD_CHAT_MAX_TOOLS", 64) as u64,
            bytes: settings.bytes("TOOLYARD_CHAT_MAX_TOOLS_SIZE", 64 << 10) as u64,
        };
        let tools = llm.is_some().then_some(budget);
        Self {
            gateway: (settings.optional("TOOLYARD_GATEWAY_ADDRESS"))
                .unwrap_or_else(|| Address::beside(settings, GATEWAY_PORT)),
            mcp_server,
            llm,
            chat: ChatLimits {
                steps: settings.count("TOOLYARD_CHAT_MAX_STEPS", 12),
                time: settings.duration("TOOLYARD_CHAT_TIMEOUT", Duration::from_secs(5 * 60)),
                turns_at_once: settings.count("TOOLYARD_CHAT_MAX_TURNS", 1024),
                history: settings.bytes("TOOLYARD_CHAT_MAX_HISTORY_SIZE", 128 << 10),
                result,
                tools,
            },
            upload_bytes: settings.bytes("TOOLYARD_MAX_DOCUMENT_SIZE", 64 << 20),
            approval_timeout: settings
                .duration("TOOLYARD_APPROVAL_TIMEOUT", Duration::from_secs(60 * 60)),
            links: Links::read(settings),
            issuer: IssuerConfig::read(settings),
        }
    }
}

fn provider(settings: &Settings) -> Option<Provider> {
    match settings.text("LLM_PROVIDER") {
        Some(name) if name.eq_ignore_ascii_case("builtin") => None,
        Some(_) => settings.optional("LLM_PROVIDER"),
        None => [Provider::Gemini, Provider::DeepSeek]
            .into_iter()
            .find(|provider| provider.key_setting().and_then(|name| settings.text(name)).is_some()),
    }
}

fn llm(settings: &Settings, provider: Provider) -> LlmConfig {
    let base_url = settings.url("LLM_BASE_URL");
    let gemini_model = settings.text("GEMINI_MODEL").filter(|_| provider == Provider::Gemini);
    let model = settings.text("LLM_MODEL").or(gemini_model).or(provider.default_model());
    if model.is_none() {
        settings.reject("LLM_MODEL", format!("must be set for the provider {provider}"));
    }
    let temperature = settings.optional("TEMPERATURE");
    if temperature.is_some_and(|value| !(0.0..=2.0).contains(&value)) {
        settings.reject("TEMPERATURE", "must be between 0 and 2");
    }
    LlmConfig {
        provider,
        model: model.unwrap_or_default().to_owned(),
        key: key(settings, provider, base_url.is_some()),
        base_url: base_url.unwrap_or_else(|| provider.default_base_url()),
        temperature,
        max_tokens: settings.count("MAX_TOKENS", 8192).try_into().unwrap_or(u32::MAX),
        retries: settings.parse("TOOLYARD_LLM_RETRIES", 3_u8).into(),
    }
}

fn key(settings: &Settings, provider: Provider, has_base_url: bool) -> Option<ApiKey> {
    // Many servers imitate these two, and a key left in the shell must not reach them.
    let is_imitated = matches!(provider, Provider::OpenAi | Provider::Anthropic) && has_base_url;
    let own_setting = provider.key_setting().filter(|_| !is_imitated);
    let key = [Some("LLM_API_KEY"), own_setting]
        .into_iter()
        .flatten()
        .find_map(|setting| Some(ApiKey { setting, secret: settings.secret(setting)? }));
    match (&key, own_setting) {
        (Some(key), _) if !key.secret.expose_secret().chars().all(|c| c.is_ascii_graphic()) => {
            settings.reject(key.setting, "holds a space or another character that no key has");
        }
        (None, Some(own)) if !has_base_url => {
            settings.reject("LLM_API_KEY", format!("this or {own} must be set for {provider}"));
        }
        _ => {}
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(values: &[(&str, &str)]) -> Settings {
        values
            .iter()
            .fold(Settings::default(), |settings, (name, value)| settings.with(name, value))
    }

    /// The provider, the model, and where the key came from.
    fn choice(values: &[(&str, &str)]) -> Option<String> {
        let settings = settings(values);
        let llm = Config::read(&settings).llm;
        settings.finish().unwrap();
        llm.map(|llm| {
            format!("{} {} {}", llm.provider, llm.model, llm.key.map_or("-", |key| key.setting))
        })
    }

    #[test]
    fn only_two_keys_select_a_provider() {
        let (google, deepseek) = (("GOOGLE_API_KEY", "g"), ("DEEPSEEK_API_KEY", "d"));
        assert_eq!(choice(&[deepseek, google]).unwrap(), "gemini gemini-3.8-flash GOOGLE_API_KEY");
        assert_eq!(choice(&[google, ("GEMINI_MODEL", "m")]).unwrap(), "gemini m GOOGLE_API_KEY");
        assert_eq!(
            choice(&[deepseek, ("GEMINI_MODEL", "m")]).unwrap(),
            "deepseek deepseek-flash DEEPSEEK_API_KEY"
        );
        assert_eq!(choice(&[google, ("LLM_PROVIDER", "builtin")]), None);
        assert_eq!(choice(&[("OPENAI_API_KEY", "o"), ("LLM_API_KEY", "k")]), None);
    }

    #[test]
    fn openais_key_goes_only_to_openai() {
        let openai = [("LLM_PROVIDER", "openai"), ("LLM_MODEL", "m"), ("OPENAI_API_KEY", "o")];
        assert_eq!(choice(&openai).unwrap(), "openai m OPENAI_API_KEY");
        let elsewhere = [&openai[..], &[("LLM_BASE_URL", "http://127.0.0.1:1/v1")]].concat();
        assert_eq!(choice(&elsewhere).unwrap(), "openai m -");
    }

    #[test]
    fn what_a_provider_lacks_is_reported_together() {
        let settings = settings(&[("LLM_PROVIDER", "anthropic"), ("TEMPERATURE", "NaN")]);
        Config::read(&settings);
        let report = settings.finish().unwrap_err().to_string();
        for name in ["LLM_MODEL:", "LLM_API_KEY:", "TEMPERATURE:"] {
            assert!(report.contains(name), "{report}");
        }
    }
}
