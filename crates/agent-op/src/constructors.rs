//! One function for each operation. Their docs are the contract that every interpreter keeps.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::operation::Operation;
use crate::raw::{Frames, Head, Raw};
use crate::{
    Budget, Event, Exhausted, Failure, Model, ModelInfo, Op, Opaque, Prompt, Response, Steering,
    TimedOut, ToolRequest, Trace,
};

/// A program that does nothing and gives `value`.
pub fn pure<S, A: Send + 'static>(value: A) -> Op<S, A> {
    Op::from_raw(Raw::new(Head::Value(Opaque::new(value)), Frames::new()))
}

/// Calls a model once, within every enclosing [`limit`].
///
/// Errors that may pass are retried; any other fails with [`Failure::Model`].
pub fn infer<S>(model: impl Into<Model>, prompt: impl Into<Prompt>) -> Op<S, Response> {
    Op::perform(Operation::Infer { model: model.into(), prompt: prompt.into() })
}

/// Gives a model's price and limits, as its provider knows them.
pub fn describe<S>(model: impl Into<Model>) -> Op<S, ModelInfo> {
    Op::perform(Operation::Describe { model: model.into() })
}

/// Calls the interpreter's tool of this name. The tool's error fails with [`Failure::Tool`].
pub fn tool<S>(name: impl Into<Arc<str>>, args: Value) -> Op<S, Value> {
    call_tool(ToolRequest::new(name, args)).map(Arc::unwrap_or_clone)
}

/// [`tool`] in full: the request may carry the tool itself, and the result is not copied.
pub fn call_tool<S>(request: ToolRequest) -> Op<S, Arc<Value>> {
    Op::perform(Operation::Tool { request })
}

/// Runs programs together, and gives all their results in input order.
///
/// The first failure cancels the rest, and is the failure of the whole once they have stopped.
pub fn par<S, A: Send + 'static>(ops: impl IntoIterator<Item = Op<S, A>>) -> Op<S, Vec<A>> {
    Op::perform(Operation::Par { branches: ops.into_iter().map(Op::erase).collect() }).and_then(
        |values: Vec<Opaque>| {
            let values = values.into_iter().map(Opaque::downcast).collect::<Option<_>>();
            values.map_or_else(|| fail(Failure::WrongValue), pure)
        },
    )
}

/// Runs programs together, and gives the first success once the others have been cancelled.
///
/// If all fail, it fails as the first of them did. With none, it fails with
/// [`Failure::EmptyRace`].
pub fn race<S, A>(ops: impl IntoIterator<Item = Op<S, A>>) -> Op<S, A> {
    Op::perform(Operation::Race { branches: ops.into_iter().map(Op::erase).collect() })
}

/// Reads the state, which all branches share.
pub fn get<S>() -> Op<S, S> {
    Op::perform(Operation::Get {})
}

/// Replaces the state.
///
/// After a [`get`], it fails with [`Failure::Conflict`] if another branch or run has written since
/// this branch's latest `get`, be that a helper's, as their update would be lost. [`modify`] never
/// conflicts.
pub fn put<S>(state: S) -> Op<S, ()> {
    Op::perform(Operation::Put { state: Box::new(state) })
}

/// Changes the state atomically, and gives what `update` returns.
pub fn modify<S, A: Send + 'static>(update: impl FnOnce(&mut S) -> A + Send + 'static) -> Op<S, A> {
    Op::perform(Operation::Modify { update: Box::new(|state| Opaque::new(update(state))) })
}

/// Runs `body`, and aborts it rather than let it spend more than `budget`.
///
/// Limits nest: a model call must fit all that enclose it.
pub fn limit<S, A: Send + 'static>(budget: Budget, body: Op<S, A>) -> Op<S, Result<A, Exhausted>> {
    scope(Operation::Limit { budget, body: Box::new(body.erase()) })
}

/// Runs `body`, and cancels it when `after` has passed. Time spent suspended doesn't count.
pub fn timeout<S, A: Send + 'static>(
    after: Duration,
    body: Op<S, A>,
) -> Op<S, Result<A, TimedOut>> {
    scope(Operation::Timeout { after, body: Box::new(body.erase()) })
}

/// Adds an event to the trace.
pub fn emit<S>(event: Event) -> Op<S, ()> {
    Op::perform(Operation::Emit { event: Box::new(event) })
}

/// Gives the run's trace so far, in constant time.
pub fn get_trace<S>() -> Op<S, Trace> {
    Op::perform(Operation::GetTrace {})
}

/// Names a point that a journaled run can be forked from.
pub fn checkpoint<S>(name: impl Into<String>) -> Op<S, ()> {
    Op::perform(Operation::Checkpoint { name: name.into() })
}

/// Gives the next steering that this branch hasn't seen, if there is any. It never waits.
///
/// Parallel branches each see every message. A cancel doesn't wait to be read, so
/// [`Steering::Cancel`] is seen only by code that outlives one, such as [`on_abort`] clean-up.
pub fn check<S>() -> Op<S, Option<Steering>> {
    Op::perform(Operation::Check {})
}

/// Fails. The failure travels outward until an [`attempt`] or a [`race`] takes it.
pub fn fail<S, A>(failure: impl Into<Failure>) -> Op<S, A> {
    Op::perform(Operation::Fail(failure.into()))
}

/// Gives the failure of `body` as a value. Cancellation and panics are not caught.
pub fn attempt<S, A: Send + 'static>(body: Op<S, A>) -> Op<S, Result<A, Failure>> {
    scope(Operation::Attempt { body: Box::new(body.erase()) })
}

/// Runs `cleanup`, once, if `body` fails or is cancelled; the failure or cancellation then goes on.
///
/// Clean-up starts when all the calls of `body` have stopped. It can't be cancelled, but it has a
/// deadline of its own and stays within the enclosing limits. Suspending a run doesn't trigger it.
pub fn on_abort<S, A>(body: Op<S, A>, cleanup: Op<S, ()>) -> Op<S, A> {
    Op::perform(Operation::OnAbort { body: Box::new(body.erase()), cleanup: Box::new(cleanup) })
}

/// Waits. Time spent suspended doesn't count.
pub fn sleep<S>(duration: Duration) -> Op<S, ()> {
    Op::perform(Operation::Sleep { duration })
}

/// Gives the time at which the run last heard from the outside. A replay gives the same answer.
pub fn now<S>() -> Op<S, SystemTime> {
    Op::perform(Operation::Now {})
}

/// Waits for a person to approve (`true`) or deny. With nobody there, the run is suspended.
pub fn ask<S>(question: impl Into<String>) -> Op<S, bool> {
    Op::perform(Operation::Ask { question: question.into() })
}

/// Gives back its type to the result of a body that may have ended in `E`.
fn scope<S, A: Send + 'static, E: Send + 'static>(operation: Operation<S>) -> Op<S, Result<A, E>> {
    Op::perform(operation).and_then(|result: Result<Opaque, E>| {
        let result = result.map(Opaque::downcast).transpose();
        result.map_or_else(|| fail(Failure::WrongValue), pure)
    })
}
