//! What a harness provides.

use std::error::Error;
use std::sync::Arc;

use agent_op::{CheckReport, Sink, Toolbox};
use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Why a phase couldn't be carried out. Its text is what the user reads.
pub type PhaseError = Box<dyn Error + Send + Sync>;

/// The phases around an agent's work: init, then work and verify in turns, then commit or rollback.
///
/// Each `async` method is a journaled effect. Once it has returned, it is not called again, even
/// in another process, so whatever a later phase needs belongs in the [`Context`](Self::Context).
/// One that is interrupted is dropped, and called again when the run goes on; only
/// [`commit`](Self::commit) is different. The plain methods are also called during a replay, and
/// must do no IO.
#[async_trait]
pub trait Harness: Send + Sync + 'static {
    /// What init found out or set up. It is stored in the journal, so keep secrets out of it.
    type Context: Serialize + DeserializeOwned + Send + Sync + 'static;

    /// A short name, for people.
    fn name(&self) -> &str;

    /// Prepares for the work. If this fails or is cancelled there is no rollback, so it must leave
    /// nothing behind that matters.
    async fn init(&self, assignment: &Assignment) -> Result<Self::Context, PhaseError>;

    /// The tools for the work.
    fn tools(&self, context: &Self::Context) -> Toolbox;

    /// The system prompt for the work.
    fn system_prompt(&self, context: &Self::Context) -> String;

    /// How many times failed work goes back to the model.
    fn max_retries(&self) -> u32 {
        3
    }

    /// Judges the work. An `Err` means that it couldn't be judged, and ends the run.
    async fn verify(
        &self,
        context: &Self::Context,
        assignment: &Assignment,
    ) -> Result<Verdict, PhaseError>;

    /// Makes verified work take effect. Nothing but a crash interrupts it.
    ///
    /// An error is followed by rollback, unless it is a [`ToolError`](agent_op::ToolError) of kind
    /// `OutcomeUnknown`: then, as after a crash, a person is asked first.
    async fn commit(
        &self,
        context: &Self::Context,
        work: &Verified,
        assignment: &Assignment,
    ) -> Result<Delivery, PhaseError>;

    /// Whether a commit that a crash interrupted may simply be made again.
    fn commit_is_repeatable(&self) -> bool {
        false
    }

    /// Undoes init and the work. It runs exactly when a run ends with init done and commit not done.
    async fn rollback(
        &self,
        context: &Self::Context,
        assignment: &Assignment,
    ) -> Result<(), PhaseError>;

    /// A question that a person must approve before a phase. A denial fails the run.
    fn approval(&self, _before: Before<'_, Self::Context>) -> Option<String> {
        None
    }

    /// Saves the work as it stands at a checkpoint, and gives what [`fork`](Self::fork) needs to
    /// find it.
    async fn snapshot(
        &self,
        _context: &Self::Context,
        _assignment: &Assignment,
    ) -> Result<Value, PhaseError> {
        Ok(Value::Null)
    }

    /// Stands in for init in a run that is forked from another: it makes a context of its own
    /// that starts from `snapshot`, and leaves the parent's alone.
    async fn fork(
        &self,
        _parent: &Self::Context,
        _snapshot: &Value,
        _assignment: &Assignment,
    ) -> Result<Self::Context, PhaseError> {
        Err(format!("the {} harness can't be forked", self.name()).into())
    }
}

/// What a phase is told about its run.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    /// The run's id.
    pub run: Arc<str>,
    /// Which of the run's racing attempts this is, from 0. Each has a context of its own.
    pub attempt: u32,
    /// What the user asked for.
    pub task: Arc<str>,
    /// Lines written here are shown to whoever is watching.
    pub progress: Sink,
    /// Whether a person was asked [`Harness::approval`]'s question before this phase, and agreed.
    pub approved: bool,
}

/// A phase that is about to begin.
#[derive(Debug)]
pub enum Before<'a, Context> {
    /// Init.
    Init,
    /// A verify, in this context.
    Verify(&'a Context),
    /// The commit of this work.
    Commit(&'a Context, &'a Verified),
}

/// What verify found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// What follows.
    pub ruling: Ruling,
    /// The checks that ran, for the trace.
    pub checks: Vec<CheckReport>,
    /// Exactly what was verified, such as a hash, so that commit can deliver that and no other.
    pub evidence: Value,
}

/// What follows from a verify.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    /// The work is committed.
    Pass,
    /// The work can't be trusted without a person, for this reason. It goes to commit, which must
    /// keep it apart. Among racing attempts, it is used only if none passes.
    Review(String),
    /// The model is told this, and tries again if it may.
    Fail(String),
}

impl Verdict {
    /// The work is good.
    pub fn pass() -> Self {
        Ruling::Pass.into()
    }

    /// The work is not good, and `feedback` tells the model why.
    pub fn fail(feedback: impl Into<String>) -> Self {
        Ruling::Fail(feedback.into()).into()
    }
}

impl From<Ruling> for Verdict {
    fn from(ruling: Ruling) -> Self {
        Self { ruling, checks: Vec::new(), evidence: Value::Null }
    }
}

/// Work that verify has let through.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verified {
    /// The model's last words: its account of what it did.
    pub summary: String,
    /// The reason of a [`Ruling::Review`].
    pub review: Option<String>,
    /// The verdict's [`evidence`](Verdict::evidence).
    pub evidence: Value,
}

/// What commit did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    /// How the work stands.
    pub status: Delivered,
    /// The id of the result, if it has one.
    pub commit: Option<String>,
    /// The branch that holds the result, if there is one.
    pub branch: Option<String>,
    /// A short account of what changed, such as a diff stat.
    pub changes: String,
    /// What else the user should know or do.
    pub note: String,
}

/// How delivered work stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivered {
    /// It was verified and committed.
    #[default]
    Committed,
    /// There was nothing to commit.
    NoChange,
    /// It is kept apart for a person to look at.
    NeedsReview,
}
