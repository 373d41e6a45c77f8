//! Why a write was refused.

use agent_op::{Failure, ToolError};

/// Why a write was refused. Nothing was changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// The caller is inside a run that holds the state's lock, or that the holder is waiting for.
    #[error(
        "this write would wait for a lock on shared state that can't be released until it \
         finishes; return the value from the tool, and let the program write it"
    )]
    WouldDeadlock,
    /// A transaction names one state twice, so one of its two changes would be lost.
    #[error("the transaction names the same state twice; name each one once")]
    SameStateTwice,
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::WouldDeadlock => Self::WouldDeadlock,
            WriteError::SameStateTwice => error.to_string().into(),
        }
    }
}

impl From<WriteError> for ToolError {
    fn from(error: WriteError) -> Self {
        Self::failed(error)
    }
}
