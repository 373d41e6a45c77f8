//! When a failed model call is tried again.

use std::time::Duration;

use agent_op::{ModelError, ModelErrorKind};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait than this is not going to serve the run.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);
/// A server that has never answered is more likely misnamed than briefly down.
const RETRIES_BEFORE_CONTACT: u32 = 2;

/// What is known when an attempt has failed.
pub(super) struct Setback<'a> {
    pub(super) error: &'a ModelError,
    pub(super) earlier_failures: u32,
    pub(super) model_has_answered: bool,
    /// Differs between calls and between runs, so that they don't all come back at once.
    pub(super) entropy: u64,
}

impl Setback<'_> {
    /// The wait before the next attempt, if there is to be one.
    pub(super) fn wait(&self, mut retries: u32) -> Option<Duration> {
        if self.error.kind == ModelErrorKind::Unreachable && !self.model_has_answered {
            retries = retries.min(RETRIES_BEFORE_CONTACT);
        }
        if !self.error.retryable || self.earlier_failures >= retries {
            return None;
        }
        let backoff = (FIRST_WAIT * (1 << self.earlier_failures.min(16))).min(LONGEST_BACKOFF);
        let jitter = backoff / 4 * (self.entropy % 1024) as u32 / 1024;
        match self.error.retry_after {
            Some(asked) => (asked <= LONGEST_RETRY_AFTER).then(|| asked + jitter),
            None => Some(backoff - jitter),
        }
    }
}
