//! A fiber: one program in progress. A branch of a `par` is one, and so is the body of a scope.

use std::sync::Arc;

use agent_op::{
    Branch, CallId, Failure, Model, ModelInfo, Next, Op, Opaque, Prompt, Response, ToolRequest,
};
use serde_json::Value;

use super::Machine;
use super::clock::Timer;
use super::join::Join;
use super::ledger::{LimitId, Reservation};
use super::state::AfterAccess;
use crate::Version;

slotmap::new_key_type! {
    /// Ids are not reused, so lists may keep those of fibers that have ended.
    pub(super) struct FiberId;
}

pub(super) type Program<S> = Op<S, Opaque>;
pub(super) type Then<S, T> = Next<S, T, Opaque>;
pub(super) type Ending = Result<Opaque, Abort>;

#[derive(Clone)]
pub(super) enum Abort {
    Failed(Failure),
    Cancelled,
}

pub(super) struct Fiber<S: 'static> {
    /// The fiber that waits for this one, and this one's index among its children.
    pub(super) parent: Option<(FiberId, u32)>,
    pub(super) depth: u32,
    pub(super) branch: Branch,
    /// The innermost limit around it.
    pub(super) limit: LimitId,
    /// Once set, the fiber ends at the next point where it would wait.
    pub(super) cancelled: bool,
    /// The version of the state that its `put` would be based on.
    pub(super) seen: Option<Version>,
    /// Whether `seen` comes from a `get` of its own, and isn't just inherited.
    pub(super) has_read: bool,
    pub(super) messages_read: usize,
    /// The fiber whose clean-up this one is part of.
    pub(super) cleans_for: Option<FiberId>,
    /// Operations that it and its children have performed since their last call or yield.
    pub(super) steps: u32,
    /// What a timer means follows from `wait`.
    pub(super) timer: Option<Timer>,
    pub(super) wait: Wait<S>,
}

pub(super) enum Wait<S: 'static> {
    Unstarted(Program<S>),
    Ready(Program<S>),
    /// The machine has taken the real value out, and will put one back.
    Running,
    /// In the queue, or parked on a limit, or on a timer before a retry.
    Queued(Job<S>),
    Inferring {
        call: CallId,
        job: Inference<S>,
        reservation: Reservation,
    },
    Calling {
        call: CallId,
        job: Invocation<S>,
    },
    Accessing {
        call: CallId,
        then: AfterAccess<S>,
    },
    Asking {
        call: CallId,
        question: String,
        next: Then<S, bool>,
    },
    Sleeping(Program<S>),
    Joining(Join<S>),
    Ended(Ending),
}

/// What takes its turn in the queue.
pub(super) enum Job<S: 'static> {
    Infer(Inference<S>),
    Tool(Invocation<S>),
    Describe { model: Model, next: Then<S, ModelInfo> },
    Checkpoint { name: String, next: Then<S, ()> },
}

pub(super) struct Inference<S: 'static> {
    pub(super) model: Model,
    pub(super) prompt: Prompt,
    pub(super) failures: u32,
    pub(super) next: Then<S, Response>,
}

pub(super) struct Invocation<S: 'static> {
    pub(super) request: ToolRequest,
    pub(super) next: Then<S, Arc<Value>>,
}

impl<S> Fiber<S> {
    pub(super) fn root(program: Program<S>, limit: LimitId) -> Self {
        Self {
            parent: None,
            depth: 0,
            branch: Branch::default(),
            limit,
            cancelled: false,
            seen: None,
            has_read: false,
            cleans_for: None,
            messages_read: 0,
            steps: 0,
            timer: None,
            wait: Wait::Unstarted(program),
        }
    }

    /// A fiber that inherits the place and the view of this one, whose id is `id`.
    pub(super) fn child(&self, id: FiberId, index: u32, program: Program<S>) -> Self {
        Self {
            parent: Some((id, index)),
            depth: self.depth + 1,
            branch: self.branch.clone(),
            cancelled: self.cancelled,
            seen: self.seen,
            cleans_for: self.cleans_for,
            messages_read: self.messages_read,
            ..Self::root(program, self.limit)
        }
    }
}

impl<S: Clone + Send + 'static> Machine<S> {
    pub(super) fn take_wait(&mut self, id: FiberId) -> Wait<S> {
        std::mem::replace(&mut self.fibers[id].wait, Wait::Running)
    }

    /// Lets a fiber go on with `program`.
    pub(super) fn wake(&mut self, id: FiberId, program: Program<S>) {
        self.make_ready(id, Wait::Ready(program));
    }

    /// Ends a fiber that has no children and no open call.
    pub(super) fn end(&mut self, id: FiberId, ending: Ending) {
        self.make_ready(id, Wait::Ended(ending));
    }

    pub(super) fn fail(&mut self, id: FiberId, failure: Failure) {
        self.end(id, Err(Abort::Failed(failure)));
    }

    fn make_ready(&mut self, id: FiberId, wait: Wait<S>) {
        let fiber = &mut self.fibers[id];
        self.clock.clear(fiber.timer.take());
        fiber.wait = wait;
        self.ready.push(id);
    }
}
