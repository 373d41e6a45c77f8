//! A run's calls, as tokio tasks. Dropping [`Tasks`] aborts them all.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use agent_op::{CallId, Effect, Failure, ModelRequest, Policy, Sink, Tool, ToolError, ToolRequest};
use parking_lot::Mutex;
use tokio::task::{self, AbortHandle, JoinError, JoinSet};
use tracing::Instrument;

use super::spans;
use crate::machine::{Access, Accessed, Input, StateValue, Work, panic_message};
use crate::{Ambient, Interpreter, Live, StateStore};

/// How much of a tool's latest progress is kept, in case the call is stopped.
const KEPT_OUTPUT_BYTES: usize = 4096;

pub(super) enum Completion<S> {
    Input(Input),
    Accessed(CallId, Accessed<S>),
}

pub(super) struct Tasks<'a, S> {
    interpreter: &'a Interpreter,
    store: Option<Arc<dyn StateStore<S>>>,
    set: JoinSet<Completion<S>>,
    calls: HashMap<task::Id, CallId>,
    running: HashMap<CallId, Running>,
    /// Calls that ended without needing a task.
    immediate: VecDeque<Completion<S>>,
}

struct Running {
    task: AbortHandle,
    policy: Policy,
    output: Option<Arc<Mutex<String>>>,
}

