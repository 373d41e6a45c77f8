//! Which waiting call goes out next, and whether its budget lets it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use agent_op::{CallId, Event, Exhausted, Failure, Model, ModelInfo, ModelRequest, Pause, Prompt};

use super::fiber::{Abort, FiberId, Inference, Invocation, Job, Wait};
use super::ledger::{Demand, LimitId, Ruling};
use super::{Machine, Work};

/// How far back a prompt is searched for a prefix that the provider has counted.
const PREFIXES_SEARCHED: usize = 1024;

/// Fibers whose job waits for a free place among the calls in flight.
#[derive(Default)]
pub(super) struct Queue {
    waiting: VecDeque<FiberId>,
    /// Those that have come since the last admission, in program order.
    arrivals: Vec<FiberId>,
    /// The model that must be described before anything else, and the fiber that needs it.
    undescribed: Option<(Model, FiberId)>,
    /// Set from a checkpoint to the next tick, so that a journal can be cut between the two.
    pub(super) at_checkpoint: bool,
}

pub(super) struct KnownModel {
    pub(super) info: ModelInfo,
    /// The provider's count of input tokens, by the fingerprint of each prompt that it answered.
    pub(super) counts: HashMap<u64, u64>,
    pub(super) has_answered: bool,
}

impl KnownModel {
    /// The count for the longest prefix that has one, plus the bound on what is new.
    fn input_bound(&self, prompt: &Prompt) -> u64 {
        let whole = prompt.token_bound();
        let counted = prompt.prefixes().take(PREFIXES_SEARCHED).find_map(|prefix| {
            Some(self.counts.get(&prefix.fingerprint)?.saturating_add(whole - prefix.token_bound))
        });
        counted.unwrap_or(whole)
    }
}

