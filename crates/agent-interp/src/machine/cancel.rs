//! The one path by which work is cancelled, and the suspension of a run.
//!
//! Cancelling marks a fiber and its descendants. Those that merely wait end at once. One with a
//! call in flight ends when the driver reports the call stopped, so nothing outlives its fiber.
//! If a tool's result comes instead, the fiber gets it and runs on to its next wait: a program
//! always learns of an effect that finished.

use agent_op::{Event, Pause, Spend};

use super::fiber::{Abort, FiberId, Wait};
use super::{Machine, Request};

impl<S: Clone + Send + 'static> Machine<S> {
    pub(super) fn cancel(&mut self, fibers: impl IntoIterator<Item = FiberId>) {
        let mut pending: Vec<_> = fibers.into_iter().collect();
        while let Some(id) = pending.pop() {
            let Some(fiber) = self.fibers.get_mut(id).filter(|fiber| !fiber.cancelled) else {
                continue;
            };
            fiber.cancelled = true;
            match &fiber.wait {
                Wait::Ready(_) | Wait::Running | Wait::Ended(_) => {}
                Wait::Joining(join) => pending.extend(join.cancellable_children()),
                Wait::Inferring { call, .. }
                | Wait::Calling { call, .. }
                | Wait::Accessing { call, .. } => self.requests.push_back(Request::Stop(*call)),
                &Wait::Asking { call, .. } => {
                    self.questions.remove(&call);
                    let (spend, output) = (Spend::default(), String::new());
                    self.record(Some(id), Event::Cancelled { call, spend, output });
                    self.end(id, Err(Abort::Cancelled));
                }
                Wait::Unstarted(_) | Wait::Queued(_) | Wait::Sleeping(_) => {
                    self.end(id, Err(Abort::Cancelled));
                }
            }
        }
    }

    /// Ends a cancelled fiber that has come to a wait, and says whether it did.
    pub(super) fn ends_here(&mut self, id: FiberId) -> bool {
        let cancelled = self.fibers[id].cancelled;
        if cancelled {
            self.end(id, Err(Abort::Cancelled));
        }
        cancelled
    }

    /// Cancels the whole run. It leaves any suspension, since its clean-up has to run.
    pub(super) fn stop_run(&mut self, reason: Abort) {
        if !matches!(self.status.stopping, Some(Abort::Failed(_))) {
            self.status.stopping = Some(reason);
        }
        self.cancel([self.root]);
        self.unpause();
    }

    /// Stops the calls in flight and starts no more. Nothing is cancelled.
    pub(super) fn suspend(&mut self, pause: Pause) {
        if !self.is_paused() {
            self.record(None, Event::Suspended(pause.clone()));
            self.status.paused = Some(pause);
            self.requests.extend(self.in_flight.keys().copied().map(Request::Stop));
        }
    }

    pub(super) fn unpause(&mut self) {
        self.status.paused = None;
        self.ready.extend(self.held.drain(..).rev());
    }
}
