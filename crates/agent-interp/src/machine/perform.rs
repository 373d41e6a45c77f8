//! Running one fiber until it has to wait.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use agent_op::{Event, Failure, OpF, Opaque, Steering, Step};

use super::fiber::{Abort, FiberId, Inference, Invocation, Job, Program, Wait};
use super::{Machine, Work};

/// After this many operations with no call, a fiber yields, so that a busy loop can be cancelled.
const STEPS_BEFORE_YIELDING: u32 = 1 << 16;
/// The length of a yield. It isn't zero, so that a virtual clock moves on.
const YIELD: Duration = Duration::from_micros(1);

impl<S: Clone + Send + 'static> Machine<S> {
    pub(super) fn run_fiber(&mut self, id: FiberId, mut program: Program<S>) {
        // User code runs only while the machine is consistent, apart from this fiber.
        let run = catch_unwind(AssertUnwindSafe(|| {
            loop {
                let fiber = &mut self.fibers[id];
                fiber.steps = fiber.steps.saturating_add(1);
                if fiber.steps > STEPS_BEFORE_YIELDING {
                    fiber.steps = 0;
                    return self.sleep(id, YIELD, program);
                }
                program = match program.step() {
                    Step::Done(value) => return self.end(id, Ok(value)),
                    Step::Next(operation) => match self.perform(id, operation) {
                        Some(rest) => rest,
                        None => return,
                    },
                };
            }
        }));
        if let Err(panic) = run {
            self.stop_run(Abort::Failed(Failure::Panic(panic_message(&*panic))));
            self.end(id, Err(Abort::Cancelled));
        }
    }

    /// Gives the rest of the program, or `None` if the fiber now waits or has ended.
    #[inline]
    fn perform(&mut self, id: FiberId, operation: OpF<S, Opaque>) -> Option<Program<S>> {
        match operation {
            OpF::Get { next } => return self.get(id, next),
            OpF::Put { state, next } => return self.put(id, state, next),
            OpF::Modify { update, next } => return self.modify(id, update, next),
            OpF::Emit { event, next } => {
                self.record(Some(id), *event);
                return Some(next.resume(()));
            }
            OpF::GetTrace { next } => return Some(next.resume(self.trace.clone())),
            OpF::Check { next } => return Some(next.resume(self.next_steering(id))),
            OpF::Now { next } => return Some(next.resume(self.clock.date())),

            OpF::Infer { model, prompt, next } => {
                self.enqueue(id, Job::Infer(Inference { model, prompt, failures: 0, next }));
            }
            OpF::Tool { request, next } => {
                self.enqueue(id, Job::Tool(Invocation { request, next }))
            }
            OpF::Describe { model, next } => self.enqueue(id, Job::Describe { model, next }),
            OpF::Checkpoint { name, next } => self.enqueue(id, Job::Checkpoint { name, next }),
            OpF::Sleep { duration, next } => self.sleep(id, duration, next.resume(())),
            OpF::Ask { question, next } => {
                if !self.ends_here(id) {
                    let call = self.next_call_id();
                    self.record(Some(id), Event::Asked { call, question: question.clone() });
                    self.request(id, call, Work::Question(question.clone()));
                    self.questions.insert(call, id);
                    self.fibers[id].wait = Wait::Asking { call, question, next };
                }
            }

            OpF::Par { branches, next } => self.begin_par(id, branches, next),
            OpF::Race { branches, next } => self.begin_race(id, branches, next),
            OpF::Limit { budget, body, next } => self.begin_limit(id, budget, *body, next),
            OpF::Timeout { after, body, next } => self.begin_timeout(id, after, *body, next),
            OpF::Attempt { body, next } => self.begin_attempt(id, *body, next),
            OpF::OnAbort { body, cleanup, next } => self.begin_guard(id, *body, *cleanup, next),
            OpF::Fail(failure) => self.fail(id, failure),
        }
        None
    }

    fn sleep(&mut self, id: FiberId, duration: Duration, rest: Program<S>) {
        if !self.ends_here(id) {
            self.set_timer(id, duration);
            self.fibers[id].wait = Wait::Sleeping(rest);
        }
    }

    fn next_steering(&mut self, id: FiberId) -> Option<Steering> {
        if self.status.stopping.is_some() {
            return Some(Steering::Cancel);
        }
        let read = &mut self.fibers[id].messages_read;
        let message = self.messages.get(*read)?.clone();
        *read += 1;
        Some(Steering::Message(message))
    }
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
}
