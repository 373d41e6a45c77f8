//! The meaning of every operation, as a state machine.
//!
//! The machine takes one [`Input`] at a time, runs every branch that can run, and leaves
//! [`Request`]s for its driver.
//!
//! Invariants:
//! - It is deterministic. It reads no clock, draws no random number and never iterates a hash map,
//!   so the same inputs give the same requests and trace. Stored journals depend on this.
//! - It never recurses over the tree of fibers, and its work for an input doesn't grow with the
//!   number of fibers that the input leaves alone.
//! - A fiber ends only after all its children have ended and all its calls have been reported.

mod admission;
mod branches;
mod cancel;
mod clock;
mod fiber;
mod join;
mod ledger;
mod perform;
mod protocol;
mod replies;
mod retry;
mod scope;
mod state;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use agent_op::{
    Branch, CallId, Entry, Event, Exhausted, Failure, Model, Op, Pause, Steering, Trace,
};
use slotmap::SlotMap;

use self::admission::{KnownModel, Queue};
use self::clock::Clock;
use self::fiber::{Abort, Ending, Fiber, FiberId, Wait};
use self::ledger::Ledger;
pub(crate) use self::perform::panic_message;
pub(crate) use self::protocol::{
    Access, Accessed, Ceilings, Input, Request, Rules, StateValue, Work,
};
use self::state::LocalState;
use crate::{Outcome, Report};

pub(crate) struct Machine<S: 'static> {
    rules: Rules,
    fibers: SlotMap<FiberId, Fiber<S>>,
    root: FiberId,
    /// Fibers that can make progress. Taking the newest first gives program order.
    ready: Vec<FiberId>,
    /// Fibers that become ready when a suspension ends.
    held: Vec<FiberId>,
    queue: Queue,
    /// Model and tool calls that have started and have not been reported.
    in_flight: BTreeMap<CallId, FiberId>,
    /// Questions that have not been answered.
    questions: BTreeMap<CallId, FiberId>,
    /// Uses of outside state that have not been reported.
    accesses: BTreeMap<CallId, FiberId>,
    calls_started: u64,
    models: HashMap<Model, KnownModel>,
    ledger: Ledger,
    clock: Clock,
    /// `None` when the state lives outside.
    state: Option<LocalState<S>>,
    messages: Vec<String>,
    status: Status,
    requests: VecDeque<Request<S>>,
    trace: Trace,
}

#[derive(Default)]
struct Status {
    paused: Option<Pause>,
    /// Whether the run has ever been let go.
    begun: bool,
    /// Why the whole run is being cancelled, if it is.
    stopping: Option<Abort>,
    /// The root's ending, and how many messages it read.
    ended: Option<(Ending, usize)>,
}

