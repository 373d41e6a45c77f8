//! The turns of a conversation.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::Response;

/// One turn of a conversation. Cloning it copies no text.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// What a person, or the program in their place, says.
    User {
        /// The words.
        text: Arc<str>,
        /// Pictures that go with them.
        images: Arc<[Image]>,
    },
    /// What the model replied.
    Assistant(Response),
    /// The answer to one of the tool calls in the reply before it.
    Tool(ToolResult),
}

impl Message {
    /// A user's message of text alone.
    pub fn user(text: impl Into<Arc<str>>) -> Self {
        Self::User { text: text.into(), images: Arc::default() }
    }
}

impl From<Response> for Message {
    fn from(response: Response) -> Self {
        Self::Assistant(response)
    }
}

impl From<ToolResult> for Message {
    fn from(result: ToolResult) -> Self {
        Self::Tool(result)
    }
}

/// What a model is told about one of its tool calls.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    /// The [`ToolCall::id`](crate::ToolCall::id) that this answers.
    pub call_id: Arc<str>,
    /// The tool's result, or the error's text.
    pub content: Arc<Value>,
    /// Whether the call failed.
    pub is_error: bool,
}

impl ToolResult {
    /// The content as a model reads it: a string as it is, anything else as JSON.
    pub fn text(&self) -> Cow<'_, str> {
        match &*self.content {
            Value::String(text) => Cow::Borrowed(text),
            other => Cow::Owned(other.to_string()),
        }
    }
}

/// A picture in a user's message.
#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: Arc<str>,
    /// The bytes of the file.
    pub data: Arc<[u8]>,
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({}, {} bytes)", self.media_type, self.data.len())
    }
}
