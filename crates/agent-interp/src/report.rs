//! How a run ended.

use agent_op::{Failure, Pause, Spend, Trace};

use crate::{Divergence, JournalError};

/// What a run leaves behind, however it ended.
#[derive(Debug)]
#[must_use = "the run may have failed"]
pub struct Report<A, S = ()> {
    /// The result, or why there is none.
    pub outcome: Outcome<A>,
    /// The state at the end.
    pub state: S,
    /// Everything that happened, in earlier sittings of a resumed run too.
    pub trace: Trace,
    /// What all its model calls cost.
    pub spend: Spend,
    /// Steering messages that reached a run which ended without reading them.
    pub unread: Vec<String>,
}

/// The result of a run, or why there is none.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome<A> {
    /// The program finished.
    Done(A),
    /// The program failed, and has cleaned up.
    Failed(Failure),
    /// The run was cancelled, and has cleaned up.
    Cancelled,
    /// The run is paused. With a journal, it can go on.
    Suspended(Pause),
    /// The journal stopped the run. Nothing has unwound, and nothing unrecorded was started.
    Halted(Halt),
}

/// Why a journaled run couldn't go on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Halt {
    /// The journal couldn't be read or written.
    #[error(transparent)]
    Journal(#[from] JournalError),
    /// The program is not the one that wrote the journal.
    #[error(transparent)]
    Diverged(#[from] Divergence),
}

/// Any [`Outcome`] but success, as an error.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RunError {
    /// See [`Outcome::Failed`].
    #[error(transparent)]
    Failed(Failure),
    /// See [`Outcome::Cancelled`].
    #[error("the run was cancelled")]
    Cancelled,
    /// See [`Outcome::Suspended`].
    #[error("the run is suspended: {0}")]
    Suspended(Pause),
    /// See [`Outcome::Halted`].
    #[error(transparent)]
    Halted(Halt),
}

impl<A> Outcome<A> {
    /// The result, for use with `?`.
    pub fn into_result(self) -> Result<A, RunError> {
        match self {
            Self::Done(value) => Ok(value),
            Self::Failed(failure) => Err(RunError::Failed(failure)),
            Self::Cancelled => Err(RunError::Cancelled),
            Self::Suspended(pause) => Err(RunError::Suspended(pause)),
            Self::Halted(halt) => Err(RunError::Halted(halt)),
        }
    }
}

impl<A, S> Report<A, S> {
    /// The same report with another state.
    pub fn map_state<T>(self, change: impl FnOnce(S) -> T) -> Report<A, T> {
        let Self { outcome, state, trace, spend, unread } = self;
        Report { outcome, state: change(state), trace, spend, unread }
    }
}
