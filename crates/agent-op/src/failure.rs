//! Why a program failed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Model, ModelError, ToolError};

/// Why a program failed. [`attempt`](crate::attempt) turns one into a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Failure {
    /// The program gave up, for this reason.
    #[error("{0}")]
    Message(String),
    /// A model call failed, and retrying can't help or didn't.
    #[error("{0}")]
    Model(Box<ModelError>),
    /// A tool call failed.
    #[error("{name}: {error}")]
    Tool {
        /// The tool.
        name: Arc<str>,
        /// What went wrong.
        error: ToolError,
    },
    /// A model's replies never matched the schema of [`infer_as`](crate::infer_as).
    #[error("the model's reply doesn't match the schema: {0}")]
    InvalidOutput(String),
    /// A [`put`](crate::put) would have lost another's update.
    #[error("the state changed between `get` and `put`; use `modify`, or read it again")]
    Conflict,
    /// The run would wait for a lock on shared state that it holds itself.
    #[error("this run would wait for a lock on shared state that it already holds")]
    WouldDeadlock,
    /// A cost ceiling can't be kept for a model with no price.
    #[error(
        "{0} has no known price, so a cost budget can't be kept; give its price, or limit tokens alone"
    )]
    UnknownPrice(Model),
    /// [`race`](crate::race) was given no programs.
    #[error("`race` needs at least one program")]
    EmptyRace,
    /// Branches and scopes are nested deeper than the interpreter allows.
    #[error("programs are nested more than {0} deep; look for a recursion that doesn't end")]
    TooDeep(u32),
    /// A [`program`](crate::program) awaited something other than `cx.run`.
    #[error("a `program` may await only `cx.run(..)`; put IO in a tool or an `effect`")]
    ForeignFuture,
    /// An interpreter gave a continuation the result of another program.
    #[error("the interpreter gave a continuation a value of the wrong type")]
    WrongValue,
    /// A tool, a provider or the program panicked. This ends the whole run.
    #[error("panicked: {0}")]
    Panic(String),
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Self::Message(message.to_owned())
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::Model(Box::new(error))
    }
}
