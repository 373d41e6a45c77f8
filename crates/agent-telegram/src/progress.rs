//! What a live run is doing, for its status message.

use agent_interp::{Live, Record};
use agent_op::{CallId, Event, Spend};
use agent_report::{gist, one_line};

const LONGEST_ACTION: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Progress {
    pub(crate) phase: String,
    pub(crate) action: String,
    pub(crate) spend: Spend,
    /// The questions that have no answer yet.
    pub(crate) questions: Vec<CallId>,
    /// The harness's latest effect, whose progress comes in whole lines meant for people.
    effect: Option<CallId>,
}

impl Progress {
    /// Where a run with these records stands. An observer is shown only what follows them.
    pub(crate) fn after(past: &[Record], questions: Vec<CallId>) -> Self {
        let (phase, action, spend) = ("starting".to_owned(), String::new(), Spend::default());
        let mut progress = Self { phase, action, spend, questions: Vec::new(), effect: None };
        past.iter().flat_map(Record::events).for_each(|event| progress.record(event));
        Self { action: String::new(), questions, ..progress }
    }

    pub(crate) fn observe(&mut self, live: Live<'_>) {
        match live {
            Live::Entry(entry) => self.record(&entry.event),
            Live::Progress(call, lines) if self.effect == Some(call) => {
                if let Some(line) = lines.trim().lines().next_back() {
                    self.act(line);
                }
            }
            Live::Progress(..) | Live::Text(..) => {}
        }
    }

    fn record(&mut self, event: &Event) {
        self.spend += event.spend().unwrap_or_default();
        match event {
            Event::Phase(phase) => self.phase = one_line(phase, 40),
            Event::ToolStarted { call, asked_as: None, .. } => self.effect = Some(*call),
            Event::ToolStarted { name, args, .. } => self.act(&format!("{name} {}", gist(args))),
            Event::ModelFailed { error, retry_in: Some(_), .. } => {
                self.act(&format!("retrying the model: {error}"));
            }
            Event::Check(_) => self.act(&event.to_string()),
            Event::Asked { call, .. } => self.questions.push(*call),
            Event::Answered { call, .. } | Event::Cancelled { call, .. } => {
                self.questions.retain(|open| open != call);
            }
            _ => {}
        }
    }

    fn act(&mut self, action: &str) {
        self.action = one_line(action, LONGEST_ACTION);
    }
}
