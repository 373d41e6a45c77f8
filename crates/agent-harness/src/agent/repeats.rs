//! Noticing a model that goes round in circles.

use std::collections::VecDeque;
use std::sync::Arc;

use agent_op::{ToolCall, ToolResult};

/// The longest cycle of turns that is noticed.
const LONGEST_CYCLE: usize = 4;
/// A cycle that has run this many times is pointed out.
const ROUNDS_TO_WARN: usize = 3;
/// A cycle that has run this many times ends the run.
const ROUNDS_TO_STOP: usize = 5;

#[derive(Default)]
pub(super) struct Repeats {
    /// The latest turns, newest first.
    recent: VecDeque<Turn>,
    /// At index `i`: how many turns in a row have equalled the turn `i + 1` before them.
    streaks: [usize; LONGEST_CYCLE],
}

pub(super) enum Progress {
    Moving,
    /// Reported once for each cycle.
    Circling,
    Stuck,
}

struct Turn {
    calls: Arc<[ToolCall]>,
    results: Vec<ToolResult>,
}

impl Repeats {
    pub(super) fn note(&mut self, calls: &Arc<[ToolCall]>, results: Vec<ToolResult>) -> Progress {
        let turn = Turn { calls: Arc::clone(calls), results };
        for (streak, earlier) in self.streaks.iter_mut().zip(&self.recent) {
            *streak = if turn.repeats(earlier) { *streak + 1 } else { 0 };
        }
        self.recent.truncate(LONGEST_CYCLE - 1);
        self.recent.push_front(turn);

        let streak_for = |rounds: usize, length: usize| (rounds - 1) * length;
        let mut cycles = (1..).zip(self.streaks);
        match cycles.find(|&(length, streak)| streak >= streak_for(ROUNDS_TO_WARN, length)) {
            Some((length, streak)) if streak >= streak_for(ROUNDS_TO_STOP, length) => {
                Progress::Stuck
            }
            Some((length, streak)) if streak == streak_for(ROUNDS_TO_WARN, length) => {
                Progress::Circling
            }
            _ => Progress::Moving,
        }
    }
}

impl Turn {
    /// Ids aside. A result that differs is news, so polling is not a repeat.
    fn repeats(&self, other: &Self) -> bool {
        fn parts(turn: &Turn) -> impl Iterator<Item = impl PartialEq> {
            let pairs = turn.calls.iter().zip(&turn.results);
            pairs.map(|(call, result)| (&call.name, &call.arguments, &result.content))
        }
        parts(self).eq(parts(other))
    }
}
