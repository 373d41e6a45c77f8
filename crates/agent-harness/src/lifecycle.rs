//! A harness run, as one program: init, work and verify, then commit or rollback.

mod attempt;
mod phases;

use std::sync::Arc;

use agent_interp::{Interpreter, Report};
use agent_op::{
    CheckReport, Cx, Event, Failure, Model, Op, ToolErrorKind, Toolbox, ask, attempt, emit, fail,
    on_abort, program, pure, race,
};
use parking_lot::Mutex;

use self::attempt::Candidate;
use self::phases::{Phases, failed_in};
use crate::{Before, Delivery, Harness, Status};

/// The checkpoint that a run sets when a model call fails for good, after its work has begun. A
/// fork from there makes the call again.
pub const MODEL_ERROR: &str = "model-error";

/// A task for a harness.
#[derive(Clone, Debug)]
pub struct Job {
    /// Names the run. A resumed run has the id that it began with, and a fork has a new one.
    pub run: Arc<str>,
    /// What the user asks for.
    pub task: Arc<str>,
    /// One attempt is made with each model. Several race under the one budget, each in a context
    /// of its own, and the first to pass is committed. Such a run has no checkpoints.
    pub models: Vec<Model>,
    /// Tools that the agent gets beside the harness's own.
    pub extra_tools: Toolbox,
}

impl Job {
    /// One attempt at `task`.
    pub fn new(
        run: impl Into<Arc<str>>,
        model: impl Into<Model>,
        task: impl Into<Arc<str>>,
    ) -> Self {
        let models = vec![model.into()];
        Self { run: run.into(), task: task.into(), models, extra_tools: Toolbox::new() }
    }
}

/// What a harness run gives when it gets as far as a commit.
#[derive(Clone, Debug, PartialEq)]
pub struct HarnessResult {
    /// The model's account of what it did.
    pub summary: String,
    /// What commit did.
    pub delivery: Delivery,
    /// The checks of the last verify.
    pub checks: Vec<CheckReport>,
    /// How many times the work went back to the model after a failed verify.
    pub retries: u32,
    /// Which attempt was committed, from 0.
    pub attempt: u32,
}

impl HarnessResult {
    /// The run's status.
    pub fn status(&self) -> Status {
        self.delivery.status.into()
    }
}

/// Runs `job` through `harness`, with no journal. For one, give [`lifecycle`] to
/// [`Interpreter::run_journaled`].
pub async fn run_harness(
    interpreter: &Interpreter,
    harness: impl Harness,
    job: Job,
) -> Report<HarnessResult> {
    interpreter.run(lifecycle(Arc::new(harness), job), ()).await
}

/// The program of a harness run.
///
/// It emits each [`Event::Phase`] and [`Event::Check`]. With one attempt, it sets the checkpoints
/// `init`, after init; `verify-1`, `verify-2` and so on, before each verify; and [`MODEL_ERROR`].
pub fn lifecycle<H: Harness>(harness: Arc<H>, job: Job) -> Op<(), HarnessResult> {
    let phases = Arc::new(Phases::new(harness, job));
    let rollback = Arc::clone(&phases).roll_back_all_but(None);
    let run = program(|mut cx| async move {
        let candidate = best_attempt(&mut cx, &phases).await;
        cx.run(Arc::clone(&phases).roll_back_all_but(Some(candidate.site.attempt))).await;
        let delivery = commit(&mut cx, &phases, &candidate).await;
        let Candidate { site, work, checks, retries } = candidate;
        HarnessResult { summary: work.summary, delivery, checks, retries, attempt: site.attempt }
    });
    on_abort(run, rollback)
}

/// The first attempt to pass or, if none does, the first that needs review.
async fn best_attempt<H: Harness>(cx: &mut Cx<()>, phases: &Arc<Phases<H>>) -> Candidate<H> {
    let approved = phases.approve(cx, Before::Init).await;
    let attempts = (0..).zip(&phases.job.models);
    let mut attempts: Vec<_> = attempts
        .map(|(index, model)| attempt::run(Arc::clone(phases), index, model.clone(), approved))
        .collect();
    if attempts.len() == 1 {
        return cx.run(attempts.remove(0)).await;
    }
    let fallback = Arc::new(Mutex::new(None));
    let passing = attempts.into_iter().map(|attempt| {
        let fallback = Arc::clone(&fallback);
        attempt.and_then(move |candidate| match candidate.work.review {
            None => pure(candidate),
            Some(_) => {
                fallback.lock().get_or_insert(candidate);
                fail("the work needs review")
            }
        })
    });
    let raced = cx.run(attempt(race(passing.collect::<Vec<_>>()))).await;
    let best = raced.or_else(|failure| fallback.lock().take().ok_or(failure));
    cx.run(best.map_or_else(fail, pure)).await
}

async fn commit<H: Harness>(
    cx: &mut Cx<()>,
    phases: &Arc<Phases<H>>,
    Candidate { site, work, .. }: &Candidate<H>,
) -> Delivery {
    let approved = phases.approve(cx, Before::Commit(&site.context, work)).await;
    cx.run(emit(Event::Phase("commit".to_owned()))).await;
    let failure = match cx.run(attempt(phases.commit(site, work, approved))).await {
        Ok(delivery) => {
            phases.close(site.attempt);
            return delivery;
        }
        Err(failure) => failure,
    };
    if matches!(&failure, Failure::Tool { error, .. } if error.kind == ToolErrorKind::OutcomeUnknown)
    {
        // Rolling back a commit that did happen could do harm, so it takes a person's word.
        phases.close(site.attempt);
        let question = "The commit was interrupted, and its outcome is unknown. Look at its target; \
                        then approve to roll back, or deny to leave everything as it is.";
        let unsettled = "the commit was interrupted and its outcome is unknown, so nothing was \
                         rolled back. Look at its target";
        if cx.run(on_abort(ask(question), emit(Event::CleanupFailed(unsettled.into())))).await {
            phases.open(site);
        }
    }
    cx.run(failed_in("commit", failure)).await
}