impl<S: Clone + Send + 'static> Machine<S> {
    pub(crate) fn new<A>(program: Op<S, A>, state: Option<S>) -> Self {
        let ledger = Ledger::new();
        let mut fibers = SlotMap::with_key();
        let root = fibers.insert(Fiber::root(program.erase(), ledger.root()));
        Self {
            rules: Rules::default(),
            fibers,
            root,
            ready: Vec::new(),
            held: vec![root],
            queue: Queue::default(),
            in_flight: BTreeMap::new(),
            questions: BTreeMap::new(),
            accesses: BTreeMap::new(),
            calls_started: 0,
            models: HashMap::new(),
            ledger,
            clock: Clock::default(),
            state: state.map(LocalState::new),
            messages: Vec::new(),
            status: Status { paused: Some(Pause::Interrupted), ..Status::default() },
            requests: VecDeque::new(),
            trace: Trace::default(),
        }
    }

    /// Takes an input that came when the run had been going for `at`, and settles.
    ///
    /// An input about a call that isn't open is ignored.
    pub(crate) fn take(&mut self, at: Duration, input: Input) {
        self.clock.advance(at);
        match input {
            Input::Begin(rules) => self.rules = rules,
            Input::Go { ceilings, date } => {
                self.ledger.set_run_budget(ceilings.budget);
                self.clock.restart(date, ceilings.deadline);
                if std::mem::replace(&mut self.status.begun, true) {
                    self.record(None, Event::Resumed(ceilings.budget));
                }
                self.unpause();
            }
            Input::Date(date) => self.clock.restart(date, self.clock.deadline()),
            Input::Suspend(pause) => self.suspend(pause),
            Input::Described { model, info } => self.learn_model(model, *info),
            Input::Replied { call, result } => self.model_replied(call, result),
            Input::Returned { call, result } => self.tool_returned(call, result),
            Input::Stopped { call, repeatable, output } => self.stopped(call, repeatable, output),
            Input::Panicked { call, message } => {
                self.stop_run(Abort::Failed(Failure::Panic(message)));
                match call {
                    Some(call) => self.stopped(call, false, String::new()),
                    None => self.abandon_undescribed(),
                }
            }
            Input::Tick => self.fire_timers(),
            Input::Steer(steering) => {
                self.record(None, Event::Steered(steering.clone()));
                match steering {
                    Steering::Message(text) => self.messages.push(text),
                    Steering::Cancel => self.stop_run(Abort::Cancelled),
                }
            }
            Input::Answer { call, approved } => self.answered(call, approved),
        }
        self.settle();
    }

    fn settle(&mut self) {
        loop {
            self.run_ready();
            if self.status.ended.is_some() {
                return;
            }
            if self.clock.is_past_deadline() && self.status.stopping.is_none() {
                self.suspend(Pause::Exhausted(Exhausted::Time));
            }
            if !self.admit_one() {
                return;
            }
        }
    }

    fn run_ready(&mut self) {
        while let Some(id) = self.ready.pop() {
            // A fiber that was ended while it was listed is listed twice.
            let Some(fiber) = self.fibers.get_mut(id) else { continue };
            match std::mem::replace(&mut fiber.wait, Wait::Running) {
                Wait::Unstarted(op) | Wait::Ready(op) => self.run_fiber(id, op),
                Wait::Ended(ending) => self.retire(id, ending),
                other => fiber.wait = other,
            }
        }
    }

    fn record(&mut self, fiber: Option<FiberId>, event: Event) {
        let branch = fiber.map_or_else(Branch::default, |id| self.fibers[id].branch.clone());
        self.trace.push(Entry { at: self.clock.now(), branch, event });
    }

    fn next_call_id(&mut self) -> CallId {
        self.calls_started += 1;
        CallId(self.calls_started)
    }

    fn request(&mut self, id: FiberId, call: CallId, work: Work<S>) {
        let branch = self.fibers[id].branch.clone();
        self.requests.push_back(Request::Start { call, branch, work });
    }

    /// What the inputs so far have asked of the driver, oldest first.
    pub(crate) fn requests(&mut self) -> &mut VecDeque<Request<S>> {
        &mut self.requests
    }

    pub(crate) fn trace(&self) -> &Trace {
        &self.trace
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.status.ended.is_some()
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.status.paused.is_some()
    }

    /// The model and tool calls that have started and have not been reported.
    pub(crate) fn in_flight(&self) -> impl ExactSizeIterator<Item = CallId> {
        self.in_flight.keys().copied()
    }

    /// The oldest question that has no answer.
    pub(crate) fn open_question(&self) -> Option<Pause> {
        let (&call, &id) = self.questions.first_key_value()?;
        let Wait::Asking { question, .. } = &self.fibers[id].wait else { return None };
        Some(Pause::Waiting { call, question: question.clone() })
    }

    /// The ceilings that the run was last given.
    pub(crate) fn ceilings(&self) -> Ceilings {
        Ceilings { budget: self.ledger.run_budget(), deadline: self.clock.deadline() }
    }

    /// The steering messages that no branch has read.
    pub(crate) fn unread(&self) -> Vec<String> {
        let by_fibers = self.fibers.values().map(|fiber| fiber.messages_read);
        let read = by_fibers.chain(self.status.ended.as_ref().map(|(_, read)| *read)).max();
        self.messages[read.unwrap_or(0)..].to_vec()
    }

    /// A run that has not ended is reported as suspended, and may yet read its messages.
    pub(crate) fn into_report<A: 'static>(self) -> Report<A, Option<S>> {
        let unread = if self.has_ended() { self.unread() } else { Vec::new() };
        let Status { paused, stopping, ended, .. } = self.status;
        let outcome = match (ended.map(|(ending, _)| ending), stopping) {
            (None, _) => Outcome::Suspended(paused.unwrap_or(Pause::Interrupted)),
            (Some(_), Some(Abort::Failed(failure))) | (Some(Err(Abort::Failed(failure))), _) => {
                Outcome::Failed(failure)
            }
            (Some(Err(Abort::Cancelled)), _) => Outcome::Cancelled,
            (Some(Ok(value)), _) => {
                value.downcast().map_or(Outcome::Failed(Failure::WrongValue), Outcome::Done)
            }
        };
        let state = self.state.map(LocalState::into_inner);
        Report { outcome, state, trace: self.trace, spend: self.ledger.run_spend(), unread }
    }
}
