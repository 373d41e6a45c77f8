//! Rewrites a program, a step at a time, so that it doesn't repeat an earlier attempt's calls.
//!
//! A reused call never reaches the interpreter, so no budget is asked to pay for it.

use std::sync::Arc;

use agent_op::{
    Budget, Effect, Event, Exhausted, Failure, Model, Next, Op, OpF, Policy, Prompt, Response,
    Sink, Step, Tool, ToolError, ToolErrorKind, ToolRequest, ToolSpec, Toolbox, Trace, ask,
    attempt, call_tool, check, checkpoint, describe, emit, fail, get, get_trace, infer, limit,
    modify, now, on_abort, par, pure, put, race, sleep, timeout,
};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use super::earlier::{Earlier, Path, Slot};
use super::limits::{Limits, Meter};

/// The model, the prompt's fingerprint and its cap.
type ModelCall = (Model, u64, Option<u32>);
type ToolOutcome = Result<Value, ToolError>;

/// What a run remembers, as one of its branches sees it.
#[derive(Clone)]
pub(super) struct Reuse {
    memory: Arc<Memory>,
    path: Arc<Path>,
    /// Of the limits around it.
    meters: Arc<[Meter]>,
}

#[derive(Default)]
struct Memory {
    toolbox: Toolbox,
    replies: Mutex<Earlier<ModelCall, Response>>,
    /// By the request's fingerprint.
    results: Mutex<Earlier<u64, ToolOutcome>>,
    limits: Mutex<Limits>,
}

impl Reuse {
    pub(super) fn new(toolbox: &Toolbox) -> Self {
        let memory = Memory { toolbox: toolbox.clone(), ..Memory::default() };
        // An attempt is the only branch of a race.
        Self { memory: Arc::new(memory), path: Arc::new(vec![0]), meters: Arc::default() }
    }

    /// Makes what the attempts in `trace` did count for the next.
    pub(super) fn next_attempt(&self, trace: &Trace) {
        self.memory.replies.lock().next_attempt();
        self.memory.results.lock().next_attempt();
        self.memory.limits.lock().next_attempt(trace);
    }

    /// Nothing is stepped until the interpreter comes to it.
    pub(super) fn rewrite<S: Send, A: Send + 'static>(&self, program: Op<S, A>) -> Op<S, A> {
        let reuse = self.clone();
        pure(()).and_then(move |()| reuse.step(program))
    }

    fn step<S: Send, A: Send + 'static>(self, program: Op<S, A>) -> Op<S, A> {
        let operation = match program.step() {
            Step::Done(value) => return pure(value),
            Step::Next(operation) => operation,
        };
        match operation {
            OpF::Infer { model, prompt, next } => self.then(self.infer(model, prompt), next),
            OpF::Tool { request, next } => self.then(self.call_tool(request), next),

            OpF::Par { branches, next } => self.then(par(self.branches(branches)), next),
            OpF::Race { branches, next } => self.then(race(self.branches(branches)), next),
            OpF::Limit { budget, body, next } => self.then(self.limit(budget, *body), next),
            OpF::Timeout { after, body, next } => {
                self.then(timeout(after, self.rewrite(*body)), next)
            }
            OpF::Attempt { body, next } => self.then(attempt(self.rewrite(*body)), next),
            OpF::OnAbort { body, cleanup, next } => {
                self.then(on_abort(self.rewrite(*body), self.rewrite(*cleanup)), next)
            }

            // An approval is never reused: what it allows may be different this time.
            OpF::Ask { question, next } => self.then(ask(question), next),
            OpF::Get { next } => self.then(get(), next),
            OpF::Put { state, next } => self.then(put(*state), next),
            OpF::Modify { update, next } => self.then(modify(update), next),
            OpF::Emit { event, next } => self.then(emit(*event), next),
            OpF::GetTrace { next } => self.then(get_trace(), next),
            OpF::Checkpoint { name, next } => self.then(checkpoint(name), next),
            OpF::Check { next } => self.then(check(), next),
            OpF::Sleep { duration, next } => self.then(sleep(duration), next),
            OpF::Now { next } => self.then(now(), next),
            OpF::Describe { model, next } => self.then(describe(model), next),
            OpF::Fail(failure) => fail(failure),
        }
    }

    fn then<S: Send, T, A>(&self, operation: Op<S, T>, next: Next<S, T, A>) -> Op<S, A>
    where
        T: Send + 'static,
        A: Send + 'static,
    {
        let reuse = self.clone();
        operation.and_then(move |value| reuse.step(next.resume(value)))
    }

    fn branches<S: Send, A: Send + 'static>(
        &self,
        branches: Vec<Op<S, A>>,
    ) -> impl Iterator<Item = Op<S, A>> {
        (0..).zip(branches).map(|(index, branch)| {
            let path = Arc::new([self.path.as_slice(), &[index]].concat());
            Self { path, ..self.clone() }.rewrite(branch)
        })
    }

    fn limit<S: Send, A: Send + 'static>(
        &self,
        budget: Budget,
        body: Op<S, A>,
    ) -> Op<S, Result<A, Exhausted>> {
        let (left, meter) = self.memory.limits.lock().open(budget, &self.path);
        let meters = self.meters.iter().cloned().chain([meter]).collect();
        limit(left, Self { meters, ..self.clone() }.rewrite(body))
    }

    fn infer<S>(&self, model: Model, prompt: Prompt) -> Op<S, Response> {
        let key = (model.clone(), prompt.fingerprint(), prompt.max_output_tokens());
        let slot = self.memory.replies.lock().claim(key, &self.path);
        if let Some(reply) = slot.lock().clone() {
            return noted(&format!("the reply of {model}")).map(|()| reply);
        }
        let Self { memory, path, meters } = self.clone();
        get_trace().and_then(move |trace| {
            memory.limits.lock().note_call(path.to_vec(), &trace, meters.to_vec());
            infer(model, prompt).map(move |reply| slot.lock().insert(reply).clone())
        })
    }

    fn call_tool<S>(&self, request: ToolRequest) -> Op<S, Arc<Value>> {
        let tool = request.handler.as_ref().or_else(|| self.memory.toolbox.get(&request.name));
        let Some(tool) = tool.filter(|tool| tool.policy().effect == Effect::Unrepeatable).cloned()
        else {
            return call_tool(request);
        };
        let slot = self.memory.results.lock().claim(request.fingerprint(), &self.path);
        if let Some(outcome) = slot.lock().clone() {
            return noted(&format!("the result of {}", request.name)).and_then(
                |()| match outcome {
                    Ok(value) => pure(Arc::new(value)),
                    Err(error) => fail(Failure::Tool { name: request.name, error }),
                },
            );
        }
        call_tool(ToolRequest { handler: Some(Arc::new(Watched { tool, slot })), ..request })
    }
}

fn noted<S>(what: &str) -> Op<S, ()> {
    emit(Event::Note(format!("reused {what}")))
}

/// A tool whose call leaves its outcome, even if the program never hears of it.
struct Watched {
    tool: Arc<dyn Tool>,
    slot: Slot<ToolOutcome>,
}

#[async_trait]
impl Tool for Watched {
    fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    fn policy(&self) -> Policy {
        self.tool.policy()
    }

    async fn call(&self, args: &Value, progress: &Sink) -> ToolOutcome {
        *self.slot.lock() = Some(Err(ToolError::new(
            ToolErrorKind::OutcomeUnknown,
            "an earlier attempt made this call and cancelled it: it may or may not have taken \
             effect, so check before repeating it",
        )));
        let outcome = self.tool.call(args, progress).await;
        self.slot.lock().insert(outcome).clone()
    }
}
