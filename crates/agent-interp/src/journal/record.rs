//! One step of a journal.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use agent_op::{Branch, CallId, Entry, Event, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::machine::{Input, Request, Work};

/// One input, with the calls that it started and the events that it caused.
///
/// It holds only new data: no prompt, and no second copy of a reply, a result or a model's
/// arguments. Its JSON form is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The run's time, in nanoseconds.
    at: u64,
    pub(super) input: Input,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) started: Vec<Started>,
    /// Kept so that a run can be read without its program. Replay doesn't use them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) events: Vec<(Branch, Event)>,
    /// Whether the run ended at this step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) ends: bool,
}

/// A call's identity: its id, what it is for a person, and a hash of its place and its contents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Started(pub(super) CallId, pub(super) String, u64);

impl Record {
    pub(crate) fn new<S>(
        at: Duration,
        input: Input,
        requests: &VecDeque<Request<S>>,
        entries: &[Entry],
        ends: bool,
    ) -> Self {
        Self {
            at: at.as_nanos().try_into().unwrap_or(u64::MAX),
            started: requests.iter().filter_map(Started::of).collect(),
            events: entries.iter().map(|e| (e.branch.clone(), hollow(&e.event, &input))).collect(),
            input,
            ends,
        }
    }

    /// How long the run had been going, not counting time spent suspended.
    pub fn at(&self) -> Duration {
        Duration::from_nanos(self.at)
    }

    /// The events that this step caused. Replies, results and arguments are left out;
    /// [`History::trace`](super::History::trace) fills them in.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.iter().map(|(_, event)| event)
    }
}

/// The event without what its record's input, or an earlier reply, already holds.
fn hollow(event: &Event, input: &Input) -> Event {
    let mut event = event.clone();
    match (&mut event, input) {
        (Event::ModelFinished { call, response, .. }, Input::Replied { call: replied, .. })
            if call == replied =>
        {
            *response = Response::default();
        }
        (Event::ToolFinished { call, result }, Input::Returned { call: returned, .. })
            if call == returned =>
        {
            *result = Ok(Arc::new(Value::Null));
        }
        (Event::ToolStarted { args, asked_as: Some(_), .. }, _) => *args = digest(args),
        _ => {}
    }
    event
}

/// What stands for a model's arguments. Their id wouldn't do, as some servers repeat ids.
pub(super) fn digest(arguments: &str) -> Arc<str> {
    format!("{:016x}", xxh3_64(arguments.as_bytes())).into()
}

impl Started {
    pub(super) fn of<S>(request: &Request<S>) -> Option<Self> {
        let Request::Start { call, branch, work } = request else { return None };
        let (label, contents) = match work {
            // The program's own cap counts; the one that a budget lowered doesn't.
            Work::Model(request) => {
                let cap = request.prompt.max_output_tokens().unwrap_or(0).to_le_bytes();
                let contents = xxh3_64_with_seed(&cap, request.prompt.fingerprint());
                (format!("infer {}", request.model), contents)
            }
            Work::Tool(request) => (Self::tool_label(&request.name), request.fingerprint()),
            Work::Question(text) => ("ask".to_owned(), xxh3_64(text.as_bytes())),
            Work::State(_) => return None,
        };
        let place: Vec<u8> = branch.path().into_iter().flat_map(u32::to_le_bytes).collect();
        Some(Self(*call, label, xxh3_64_with_seed(&place, contents)))
    }

    pub(super) fn tool_label(name: &str) -> String {
        format!("tool {name}")
    }
}

impl fmt::Display for Started {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} (fingerprint {:016x})", self.0, self.1, self.2)
    }
}
