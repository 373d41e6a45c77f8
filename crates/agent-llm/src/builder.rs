//! Setting up a [`Client`].

use std::time::Duration;

use agent_op::Price;
use serde_json::Value;

use crate::http::Limits;
use crate::presets::PRESETS;
use crate::settings::{Overrides, Scope, Settings};
use crate::{Client, SetupError};

/// Parameters that carry the conversation, or on which the cost of a call depends.
const RESERVED: &[&str] = &[
    "input",
    "instructions",
    "max_completion_tokens",
    "max_output_tokens",
    "max_tokens",
    "messages",
    "model",
    "n",
    "n_predict",
    "stream",
    "system",
    "tools",
];

/// Keys, servers, prices and limits for a [`Client`].
///
/// A `scope` is a provider (`"openai"`) or one model (`"chat:qwen3"`). What is set for a model
/// beats what is set for its provider; otherwise the last setting wins.
///
/// ```
/// use agent_llm::Client;
/// use agent_op::{Price, Usd};
///
/// let client = Client::builder()
///     .env()
///     .base_url("chat", "http://127.0.0.1:8080/v1")
///     .context_window("chat:qwen3", 32_768)
///     .price("anthropic:claude-next", Price::per_million(Usd::dollars(4), Usd::dollars(20)))
///     .build()?;
/// assert!(client.check("chat:qwen3")?.loopback);
/// # Ok::<(), agent_llm::SetupError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClientBuilder {
    pub(crate) settings: Settings,
    pub(crate) limits: Limits,
    error: Option<SetupError>,
}

impl ClientBuilder {
    /// Takes the [keys](crate::key_variables), `ANTHROPIC_BASE_URL` and `OPENAI_BASE_URL` from the
    /// environment.
    pub fn env(self) -> Self {
        self.variables(|name| std::env::var(name).ok())
    }

    /// Like [`env`](Self::env), with another source for the variables. A blank one counts as unset.
    pub fn variables(mut self, lookup: impl Fn(&str) -> Option<String>) -> Self {
        let lookup = |name| lookup(name).filter(|value| !value.trim().is_empty());
        for preset in PRESETS {
            if let Some(key) = lookup(preset.key_variable) {
                self = self.key(preset.name, key);
            }
            if let Some(url) = preset.url_variable.and_then(lookup) {
                self = self.base_url(preset.name, url);
            }
        }
        self
    }

    /// Sets the key.
    pub fn key(self, scope: &str, key: impl AsRef<str>) -> Self {
        let key = key.as_ref().trim();
        self.set(scope, |it| it.key = (!key.is_empty()).then(|| key.into()))
    }

    /// Sets the API root, such as `http://127.0.0.1:8080/v1`.
    ///
    /// The scope's key is sent there, unless it is the server of another known provider.
    pub fn base_url(self, scope: &str, url: impl AsRef<str>) -> Self {
        self.set(scope, |it| it.base_url = Some(url.as_ref().into()))
    }

    /// Sets the price, in place of the price table's.
    pub fn price(self, scope: &str, price: Price) -> Self {
        self.set(scope, |it| it.price = Some(price))
    }

    /// Sets the context window, in place of the price table's.
    pub fn context_window(self, scope: &str, tokens: u64) -> Self {
        self.set(scope, |it| it.context_window = Some(tokens))
    }

    /// Sets the output cap for prompts that have none of their own.
    pub fn max_output_tokens(self, scope: &str, tokens: u32) -> Self {
        self.set(scope, |it| it.max_output_tokens = Some(tokens))
    }

    /// Adds a top-level field to each request, in the provider's own terms: `temperature`, say, or
    /// `reasoning`. An object is merged with one of the same name that the client sends.
    pub fn parameter(mut self, scope: &str, name: &str, value: Value) -> Self {
        if RESERVED.contains(&name) {
            self.error.get_or_insert(SetupError::ReservedParameter { name: name.to_owned() });
        }
        self.set(scope, |it| it.parameters.extend([(name.to_owned(), value)]))
    }

    /// Sets how long connecting may take. The default is 15 seconds.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.limits.connect = timeout;
        self
    }

    /// Sets how long a server may stay silent. The default is 5 minutes, since models may think
    /// without a word.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.limits.idle = timeout;
        self
    }

    /// Sets how long one call may take, however lively. The default is an hour.
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.limits.call = timeout;
        self
    }

    /// Sets how many calls may be open at once; the rest wait their turn. The default is 1,024, or
    /// a third of the process's limit on open files if that is less.
    pub fn max_open_calls(mut self, calls: usize) -> Self {
        self.limits.open_calls = calls;
        self
    }

    /// Makes the client. This loads nothing and connects to nothing.
    ///
    /// # Errors
    ///
    /// If a scope names no provider, or a parameter is reserved. [`Client::check`] finds what is
    /// wrong for one model.
    pub fn build(self) -> Result<Client, SetupError> {
        match self.error {
            Some(error) => Err(error),
            None => Ok(Client::new(self.settings, self.limits)),
        }
    }

    fn set(mut self, scope: &str, change: impl FnOnce(&mut Overrides)) -> Self {
        match Scope::parse(scope) {
            Ok(scope) => change(self.settings.edit(scope)),
            Err(error) => self.error = self.error.or(Some(error)),
        }
        self
    }
}
