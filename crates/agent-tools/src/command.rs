//! A command to run, and what came of it.

use std::io;
use std::time::Duration;

use agent_op::Sink;

use crate::Unavailable;

/// A shell command line for [`Place::run`](crate::Place::run). It runs in `bash`, or in `sh` where
/// there is none, with no terminal.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Command {
    pub(crate) line: String,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) stdin: Option<Vec<u8>>,
    pub(crate) timeout: Option<Duration>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only the sandbox reads it"))]
    pub(crate) network: Option<bool>,
    pub(crate) progress: Sink,
    pub(crate) limit: Option<usize>,
    pub(crate) separate_stdout: bool,
    pub(crate) trusted: bool,
    pub(crate) approved: bool,
}

impl Command {
    /// A command with no input and no timeout.
    pub fn new(line: impl Into<String>) -> Self {
        Self { line: line.into(), ..Self::default() }
    }

    /// Sets a variable. This and [`stdin`](Self::stdin) are the safe ways to hand over text.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Gives the command input, which it need not read.
    pub fn stdin(self, data: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(data.into()), ..self }
    }

    /// Kills the command after this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Overrides [`Place::network`](crate::Place::network).
    pub fn network(self, network: bool) -> Self {
        Self { network: Some(network), ..self }
    }

    /// Sends all output, redacted, to `progress` as it comes.
    pub fn progress(self, progress: Sink) -> Self {
        Self { progress, ..self }
    }

    /// Overrides [`Place::output_limit`](crate::Place::output_limit).
    pub fn limit(self, bytes: usize) -> Self {
        Self { limit: Some(bytes), ..self }
    }

    /// Collects standard output in [`Output::stdout`], and not in [`Output::text`].
    pub fn separate_stdout(self) -> Self {
        Self { separate_stdout: true, ..self }
    }

    /// Runs outside the sandbox, with every variable of this process that holds none of the place's
    /// secrets. This is for commands that the user wrote, and that run nothing a model wrote.
    pub fn trusted(self) -> Self {
        Self { trusted: true, ..self }
    }

    /// Says that a person allowed the command, so it may run even if this machine has no sandbox.
    pub fn approved(self) -> Self {
        Self { approved: true, ..self }
    }
}

/// How a command ended, and what it printed. Text is redacted, and past the limit only its start and
/// end are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// The exit code, which is 128 + N after signal N. A command that timed out has none.
    pub code: Option<i32>,
    /// Standard output and error in the order written, then a note if the sandbox seems to have
    /// blocked something.
    pub text: String,
    /// Standard output, after [`Command::separate_stdout`].
    pub stdout: String,
}

impl Output {
    /// Whether the command exited with 0.
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }
}

/// Why a command didn't run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// There is no sandbox, and the command was not [approved](Command::approved).
    #[error("{0}. Approve the command, or pass --no-sandbox to run commands unconfined")]
    NeedsApproval(Unavailable),
    /// The system refused.
    #[error("can't run the command: {0}")]
    Io(#[from] io::Error),
}
