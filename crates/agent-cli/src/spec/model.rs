//! A model as a run was set up to call it.

use agent_llm::{Client, Endpoint, SetupError};
use agent_op::{Model, Price, Usd};
use anyhow::{Context, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::{Config, variable};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ModelSpec {
    pub(crate) name: Model,
    /// Where requests go, without credentials. A resumed run goes on with the same server.
    pub(crate) url: Option<String>,
    /// Whether the real URL has a password or a query, and so must be given again.
    pub(crate) url_is_private: bool,
    #[serde(skip)]
    pub(crate) private_url: Option<String>,
    /// The variable that holds the key, if it isn't the provider's usual one.
    pub(crate) key_variable: Option<String>,
    pub(crate) price: Option<Price>,
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) parameters: Map<String, Value>,
}

impl ModelSpec {
    /// A model of which only the name is known.
    pub(crate) fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            url: None,
            url_is_private: false,
            private_url: None,
            key_variable: None,
            price: None,
            context_window: None,
            max_output_tokens: None,
            parameters: Map::new(),
        }
    }

    /// Whether calls count against the budget.
    pub(crate) fn is_priced(&self) -> bool {
        self.price.as_ref().is_some_and(|price| price.worst_case(1, 1) > Usd::ZERO)
    }

    /// Points the model at `base_url`, or at its provider's own, and checks that it can be called.
    pub(crate) fn locate(&mut self, base_url: Option<String>) -> anyhow::Result<Endpoint> {
        self.private_url = base_url.clone().filter(|url| url.contains(['@', '?']));
        self.url_is_private = self.private_url.is_some();
        self.url = base_url;
        if let Some(name) = &self.key_variable {
            // It isn't repeated, in case it is the key itself.
            let is_set = variable::<String>(name)?.is_some();
            ensure!(is_set, "the variable that `api_key_env` names for {} isn't set", self.name);
        }
        let checked = client(std::slice::from_ref(self))?.check(&self.name);
        let endpoint = checked.map_err(|error| match error {
            SetupError::NoBaseUrl { .. } => anyhow!("{error}; pass --base-url"),
            _ => error.into(),
        })?;
        (self.name, self.url) = (endpoint.model.clone(), Some(endpoint.url.clone()));
        Ok(endpoint)
    }

    /// Makes a stored model ready to be called again. Only a flag moves it to another server.
    pub(crate) fn reconnect(&mut self, config: &Config) -> anyhow::Result<()> {
        let stored = self.url.clone();
        match &config.flags().base_url {
            Some(given) => self.locate(Some(given.clone())).map(drop),
            None if !self.url_is_private => self.locate(stored).map(drop),
            None => {
                let missing = "this run's base URL has a password or a query, which is never \
                               stored; give it again with --base-url";
                self.locate(Some(config.base_url(self.name.as_str())?.context(missing)?))?;
                if self.url != stored || !self.url_is_private {
                    bail!(missing);
                }
                Ok(())
            }
        }
    }

    /// The values that calling this model takes, and that no tool may show.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = String> {
        let key = self.key_variable.as_ref().and_then(|name| std::env::var(name).ok());
        key.into_iter().chain(self.private_url.clone())
    }
}

/// A client for `models`, with the keys that are in the environment.
pub(crate) fn client(models: &[ModelSpec]) -> anyhow::Result<Client> {
    let mut builder = Client::builder().env();
    for model in models {
        let scope = model.name.as_str();
        if let Some(url) = model.private_url.as_ref().or(model.url.as_ref()) {
            builder = builder.base_url(scope, url);
        }
        if let Some(key) = model.key_variable.as_ref().and_then(|name| std::env::var(name).ok()) {
            builder = builder.key(scope, key);
        }
        if let Some(price) = &model.price {
            builder = builder.price(scope, price.clone());
        }
        if let Some(window) = model.context_window {
            builder = builder.context_window(scope, window);
        }
        if let Some(cap) = model.max_output_tokens {
            builder = builder.max_output_tokens(scope, cap.try_into().unwrap_or(u32::MAX));
        }
        for (name, value) in &model.parameters {
            builder = builder.parameter(scope, name, value.clone());
        }
    }
    Ok(builder.build()?)
}
