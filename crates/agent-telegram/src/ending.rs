//! One sitting of a run, and what it comes to.

use agent_interp::Record;
use agent_journal::{RunId, State, Store};
use agent_op::{CheckReport, Event, Exhausted, Pause, Spend};

use crate::{Runner, RunnerError, Sitting, Standing};

/// How a run stands when it has paused or ended.
pub(crate) struct Ending {
    pub(crate) standing: Standing,
    pub(crate) spend: Spend,
    /// Those of the last verify.
    pub(crate) checks: Vec<CheckReport>,
    /// The limit that it last paused at.
    pub(crate) reached: Option<Exhausted>,
    pub(crate) unread: Vec<String>,
}

/// Drives the run, unless it ended and the bot died before it could say so.
pub(crate) async fn sit(
    runner: &dyn Runner,
    store: &Store,
    run: &RunId,
    sitting: Sitting,
) -> Result<Ending, RunnerError> {
    let unread = match store.info(run)?.state {
        State::Ended => Vec::new(),
        _ => runner.drive(store.claim(run)?, sitting).await?,
    };
    let info = store.info(run)?;
    let standing = runner.look_up(&info).await?;
    let (mut checks, mut reached) = (Vec::new(), None);
    for event in store.records(run)?.iter().flat_map(Record::events) {
        match event {
            Event::Phase(phase) if phase == "verify" => checks.clear(),
            Event::Check(check) => checks.push(check.clone()),
            Event::Suspended(Pause::Exhausted(limit)) => reached = Some(*limit),
            _ => {}
        }
    }
    Ok(Ending { standing, spend: info.spend, checks, reached, unread })
}
