//! One word for how a run stands, as front ends show it.

use std::fmt;

use agent_interp::Outcome;
use agent_op::Pause;
use serde::{Deserialize, Serialize};

use crate::Delivered;

/// How a run stands. It is displayed and serialized in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It is going on now.
    Running,
    /// The work was verified and committed.
    Committed,
    /// The checks pass, and there was nothing to commit.
    NoChange,
    /// The work is kept apart for a person to look at.
    NeedsReview,
    /// An agent with no lifecycle gave its answer.
    Answered,
    /// It failed.
    Failed,
    /// It was stopped for good.
    Cancelled,
    /// It is paused at its budget or deadline.
    Exhausted,
    /// It is paused for an approval.
    Waiting,
    /// It was interrupted, or its process died.
    Interrupted,
}

impl Status {
    /// The status of a run with this outcome. `done` gives that of a run that finished.
    pub fn of<A>(outcome: &Outcome<A>, done: impl FnOnce(&A) -> Self) -> Self {
        match outcome {
            Outcome::Done(result) => done(result),
            Outcome::Failed(_) => Self::Failed,
            Outcome::Cancelled => Self::Cancelled,
            Outcome::Suspended(Pause::Exhausted(_)) => Self::Exhausted,
            Outcome::Suspended(Pause::Waiting { .. }) => Self::Waiting,
            Outcome::Suspended(Pause::Interrupted) | Outcome::Halted(_) => Self::Interrupted,
        }
    }

    /// Whether the run is paused, and can go on from its journal.
    pub fn is_resumable(self) -> bool {
        matches!(self, Self::Exhausted | Self::Waiting | Self::Interrupted)
    }
}

impl From<Delivered> for Status {
    fn from(delivered: Delivered) -> Self {
        match delivered {
            Delivered::Committed => Self::Committed,
            Delivered::NoChange => Self::NoChange,
            Delivered::NeedsReview => Self::NeedsReview,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
