//! Re-deriving a run from its journal.

use agent_op::Op;

use super::record::{Record, Started};
use crate::Report;
use crate::machine::{Input, Machine, Request};

/// Runs `program` on the inputs in `records`, with no model, no tools and no clock.
///
/// The report is the one that the recorded run gave, or would have given if it had been
/// interrupted where the records end.
pub fn replay<S, A>(
    program: Op<S, A>,
    state: S,
    records: Vec<Record>,
) -> Result<Report<A, S>, Divergence>
where
    S: Clone + Send + 'static,
    A: Send + 'static,
{
    let mut machine = Machine::new(program, Some(state));
    catch_up(&mut machine, records)?;
    Ok(machine.into_report().local())
}

/// The first place where a program doesn't do what its journal says. It is never given the reply
/// to another call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the program differs from the one that was recorded, at record {record}{}: expected {expected}, got {got}",
    branch.as_ref().map(|branch| format!(" in branch {branch}")).unwrap_or_default()
)]
pub struct Divergence {
    /// The position in the journal, from 0.
    pub record: usize,
    /// The branch that made the unexpected call, unless that is the root or there was no call.
    pub branch: Option<String>,
    /// What the journal holds.
    pub expected: String,
    /// What the program did.
    pub got: String,
}

pub(crate) fn catch_up<S: Clone + Send + 'static>(
    machine: &mut Machine<S>,
    records: Vec<Record>,
) -> Result<(), Divergence> {
    for (position, record) in records.into_iter().enumerate() {
        let diverged = |branch, expected: Option<String>, got: Option<String>| Divergence {
            record: position,
            branch,
            expected: expected.unwrap_or_else(|| "no call".to_owned()),
            got: got.unwrap_or_else(|| "no call".to_owned()),
        };
        if machine.has_ended() {
            let (expected, got) = ("the run to go on".to_owned(), "its end".to_owned());
            return Err(diverged(None, Some(expected), Some(got)));
        }
        if let Input::Described { model, .. } = &record.input
            && machine.undescribed() != Some(model)
        {
            let got = machine.undescribed().map(|model| format!("a use of {model}"));
            return Err(diverged(None, Some(format!("a use of {model}")), got));
        }
        machine.take(record.at(), record.input);
        let mut recorded = record.started.into_iter();
        for request in machine.requests().drain(..) {
            let (Request::Start { branch, .. }, Some(got)) = (&request, Started::of(&request))
            else {
                continue;
            };
            let expected = recorded.next();
            if expected.as_ref() != Some(&got) {
                let branch = (!branch.is_root()).then(|| branch.to_string());
                return Err(diverged(
                    branch,
                    expected.map(|e| e.to_string()),
                    Some(got.to_string()),
                ));
            }
        }
        if let Some(expected) = recorded.next() {
            return Err(diverged(None, Some(expected.to_string()), None));
        }
        if record.ends && !machine.has_ended() {
            let (expected, got) = ("the run's end".to_owned(), "more work".to_owned());
            return Err(diverged(None, Some(expected), Some(got)));
        }
    }
    Ok(())
}
