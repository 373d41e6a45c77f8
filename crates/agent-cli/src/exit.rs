//! Exit codes, and the one place where an error is shown.

use std::fmt;
use std::process::ExitCode;

use agent_harness::Status;
use agent_journal::StoreError;

use crate::output;

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
pub(crate) const INTERRUPTED: u8 = 130;

/// Marks an error as a failure of what was asked for. Any other error is bad usage or config.
#[derive(Debug)]
pub(crate) struct Failed(pub(crate) String);

impl Failed {
    /// This fits `map_err`.
    pub(crate) fn from_error(error: impl fmt::Display) -> Self {
        Self(format!("{error:#}"))
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Failed {}

/// The code for a run that stands at `status`.
pub(crate) fn code(status: Status) -> ExitCode {
    ExitCode::from(match status {
        Status::Committed | Status::NoChange | Status::Answered | Status::Running => 0,
        Status::Failed => FAILED,
        Status::Exhausted | Status::Waiting => 3,
        Status::NeedsReview => 4,
        Status::Interrupted | Status::Cancelled => INTERRUPTED,
    })
}

/// Shows `error`, and gives its code.
pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    use StoreError::{Damaged, Database, Full};
    output::error(format_args!("{error:#}"));
    let broken_store = matches!(error.downcast_ref(), Some(Full | Damaged { .. } | Database(_)));
    ExitCode::from(if broken_store || error.is::<Failed>() { FAILED } else { BAD_USAGE })
}
