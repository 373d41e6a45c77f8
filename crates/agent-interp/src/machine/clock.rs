//! The run's own time, which stands still while it is suspended, and its timers.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::Machine;
use super::fiber::{FiberId, Wait};

/// When a timer is due, and its place among those set before and after it.
pub(super) type Timer = (Duration, u64);

#[derive(Default)]
pub(super) struct Clock {
    now: Duration,
    /// The latest date that the driver gave, and the run's time then.
    anchor: Option<(SystemTime, Duration)>,
    deadline: Option<Duration>,
    timers: BTreeMap<Timer, FiberId>,
    timers_set: u64,
}

impl Clock {
    pub(super) fn now(&self) -> Duration {
        self.now
    }

    pub(super) fn date(&self) -> SystemTime {
        let (date, then) = self.anchor.unwrap_or((SystemTime::UNIX_EPOCH, Duration::ZERO));
        date.checked_add(self.now - then).unwrap_or(date)
    }

    pub(super) fn advance(&mut self, to: Duration) {
        self.now = self.now.max(to);
    }

    pub(super) fn restart(&mut self, date: SystemTime, deadline: Option<Duration>) {
        self.anchor = Some((date, self.now));
        self.deadline = deadline;
    }

    pub(super) fn deadline(&self) -> Option<Duration> {
        self.deadline
    }

    pub(super) fn is_past_deadline(&self) -> bool {
        self.deadline.is_some_and(|deadline| self.now >= deadline)
    }

    pub(super) fn clear(&mut self, timer: Option<Timer>) {
        if let Some(timer) = timer {
            self.timers.remove(&timer);
        }
    }

    /// Removes the next due timer, if it is one of the first `set_before` that were set.
    fn pop_due(&mut self, set_before: u64) -> Option<FiberId> {
        let first = self.timers.first_entry()?;
        let (due, order) = *first.key();
        (due <= self.now && order < set_before).then(|| first.remove())
    }
}

impl<S: Clone + Send + 'static> Machine<S> {
    /// The run's time at its latest input.
    pub(crate) fn now(&self) -> Duration {
        self.clock.now
    }

    /// When the machine next needs a tick, in the run's time.
    pub(crate) fn next_wake(&self) -> Option<Duration> {
        if self.is_paused() {
            return None;
        }
        if self.queue.at_checkpoint {
            return Some(self.clock.now);
        }
        let timer = self.clock.timers.first_key_value().map(|((due, _), _)| *due);
        let deadline = self.clock.deadline.filter(|_| self.status.stopping.is_none());
        timer.into_iter().chain(deadline).min()
    }

    pub(super) fn set_timer(&mut self, id: FiberId, after: Duration) {
        let timer = (self.clock.now.saturating_add(after), self.clock.timers_set);
        self.clock.timers_set += 1;
        self.clock.timers.insert(timer, id);
        self.clock.clear(self.fibers[id].timer.replace(timer));
    }

    /// Fires due timers one by one. Those that they set wait for the next tick, so this ends.
    pub(super) fn fire_timers(&mut self) {
        if self.is_paused() {
            return;
        }
        self.queue.at_checkpoint = false;
        let set_before = self.clock.timers_set;
        while let Some(id) = self.clock.pop_due(set_before) {
            self.fibers[id].timer = None;
            match self.take_wait(id) {
                Wait::Sleeping(rest) => self.wake(id, rest),
                Wait::Queued(retry) => self.enqueue(id, retry),
                Wait::Joining(join) => self.expire(id, join),
                other => self.fibers[id].wait = other,
            }
            self.run_ready();
        }
    }
}
