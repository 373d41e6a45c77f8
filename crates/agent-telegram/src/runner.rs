//! What a bot needs from the program around it.

use std::sync::Arc;
use std::time::Duration;

use agent_harness::{Delivery, Status};
use agent_interp::{Handle, Live};
use agent_journal::{NewRun, Run, RunInfo};
use agent_op::{Budget, Exhausted};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};

/// Why a [`Runner`] couldn't do its part. The chat is shown its text.
pub type RunnerError = Box<dyn std::error::Error + Send + Sync>;

/// Says what a bot's runs are, and makes them go.
///
/// The bot creates each run itself, under an id that it stored with the message. That is why no
/// crash starts a task twice, and why describing a run is apart from driving it.
#[async_trait]
pub trait Runner: Send + Sync + 'static {
    /// The names that `/repo` picks among; the first is the default. With none, each task's
    /// repository is the empty string.
    fn repositories(&self) -> Vec<String>;

    /// Describes the run for a task. It must change nothing, since a restart may repeat it.
    async fn plan(&self, repository: &str, task: &str) -> Result<NewRun, RunnerError>;

    /// Starts `run`, or goes on with it, until it is [paused](Run::pause) or [ended](Run::end).
    ///
    /// The interpreter must be [attended](agent_interp::Interpreter::attended), and have the
    /// sitting's handle, observer and limits; `run` must [listen](Run::listen) to that handle.
    /// Returns the steering that the run ended without reading. After an error, the run can be
    /// resumed from the chat.
    async fn drive(&self, run: Run, sitting: Sitting) -> Result<Vec<String>, RunnerError>;

    /// Looks up a run that is paused or has ended, perhaps in another process.
    async fn look_up(&self, run: &RunInfo) -> Result<Standing, RunnerError>;
}

/// What ties one stretch of a run to its chat.
pub struct Sitting {
    /// Carries what the chat says, and the interruption when the bot shuts down.
    pub handle: Handle,
    /// Keeps the status message current, and passes on the run's questions.
    pub observer: Arc<dyn Fn(Live<'_>) + Send + Sync>,
    /// New totals, if someone has raised them. Otherwise the run keeps its own.
    pub limits: Option<Limits>,
    /// Whether the run has been told to stop, and so will call no model and no tool.
    pub stopping: bool,
}

/// The totals at which a run pauses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Money and tokens.
    pub budget: Budget,
    /// Running time.
    pub time: Option<Duration>,
}

impl Limits {
    /// These limits, with the one that was reached doubled.
    pub(crate) fn doubled(mut self, reached: Exhausted) -> Self {
        let Budget { cost, tokens } = &mut self.budget;
        match reached {
            Exhausted::Cost => *cost = cost.map(|cost| cost.saturating_add(cost)),
            Exhausted::Tokens => *tokens = tokens.map(|tokens| tokens.saturating_mul(2)),
            Exhausted::Time => self.time = self.time.map(|time| time.saturating_mul(2)),
        }
        self
    }
}

/// How a run stands. Its checks and its cost are read from the store.
#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    /// In a word.
    pub status: Status,
    /// The model's account of its work, or why the run failed or is paused.
    pub summary: String,
    /// What commit did. The default if the run didn't get that far.
    pub delivery: Delivery,
    /// The change as a unified diff, or nothing.
    pub diff: String,
    /// The limits that it is under.
    pub limits: Limits,
}
