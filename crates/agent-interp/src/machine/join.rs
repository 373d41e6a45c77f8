//! The tree of fibers: starting children, and hearing that they have ended.

use agent_op::{Event, Failure, Opaque};

use super::Machine;
use super::branches::Branches;
use super::fiber::{Abort, Ending, Fiber, FiberId, Program, Then, Wait};
use super::scope::Scope;

/// Far above any real nesting, and low enough that an endless recursion fails in moments.
const MAX_DEPTH: u32 = 10_000;

/// A fiber's wait for all its children.
pub(super) struct Join<S: 'static> {
    children: Vec<FiberId>,
    unfinished: usize,
    kind: Kind<S>,
}

enum Kind<S: 'static> {
    Branches(Branches<S>),
    Scope(Scope<S>),
}

impl<S> Join<S> {
    /// Clean-up is shielded: only its own deadline cancels it.
    pub(super) fn cancellable_children(&self) -> &[FiberId] {
        match self.kind {
            Kind::Scope(Scope::Cleanup { .. }) => &[],
            _ => &self.children,
        }
    }
}

impl<S: Clone + Send + 'static> Machine<S> {
    pub(super) fn begin_par(
        &mut self,
        id: FiberId,
        ops: Vec<Program<S>>,
        next: Then<S, Vec<Opaque>>,
    ) {
        if ops.is_empty() {
            return self.wake(id, next.resume(Vec::new()));
        }
        let results = Ok(ops.iter().map(|_| None).collect());
        self.begin(id, ops, Kind::Branches(Branches::Par { results, next }));
    }

    pub(super) fn begin_race(&mut self, id: FiberId, ops: Vec<Program<S>>, next: Then<S, Opaque>) {
        if ops.is_empty() {
            return self.fail(id, Failure::EmptyRace);
        }
        self.begin(
            id,
            ops,
            Kind::Branches(Branches::Race {
                best: (u32::MAX, Err(Abort::Failed(Failure::EmptyRace))),
                next,
            }),
        );
    }

    pub(super) fn begin_scope(
        &mut self,
        id: FiberId,
        body: Program<S>,
        scope: Scope<S>,
    ) -> FiberId {
        self.begin(id, [body], Kind::Scope(scope))
    }

    /// Starts one or more children, and gives the first.
    fn begin(
        &mut self,
        id: FiberId,
        programs: impl IntoIterator<Item = Program<S>>,
        kind: Kind<S>,
    ) -> FiberId {
        let mut children = Vec::with_capacity(1);
        for (index, program) in (0..).zip(programs) {
            let mut child = self.fibers[id].child(id, index, program);
            if !matches!(kind, Kind::Scope(_)) {
                child.branch = child.branch.child(index);
            }
            if child.depth > MAX_DEPTH {
                child.wait = Wait::Ended(Err(Abort::Failed(Failure::TooDeep(MAX_DEPTH))));
            }
            children.push(self.fibers.insert(child));
        }
        self.ready.extend(children.iter().rev());
        let first = children[0];
        self.fibers[id].wait = Wait::Joining(Join { unfinished: children.len(), children, kind });
        first
    }

    /// The timer of a timeout, or the deadline of a clean-up, has fired.
    pub(super) fn expire(&mut self, id: FiberId, mut join: Join<S>) {
        if let Kind::Scope(Scope::Timeout { expired, .. }) = &mut join.kind {
            *expired = true;
        }
        self.cancel(join.children.iter().copied());
        self.fibers[id].wait = Wait::Joining(join);
    }

    /// Removes a fiber that has ended, and tells its parent.
    pub(super) fn retire(&mut self, id: FiberId, ending: Ending) {
        let Some(child) = self.fibers.remove(id) else { return };
        let Some((id, index)) = child.parent else {
            self.status.ended = Some((ending, child.messages_read));
            return;
        };
        let Wait::Joining(join) = self.take_wait(id) else {
            unreachable!("a fiber waits for its children until the last has ended");
        };
        let Join { children, unfinished, mut kind } = join;
        let decides = match kind {
            Kind::Scope(scope) => {
                let parent = &mut self.fibers[id];
                (parent.seen, parent.messages_read) = (child.seen, child.messages_read);
                return self.leave_scope(id, scope, ending);
            }
            Kind::Branches(ref mut branches) => {
                let decides = branches.note(index, ending);
                let racing = matches!(branches, Branches::Race { .. });
                if decides || !racing {
                    self.fibers[id].absorb(&child);
                }
                if decides && racing {
                    self.record(Some(id), Event::RaceWon(index));
                }
                decides
            }
        };
        match kind {
            Kind::Branches(branches) if unfinished == 1 => self.go_on(id, branches.conclude()),
            kind => {
                if decides {
                    self.cancel(children.iter().copied());
                }
                let join = Join { children, unfinished: unfinished - 1, kind };
                self.fibers[id].wait = Wait::Joining(join);
            }
        }
    }

    pub(super) fn go_on(&mut self, id: FiberId, rest: Result<Program<S>, Abort>) {
        match rest {
            Ok(program) => self.wake(id, program),
            Err(abort) => self.end(id, Err(abort)),
        }
    }
}

impl<S> Fiber<S> {
    /// Takes on what a branch has read, since the branch's result may be based on it.
    fn absorb(&mut self, branch: &Self) {
        self.seen = self.seen.into_iter().chain(branch.seen).min();
        self.messages_read = self.messages_read.max(branch.messages_read);
    }
}
