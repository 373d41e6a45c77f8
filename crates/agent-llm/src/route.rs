//! From a model's name to its server, wire format and key.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::IpAddr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use agent_op::{Model, ModelInfo};
use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use crate::presets::{CHAT, Dialect, Preset};
use crate::settings::{Scope, Settings};
use crate::wire::Wire;
use crate::{SetupError, catalog};

/// A shorter key is a placeholder, and hiding it would garble ordinary words.
const SHORTEST_SECRET: usize = 6;

/// Where the calls of one model go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// The model's full name, with a default filled in.
    pub model: Model,
    /// The URL that requests are sent to, without any password or query.
    pub url: String,
    /// Whether the server is on this machine. It may be a gateway, and the model billed.
    pub loopback: bool,
}

/// All that is fixed about the calls of one model.
pub(crate) struct Route {
    pub(crate) endpoint: Endpoint,
    pub(crate) url: Url,
    pub(crate) wire: Wire,
    /// The provider whose server this is, as far as can be told.
    pub(crate) server: &'static Preset,
    /// Whether the URL shows that it is, and not some server that imitates it.
    pub(crate) hosted: bool,
    /// Whether Mistral's rules for ids and for the order of turns apply. They are its tokenizer's,
    /// so they follow its models to other servers.
    pub(crate) mistral: bool,
    /// The model's name as its server knows it.
    pub(crate) name: String,
    pub(crate) parameters: Map<String, Value>,
    /// Marks reasoning as this server's and this model's. Behind a gateway, another model may well
    /// be another company's server.
    pub(crate) origin: String,
    /// Equal for two routes only if they encode every prompt alike.
    pub(crate) encoding: u64,
    /// The variable that the key in use is read from.
    pub(crate) key_variable: &'static str,
    /// Set once the server has shown that its connections can't be used twice.
    pub(crate) hangs_up: AtomicBool,
    key: Option<SecretString>,
    headers: Result<HeaderMap, SetupError>,
    given: catalog::Given,
    info: OnceLock<ModelInfo>,
}

impl Route {
    pub(crate) fn resolve(model: &Model, settings: &Settings) -> Result<Self, SetupError> {
        let Scope { preset, model: name } = Scope::parse(model.as_str())?;
        let provider = preset.name;
        let name = name.or(preset.default_model).ok_or(SetupError::NoModelName { provider })?;
        let scope = Scope { preset, model: Some(name) };

        let base = settings.layers(scope).find_map(|it| it.base_url.as_ref());
        let base = base.map(ExposeSecret::expose_secret).or(preset.base_url);
        let url = request_url(base.ok_or(SetupError::NoBaseUrl { provider })?, preset)
            .ok_or(SetupError::InvalidBaseUrl { provider })?;
        let host = Preset::hosting(&url);
        let server = host.unwrap_or(preset);

        // The key of `chat` belongs to no company, so it may go wherever `chat` points.
        let generic = preset.name == CHAT.name && settings.key(preset).is_some();
        let owner = if generic { preset } else { server };
        let key = settings.exactly(scope).and_then(|it| it.key.as_ref()).or(settings.key(owner));
        let (provider, variable) = (owner.name, owner.key_variable);
        let headers = match key {
            None if host.is_some() => Err(SetupError::MissingKey { provider, variable }),
            key => headers(preset.wire, server.dialect, key.map(ExposeSecret::expose_secret))
                .ok_or(SetupError::InvalidKey { provider, variable }),
        };

        let endpoint = Endpoint {
            model: format!("{}:{name}", preset.name).into(),
            url: format!("{}{}", url.origin().ascii_serialization(), url.path()),
            loopback: is_loopback(&url),
        };
        let origin = format!("{} {name}", endpoint.url);
        let parameters: Map<_, _> =
            settings.layers(scope).rev().flat_map(|it| it.parameters.clone()).collect();
        let mut encoding = DefaultHasher::new();
        (&origin, server.dialect, &parameters).hash(&mut encoding);
        Ok(Self {
            endpoint,
            url,
            wire: preset.wire,
            server,
            hosted: host.is_some(),
            mistral: server.dialect == Dialect::Mistral || name.to_lowercase().contains("stral"),
            name: name.to_owned(),
            parameters,
            origin,
            encoding: encoding.finish(),
            key_variable: variable,
            hangs_up: AtomicBool::new(false),
            key: key.cloned(),
            headers,
            given: catalog::Given {
                price: settings.layers(scope).find_map(|it| it.price.clone()),
                context_window: settings.layers(scope).find_map(|it| it.context_window),
                max_output_tokens: settings.layers(scope).find_map(|it| it.max_output_tokens),
            },
            info: OnceLock::new(),
        })
    }

    /// The headers of a request. A model without its key can still be described.
    pub(crate) fn headers(&self) -> Result<HeaderMap, SetupError> {
        self.headers.clone()
    }

    pub(crate) fn info(&self) -> &ModelInfo {
        self.info.get_or_init(|| catalog::describe(self, &self.given))
    }

