//! What is known about a run, and the two ways to show it.

use std::time::Duration;

use agent_op::{Budget, Event, Spend, Trace};

use crate::{page, printable, transcript};

/// A run's trace, with the facts that a trace doesn't hold. What is empty isn't shown.
#[derive(Clone, Copy, Debug)]
pub struct Account<'a> {
    /// What happened.
    pub trace: &'a Trace,
    /// What the run was for, such as its task. Only its start is shown.
    pub title: &'a str,
    /// One word, such as `committed` or `failed`.
    pub status: &'a str,
    /// The result, or why there is none.
    pub summary: &'a str,
    /// Labels and their values, such as the run's id and its model.
    pub facts: &'a [(&'a str, String)],
    /// How long it has run, which may be past its last event.
    pub duration: Duration,
    /// The ceiling that the spend is shown against.
    pub budget: Budget,
    /// The changes, as `git diff` writes them.
    pub diff: &'a str,
}

/// How much of each tool call and check a transcript shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The first and last few lines.
    Brief,
    /// Everything.
    Full,
}

impl<'a> Account<'a> {
    /// An account of `trace` alone.
    pub fn of(trace: &'a Trace) -> Self {
        Self {
            trace,
            title: "",
            status: "",
            summary: "",
            facts: &[],
            duration: trace.newest_first().next().map_or(Duration::ZERO, |entry| entry.at),
            budget: Budget::UNLIMITED,
            diff: "",
        }
    }

    /// Plain text for a terminal: every step, then the diff, the summary and the cost.
    pub fn transcript(&self, detail: Detail) -> String {
        printable(&transcript::Transcript(self, detail).to_string()).into_owned()
    }

    /// One HTML file, with a timeline, the cost over time, the checks, the diff and every step.
    pub fn page(&self) -> String {
        printable(&page::render(self).into_string()).into_owned()
    }

    pub(crate) fn spend(&self) -> Spend {
        let mut total = Spend::default();
        self.trace.events().filter_map(Event::spend).for_each(|spend| total += spend);
        total
    }
}
