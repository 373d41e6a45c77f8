//! What a run came to: the object that `--json` prints.

use agent_harness::{HarnessResult, MODEL_ERROR, Status};
use agent_interp::{Outcome, Report};
use agent_journal::{RunId, RunInfo};
use agent_op::{Event, Exhausted, Pause, Spend, Trace};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How a run stands, and what it has cost.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct RunResult {
    pub(crate) run: RunId,
    pub(crate) status: Status,
    #[serde(flatten)]
    pub(crate) ending: Ending,
    cost_usd: f64,
    input_tokens: u64,
    output_tokens: u64,
    /// Whether part of the cost is an upper estimate, for a call whose usage never arrived.
    estimated: bool,
    #[serde(skip)]
    pub(crate) spend: Spend,
    pub(crate) kind: String,
    pub(crate) task: String,
    pub(crate) parent: Option<RunId>,
    pub(crate) created: Timestamp,
}

/// What is stored when a run ends or pauses. Its JSON form is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ending {
    /// The answer, the model's account of its work, or why there is neither.
    pub(crate) summary: String,
    pub(crate) commit: Option<String>,
    pub(crate) branch: Option<String>,
    /// A diff stat, or the like.
    pub(crate) changes: String,
    /// What else the user should know or do.
    pub(crate) note: String,
    /// Which ceiling an exhausted run reached.
    pub(crate) exhausted: Option<Exhausted>,
}

/// What a run's program gives.
pub(crate) type Finished = (Status, Ending);

impl RunResult {
    /// The result of a stored run, whether it is going, paused or ended.
    pub(crate) fn of(info: &RunInfo) -> Self {
        let status = Status::deserialize(serde_json::Value::from(info.status.as_str()));
        let ending = Ending::deserialize(&info.result).unwrap_or_default();
        Self::new(info, (status.unwrap_or(Status::Interrupted), ending), info.spend)
    }

    /// The result of a run that was just driven or replayed.
    pub(crate) fn of_report(info: &RunInfo, report: Report<Finished>) -> Self {
        let mut result = Self::new(info, Ending::of(report.outcome), report.spend);
        result.add_notes(&report.trace);
        result
    }

    fn new(info: &RunInfo, (status, ending): Finished, spend: Spend) -> Self {
        Self {
            run: info.id.clone(),
            status,
            ending,
            cost_usd: spend.cost.as_f64(),
            input_tokens: spend.input_tokens,
            output_tokens: spend.output_tokens,
            estimated: spend.estimated,
            spend,
            kind: info.kind.clone(),
            task: info.task.clone(),
            parent: info.parent.clone(),
            created: info.created.try_into().unwrap_or_default(),
        }
    }

    /// Notes what a reader of the result alone must still learn: that a rollback left something
    /// undone, or that the work can be taken up again.
    fn add_notes(&mut self, trace: &Trace) {
        let mut notes = vec![std::mem::take(&mut self.ending.note)];
        let mut is_cut_off = false;
        for event in trace.events() {
            match event {
                Event::CleanupFailed(failure) => notes.push(failure.to_string()),
                Event::Checkpoint(name) => is_cut_off = name == MODEL_ERROR,
                Event::ModelFinished { .. } => is_cut_off = false,
                _ => {}
            }
        }
        if is_cut_off {
            let command = format!("belay fork {} --at {MODEL_ERROR}", self.run);
            notes.push(format!("Its conversation and files are kept. Go on with: {command}"));
        }
        self.ending.note = notes.join("\n").trim().to_owned();
    }
}

impl Ending {
    /// The status and the ending of any outcome.
    fn of(outcome: Outcome<Finished>) -> Finished {
        let status = Status::of(&outcome, |(status, _)| *status);
        let exhausted = match outcome {
            Outcome::Suspended(Pause::Exhausted(ceiling)) => Some(ceiling),
            _ => None,
        };
        outcome.into_result().unwrap_or_else(|error| {
            let summary = match error {
                agent_interp::RunError::Suspended(pause) => pause.to_string(),
                other => other.to_string(),
            };
            (status, Self { summary, exhausted, ..Self::default() })
        })
    }

    /// The ending of a harness run that got as far as a commit.
    pub(crate) fn of_harness(result: HarnessResult) -> Finished {
        let status = result.status();
        let HarnessResult { summary, delivery, .. } = result;
        let agent_harness::Delivery { commit, branch, changes, note, .. } = delivery;
        (status, Self { summary, commit, branch, changes, note, exhausted: None })
    }
}
