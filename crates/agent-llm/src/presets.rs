//! The providers that can be named, and what is particular to each.

use reqwest::Url;

use crate::wire::Wire;

/// The environment variables that hold keys. Keep them from any program that a model can run.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|preset| preset.key_variable)
}

#[derive(Debug)]
pub(crate) struct Preset {
    pub(crate) name: &'static str,
    pub(crate) wire: Wire,
    pub(crate) base_url: Option<&'static str>,
    /// The provider's own domains. There its key is required, and no other provider's is sent.
    pub(crate) domains: &'static [&'static str],
    pub(crate) key_variable: &'static str,
    /// The variable in which the provider's own SDK looks for a gateway. Whoever sets it may keep
    /// the gateway's key in `key_variable`, so ignoring it would send that key astray.
    pub(crate) url_variable: Option<&'static str>,
    pub(crate) default_model: Option<&'static str>,
    pub(crate) max_output_tokens: u32,
    pub(crate) dialect: Dialect,
}

/// Whose deviations from a wire format a request must allow for. Replies are read alike for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    Plain,
    Anthropic,
    Azure,
    DeepSeek,
    Gemini,
    Groq,
    Mistral,
    Ollama,
    OpenAi,
    OpenRouter,
}

/// Any Chat Completions server.
pub(crate) const CHAT: Preset = Preset {
    name: "chat",
    wire: Wire::Chat,
    base_url: None,
    domains: &[],
    key_variable: "BELAY_API_KEY",
    url_variable: None,
    default_model: None,
    max_output_tokens: 8_192,
    dialect: Dialect::Plain,
};

/// In order of preference for the default model.
pub(crate) static PRESETS: &[Preset] = &[
    Preset {
        name: "anthropic",
        wire: Wire::Anthropic,
        base_url: Some("https://api.anthropic.com/v1"),
        domains: &["anthropic.com"],
        key_variable: "ANTHROPIC_API_KEY",
        url_variable: Some("ANTHROPIC_BASE_URL"),
        default_model: Some("claude-sonnet-5-5"),
        max_output_tokens: 32_000,
        dialect: Dialect::Anthropic,
    },
    Preset {
        name: "openai",
        wire: Wire::Responses,
        base_url: Some("https://api.openai.com/v1"),
        domains: &["openai.com"],
        key_variable: "OPENAI_API_KEY",
        url_variable: Some("OPENAI_BASE_URL"),
        default_model: Some("gpt-6.1-sol"),
        max_output_tokens: 32_000,
        dialect: Dialect::OpenAi,
    },
    Preset {
        name: "openrouter",
        base_url: Some("https://openrouter.ai/api/v1"),
        domains: &["openrouter.ai"],
        key_variable: "OPENROUTER_API_KEY",
        default_model: Some("anthropic/claude-sonnet-5.5"),
        max_output_tokens: 16_384,
        dialect: Dialect::OpenRouter,
        ..CHAT
    },
    Preset {
        name: "gemini",
        base_url: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
        domains: &["generativelanguage.googleapis.com"],
        key_variable: "GEMINI_API_KEY",
        default_model: Some("gemini-3.8-flash"),
        max_output_tokens: 32_000,
        dialect: Dialect::Gemini,
        ..CHAT
    },
    Preset {
        name: "deepseek",
        base_url: Some("https://api.deepseek.com/v1"),
        domains: &["deepseek.com"],
        key_variable: "DEEPSEEK_API_KEY",
        default_model: Some("deepseek-v4-pro"),
        max_output_tokens: 32_000,
        dialect: Dialect::DeepSeek,
        ..CHAT
    },
    Preset {
        name: "mistral",
        base_url: Some("https://api.mistral.ai/v1"),
        domains: &["mistral.ai"],
        key_variable: "MISTRAL_API_KEY",
        default_model: Some("mistral-medium-3-5"),
        max_output_tokens: 16_384,
        dialect: Dialect::Mistral,
        ..CHAT
    },
    Preset {
        name: "groq",
        base_url: Some("https://api.groq.com/openai/v1"),
        domains: &["groq.com"],
        key_variable: "GROQ_API_KEY",
        default_model: Some("openai/gpt-oss-120b"),
        dialect: Dialect::Groq,
        ..CHAT
    },
    Preset {
        name: "azure",
        wire: Wire::Responses,
        domains: &["openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"],
        key_variable: "AZURE_OPENAI_API_KEY",
        max_output_tokens: 16_384,
        dialect: Dialect::Azure,
        ..CHAT
    },
    Preset {
        name: "ollama",
        base_url: Some("http://127.0.0.1:11434/v1"),
        domains: &["ollama.com"],
        key_variable: "OLLAMA_API_KEY",
        dialect: Dialect::Ollama,
        ..CHAT
    },
    CHAT,
];

impl Preset {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    /// The provider whose own server `url` is.
    pub(crate) fn hosting(url: &Url) -> Option<&'static Self> {
        let host = url.domain()?.trim_end_matches('.');
        let within = |domain: &&str| {
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        PRESETS.iter().find(|preset| preset.domains.iter().any(within))
    }
}