impl<S: Clone + Send + 'static> Machine<S> {
    pub(super) fn enqueue(&mut self, id: FiberId, job: Job<S>) {
        if !self.ends_here(id) {
            self.fibers[id].wait = Wait::Queued(job);
            self.queue.arrivals.push(id);
        }
    }

    /// The model that the driver must describe before any more calls can go out.
    pub(crate) fn undescribed(&self) -> Option<&Model> {
        self.queue.undescribed.as_ref().map(|(model, _)| model)
    }

    /// Ends the fiber that wanted a description, even in a clean-up, since none will come.
    pub(super) fn abandon_undescribed(&mut self) {
        if let Some((_, id)) = self.queue.undescribed.take()
            && self.fibers.contains_key(id)
        {
            self.end(id, Err(Abort::Cancelled));
        }
    }

    pub(super) fn learn_model(&mut self, model: Model, info: ModelInfo) {
        self.queue.undescribed = None;
        self.models.insert(model, KnownModel { info, counts: HashMap::new(), has_answered: false });
    }

    pub(super) fn is_full(&self) -> bool {
        self.in_flight.len() >= self.rules.max_in_flight as usize
    }

    /// Deals with the next waiting job, and says whether there was one that could be dealt with.
    pub(super) fn admit_one(&mut self) -> bool {
        let full = self.is_full();
        let Queue { waiting, arrivals, undescribed, at_checkpoint } = &mut self.queue;
        // Clean-up goes first. So does, in sequence, what follows the call that just ended.
        let goes_first = |id: &FiberId| {
            self.rules.max_in_flight == 1
                || self.fibers.get(*id).is_some_and(|fiber| fiber.cleans_for.is_some())
        };
        waiting.extend(arrivals.iter().filter(|id| !goes_first(id)));
        arrivals.drain(..).rev().filter(goes_first).for_each(|id| waiting.push_front(id));
        if full || self.status.paused.is_some() || undescribed.is_some() || *at_checkpoint {
            return false;
        }
        let unparked = self.ledger.unpark().map(|(id, limit)| (id, Some(limit)));
        let Some((id, parked_on)) = unparked.or_else(|| Some((waiting.pop_front()?, None))) else {
            return false;
        };
        // A fiber that was cancelled while it waited has ended.
        if !self.fibers.contains_key(id) {
            return true;
        }
        match self.take_wait(id) {
            Wait::Queued(job) => self.admit(id, job, parked_on),
            _ => unreachable!("only a cancellation takes a fiber out of the queue, and ends it"),
        }
        true
    }

    fn admit(&mut self, id: FiberId, job: Job<S>, parked_on: Option<LimitId>) {
        if let Job::Infer(Inference { model, .. }) | Job::Describe { model, .. } = &job
            && !self.models.contains_key(model)
        {
            self.queue.undescribed = Some((model.clone(), id));
            self.queue.waiting.push_front(id);
            self.fibers[id].wait = Wait::Queued(job);
            return;
        }
        match job {
            Job::Infer(job) => self.admit_inference(id, job, parked_on),
            Job::Tool(job) => self.start_tool(id, job),
            Job::Describe { model, next } => {
                self.wake(id, next.resume(self.models[&model].info.clone()));
            }
            Job::Checkpoint { name, next } => {
                self.record(Some(id), Event::Checkpoint(name));
                self.queue.at_checkpoint = true;
                self.set_timer(id, Duration::ZERO);
                self.fibers[id].wait = Wait::Sleeping(next.resume(()));
            }
        }
    }

    fn admit_inference(&mut self, id: FiberId, job: Inference<S>, parked_on: Option<LimitId>) {
        let known = &self.models[&job.model];
        let wanted = job.prompt.max_output_tokens().unwrap_or(known.info.max_output_tokens);
        let demand = Demand {
            price: known.info.price.as_ref(),
            input_tokens: known.input_bound(&job.prompt),
            output_tokens: wanted.max(1),
        };
        match self.ledger.reserve(self.fibers[id].limit, &demand) {
            Ruling::Granted(reservation) => {
                let call = self.next_call_id();
                let (model, max_output_tokens) = (job.model.clone(), reservation.output_cap);
                let event = Event::ModelStarted { call, model: model.clone(), max_output_tokens };
                self.record(Some(id), event);
                let request = ModelRequest { model, prompt: job.prompt.clone(), max_output_tokens };
                self.request(id, call, Work::Model(request));
                self.launch(id, call, Wait::Inferring { call, job, reservation });
            }
            Ruling::Wait(limit) => {
                self.ledger.park(limit, id, parked_on, self.fibers[id].cleans_for.is_some());
                self.fibers[id].wait = Wait::Queued(Job::Infer(job));
            }
            Ruling::Refused(limit, exhausted) => self.exhaust(id, job, limit, exhausted),
            Ruling::Unpriced => self.fail(id, Failure::UnknownPrice(job.model)),
        }
    }

    fn start_tool(&mut self, id: FiberId, job: Invocation<S>) {
        let call = self.next_call_id();
        let request = job.request.clone();
        if request.traced {
            let (args, asked_as) = match request.asked_as.clone() {
                Some(asked) => (asked.arguments, Some(asked.id)),
                None => (request.args.to_string().into(), None),
            };
            let name = Arc::clone(&request.name);
            self.record(Some(id), Event::ToolStarted { call, name, args, asked_as });
        }
        self.request(id, call, Work::Tool(request));
        self.launch(id, call, Wait::Calling { call, job });
    }

    fn launch(&mut self, id: FiberId, call: CallId, wait: Wait<S>) {
        self.in_flight.insert(call, id);
        let fiber = &mut self.fibers[id];
        (fiber.steps, fiber.wait) = (0, wait);
        if let Some(guard) = fiber.cleans_for {
            self.cleanup_is_calling(guard);
        }
    }

    /// `limit` can't pay for this call. An inner limit aborts its body; the run's own suspends.
    pub(super) fn exhaust(
        &mut self,
        id: FiberId,
        job: Inference<S>,
        limit: LimitId,
        kind: Exhausted,
    ) {
        if limit == self.ledger.root() && self.status.stopping.is_none() {
            self.enqueue(id, Job::Infer(job));
            return self.suspend(Pause::Exhausted(kind));
        }
        let body = self.ledger.exhaust(limit, kind);
        self.cancel(body);
        // Clean-up is shielded from that cancellation, but it can't make this call either.
        self.end(id, Err(Abort::Cancelled));
    }
}
