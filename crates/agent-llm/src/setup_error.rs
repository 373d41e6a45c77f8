//! What can be wrong before any request is made.

use agent_op::{ModelError, ModelErrorKind};

use crate::presets::PRESETS;

/// Why a model can't be called as things are set up. Each message gives the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The name doesn't begin with a provider.
    #[error("{name:?} names no provider; write PROVIDER:NAME, with one of {}", providers())]
    UnknownProvider {
        /// The name as it was given.
        name: String,
    },
    /// Only the provider was named, and it has no default model.
    #[error("{provider} has no default model; write {provider}:NAME")]
    NoModelName {
        /// The provider.
        provider: &'static str,
    },
    /// The provider has no server of its own, and none was given.
    #[error("{provider}: models need a base URL, such as http://127.0.0.1:8080/v1")]
    NoBaseUrl {
        /// The provider.
        provider: &'static str,
    },
    /// The base URL can't be used. It isn't repeated here, since it may hold a password.
    #[error(
        "the base URL for {provider} is not an http or https URL; write it like \
         http://127.0.0.1:8080/v1"
    )]
    InvalidBaseUrl {
        /// The provider.
        provider: &'static str,
    },
    /// The server needs a key, and there is none for it.
    #[error("there is no key for {provider}; set {variable}")]
    MissingKey {
        /// The provider whose server it is.
        provider: &'static str,
        /// The environment variable to set.
        variable: &'static str,
    },
    /// The key can't be sent in a header.
    #[error("the key for {provider} holds a character that no key has; set {variable} again")]
    InvalidKey {
        /// The provider whose key it is.
        provider: &'static str,
        /// The environment variable to set.
        variable: &'static str,
    },
    /// A request parameter was given that only the client may set.
    #[error("the client sets the request parameter {name:?} itself; leave it out")]
    ReservedParameter {
        /// The parameter.
        name: String,
    },
}

fn providers() -> String {
    PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ")
}

impl From<SetupError> for ModelError {
    fn from(error: SetupError) -> Self {
        let kind = match error {
            SetupError::MissingKey { .. } | SetupError::InvalidKey { .. } => ModelErrorKind::Auth,
            SetupError::UnknownProvider { .. } | SetupError::NoModelName { .. } => {
                ModelErrorKind::UnknownModel
            }
            _ => ModelErrorKind::InvalidRequest,
        };
        Self::new(kind, error.to_string())
    }
}
