//! Connects the machine to the world: it carries out requests, and brings back inputs.
//!
//! Invariant: an input, with the calls that it starts, is in the journal before any of them begins
//! and before an observer hears of it.

mod spans;
mod tasks;

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use agent_op::{Entry, Model, ModelError, ModelErrorKind, Pause, Steering};
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use self::tasks::{Completion, Tasks};
use crate::journal::{Record, catch_up};
use crate::machine::{Ceilings, Input, Machine, Request, Work, panic_message};
use crate::{Halt, Handle, Interpreter, Journal, Live, Outcome, Report, StateStore};

pub(crate) struct Driver<'a, S: 'static> {
    interpreter: &'a Interpreter,
    machine: Machine<S>,
    journal: Option<&'a mut dyn Journal>,
    tasks: Tasks<'a, S>,
    /// When this sitting began, and how long the run had been going before it.
    epoch: (Instant, Duration),
    /// How many of the trace's entries have been passed on.
    published: usize,
    ticked_last: bool,
}

impl<'a, S: Clone + Send + 'static> Driver<'a, S> {
    pub(crate) fn new(
        interpreter: &'a Interpreter,
        machine: Machine<S>,
        journal: Option<&'a mut dyn Journal>,
        store: Option<Arc<dyn StateStore<S>>>,
    ) -> Box<Self> {
        let (tasks, epoch) = (Tasks::new(interpreter, store), (Instant::now(), Duration::ZERO));
        Box::new(Self {
            interpreter,
            machine,
            journal,
            tasks,
            epoch,
            published: 0,
            ticked_last: false,
        })
    }

    /// Boxed, or the future of each caller would hold room for several copies of the driver.
    pub(crate) async fn run<A: 'static>(mut self: Box<Self>) -> Report<A, Option<S>> {
        let span = spans::run();
        let driven = self.drive().instrument(span.clone()).await;
        self.tasks.stop_all().await;
        let unread = self.take_unread();
        if driven.is_err() {
            self.write_off_open_calls();
        }
        let mut report = Report { unread, ..self.machine.into_report() };
        if let Err(halt) = driven {
            report.outcome = Outcome::Halted(halt);
        }
        spans::record_end(&span, &report);
        report
    }

    /// The messages that this run will never read. One with a journal may yet go on.
    fn take_unread(&self) -> Vec<String> {
        if self.journal.is_some() && !self.machine.has_ended() {
            return Vec::new();
        }
        let mut unread = self.machine.unread();
        while let Some(input) = self.interpreter.handle.as_ref().and_then(Handle::take) {
            if let Input::Steer(Steering::Message(text)) = input {
                unread.push(text);
            }
        }
        unread
    }

    /// Closes and charges, for the report alone, the calls that a halt has cut off.
    fn write_off_open_calls(&mut self) {
        self.machine.take(self.now(), Input::Suspend(Pause::Interrupted));
        for request in std::mem::take(self.machine.requests()) {
            if let Request::Start { call, work: Work::Model(_), .. } = request {
                let unsent = ModelError::new(ModelErrorKind::Unreachable, "it was never sent");
                self.machine.take(self.now(), Input::Replied { call, result: Err(unsent.into()) });
            }
        }
        for call in self.machine.in_flight().collect::<Vec<_>>() {
            let stopped = Input::Stopped { call, repeatable: true, output: String::new() };
            self.machine.take(self.now(), stopped);
        }
    }

    async fn drive(&mut self) -> Result<(), Halt> {
        self.open().await?;
        while !self.machine.has_ended() {
            if self.machine.is_paused() && self.machine.in_flight().len() == 0 {
                break;
            }
            match self.next().await {
                Completion::Input(input) => self.feed(input).await?,
                Completion::Accessed(call, result) => {
                    self.machine.take_accessed(self.now(), call, result);
                    self.publish(self.new_entries());
                }
            }
        }
        Ok(())
    }

    /// Brings the machine to where its journal ends, and lets it go.
    async fn open(&mut self) -> Result<(), Halt> {
        let past = match &mut self.journal {
            Some(journal) => journal.load().await?,
            None => Vec::new(),
        };
        if past.is_empty() {
            self.feed(Input::Begin(self.interpreter.rules)).await?;
        } else {
            catch_up(&mut self.machine, past)?;
            self.published = self.machine.trace().len();
            self.epoch = (Instant::now(), self.machine.now());
            self.close_lost_calls().await?;
        }
        while !self.machine.has_ended() {
            match self.interpreter.handle.as_ref().and_then(Handle::take) {
                Some(interrupt @ Input::Suspend(_)) => return self.feed(interrupt).await,
                Some(input) => {
                    // An answer or a cancel lets the program run, and it may ask the time.
                    if !matches!(input, Input::Steer(Steering::Message(_))) {
                        self.feed(Input::Date((self.interpreter.calendar)())).await?;
                    }
                    self.feed(input).await?;
                }
                None => return self.feed(self.go()).await,
            }
        }
        Ok(())
    }

    fn go(&self) -> Input {
        let (given, earlier) = (self.interpreter, self.machine.ceilings());
        let budget = given.budget.unwrap_or(earlier.budget);
        let ceilings = Ceilings { budget, deadline: given.deadline.or(earlier.deadline) };
        Input::Go { ceilings, date: (given.calendar)() }
    }

    /// A crash is an interruption that nobody recorded. This records it.
    async fn close_lost_calls(&mut self) -> Result<(), Halt> {
        if !self.machine.has_ended() && !self.machine.is_paused() {
            self.feed(Input::Suspend(Pause::Interrupted)).await?;
        }
        for call in self.machine.in_flight().collect::<Vec<_>>() {
            let tool = self.machine.tool_in_flight(call);
            let repeatable = tool.is_none_or(|request| self.tasks.is_repeatable(request));
            self.feed(Input::Stopped { call, repeatable, output: String::new() }).await?;
        }
        Ok(())
    }

    async fn next(&mut self) -> Completion<S> {
        // A run that never has to wait must still let other tasks run.
        tokio::task::coop::consume_budget().await;
        loop {
            if let Some(ready) = self.next_without_waiting() {
                return ready;
            }
            let until_wake = self.machine.next_wake().map(|wake| wake.saturating_sub(self.now()));
            let handle = self.interpreter.handle.as_ref();
            tokio::select! {
                biased;
                () = or_never(handle.map(Handle::arrival)) => {}
                Some(completion) = self.tasks.next() => return completion,
                () = or_never(until_wake.map(sleep)) => {}
            }
        }
    }

    fn next_without_waiting(&mut self) -> Option<Completion<S>> {
        if let Some(input) = self.interpreter.handle.as_ref().and_then(Handle::take) {
            return Some(Completion::Input(input));
        }
        if let Some(model) = self.machine.undescribed() {
            return Some(Completion::Input(self.describe(model)));
        }
        // Ticks and results take turns, so that a stream of either can't starve the other.
        let due = self.machine.next_wake().is_some_and(|wake| wake <= self.now());
        let ticked_last = std::mem::replace(&mut self.ticked_last, false);
        if (ticked_last || !due)
            && let Some(completion) = self.tasks.try_next()
        {
            return Some(completion);
        }
        if due {
            self.ticked_last = true;
            return Some(Completion::Input(Input::Tick));
        }
        let Interpreter { attended, handle, .. } = self.interpreter;
        let nobody_there = !attended || handle.as_ref().is_none_or(Handle::is_left);
        let stuck = nobody_there && self.tasks.is_empty();
        let question = stuck.then(|| self.machine.open_question()).flatten()?;
        Some(Completion::Input(Input::Suspend(question)))
    }

    fn describe(&self, model: &Model) -> Input {
        match catch_unwind(AssertUnwindSafe(|| self.interpreter.provider.describe(model))) {
            Ok(info) => Input::Described { model: model.clone(), info: Box::new(info) },
            Err(panic) => Input::Panicked { call: None, message: panic_message(&*panic) },
        }
    }

    async fn feed(&mut self, input: Input) -> Result<(), Halt> {
        let at = self.now();
        let recorded = self.journal.is_some().then(|| input.clone());
        self.machine.take(at, input);
        let entries = self.new_entries();
        if let Some((journal, input)) = self.journal.as_mut().zip(recorded) {
            let (ends, requests) = (self.machine.has_ended(), self.machine.requests());
            let durable = requests.iter().any(|request| {
                matches!(request, Request::Start { work: Work::Tool(tool), .. }
                    if !self.tasks.is_repeatable(tool))
            });
            journal.append(&Record::new(at, input, requests, &entries, ends), durable).await?;
        }
        self.publish(entries);
        Ok(())
    }

    /// The entries that haven't been passed on, if anything wants them.
    fn new_entries(&self) -> Vec<Entry> {
        if self.journal.is_none() && self.interpreter.observer.is_none() {
            return Vec::new();
        }
        let trace = self.machine.trace();
        let mut entries: Vec<_> =
            trace.newest_first().take(trace.len() - self.published).cloned().collect();
        entries.reverse();
        entries
    }

    /// Shows new entries to the observer, and carries out the machine's requests.
    fn publish(&mut self, entries: Vec<Entry>) {
        self.published = self.machine.trace().len();
        if let Some(observer) = &self.interpreter.observer {
            entries.iter().for_each(|entry| observer(Live::Entry(entry)));
        }
        while let Some(request) = self.machine.requests().pop_front() {
            match request {
                Request::Start { call, work, .. } => self.tasks.start(call, work),
                Request::Stop(call) => self.tasks.stop(call),
            }
        }
    }

    fn now(&self) -> Duration {
        self.epoch.1 + self.epoch.0.elapsed()
    }
}

async fn or_never(future: Option<impl Future<Output = ()>>) {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