impl<'a, S: Send + 'static> Tasks<'a, S> {
    pub(super) fn new(interpreter: &'a Interpreter, store: Option<Arc<dyn StateStore<S>>>) -> Self {
        let (calls, running) = (HashMap::new(), HashMap::new());
        Self { interpreter, store, set: JoinSet::new(), calls, running, immediate: VecDeque::new() }
    }

    pub(super) fn start(&mut self, call: CallId, work: Work<S>) {
        match work {
            Work::Model(request) => self.start_model(call, request),
            Work::Tool(request) => self.start_tool(call, request),
            Work::State(access) => self.start_access(call, access),
            Work::Question(_) => {}
        }
    }

    /// The call is still reported, once its future has been dropped or has finished.
    pub(super) fn stop(&self, call: CallId) {
        if let Some(running) = self.running.get(&call) {
            running.stop();
        }
    }

    pub(super) async fn stop_all(&mut self) {
        self.running.values().for_each(Running::stop);
        while self.set.join_next().await.is_some() {}
    }

    pub(super) fn is_empty(&self) -> bool {
        self.set.is_empty() && self.immediate.is_empty()
    }

    pub(super) fn try_next(&mut self) -> Option<Completion<S>> {
        match self.set.try_join_next_with_id() {
            Some(joined) => self.finish(joined),
            None => self.immediate.pop_front(),
        }
    }

    /// Waits for a task. It loses nothing if it is cancelled.
    pub(super) async fn next(&mut self) -> Option<Completion<S>> {
        let joined = self.set.join_next_with_id().await?;
        self.finish(joined)
    }

    /// A call of a tool that doesn't exist does nothing, but one that no longer exists may have.
    pub(super) fn is_repeatable(&self, request: &ToolRequest) -> bool {
        self.find(request).is_some_and(|tool| tool.policy().effect != Effect::Unrepeatable)
    }

    fn find<'r>(&'r self, request: &'r ToolRequest) -> Option<&'r Arc<dyn Tool>> {
        request.handler.as_ref().or_else(|| self.interpreter.tools.get(&request.name))
    }

    fn start_model(&mut self, call: CallId, request: ModelRequest) {
        let provider = Arc::clone(&self.interpreter.provider);
        let text = self.interpreter.observer.clone().map_or_else(Sink::default, |observer| {
            Sink::new(move |text| observer(Live::Text(call, text)))
        });
        let span = spans::model(&request);
        self.spawn(call, Effect::ReadOnly.into(), None, async move {
            let result = provider.complete(&request, &text).instrument(span.clone()).await;
            spans::record_reply(&span, &result);
            Completion::Input(Input::Replied { call, result: result.map_err(Box::new) })
        });
    }

    fn start_tool(&mut self, call: CallId, request: ToolRequest) {
        let Some(mut tool) = self.find(&request).cloned() else {
            let result =
                Err(ToolError::unknown_tool(&request.name, self.interpreter.tools.names()));
            return self.immediate.push_back(Completion::Input(Input::Returned { call, result }));
        };
        if let Some(wrap) = self.interpreter.tool_wrapper.as_ref().filter(|_| request.traced) {
            tool = wrap(tool);
        }
        let output = Arc::new(Mutex::new(String::new()));
        let (kept, observer) = (Arc::clone(&output), self.interpreter.observer.clone());
        let progress = Sink::new(move |text| {
            keep_end(&mut kept.lock(), text);
            if let Some(observer) = &observer {
                observer(Live::Progress(call, text));
            }
        });
        let span = spans::tool(&request);
        self.spawn(call, tool.policy(), Some(output), async move {
            let result = tool.call(&request.args, &progress).instrument(span.clone()).await;
            spans::record_result(&span, &result);
            Completion::Input(Input::Returned { call, result: result.map(Arc::new) })
        });
    }

    fn start_access(&mut self, call: CallId, access: Access<S>) {
        let store = self.store.clone();
        let mut future = Box::pin(async move {
            let result = match store {
                Some(store) => use_store(&*store, access).await,
                None => Err(Failure::from("the run has no state")),
            };
            Completion::Accessed(call, result)
        });
        // A store is rarely contended, and a task would cost more than the access.
        let poll = || future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        match catch_unwind(AssertUnwindSafe(poll)) {
            Ok(Poll::Pending) => self.spawn(call, Policy::default(), None, future),
            Ok(Poll::Ready(completion)) => self.immediate.push_back(completion),
            Err(panic) => {
                let message = panic_message(&*panic);
                self.immediate
                    .push_back(Completion::Input(Input::Panicked { call: Some(call), message }));
            }
        }
    }

    fn spawn(
        &mut self,
        call: CallId,
        policy: Policy,
        output: Option<Arc<Mutex<String>>>,
        future: impl Future<Output = Completion<S>> + Send + 'static,
    ) {
        let task = self.set.spawn(Ambient::current().scope(future));
        self.calls.insert(task.id(), call);
        self.running.insert(call, Running { task, policy, output });
    }

    fn finish(
        &mut self,
        joined: Result<(task::Id, Completion<S>), JoinError>,
    ) -> Option<Completion<S>> {
        let call = self.calls.remove(&joined.as_ref().map_or_else(JoinError::id, |(id, _)| *id))?;
        let Running { policy, output, .. } = self.running.remove(&call)?;
        Some(match joined.map_err(JoinError::try_into_panic) {
            Ok((_, completion)) => completion,
            Err(Ok(panic)) => Completion::Input(Input::Panicked {
                call: Some(call),
                message: panic_message(&*panic),
            }),
            Err(Err(_aborted)) => Completion::Input(Input::Stopped {
                call,
                repeatable: policy.effect != Effect::Unrepeatable,
                output: output.map(|output| output.lock().clone()).unwrap_or_default(),
            }),
        })
    }
}

impl Running {
    fn stop(&self) {
        if !self.policy.uninterruptible {
            self.task.abort();
        }
    }
}

async fn use_store<S>(store: &dyn StateStore<S>, access: Access<S>) -> Accessed<S> {
    match access {
        Access::Get => store.get().await.map(|(state, v)| (StateValue::Got(Box::new(state)), v)),
        Access::Put(state, seen) => store.put(*state, seen).await.map(|v| (StateValue::Put, v)),
        Access::Modify(f) => {
            store.modify(f).await.map(|(value, v)| (StateValue::Modified(value), v))
        }
    }
}

fn keep_end(kept: &mut String, text: &str) {
    kept.push_str(text);
    let excess = kept.ceil_char_boundary(kept.len().saturating_sub(KEPT_OUTPUT_BYTES));
    kept.drain(..excess);
}
