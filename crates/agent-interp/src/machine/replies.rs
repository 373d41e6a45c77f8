//! What follows when a call or a question ends.

use std::sync::Arc;
use std::time::SystemTime;

use agent_op::{
    CallId, Event, Failure, ModelError, Response, Spend, StopReason, ToolError, ToolErrorKind,
    ToolRequest, Usage, fail,
};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Machine;
use super::fiber::{Abort, FiberId, Inference, Invocation, Job, Wait};
use super::ledger::Reservation;
use super::retry::Setback;

impl<S: Clone + Send + 'static> Machine<S> {
    pub(super) fn model_replied(
        &mut self,
        call: CallId,
        result: Result<Response, Box<ModelError>>,
    ) {
        let Some(id) = self.land(call, |wait| matches!(wait, Wait::Inferring { .. })) else {
            return;
        };
        let Wait::Inferring { job, reservation, .. } = self.take_wait(id) else { return };
        match result {
            Ok(response) => self.model_answered(id, call, job, &reservation, response),
            Err(error) => self.model_failed(id, call, job, &reservation, error),
        }
    }

    fn model_answered(
        &mut self,
        id: FiberId,
        call: CallId,
        job: Inference<S>,
        reservation: &Reservation,
        response: Response,
    ) {
        let spend = self.charge(&job, reservation, response.usage);
        if let Some(known) = self.models.get_mut(&job.model) {
            known.has_answered = true;
            if !spend.estimated && spend.input_tokens > 0 {
                known.counts.insert(job.prompt.fingerprint(), spend.input_tokens);
            }
        }
        self.record(Some(id), Event::ModelFinished { call, response: response.clone(), spend });
        if self.ends_here(id) {
            return;
        }
        match reservation.lowered_by {
            Some((limit, kind)) if response.stop == StopReason::MaxTokens => {
                self.exhaust(id, job, limit, kind);
            }
            _ => self.wake(id, job.next.resume(response)),
        }
    }

    fn model_failed(
        &mut self,
        id: FiberId,
        call: CallId,
        mut job: Inference<S>,
        reservation: &Reservation,
        error: Box<ModelError>,
    ) {
        let usage = if error.billed { error.usage } else { Some(Usage::default()) };
        let spend = self.charge(&job, reservation, usage);
        let date = self.clock.date().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let setback = Setback {
            error: &error,
            earlier_failures: job.failures,
            model_has_answered: self.models[&job.model].has_answered,
            entropy: xxh3_64_with_seed(&date.as_nanos().to_le_bytes(), call.0),
        };
        let retry_in = setback.wait(self.rules.retries).filter(|_| !self.fibers[id].cancelled);
        self.record(Some(id), Event::ModelFailed { call, error: error.clone(), spend, retry_in });
        if self.ends_here(id) {
            return;
        }
        let Some(wait) = retry_in else { return self.fail(id, Failure::Model(error)) };
        job.failures += 1;
        self.set_timer(id, wait);
        self.fibers[id].wait = Wait::Queued(Job::Infer(job));
    }

    /// Settles a reservation. A call with no count is charged its worst case.
    fn charge(
        &mut self,
        job: &Inference<S>,
        reservation: &Reservation,
        usage: Option<Usage>,
    ) -> Spend {
        let price = self.models[&job.model].info.price.as_ref();
        let spend = usage.map_or(reservation.worst_case, |usage| Spend::of(&usage, price));
        self.ledger.settle(reservation, spend);
        spend
    }

    pub(super) fn tool_returned(&mut self, call: CallId, result: Result<Arc<Value>, ToolError>) {
        let Some(id) = self.land(call, |wait| matches!(wait, Wait::Calling { .. })) else { return };
        let Wait::Calling { job, .. } = self.take_wait(id) else { return };
        if job.request.traced {
            self.record(Some(id), Event::ToolFinished { call, result: result.clone() });
        }
        match result {
            Ok(value) => self.wake(id, job.next.resume(value)),
            Err(error) => self.fail(id, Failure::Tool { name: job.request.name, error }),
        }
    }

    /// A call was stopped: by a cancellation, or else by a suspension or a crash.
    pub(super) fn stopped(&mut self, call: CallId, repeatable: bool, output: String) {
        let Some(id) = self.in_flight.remove(&call).or_else(|| self.accesses.remove(&call)) else {
            return;
        };
        match self.take_wait(id) {
            Wait::Inferring { job, reservation, .. } => {
                let spend = self.charge(&job, &reservation, None);
                self.record(Some(id), Event::Cancelled { call, spend, output });
                self.enqueue(id, Job::Infer(job));
            }
            Wait::Calling { job, .. } => {
                if job.request.traced {
                    let (spend, output) = (Spend::default(), output.clone());
                    self.record(Some(id), Event::Cancelled { call, spend, output });
                }
                if repeatable {
                    self.enqueue(id, Job::Tool(job));
                } else if !self.ends_here(id) {
                    self.report_unknown_outcome(id, job, &output);
                }
            }
            _ => self.end(id, Err(Abort::Cancelled)),
        }
    }

    /// The program hears of it only when the run goes on, since a suspension unwinds nothing.
    fn report_unknown_outcome(&mut self, id: FiberId, job: Invocation<S>, output: &str) {
        let mut message = "the call was interrupted and its outcome is unknown: it may or may not \
                           have taken effect, so check before repeating it"
            .to_owned();
        if !output.is_empty() {
            message = format!("{message}. Its output so far:\n{output}");
        }
        let error = ToolError::new(ToolErrorKind::OutcomeUnknown, message);
        self.fibers[id].wait = Wait::Ready(fail(Failure::Tool { name: job.request.name, error }));
        if self.is_paused() { &mut self.held } else { &mut self.ready }.push(id);
    }

    pub(super) fn answered(&mut self, call: CallId, approved: bool) {
        let Some(id) = self.questions.remove(&call) else { return };
        let Wait::Asking { next, .. } = self.take_wait(id) else { return };
        self.record(Some(id), Event::Answered { call, approved });
        self.wake(id, next.resume(approved));
    }

    /// Closes a call in flight, if it is of the kind that the input is for, and gives its fiber.
    fn land(&mut self, call: CallId, is_expected: fn(&Wait<S>) -> bool) -> Option<FiberId> {
        let id = *self.in_flight.get(&call)?;
        is_expected(&self.fibers[id].wait).then(|| self.in_flight.remove(&call))?
    }

    /// The tool call that is in flight under this id, if it is one.
    pub(crate) fn tool_in_flight(&self, call: CallId) -> Option<&ToolRequest> {
        match &self.fibers[*self.in_flight.get(&call)?].wait {
            Wait::Calling { job, .. } => Some(&job.request),
            _ => None,
        }
    }
}
