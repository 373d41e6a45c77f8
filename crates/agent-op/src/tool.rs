//! The seam between programs and everything else that they touch.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::prompt::Measure;
use crate::{Sink, ToolCall};

/// Something that a program or a model can call. [`typed_tool`](crate::typed_tool) makes one from
/// a function.
#[async_trait]
pub trait Tool: Send + Sync {
    /// How the tool is described to a model.
    fn spec(&self) -> &ToolSpec;

    /// How the tool may be run. The default assumes the worst: that it is unsafe to repeat.
    fn policy(&self) -> Policy {
        Policy::default()
    }

    /// The tool to call in this one's place once a person has approved a call that it refused with
    /// [`ToolErrorKind::NeedsApproval`]. This must do no IO.
    fn once_approved(&self) -> Option<Arc<dyn Tool>> {
        None
    }

    /// Runs the tool.
    ///
    /// Cancellation drops the future, which must stop whatever it started. What was written to
    /// `progress` is shown live, and its end is kept as the output of a cancelled call.
    async fn call(&self, args: &Value, progress: &Sink) -> Result<Value, ToolError>;
}

/// A tool as a model sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// Up to 64 letters, digits, `_` and `-` suit every provider.
    pub name: Arc<str>,
    /// What the tool does, and when to use it.
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
}

/// What calling a tool does to the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Nothing. Calls may run in parallel, and be repeated.
    ReadOnly,
    /// Something, but a second call does no harm. An interrupted call is made again.
    Repeatable,
    /// Something that must not happen twice. The start of a call is stored before it begins, and
    /// an interrupted call ends in [`ToolErrorKind::OutcomeUnknown`].
    #[default]
    Unrepeatable,
}

/// How a tool may be run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// What a call does to the world.
    pub effect: Effect,
    /// Whether the agent loop asks a person before each of a model's calls.
    pub needs_approval: bool,
    /// Whether cancelling or suspending waits for a call to finish. Keep such calls short.
    pub uninterruptible: bool,
}

impl From<Effect> for Policy {
    fn from(effect: Effect) -> Self {
        Self { effect, ..Self::default() }
    }
}

/// One call of a tool by a program.
#[derive(Clone)]
pub struct ToolRequest {
    /// The tool's name.
    pub name: Arc<str>,
    /// Its arguments.
    pub args: Arc<Value>,
    /// The tool itself. Without it, the interpreter looks the name up in its own toolbox.
    pub handler: Option<Arc<dyn Tool>>,
    /// The model's call, if `args` is exactly what it asked for. The trace and the journal then
    /// refer to the model's reply, and keep no copy of the arguments.
    pub asked_as: Option<ToolCall>,
    /// Whether the call appears in the trace.
    pub traced: bool,
}

impl ToolRequest {
    /// A call of the interpreter's tool of this name.
    pub fn new(name: impl Into<Arc<str>>, args: Value) -> Self {
        Self {
            name: name.into(),
            args: Arc::new(args),
            handler: None,
            asked_as: None,
            traced: true,
        }
    }

    /// A call of a tool that the program holds.
    pub fn to(tool: Arc<dyn Tool>, args: Value) -> Self {
        let name = Arc::clone(&tool.spec().name);
        Self { handler: Some(tool), ..Self::new(name, args) }
    }

    /// A hash of the name and the arguments. It is the same in every process and release.
    pub fn fingerprint(&self) -> u64 {
        let mut measure = Measure::default();
        measure.text(&self.name);
        if self.args.is_string() {
            // Or the string "1" would measure the same as the number.
            measure.text("string");
        }
        measure.json(&self.args);
        measure.hash
    }
}

impl fmt::Debug for ToolRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name, self.args)
    }
}

/// Why a tool call gave no result. The agent loop shows the message to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    /// The class of the error.
    pub kind: ToolErrorKind,
    /// The cause, and what to do instead.
    pub message: String,
}

/// The class of a [`ToolError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolErrorKind {
    /// The tool ran and couldn't do it.
    Failed,
    /// The arguments don't fit the tool's schema.
    InvalidArguments,
    /// There is no tool of that name.
    UnknownTool,
    /// The call was interrupted and is unsafe to repeat. It may or may not have taken effect.
    OutcomeUnknown,
    /// The tool did nothing, and found that it needs a person's word. See [`Tool::once_approved`].
    NeedsApproval,
}

impl ToolError {
    /// An error of any kind.
    pub fn new(kind: ToolErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// The tool ran and couldn't do it. This fits `map_err`.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(ToolErrorKind::Failed, message)
    }

    /// The arguments couldn't be read. This fits `map_err`.
    pub fn invalid_arguments(cause: impl fmt::Display) -> Self {
        Self::new(ToolErrorKind::InvalidArguments, format!("invalid arguments: {cause}"))
    }

    /// There is no tool called `name` among `known`.
    pub fn unknown_tool<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        Self::new(ToolErrorKind::UnknownTool, format!("no tool is named {name:?}; tools: {known}"))
    }
}