    /// Whether the server is known to hold a model to a strict schema. Imitators take the field,
    /// and may ignore it.
    pub(crate) fn enforces_schemas(&self) -> bool {
        self.hosted
            && matches!(self.server.dialect, Dialect::Anthropic | Dialect::Azure | Dialect::OpenAi)
    }

    /// Takes the route's secrets out of text that a server wrote.
    pub(crate) fn redact(&self, text: &str) -> String {
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        let query = self.url.query().into_iter().flat_map(|query| query.split('&'));
        let in_query = query.filter_map(|pair| pair.split_once('='));
        let in_query = in_query.filter(|(name, _)| *name != "api-version").map(|(_, value)| value);
        (key.into_iter().chain(self.url.password()).chain(in_query))
            .filter(|secret| secret.len() >= SHORTEST_SECRET)
            .fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }
}

/// Accepts an API root with or without its last slash, or the whole URL of the endpoint.
fn request_url(base: &str, preset: &Preset) -> Option<Url> {
    let mut url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let path = preset.wire.path();
    let root = url.path().trim_end_matches('/');
    let root = root.strip_suffix(path).unwrap_or(root);
    // These two providers' own tools take a root without the version.
    let versioned = matches!(preset.dialect, Dialect::Anthropic | Dialect::Ollama);
    let version = if versioned && !root.ends_with("/v1") { "/v1" } else { "" };
    url.set_path(&format!("{root}{version}{path}"));
    Some(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().map(|it| it.to_canonical());
    // Servers print 0.0.0.0 as their address, and connecting to it reaches this machine.
    host == "localhost" || address.is_ok_and(|it| it.is_loopback() || it.is_unspecified())
}

/// `None` if the key can't be a header's value.
fn headers(wire: Wire, dialect: Dialect, key: Option<&str>) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if wire == Wire::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    let Some(key) = key else { return Some(headers) };
    let (name, value) = match (wire, dialect) {
        (Wire::Anthropic, Dialect::OpenRouter | Dialect::Ollama) => bearer(key),
        (Wire::Anthropic, _) => ("x-api-key", key.to_owned()),
        (_, Dialect::Azure) => ("api-key", key.to_owned()),
        _ => bearer(key),
    };
    let mut value = HeaderValue::try_from(value).ok().filter(|_| key.is_ascii())?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Some(headers)
}

fn bearer(key: &str) -> (&'static str, String) {
    ("authorization", format!("Bearer {key}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Client;

    /// Every key is set, to the name of its variable.
    fn route(model: &str, base_url: &str, unset: &str) -> Route {
        let variable =
            |name: &str| (name.ends_with("KEY") && name != unset).then(|| name.to_owned());
        let builder = Client::builder().variables(variable).base_url(model, base_url);
        Route::resolve(&model.into(), &builder.settings).unwrap()
    }

    #[test]
    fn a_providers_server_gets_no_other_providers_key() {
        let azure = "https://mine.openai.azure.com/openai/v1";
        for (model, base_url, unset, header, value) in [
            ("anthropic:m", "https://api.anthropic.com", "", "x-api-key", "ANTHROPIC_API_KEY"),
            (
                "anthropic:m",
                "https://api.deepseek.com/anthropic",
                "",
                "x-api-key",
                "DEEPSEEK_API_KEY",
            ),
            (
                "openai:m",
                "https://OpenRouter.ai/api/v1",
                "",
                "authorization",
                "Bearer OPENROUTER_API_KEY",
            ),
            ("openai:m", azure, "", "api-key", "AZURE_OPENAI_API_KEY"),
            (
                "chat:m",
                "https://api.groq.com/openai/v1",
                "",
                "authorization",
                "Bearer BELAY_API_KEY",
            ),
            (
                "chat:m",
                "https://api.groq.com/openai/v1",
                "BELAY_API_KEY",
                "authorization",
                "Bearer GROQ_API_KEY",
            ),
            ("chat:m", "https://notgroq.com/v1", "BELAY_API_KEY", "authorization", ""),
            ("chat:m", "https://api.groq.com.example/v1", "BELAY_API_KEY", "authorization", ""),
        ] {
            let headers = route(model, base_url, unset).headers().unwrap();
            let keys = headers.iter().filter(|(_, value)| value.is_sensitive());
            let keys: Vec<_> =
                keys.map(|(name, it)| (name.as_str(), it.to_str().unwrap())).collect();
            assert_eq!(keys, Vec::from_iter((!value.is_empty()).then_some((header, value))));
        }
    }

    #[test]
    fn a_known_server_is_spoken_to_in_its_own_dialect() {
        let cap_field = |url| Wire::Chat.cap_field(&route("chat:m", url, ""));
        assert_eq!(cap_field("https://api.openai.com/v1"), "max_completion_tokens");
        assert_eq!(cap_field("https://api.mistral.ai/v1"), "max_tokens");
        assert!(route("anthropic:m", "https://api.anthropic.com", "").enforces_schemas());
        assert!(!route("anthropic:m", "https://api.deepseek.com/anthropic", "").enforces_schemas());
    }
}
