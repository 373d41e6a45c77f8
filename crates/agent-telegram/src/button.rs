//! Buttons, and the 64 bytes that each may carry.

use std::fmt;

use agent_op::CallId;
use serde::{Deserialize, Serialize};

/// An inline button, in the Bot API's form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Button {
    text: String,
    callback_data: String,
}

/// What a press asks for. A client can send any data, so it only names things to look up.
pub(crate) enum Action {
    Answer {
        run: String,
        call: CallId,
        approved: bool,
    },
    /// Takes the raise that was offered when the run paused in this round.
    Raise {
        run: String,
        round: u32,
    },
    /// The button only shows what was decided.
    Nothing,
}

impl Action {
    pub(crate) fn button(&self, label: impl Into<String>) -> Button {
        Button { text: label.into(), callback_data: self.to_string() }
    }

    pub(crate) fn parse(data: &str) -> Option<Self> {
        Some(match *data.split(':').collect::<Vec<_>>() {
            [verb @ ("approve" | "deny"), run, call] => {
                let call = CallId(call.parse().ok()?);
                Self::Answer { run: run.to_owned(), call, approved: verb == "approve" }
            }
            ["raise", run, round] => {
                Self::Raise { run: run.to_owned(), round: round.parse().ok()? }
            }
            ["nothing"] => Self::Nothing,
            _ => return None,
        })
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answer { run, call, approved: true } => write!(f, "approve:{run}:{}", call.0),
            Self::Answer { run, call, approved: false } => write!(f, "deny:{run}:{}", call.0),
            Self::Raise { run, round } => write!(f, "raise:{run}:{round}"),
            Self::Nothing => f.write_str("nothing"),
        }
    }
}
