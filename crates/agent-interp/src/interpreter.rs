//! How a run is set up and started.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use agent_op::{Budget, CallId, Entry, Op, Provider, Tool, Toolbox};

use crate::driver::Driver;
use crate::machine::{Machine, Rules};
use crate::{Handle, Journal, Report, StateStore};

/// Runs programs against a model provider and tools, on tokio. It is cheap to clone.
///
/// Dropping the future of a run stops every call that it started. Like a crash, that runs no
/// clean-up; [`Handle::cancel`] does.
#[derive(Clone)]
pub struct Interpreter {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) tools: Toolbox,
    pub(crate) tool_wrapper: Option<Arc<ToolWrapper>>,
    pub(crate) rules: Rules,
    pub(crate) budget: Option<Budget>,
    pub(crate) deadline: Option<Duration>,
    pub(crate) observer: Option<Arc<Observer>>,
    pub(crate) handle: Option<Handle>,
    pub(crate) attended: bool,
    pub(crate) calendar: fn() -> SystemTime,
}

pub(crate) type Observer = dyn Fn(Live<'_>) + Send + Sync;
type ToolWrapper = dyn Fn(Arc<dyn Tool>) -> Arc<dyn Tool> + Send + Sync;

/// What an observer is shown while a run goes on. A resumed run doesn't show its past again.
#[derive(Clone, Copy, Debug)]
pub enum Live<'a> {
    /// A new entry in the trace. With a journal, it has been recorded.
    Entry(&'a Entry),
    /// A piece of the reply that a model call is streaming.
    Text(CallId, &'a str),
    /// A piece of the progress of a tool or an effect.
    Progress(CallId, &'a str),
}

impl Interpreter {
    /// Runs branches at once, with up to 64 calls in flight. It starts with no budget or deadline.
    pub fn parallel(provider: impl Provider + 'static) -> Self {
        Self {
            provider: Arc::new(provider),
            tools: Toolbox::new(),
            tool_wrapper: None,
            rules: Rules {
                max_in_flight: 64,
                retries: 6,
                cleanup_deadline: Duration::from_secs(120),
            },
            budget: None,
            deadline: None,
            observer: None,
            handle: None,
            attended: false,
            calendar: SystemTime::now,
        }
    }

    /// Makes one model or tool call at a time, in program order.
    pub fn sequential(provider: impl Provider + 'static) -> Self {
        Self::parallel(provider).with_max_in_flight(1)
    }

    /// Sets the tools that [`tool`](agent_op::tool) finds by name.
    pub fn with_tools(self, tools: Toolbox) -> Self {
        Self { tools, ..self }
    }

    /// The tools that [`tool`](agent_op::tool) finds by name.
    pub fn tools(&self) -> &Toolbox {
        &self.tools
    }

    /// Sets each run's budget, at which it is suspended. For a resumed run it is the new total;
    /// without it, such a run keeps the budget that it had.
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Sets the running time at which each run is suspended. It too is a resumed run's new total.
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Sets how many model and tool calls of one run may be in flight; at least 1.
    pub fn with_max_in_flight(mut self, calls: u32) -> Self {
        self.rules.max_in_flight = calls.max(1);
        self
    }

    /// Sets how often a model call is tried again after an error that may pass. The default is 6.
    pub fn with_retries(mut self, retries: u32) -> Self {
        self.rules.retries = retries;
        self
    }

    /// Sets how long each [`on_abort`](agent_op::on_abort) clean-up may take. The default is two
    /// minutes.
    pub fn with_cleanup_deadline(mut self, deadline: Duration) -> Self {
        self.rules.cleanup_deadline = deadline;
        self
    }

    /// Adds a function that is shown runs as they go. It must return quickly.
    pub fn with_observer(self, observer: impl Fn(Live<'_>) + Send + Sync + 'static) -> Self {
        let observer: Arc<Observer> = match self.observer.clone() {
            None => Arc::new(observer),
            Some(earlier) => Arc::new(move |live| {
                earlier(live);
                observer(live);
            }),
        };
        Self { observer: Some(observer), ..self }
    }

    /// Makes the run listen to `handle`.
    pub fn with_handle(self, handle: Handle) -> Self {
        Self { handle: Some(handle), ..self }
    }

    /// Says that someone will answer each [`ask`](agent_op::ask) through the handle, so the run
    /// waits for them and is not suspended.
    pub fn attended(self) -> Self {
        Self { attended: true, ..self }
    }

    /// Runs `program` from `state`.
    pub async fn run<S, A>(&self, program: Op<S, A>, state: S) -> Report<A, S>
    where
        S: Clone + Send + 'static,
        A: Send + 'static,
    {
        Driver::new(self, Machine::new(program, Some(state)), None, None).run().await.local()
    }

    /// Runs `program`, and records it in `journal`.
    ///
    /// If the journal already holds part of this run, the run goes on from there, and nothing that
    /// finished is done again. `program` and `state` must be those that it began with.
    pub async fn run_journaled<S, A>(
        &self,
        program: Op<S, A>,
        state: S,
        journal: &mut dyn Journal,
    ) -> Report<A, S>
    where
        S: Clone + Send + 'static,
        A: Send + 'static,
    {
        let machine = Machine::new(program, Some(state));
        Driver::new(self, machine, Some(journal), None).run().await.local()
    }

    /// Runs `program` over a state that others may share. Such a run can't have a journal, since
    /// the state is not the run's to rebuild.
    pub async fn run_over<S, A>(
        &self,
        program: Op<S, A>,
        store: Arc<dyn StateStore<S>>,
    ) -> Report<A>
    where
        S: Clone + Send + 'static,
        A: Send + 'static,
    {
        Driver::new(self, Machine::new(program, None), None, Some(store))
            .run()
            .await
            .map_state(drop)
    }
}

impl<A, S> Report<A, Option<S>> {
    pub(crate) fn local(self) -> Report<A, S> {
        self.map_state(|state| state.expect("a machine that is given a state keeps it"))
    }
}
