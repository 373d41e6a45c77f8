//! The tree of fibers: starting children, and hearing that they have ended.

use agent_op::{Event, Failure, Opaque};

use super::Machine;
use super::branches::Branches;
use super::fiber::{Abort, Ending, FiberId, Program, Then, Wait};
use super::scope::Scope;
use crate::Version;

/// Far above any real nesting, and low enough that an endless recursion fails in moments.
const MAX_DEPTH: u32 = 10_000;

/// A fiber's wait for all its children.
pub(super) struct Join<S: 'static> {
    children: Vec<FiberId>,
    unfinished: usize,
    /// The oldest version of the state that a branch has read.
    oldest_read: Option<Version>,
    kind: Kind<S>,
}

enum Kind<S: 'static> {
    Branches(Branches<S>),
    Scope(Scope<S>),
}

impl<S> Join<S> {
    /// The scope and its body, if this is the wait of a scope.
    pub(super) fn scope(&mut self) -> Option<(&mut Scope<S>, FiberId)> {
        match &mut self.kind {
            Kind::Scope(scope) => Some((scope, self.children[0])),
            Kind::Branches(_) => None,
        }
    }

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
        let join = Join { unfinished: children.len(), children, oldest_read: None, kind };
        self.fibers[id].wait = Wait::Joining(join);
        first
    }

    /// Removes a fiber that has ended, and tells its parent.
    pub(super) fn retire(&mut self, id: FiberId, ending: Ending) {
        let Some(child) = self.fibers.remove(id) else { return };
        let Some((id, index)) = child.parent else {
            self.status.ended = Some((ending, child.messages_read));
            return;
        };
        let Wait::Joining(mut join) = self.take_wait(id) else {
            unreachable!("a fiber waits for its children until the last has ended");
        };
        let parent = &mut self.fibers[id];
        parent.steps = parent.steps.saturating_add(child.steps);
        let mut branches = match join.kind {
            Kind::Branches(branches) => branches,
            Kind::Scope(scope) => {
                (parent.seen, parent.messages_read) = (child.seen, child.messages_read);
                parent.has_read |= child.has_read;
                return self.leave_scope(id, scope, ending);
            }
        };

        let racing = matches!(branches, Branches::Race { .. });
        let decides = branches.note(index, ending);
        // The parent takes on what was read by each branch whose result it may get.
        if decides || !racing {
            parent.messages_read = parent.messages_read.max(child.messages_read);
            let read = child.seen.filter(|_| child.has_read);
            join.oldest_read = join.oldest_read.into_iter().chain(read).min();
        }
        if decides && racing {
            self.record(Some(id), Event::RaceWon(index));
        }
        join.unfinished -= 1;
        if join.unfinished == 0 {
            join.oldest_read.inspect(|version| self.fibers[id].read(*version));
            let rest = branches.conclude().map_err(|abort| self.unless_cancelled(id, abort));
            return self.go_on(id, rest);
        }
        if decides {
            self.cancel(join.children.iter().copied());
        }
        self.fibers[id].wait = Wait::Joining(Join { kind: Kind::Branches(branches), ..join });
    }

    /// A cancellation that came while a failure was unwinding replaces it, or `attempt` would
    /// catch the failure and go on.
    pub(super) fn unless_cancelled(&self, id: FiberId, abort: Abort) -> Abort {
        if self.fibers[id].cancelled { Abort::Cancelled } else { abort }
    }

    pub(super) fn go_on(&mut self, id: FiberId, rest: Result<Program<S>, Abort>) {
        match rest {
            Ok(program) => self.wake(id, program),
            Err(abort) => self.end(id, Err(abort)),
        }
    }
}
