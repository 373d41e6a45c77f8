//! A trace as a reader thinks of it: each call is one step, from its start to its end.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use agent_op::{CallId, Entry, Event, Response, Spend, Steering, StopReason, Trace, Usd};
use serde_json::Value;

use crate::{one_line, units};

const TITLE_CHARACTERS: usize = 140;
/// The arguments that say most about a tool call, best first.
const TELLING: [&str; 6] = ["command", "pattern", "path", "glob", "query", "url"];

pub(crate) struct Step<'a> {
    pub(crate) kind: Kind,
    pub(crate) start: Duration,
    /// When a call ended, if it has.
    pub(crate) end: Option<Duration>,
    pub(crate) branch: Vec<u32>,
    /// One line.
    pub(crate) title: String,
    /// Texts, each with a label that may be empty.
    pub(crate) parts: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    /// A word or two on how it ended, if that isn't the usual way.
    pub(crate) remark: &'static str,
    pub(crate) went_wrong: bool,
    pub(crate) spend: Option<Spend>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Phase,
    User,
    Model,
    Tool,
    Question,
    Check,
    Note,
}

/// The steps, in the order that they began.
pub(crate) fn of(trace: &Trace) -> Vec<Step<'_>> {
    let mut steps: Vec<Step<'_>> = Vec::new();
    let mut open = HashMap::new();
    for entry in trace.entries() {
        match call_of(&entry.event).map(|call| (call, open.remove(&call))) {
            Some((_, Some(index))) => Step::finish(&mut steps[index], entry),
            Some((call, None)) => {
                open.insert(call, steps.len());
                steps.push(Step { remark: "unfinished", ..Step::begin(entry) });
            }
            None => steps.push(Step::begin(entry)),
        }
    }
    steps
}

fn call_of(event: &Event) -> Option<CallId> {
    match event {
        Event::ModelStarted { call, .. }
        | Event::ModelFinished { call, .. }
        | Event::ModelFailed { call, .. }
        | Event::ToolStarted { call, .. }
        | Event::ToolFinished { call, .. }
        | Event::Cancelled { call, .. }
        | Event::Asked { call, .. }
        | Event::Answered { call, .. } => Some(*call),
        _ => None,
    }
}

impl<'a> Step<'a> {
    fn begin(entry: &'a Entry) -> Self {
        let step = |kind, title: &str| Self {
            kind,
            start: entry.at,
            end: None,
            branch: entry.branch.path(),
            title: one_line(title, TITLE_CHARACTERS),
            parts: Vec::new(),
            remark: "",
            went_wrong: false,
            spend: None,
        };
        match &entry.event {
            Event::Phase(name) => step(Kind::Phase, name),
            Event::Said(text) => step(Kind::User, "").with(&**text),
            Event::ModelStarted { model, .. } => step(Kind::Model, model.as_str()),
            Event::ToolStarted { name, args, .. } => {
                let args = serde_json::from_str(args).unwrap_or_default();
                let step = step(Kind::Tool, &format!("{name} {}", gist_of(&args)));
                Self { parts: arguments(&args, &step.title), ..step }
            }
            Event::Asked { call, question } => {
                step(Kind::Question, &call.to_string()).with(question)
            }
            Event::Check(check) => Self {
                remark: if check.passed { "passed" } else { "failed" },
                went_wrong: !check.passed,
                ..step(Kind::Check, &check.name).with(&check.output)
            },
            Event::Steered(Steering::Message(text)) => step(Kind::Note, "steered").with(text),
            Event::Note(text) => step(Kind::Note, "").with(text),
            Event::Custom { name, data } => step(Kind::Note, name).with(text_of(data)),
            Event::CleanupFailed(failure) => Self {
                went_wrong: true,
                ..step(Kind::Note, "clean-up failed").with(failure.to_string())
            },
            other => step(Kind::Note, &other.to_string()),
        }
    }

