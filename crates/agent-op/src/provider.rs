//! The seam between programs and the servers that run models.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Price, Prompt, Response, Usage};

/// Something that answers model calls.
#[async_trait]
pub trait Provider: Send + Sync {
    /// What is known about `model`. It is asked once a run, and journaled.
    fn describe(&self, model: &Model) -> ModelInfo;

    /// Makes exactly one attempt, and writes visible text to `text` as it arrives.
    ///
    /// It must not retry: the interpreter does, so that every attempt is within budget. It must
    /// not let the model write more than the request's cap. Dropping the future ends the call.
    async fn complete(&self, request: &ModelRequest, text: &Sink) -> Result<Response, ModelError>;
}

#[async_trait]
impl<P: Provider + ?Sized> Provider for Arc<P> {
    fn describe(&self, model: &Model) -> ModelInfo {
        (**self).describe(model)
    }

    async fn complete(&self, request: &ModelRequest, text: &Sink) -> Result<Response, ModelError> {
        (**self).complete(request, text).await
    }
}

/// A model's name, usually `provider:name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Model(Arc<str>);

impl Model {
    /// The name as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Model {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<String> for Model {
    fn from(name: String) -> Self {
        Self(name.into())
    }
}

impl From<&Model> for Model {
    fn from(model: &Model) -> Self {
        model.clone()
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A model's price and limits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// `None` means unknown, never free.
    pub price: Option<Price>,
    /// How many tokens of input and output fit together, if known.
    pub context_window: Option<u64>,
    /// The output cap for a prompt that sets none.
    pub max_output_tokens: u32,
}

/// One attempt at a model call.
#[derive(Clone, Debug)]
pub struct ModelRequest {
    /// The model to call.
    pub model: Model,
    /// What it is sent.
    pub prompt: Prompt,
    /// The cap to send. It is the one that was reserved, and overrides the prompt's own.
    pub max_output_tokens: u32,
}

/// Where a call in progress writes text for whoever is watching. The default discards it.
#[derive(Clone, Default)]
pub struct Sink(Option<Arc<Write>>);

type Write = dyn Fn(&str) + Send + Sync;

impl Sink {
    /// A sink that hands each piece to `write`, which must not block for long.
    pub fn new(write: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(write)))
    }

    /// Passes on a piece of text. Pieces are joined as they are, so end a line with `\n`.
    pub fn write(&self, text: &str) {
        if let Some(write) = &self.0 {
            write(text);
        }
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sink").finish_non_exhaustive()
    }
}

/// Why one attempt at a model call failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    /// The class of the error.
    pub kind: ModelErrorKind,
    /// The cause and, where there is one, the remedy. It never holds a key.
    pub message: String,
    /// Whether the same request may succeed later.
    pub retryable: bool,
    /// How long the server asked us to wait.
    pub retry_after: Option<Duration>,
    /// Whether the attempt may have been charged for.
    pub billed: bool,
    /// The final count for a billed attempt. Without it, the worst case is charged.
    pub usage: Option<Usage>,
}

/// The class of a [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The key is missing, wrong or not allowed to do this.
    Auth,
    /// The account is out of credit, or at its spending limit.
    Quota,
    /// Too many requests for now.
    RateLimit,
    /// The server is overloaded or had a fault.
    Overloaded,
    /// The prompt doesn't fit the model's window.
    ContextOverflow,
    /// The model declined to answer.
    Refusal,
    /// The reply reached its output cap.
    Truncated,
    /// The reply stalled, broke off or couldn't be read.
    BrokenStream,
    /// No connection could be made.
    Unreachable,
    /// The server has no such model.
    UnknownModel,
    /// The server rejected the request, or it couldn't be sent.
    InvalidRequest,
}

impl ModelError {
    /// An error with the `retryable` and `billed` that are usual for its kind.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        use ModelErrorKind::{BrokenStream, Overloaded, RateLimit, Unreachable};
        Self {
            kind,
            message: message.into(),
            retryable: matches!(kind, RateLimit | Overloaded | BrokenStream | Unreachable),
            retry_after: None,
            billed: kind == BrokenStream,
            usage: None,
        }
    }
}
