//! What can happen in a run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Budget, Exhausted, Failure, Model, ModelError, Response, Spend, ToolError};

/// One thing that happened. A program [`emit`](crate::emit)s the last five kinds; the interpreter
/// writes the rest.
///
/// Every call that starts ends in exactly one event: finished, failed or cancelled. Replies and
/// results are shared with the conversation, not copied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Event {
    /// An attempt at a model call went out, with this cap on its reply.
    ModelStarted { call: CallId, model: Model, max_output_tokens: u32 },
    /// The reply came, and `spend` was charged for it.
    ModelFinished { call: CallId, response: Response, spend: Spend },
    /// The attempt failed. If there is a `retry_in`, another follows after that wait.
    ModelFailed { call: CallId, error: Box<ModelError>, spend: Spend, retry_in: Option<Duration> },
    /// A tool call began, with `args` as JSON text. If a model asked for it, `asked_as` is its id.
    ToolStarted { call: CallId, name: Arc<str>, args: Arc<str>, asked_as: Option<Arc<str>> },
    /// The tool returned.
    ToolFinished { call: CallId, result: Result<Arc<Value>, ToolError> },
    /// A call was stopped. A model call is charged `spend`; a tool leaves its `output` so far.
    Cancelled { call: CallId, spend: Spend, output: String },
    /// A `limit` aborted its body.
    LimitReached(Exhausted),
    /// A `timeout` of this length cancelled its body.
    TimedOut(Duration),
    /// The branch with this index won a `race`.
    RaceWon(u32),
    /// The clean-up of an `on_abort` failed or ran out of time.
    CleanupFailed(Failure),
    /// The run passed the checkpoint of this name.
    Checkpoint(String),
    /// Steering arrived.
    Steered(Steering),
    /// The program wants a person's approval.
    Asked { call: CallId, question: String },
    /// A person answered.
    Answered { call: CallId, approved: bool },
    /// The run was suspended.
    Suspended(Pause),
    /// The run went on, under this total budget.
    Resumed(Budget),
    /// A harness entered the phase of this name.
    Phase(String),
    /// The model was told this, in the user's turn.
    Said(Arc<str>),
    /// A check ran.
    Check(CheckReport),
    /// A remark for whoever reads the trace.
    Note(String),
    /// An event of the program's own kind.
    Custom { name: String, data: Value },
}

impl Event {
    /// What was charged, if this event ends a call.
    pub fn spend(&self) -> Option<Spend> {
        match self {
            Self::ModelFinished { spend, .. }
            | Self::ModelFailed { spend, .. }
            | Self::Cancelled { spend, .. } => Some(*spend),
            _ => None,
        }
    }
}

/// Names a call or a question within its run. Ids count up in the order of starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CallId(pub u64);

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// What a person sends into a live run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Steering {
    /// Words for the agent.
    Message(String),
    /// End the run, and clean up.
    Cancel,
}

/// Why a run is suspended. Nothing has unwound, and a journaled run can go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    /// It reached its own budget or deadline.
    #[error(transparent)]
    Exhausted(Exhausted),
    /// It needs an approval, and nobody is there.
    #[error("waiting for an approval: {question}")]
    Waiting {
        /// The id to answer.
        call: CallId,
        /// What is asked.
        question: String,
    },
    /// It was interrupted, or its process died.
    #[error("interrupted")]
    Interrupted,
}

/// The outcome of one check of an agent's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckReport {
    /// The command, or what else was checked.
    pub name: String,
    /// Whether it passed.
    pub passed: bool,
    /// What it printed, shortened if it was long.
    pub output: String,
}

/// One line, in which control characters are escaped and long text is shortened.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ModelStarted { call, model, max_output_tokens } => {
                write!(f, "{call} infer {} (cap {max_output_tokens})", Brief(model))
            }
            Self::ModelFinished { call, response, spend } => {
                write!(f, "{call} replied")?;
                if !response.content.is_empty() {
                    write!(f, " \"{}\"", Brief(&response.content))?;
                }
                for tool_call in response.tool_calls.iter() {
                    write!(f, " [{}]", Brief(&tool_call.name))?;
                }
                write!(f, " ({spend})")
            }
            Self::ModelFailed { call, error, spend, retry_in } => {
                write!(f, "{call} failed: {} ({spend})", Brief(error))?;
                retry_in.map_or(Ok(()), |_| f.write_str(", will retry"))
            }
            Self::ToolStarted { call, name, args, .. } => {
                write!(f, "{call} tool {} {}", Brief(name), Brief(args))
            }
            Self::ToolFinished { call, result: Ok(value) } => {
                write!(f, "{call} gave {}", Brief(value))
            }
            Self::ToolFinished { call, result: Err(e) } => write!(f, "{call} failed: {}", Brief(e)),
            Self::Cancelled { call, spend, .. } if spend.estimated => {
                write!(f, "{call} cancelled ({spend})")
            }
            Self::Cancelled { call, .. } => write!(f, "{call} cancelled"),
            Self::LimitReached(exhausted) => write!(f, "limit: {exhausted}"),
            Self::TimedOut(after) => write!(f, "timed out after {after:?}"),
            Self::RaceWon(index) => write!(f, "race won by branch {index}"),
            Self::CleanupFailed(failure) => write!(f, "clean-up failed: {}", Brief(failure)),
            Self::Checkpoint(name) => write!(f, "checkpoint {}", Brief(name)),
            Self::Steered(Steering::Message(text)) => write!(f, "steered: {}", Brief(text)),
            Self::Steered(Steering::Cancel) => f.write_str("told to stop"),
            Self::Asked { call, question } => write!(f, "{call} ask: {}", Brief(question)),
            Self::Answered { call, approved: true } => write!(f, "{call} approved"),
            Self::Answered { call, approved: false } => write!(f, "{call} denied"),
            Self::Suspended(pause) => write!(f, "suspended: {}", Brief(pause)),
            Self::Resumed(_) => f.write_str("resumed"),
            Self::Phase(name) => write!(f, "phase {}", Brief(name)),
            Self::Said(text) => write!(f, "said: {}", Brief(text)),
            Self::Check(CheckReport { name, passed, .. }) => {
                write!(f, "check {}: {}", if *passed { "passed" } else { "failed" }, Brief(name))
            }
            Self::Note(text) => write!(f, "note: {}", Brief(text)),
            Self::Custom { name, data } => write!(f, "{}: {}", Brief(name), Brief(data)),
        }
    }
}

/// Shows the start of a value on one line.
struct Brief<T>(T);

impl<T: fmt::Display> fmt::Display for Brief<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CHARACTERS: usize = 100;
        for (index, character) in self.0.to_string().chars().enumerate() {
            match character {
                _ if index == CHARACTERS => return f.write_str("…"),
                '"' | '\'' | '\\' => write!(f, "{character}")?,
                _ => write!(f, "{}", character.escape_debug())?,
            }
        }
        Ok(())
    }
}
