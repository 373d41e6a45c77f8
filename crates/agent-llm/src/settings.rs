//! What the user has said about providers and models.

use std::collections::BTreeMap;

use agent_op::Price;
use secrecy::SecretString;
use serde_json::{Map, Value};

use crate::SetupError;
use crate::presets::Preset;

/// A provider and, unless the provider alone is meant, one of its models.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) preset: &'static Preset,
    pub(crate) model: Option<&'a str>,
}

impl<'a> Scope<'a> {
    /// Reads `provider` or `provider:name`. The name may hold more colons.
    pub(crate) fn parse(text: &'a str) -> Result<Self, SetupError> {
        let (provider, model) = text.split_once(':').unwrap_or((text, ""));
        let preset = Preset::named(provider.trim())
            .ok_or_else(|| SetupError::UnknownProvider { name: text.to_owned() })?;
        Ok(Self { preset, model: Some(model.trim()).filter(|model| !model.is_empty()) })
    }

    pub(crate) fn provider(preset: &'static Preset) -> Self {
        Self { preset, model: None }
    }

    fn key(self) -> (&'static str, Option<String>) {
        (self.preset.name, self.model.map(str::to_owned))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings(BTreeMap<(&'static str, Option<String>), Overrides>);

#[derive(Clone, Debug, Default)]
pub(crate) struct Overrides {
    pub(crate) key: Option<SecretString>,
    /// Secret, since a URL may hold a password or a key.
    pub(crate) base_url: Option<SecretString>,
    pub(crate) price: Option<Price>,
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<u32>,
    pub(crate) parameters: Map<String, Value>,
}

impl Settings {
    pub(crate) fn edit(&mut self, scope: Scope<'_>) -> &mut Overrides {
        self.0.entry(scope.key()).or_default()
    }

    /// What was set for exactly this scope.
    pub(crate) fn exactly(&self, scope: Scope<'_>) -> Option<&Overrides> {
        self.0.get(&scope.key())
    }

    /// What was set for the model, then what was set for its provider.
    pub(crate) fn layers(&self, scope: Scope<'_>) -> impl DoubleEndedIterator<Item = &Overrides> {
        [self.exactly(scope), self.exactly(Scope::provider(scope.preset))].into_iter().flatten()
    }

    pub(crate) fn key(&self, preset: &'static Preset) -> Option<&SecretString> {
        self.exactly(Scope::provider(preset))?.key.as_ref()
    }
}
