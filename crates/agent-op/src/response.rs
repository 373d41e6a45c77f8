//! What a model answers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ModelError, ModelErrorKind, Usd};

/// One reply of a model. Cloning it copies no text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    /// The visible text, without reasoning. For a refusal, it is the explanation, if any.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub content: Arc<str>,
    /// The calls to make, in order. A call that was cut off is never among them.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub tool_calls: Arc<[ToolCall]>,
    /// Calls that the model did not finish writing. They must not run, and are not sent back.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub cut_off_calls: Arc<[ToolCall]>,
    /// Why the model stopped.
    pub stop: StopReason,
    /// What the provider counted, if it said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// What only the server that made this reply understands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Arc<Native>>,
}

impl Response {
    /// A reply of text alone.
    pub fn says(text: impl Into<Arc<str>>) -> Self {
        Self { content: text.into(), ..Self::default() }
    }

    /// A reply of tool calls alone.
    pub fn calls(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        Self {
            tool_calls: calls.into_iter().collect(),
            stop: StopReason::ToolUse,
            ..Self::default()
        }
    }

    /// A copy of the visible text.
    pub fn text(&self) -> String {
        self.content.to_string()
    }

    /// This reply if it is whole, and an error if it was refused or cut short.
    pub fn whole(self) -> Result<Self, ModelError> {
        let error = match self.stop {
            StopReason::MaxTokens => {
                ModelError::new(ModelErrorKind::Truncated, "the reply reached its output cap")
            }
            StopReason::Refusal => ModelError::new(
                ModelErrorKind::Refusal,
                format!("the model refused to answer. {}", self.content).trim_end(),
            ),
            _ => return Ok(self),
        };
        Err(ModelError { billed: true, usage: self.usage, ..error })
    }
}

/// A model's request to call a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Names the call within its reply; the result repeats it.
    pub id: Arc<str>,
    /// The tool's name.
    pub name: Arc<str>,
    /// JSON text, as the model wrote it. It may be malformed.
    pub arguments: Arc<str>,
}

/// Why a model stopped writing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// It had finished.
    #[default]
    EndTurn,
    /// It wants its tool calls answered.
    ToolUse,
    /// It reached the output cap or the end of its context window.
    MaxTokens,
    /// It, or a filter, declined.
    Refusal,
    /// The server paused a long turn. Sending the reply back continues it.
    Paused,
}

/// A provider's count for one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All input, cache reads and writes included.
    pub input_tokens: u64,
    /// All output, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that was read from the cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_read_tokens: u64,
    /// The part of the input that was written to the cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// The cost, where the provider reports it. It beats the price table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Usd>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Reasoning, signatures and other parts of a reply that go back to its server, and to no other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Native {
    /// Names the server, in a form that the provider chooses.
    pub origin: String,
    /// The [fingerprint](crate::Prompt::fingerprint) of the prompt that was answered. Some servers
    /// refuse reasoning that follows any other.
    pub answered: u64,
    /// The parts, in a form that the provider chooses.
    pub data: Value,
}
