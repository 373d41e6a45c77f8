//! Makes a `limit` inside the program one ceiling over all the attempts.
//!
//! A program can't see what a failed or cancelled call was charged, but the trace can. So each
//! model call notes the limits around it, and the trace is read once, after a conflict.

use std::collections::BTreeMap;

use agent_op::{Budget, Spend, Trace, Usd};

use super::earlier::{Earlier, Path, Slot};

/// What has been spent under one limit by the attempts that have ended.
pub(super) type Meter = Slot<Spend>;

#[derive(Default)]
pub(super) struct Limits {
    /// By their budget.
    meters: Earlier<(Option<Usd>, Option<u64>), Spend>,
    /// The limits around this attempt's model calls, by branch and the trace's length at the call.
    calls: BTreeMap<(Path, usize), Vec<Meter>>,
}

impl Limits {
    /// What is left of a limit, and its meter.
    pub(super) fn open(&mut self, budget: Budget, path: &Path) -> (Budget, Meter) {
        let meter = self.meters.claim((budget.cost, budget.tokens), path);
        let left = budget.less(meter.lock().get_or_insert_default());
        (left, meter)
    }

    pub(super) fn note_call(&mut self, path: Path, trace: &Trace, meters: Vec<Meter>) {
        self.calls.insert((path, trace.len()), meters);
    }

    /// Adds what the last attempt spent to the meters.
    pub(super) fn next_attempt(&mut self, trace: &Trace) {
        for (position, entry) in trace.entries().enumerate() {
            let Some(spend) = entry.event.spend() else { continue };
            // A branch makes one call at a time, so a charge is for the latest that it noted.
            let path = entry.branch.path();
            let mut noted = self.calls.range((path.clone(), 0)..=(path, position));
            for meter in noted.next_back().into_iter().flat_map(|(_, meters)| meters) {
                *meter.lock().get_or_insert_default() += spend;
            }
        }
        self.calls.clear();
        self.meters.next_attempt();
    }
}
