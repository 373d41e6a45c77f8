//! `get`, `put` and `modify`, over the machine's own state or an outside one.

use std::time::Duration;

use agent_op::{CallId, Failure, Opaque, Update};

use super::fiber::{Fiber, FiberId, Program, Then, Wait};
use super::{Access, Accessed, Machine, Request, StateValue, Work};
use crate::Version;

pub(super) struct LocalState<S> {
    value: S,
    version: Version,
}

impl<S> LocalState<S> {
    pub(super) fn new(value: S) -> Self {
        Self { value, version: 0 }
    }

    pub(super) fn into_inner(self) -> S {
        self.value
    }
}

pub(super) enum AfterAccess<S: 'static> {
    Get(Then<S, S>),
    Put(Then<S, ()>),
    Modify(Then<S, Opaque>),
}

impl<S> Fiber<S> {
    pub(super) fn read(&mut self, version: Version) {
        (self.seen, self.has_read) = (Some(version), true);
    }

    /// A fiber's own write doesn't make its earlier `get` stale, but neither does it refresh one.
    fn wrote(&mut self, version: Version) {
        if self.seen.is_some_and(|seen| seen.wrapping_add(1) == version) {
            self.seen = Some(version);
        }
    }
}

impl<S: Clone + Send + 'static> Machine<S> {
    pub(super) fn get(&mut self, id: FiberId, next: Then<S, S>) -> Option<Program<S>> {
        let Some(state) = &self.state else {
            return self.access(id, Access::Get, AfterAccess::Get(next));
        };
        self.fibers[id].read(state.version);
        Some(next.resume(state.value.clone()))
    }

    pub(super) fn put(
        &mut self,
        id: FiberId,
        new: Box<S>,
        next: Then<S, ()>,
    ) -> Option<Program<S>> {
        let seen = self.fibers[id].seen;
        let Some(state) = &mut self.state else {
            return self.access(id, Access::Put(new, seen), AfterAccess::Put(next));
        };
        if seen.is_some_and(|seen| seen != state.version) {
            self.fail(id, Failure::Conflict);
            return None;
        }
        *state = LocalState { value: *new, version: state.version + 1 };
        self.fibers[id].wrote(state.version);
        Some(next.resume(()))
    }

    pub(super) fn modify(
        &mut self,
        id: FiberId,
        update: Update<S>,
        next: Then<S, Opaque>,
    ) -> Option<Program<S>> {
        let Some(state) = &mut self.state else {
            return self.access(id, Access::Modify(update), AfterAccess::Modify(next));
        };
        state.version += 1;
        self.fibers[id].wrote(state.version);
        Some(next.resume(update(&mut state.value)))
    }

    /// A cancelled fiber runs on through each access that needs no wait, as it would on local state.
    fn access(
        &mut self,
        id: FiberId,
        access: Access<S>,
        then: AfterAccess<S>,
    ) -> Option<Program<S>> {
        let call = self.next_call_id();
        self.request(id, call, Work::State(access));
        self.requests.extend(self.fibers[id].cancelled.then_some(Request::Stop(call)));
        self.accesses.insert(call, id);
        self.fibers[id].wait = Wait::Accessing { call, then };
        None
    }

    /// Takes the result of a use of outside state, as [`take`](Self::take) does an input.
    pub(crate) fn take_accessed(&mut self, at: Duration, call: CallId, result: Accessed<S>) {
        self.clock.advance(at);
        let Some(id) = self.accesses.remove(&call) else { return };
        let Wait::Accessing { then, .. } = self.take_wait(id) else { return };
        let fiber = &mut self.fibers[id];
        // A cancelled loop of accesses ends where it would have yielded.
        if !fiber.cancelled {
            fiber.steps = 0;
        }
        let rest = result.and_then(|(value, version)| match (then, value) {
            (AfterAccess::Get(next), StateValue::Got(state)) => {
                fiber.read(version);
                Ok(next.resume(*state))
            }
            (AfterAccess::Put(next), StateValue::Put) => {
                fiber.wrote(version);
                Ok(next.resume(()))
            }
            (AfterAccess::Modify(next), StateValue::Modified(value)) => {
                fiber.wrote(version);
                Ok(next.resume(value))
            }
            _ => Err(Failure::WrongValue),
        });
        match rest {
            Ok(rest) => self.wake(id, rest),
            Err(failure) => self.fail(id, failure),
        }
        self.settle();
    }
}
