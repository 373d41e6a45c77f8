//! Operations that wrap one program: `limit`, `timeout`, `attempt` and `on_abort`.

use std::time::Duration;

use agent_op::{Budget, Event, Exhausted, Failure, Op, Opaque, TimedOut};

use super::Machine;
use super::fiber::{Abort, Ending, FiberId, Program, Then, Wait};
use super::join::Join;
use super::ledger::LimitId;

pub(super) enum Scope<S: 'static> {
    Limit { limit: LimitId, next: Then<S, Result<Opaque, Exhausted>> },
    Timeout { after: Duration, expired: bool, next: Then<S, Result<Opaque, TimedOut>> },
    Attempt { next: Then<S, Result<Opaque, Failure>> },
    Guard { cleanup: Op<S, ()>, next: Then<S, Opaque> },
    Cleanup { cause: Abort, has_called: bool },
}

impl<S: Clone + Send + 'static> Machine<S> {
    pub(super) fn begin_limit(
        &mut self,
        id: FiberId,
        budget: Budget,
        body: Program<S>,
        next: Then<S, Result<Opaque, Exhausted>>,
    ) {
        let limit = self.ledger.open(self.fibers[id].limit, budget);
        let body = self.begin_scope(id, body, Scope::Limit { limit, next });
        self.fibers[body].limit = limit;
        self.ledger.set_body(limit, body);
    }

    pub(super) fn begin_timeout(
        &mut self,
        id: FiberId,
        after: Duration,
        body: Program<S>,
        next: Then<S, Result<Opaque, TimedOut>>,
    ) {
        self.set_timer(id, after);
        self.begin_scope(id, body, Scope::Timeout { after, expired: false, next });
    }

    pub(super) fn begin_attempt(
        &mut self,
        id: FiberId,
        body: Program<S>,
        next: Then<S, Result<Opaque, Failure>>,
    ) {
        self.begin_scope(id, body, Scope::Attempt { next });
    }

    pub(super) fn begin_guard(
        &mut self,
        id: FiberId,
        body: Program<S>,
        cleanup: Op<S, ()>,
        next: Then<S, Opaque>,
    ) {
        self.begin_scope(id, body, Scope::Guard { cleanup, next });
    }

    /// The timer of a timeout, or the deadline of a clean-up, has fired.
    pub(super) fn expire(&mut self, id: FiberId, mut join: Join<S>) {
        match join.scope() {
            Some((Scope::Cleanup { has_called: false, .. }, _))
                if self.is_full() || self.ledger.has_parked(self.fibers[id].limit) =>
            {
                self.set_timer(id, self.rules.cleanup_deadline);
            }
            Some((Scope::Timeout { expired, .. }, body)) => {
                *expired = true;
                self.cancel([body]);
            }
            other => self.cancel(other.map(|(_, body)| body)),
        }
        self.fibers[id].wait = Wait::Joining(join);
    }

    /// A clean-up's deadline runs from its first call, however long that waited for a place or
    /// for room in a budget.
    pub(super) fn cleanup_is_calling(&mut self, guard: FiberId) {
        if let Wait::Joining(join) = &mut self.fibers[guard].wait
            && let Some((Scope::Cleanup { has_called, .. }, _)) = join.scope()
            && !std::mem::replace(has_called, true)
        {
            self.set_timer(guard, self.rules.cleanup_deadline);
        }
    }

    pub(super) fn leave_scope(&mut self, id: FiberId, scope: Scope<S>, ending: Ending) {
        // A scope turns only its own cancellation into a value. One from outside goes on outward.
        let own_cancel = matches!(ending, Err(Abort::Cancelled)) && !self.fibers[id].cancelled;
        let rest = match (scope, ending) {
            (Scope::Limit { limit, next }, ending) => match self.ledger.close(limit) {
                Some(exhausted) if own_cancel => {
                    self.record(Some(id), Event::LimitReached(exhausted));
                    Ok(next.resume(Err(exhausted)))
                }
                _ => ending.map(|value| next.resume(Ok(value))),
            },
            (Scope::Timeout { after, expired: true, next }, _) if own_cancel => {
                self.record(Some(id), Event::TimedOut(after));
                Ok(next.resume(Err(TimedOut)))
            }
            (Scope::Timeout { next, .. }, ending) => ending.map(|value| next.resume(Ok(value))),
            (Scope::Attempt { next }, Err(Abort::Failed(failure))) => Ok(next.resume(Err(failure))),
            (Scope::Attempt { next }, ending) => ending.map(|value| next.resume(Ok(value))),
            (Scope::Guard { next, .. }, Ok(value)) => Ok(next.resume(value)),
            (Scope::Guard { cleanup, .. }, Err(cause)) => {
                self.set_timer(id, self.rules.cleanup_deadline);
                let scope = Scope::Cleanup { cause, has_called: false };
                let cleanup = self.begin_scope(id, cleanup.erase(), scope);
                let cleanup = &mut self.fibers[cleanup];
                (cleanup.cancelled, cleanup.cleans_for) = (false, Some(id));
                return;
            }
            (Scope::Cleanup { cause, .. }, ending) => {
                if let Err(abort) = ending {
                    let failure = match abort {
                        Abort::Failed(failure) => failure,
                        Abort::Cancelled => "it ran out of time or budget".into(),
                    };
                    self.record(Some(id), Event::CleanupFailed(failure));
                }
                Err(self.unless_cancelled(id, cause))
            }
        };
        self.go_on(id, rest);
    }
}