    fn with(mut self, text: impl Into<Cow<'a, str>>) -> Self {
        self.add("", text);
        self
    }

    fn add(&mut self, label: &'a str, text: impl Into<Cow<'a, str>>) {
        let text = text.into();
        if !text.trim().is_empty() {
            self.parts.push((label.into(), text));
        }
    }

    fn finish(&mut self, entry: &'a Entry) {
        self.end = Some(entry.at);
        let label = if self.parts.is_empty() { "" } else { "result" };
        self.spend = entry.event.spend().filter(|spend| *spend != Spend::default());
        (self.remark, self.went_wrong) = match &entry.event {
            Event::ModelFinished { response, .. } => {
                self.add("", &*response.content);
                ending_of(response)
            }
            Event::ModelFailed { error, retry_in, .. } => {
                self.add("", error.to_string());
                (if retry_in.is_some() { "failed, will retry" } else { "failed" }, true)
            }
            Event::ToolFinished { result: Ok(value), .. } => {
                self.add(label, text_of(value));
                ("", false)
            }
            Event::ToolFinished { result: Err(error), .. } => {
                self.add(label, &error.message);
                ("failed", true)
            }
            Event::Cancelled { output, .. } => {
                self.add(label, output);
                ("cancelled", true)
            }
            Event::Answered { approved: true, .. } => ("approved", false),
            Event::Answered { approved: false, .. } => ("denied", true),
            _ => ("", false),
        };
    }

    /// How long it took and what it cost, as far as that is known.
    pub(crate) fn measures(&self) -> String {
        let took = self.end.map(|end| units::duration(end.saturating_sub(self.start)));
        let cost = self.spend.as_ref().filter(|spend| spend.cost > Usd::ZERO).map(units::cost);
        [took, self.spend.as_ref().map(units::tokens), cost]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" · ")
    }
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Phase => "phase",
            Self::User => "user",
            Self::Model => "model",
            Self::Tool => "tool",
            Self::Question => "ask",
            Self::Check => "check",
            Self::Note => "note",
        }
    }

    /// Whether its texts are a program's, which are long and seldom read, and not a person's or a
    /// model's.
    pub(crate) fn is_output(self) -> bool {
        matches!(self, Self::Tool | Self::Check)
    }
}

/// A branch's path, like `0.2`.
pub(crate) fn branch_name(path: &[u32]) -> String {
    path.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
}

fn ending_of(response: &Response) -> (&'static str, bool) {
    match response.stop {
        StopReason::MaxTokens => ("cut off", true),
        StopReason::Refusal => ("refused", true),
        _ => ("", false),
    }
}

/// What says most about a tool call with these JSON arguments: its command, its path or the like, or
/// else all of them. It is not yet [`printable`](crate::printable).
pub fn gist(args: &str) -> String {
    gist_of(&serde_json::from_str(args).unwrap_or_default())
}

fn gist_of(args: &Value) -> String {
    match TELLING.iter().find_map(|key| args.get(key)?.as_str()) {
        Some(telling) => telling.to_owned(),
        None if args.is_null() || *args == Value::Object(Default::default()) => String::new(),
        None => args.to_string(),
    }
}

/// The arguments that `title` doesn't already give whole.
fn arguments<'a>(args: &Value, title: &str) -> Vec<(Cow<'a, str>, Cow<'a, str>)> {
    let part = |label: &str, value| (label.to_owned().into(), text_of(value).into_owned().into());
    let shown = title.ends_with(&gist_of(args));
    let Value::Object(fields) = args else {
        return Vec::from_iter((!shown).then(|| part("arguments", args)));
    };
    let telling = TELLING.into_iter().find(|key| args[key].is_string());
    let hidden = |key: &str| !shown || telling.is_some_and(|telling| telling != key);
    fields.iter().filter(|(key, _)| hidden(key)).map(|(key, value)| part(key, value)).collect()
}

fn text_of(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        other => format!("{other:#}").into(),
    }
}
