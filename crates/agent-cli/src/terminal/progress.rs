//! What a person sees of a run while it goes on.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use agent_interp::Live;
use agent_journal::Question;
use agent_op::{CallId, CheckReport, Entry, Event, Spend, Steering};
use agent_report::{count, gist, printable};
use console::{StyledObject, style};

use super::screen::Screen;
use crate::output::time;
use crate::session::Session;
use crate::spec::{Ceilings, Program, Spec};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const SHELL_LINES: usize = 3;
const CHECK_LINES: usize = 10;

pub(super) struct Progress {
    screen: Screen,
    started: Instant,
    spend: Spend,
    ceilings: Ceilings,
    is_priced: bool,
    /// Whether attempts race, so that each line must say whose it is.
    is_race: bool,
    /// Whether a reply without calls is the command's output, which a log needn't repeat.
    answers: bool,
    /// The tools that are running.
    tools: BTreeMap<CallId, Arc<str>>,
    /// What the status line says is happening.
    activity: String,
    /// The last reply that was shown.
    shown: Arc<str>,
    /// The open questions. The first is the one on the screen.
    questions: VecDeque<Question>,
    on_prompt: Option<Box<dyn Fn() + Send>>,
    is_verifying: bool,
    is_finished: bool,
}

impl Progress {
    /// Shows the run's heading.
    pub(super) fn new(session: &Session) -> Self {
        let (spec, mut screen) = (session.spec(), Screen::new());
        let heading = format!("{} · up to {}", spec.model_names(), ceilings(spec));
        let run = paint(format!("run {}", session.id())).bold();
        screen.line(format_args!("{run} {}", paint(format!("· {}", printable(&heading))).dim()));
        screen.write("");
        Self {
            screen,
            started: Instant::now(),
            spend: session.spent(),
            ceilings: spec.ceilings,
            is_priced: spec.is_priced(),
            is_race: spec.models.len() > 1,
            answers: matches!(spec.program, Program::Run { .. }),
            tools: BTreeMap::new(),
            activity: String::new(),
            shown: Arc::default(),
            questions: VecDeque::new(),
            on_prompt: None,
            is_verifying: false,
            is_finished: false,
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.screen.is_live()
    }

    pub(super) fn show(&mut self, live: Live<'_>) {
        match live {
            Live::Entry(entry) => self.entry(entry),
            Live::Text(_, text) if self.streams() => self.screen.text(text),
            Live::Text(..) => {}
            Live::Progress(call, text) => self.progress(call, text),
        }
        if self.screen.has_lines() {
            self.draw();
        }
    }

    /// Moves the spinner on, unless that would erase what a person is typing.
    pub(super) fn tick(&mut self) {
        if self.questions.is_empty() && !self.is_finished {
            self.draw();
        }
    }

    pub(super) fn suspending(&mut self) {
        if !self.is_finished {
            self.questions.clear();
            self.remark("", "Suspending. Press Ctrl-C again to leave at once.");
            self.draw();
        }
    }

    /// Clears the live area for good, and gives the last reply that was shown.
    pub(super) fn finish(&mut self) -> Arc<str> {
        self.is_finished = true;
        self.screen.end_text();
        self.screen.write("");
        Arc::clone(&self.shown)
    }

    /// Has questions put to the person at the terminal. `on_prompt` is called before each prompt.
    pub(super) fn on_prompt(&mut self, on_prompt: impl Fn() + Send + 'static) {
        self.on_prompt = Some(Box::new(on_prompt));
    }

    /// Asks what an earlier sitting left open.
    pub(super) fn take_questions(&mut self, questions: Vec<Question>) {
        questions.into_iter().for_each(|question| self.ask(question));
        self.draw();
    }

    /// The question that a line typed just now answers.
    pub(super) fn typed(&self) -> Option<CallId> {
        self.questions.front().map(|question| question.call)
    }

    fn streams(&self) -> bool {
        self.is_live() && !self.is_race
    }

    /// A tool's output is summed up at its end, and so is a verify. Other phases say little, and
    /// that is kept.
    fn progress(&mut self, call: CallId, text: &str) {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        if let Some(line) = lines.clone().next_back() {
            self.activity = plain(line).trim().to_owned();
        }
        if self.is_verifying || self.tools.contains_key(&call) {
            return;
        }
        for line in lines {
            let line = self.screen.fit(&plain(line), 2);
            self.screen.line(paint(format!("  {line}")).dim());
        }
    }

    fn entry(&mut self, entry: &Entry) {
        self.spend += entry.event.spend().unwrap_or_default();
        let attempt = entry.branch.path().first().copied().filter(|_| self.is_race);
        let who = &attempt.map(|index| format!("[{index}] ")).unwrap_or_default();
        match &entry.event {
            Event::Phase(phase) => {
                self.activity.clone_from(phase);
                let aside = match (phase.as_str(), self.is_race) {
                    ("work", false) if self.is_verifying => " (retry)",
                    ("rollback", true) => " (an attempt that didn't win)",
                    _ => "",
                };
                self.is_verifying = phase == "verify";
                let (phase, aside) =
                    (paint(self.screen.fit(phase, 8)).cyan().bold(), paint(aside).dim());
                self.screen.line(format_args!("{} {who}{phase}{aside}", paint('●').cyan()));
            }
            Event::ModelStarted { .. } => self.activity = "thinking".to_owned(),
            Event::ModelFinished { response, .. } => {
                let is_output = self.answers && response.tool_calls.is_empty() && !self.is_live();
                if !is_output && !response.content.trim().is_empty() {
                    if !self.streams() {
                        self.screen.text(&format!("{who}{}", response.content.trim()));
                    }
                    self.shown = Arc::clone(&response.content);
                }
                self.screen.end_text();
            }
            Event::ModelFailed { error, retry_in: Some(wait), .. } => {
                self.activity = "waiting to try again".to_owned();
                let wait = format!("trying again in {:.1} s: ", wait.as_secs_f64());
                let remark = self.screen.fit(&format!("{who}{wait}{error}"), 4);
                self.remark("", &remark);
            }
            Event::ToolStarted { call, name, args, .. } => {
                self.tools.insert(*call, Arc::clone(name));
                self.activity = name.to_string();
                let name = self.screen.fit(name, 16);
                let args = self.screen.fit(&gist(args), 5 + who.len() + name.len());
                let (arrow, name) = (paint('→').dim(), paint(name).bold());
                self.screen.line(format!("  {arrow} {who}{name} {args}").trim_end());
            }
            Event::ToolFinished { call, result } => match (self.tools.remove(call), result) {
                (_, Err(error)) => {
                    let cause = self.screen.fit(&error.message, 6 + who.len());
                    self.screen.line(format_args!("    {} {who}{cause}", paint('✗').red()));
                }
                (Some(name), Ok(value)) if &*name == "shell" => {
                    self.tail(who, value.as_str().unwrap_or_default(), SHELL_LINES);
                }
                _ => {}
            },
            Event::Check(check) => self.check(who, check),
            Event::Asked { call, question } => {
                self.ask(Question { call: *call, text: format!("{who}{question}") });
            }
            Event::Answered { call, approved } => {
                self.remark(who, if *approved { "approved" } else { "denied" });
                self.withdraw(*call);
            }
            Event::Cancelled { call, .. } => {
                if let Some(name) = self.tools.remove(call) {
                    self.remark(who, &format!("{name} was stopped"));
                }
                self.withdraw(*call);
            }
            Event::Steered(Steering::Message(text)) => self.remark("steered: ", text),
            Event::Steered(Steering::Cancel) => self.remark(who, "told to stop"),
            Event::CleanupFailed(failure) => self.remark(who, &failure.to_string()),
            Event::Note(note) => self.remark(who, note),
            _ => {}
        }
    }

    fn check(&mut self, who: &str, check: &CheckReport) {
        let mark =
            if check.passed { paint("✓ passed").green() } else { paint("✗ failed").red() };
        let name = self.screen.fit(&check.name, 11 + who.len());
        self.screen.line(format_args!("  {mark} {who}{name}"));
        if !check.passed {
            self.tail(who, &check.output, CHECK_LINES);
        }
    }

    /// Shows the last lines of a command's output.
    fn tail(&mut self, who: &str, output: &str, count: usize) {
        let lines = output.lines().rev().filter(|line| !line.trim().is_empty()).take(count);
        for line in lines.collect::<Vec<_>>().into_iter().rev() {
            let line = self.screen.fit(&plain(line), 6 + who.len());
            self.screen.line(paint(format!("    │ {who}{line}")).dim());
        }
    }

    fn remark(&mut self, who: &str, text: &str) {
        self.marked('·', &format!("{who}{text}"));
    }

    /// Shows all of `text`, with no line of it at the margin, where it could pass for our own.
    fn marked(&mut self, mark: char, text: &str) {
        let text = printable(text.trim_end()).replace('\n', "\n    ");
        self.screen.line(paint(format!("  {mark} {text}")).yellow());
    }

    fn ask(&mut self, question: Question) {
        if self.questions.is_empty() {
            self.marked('?', &question.text);
        }
        if self.on_prompt.is_some() {
            self.questions.push_back(question);
        }
    }

    fn withdraw(&mut self, call: CallId) {
        let was_shown = self.typed() == Some(call);
        self.questions.retain(|question| question.call != call);
        if let Some(next) = self.questions.front().filter(|_| was_shown).cloned() {
            self.marked('?', &next.text);
        }
    }

    fn draw(&mut self) {
        if let Some(on_prompt) = self.on_prompt.as_ref().filter(|_| !self.questions.is_empty()) {
            on_prompt();
            return self.screen.write(&format!("  {} ", paint("Approve? [y/N]").bold()));
        }
        let elapsed = self.started.elapsed();
        let spinner = SPINNER[elapsed.as_millis() as usize / 80 % SPINNER.len()];
        let cost = match self.is_priced {
            true => format!("{} of {}", self.spend.cost, self.ceilings.cost),
            false => format!("{} tokens", count(self.spend.tokens())),
        };
        let meter = format!("{cost} · {}", time(elapsed));
        let activity = self.screen.fit(&self.activity, meter.len() + 7);
        let status = paint(format!("{meter} · {activity}")).dim();
        self.screen.draw(&format!("  {} {status}", paint(spinner).cyan()));
    }
}

/// The ceilings that bind a run, such as `$5.00, 20M tokens, 1h`.
fn ceilings(spec: &Spec) -> String {
    let (tokens, time) = (count(spec.ceilings.tokens), time(spec.ceilings.time));
    match spec.is_priced() {
        true => format!("{}, {tokens} tokens, {time}", spec.ceilings.cost),
        false => format!("{tokens} tokens, {time} (no price)"),
    }
}

/// A line of a command's output without its colours, and without what a progress bar overwrote.
fn plain(line: &str) -> String {
    console::strip_ansi_codes(line.trim_end().rsplit('\r').next().unwrap_or(line)).into_owned()
}

fn paint<T: Display>(text: T) -> StyledObject<T> {
    style(text).for_stderr()
}
