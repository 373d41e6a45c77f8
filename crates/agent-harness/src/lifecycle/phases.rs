//! A harness's methods as journaled effects, and the account of which contexts need a rollback.
//!
//! The effects' names and results are part of the journal's stored format.

use std::collections::BTreeMap;
use std::sync::Arc;

use agent_op::{
    Cx, Effect, Event, Failure, Model, Op, Policy, ToolError, ask, attempt, effect, emit, fail,
    pinned, program, pure,
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Assignment, Before, Delivery, Harness, Job, PhaseError, Verdict, Verified};

pub(super) struct Phases<H: Harness> {
    pub(super) harness: Arc<H>,
    pub(super) job: Job,
    /// By attempt, the sites whose init is done, and whose commit or rollback is not.
    open: Mutex<BTreeMap<u32, Arc<Site<H::Context>>>>,
}

/// Where and how one attempt works.
#[derive(Serialize, Deserialize)]
pub(super) struct Site<Context> {
    /// The run that owns the context. A fork begins with its parent's.
    run: Arc<str>,
    pub(super) attempt: u32,
    pub(super) model: Model,
    pub(super) max_retries: u32,
    pub(super) context: Context,
}

pub(super) type SiteOf<H> = Arc<Site<<H as Harness>::Context>>;

impl<H: Harness> Phases<H> {
    pub(super) fn new(harness: Arc<H>, job: Job) -> Self {
        Self { harness, job, open: Mutex::default() }
    }

    pub(super) fn open(&self, site: &SiteOf<H>) {
        self.open.lock().insert(site.attempt, Arc::clone(site));
    }

    pub(super) fn close(&self, attempt: u32) {
        self.open.lock().remove(&attempt);
    }

    /// Asks a person if the harness wants that, and says whether it did. A denial fails.
    pub(super) async fn approve(&self, cx: &mut Cx<()>, before: Before<'_, H::Context>) -> bool {
        let question = cx.run(pinned("harness.approval", self.harness.approval(before))).await;
        let Some(question) = question else { return false };
        match cx.run(ask(&question)).await {
            true => true,
            false => cx.run(fail(format!("denied: {question}"))).await,
        }
    }

    pub(super) fn init(&self, attempt: u32, model: Model, approved: bool) -> Op<(), SiteOf<H>> {
        self.required("init", attempt, move |harness, assignment| {
            let (model, assignment) = (model.clone(), Assignment { approved, ..assignment });
            async move {
                let (context, max_retries) =
                    (harness.init(&assignment).await?, harness.max_retries());
                Ok(Arc::new(Site { run: assignment.run, attempt, model, max_retries, context }))
            }
        })
    }

    pub(super) fn snapshot(&self, site: &SiteOf<H>) -> Op<(), Value> {
        let site = Arc::clone(site);
        self.required("snapshot", site.attempt, move |harness, assignment| {
            let site = Arc::clone(&site);
            async move { harness.snapshot(&site.context, &assignment).await }
        })
    }

    /// Gives a new site if this is where a fork leaves its parent.
    pub(super) fn fork(&self, site: &SiteOf<H>, snapshot: Value) -> Op<(), Option<SiteOf<H>>> {
        let (site, model) = (Arc::clone(site), self.job.models[site.attempt as usize].clone());
        self.required("fork", site.attempt, move |harness, assignment| {
            let (parent, snapshot, model) = (Arc::clone(&site), snapshot.clone(), model.clone());
            async move {
                if parent.run == assignment.run {
                    return Ok(None);
                }
                let context = harness.fork(&parent.context, &snapshot, &assignment).await?;
                let Site { attempt, max_retries, .. } = *parent;
                Ok(Some(Arc::new(Site {
                    run: assignment.run,
                    attempt,
                    model,
                    max_retries,
                    context,
                })))
            }
        })
    }

    pub(super) fn verify(&self, site: &SiteOf<H>, approved: bool) -> Op<(), Verdict> {
        let site = Arc::clone(site);
        self.required("verify", site.attempt, move |harness, assignment| {
            let (site, assignment) = (Arc::clone(&site), Assignment { approved, ..assignment });
            async move { harness.verify(&site.context, &assignment).await }
        })
    }

    pub(super) fn commit(
        &self,
        site: &SiteOf<H>,
        work: &Verified,
        approved: bool,
    ) -> Op<(), Delivery> {
        let repeatable = self.harness.commit_is_repeatable();
        let effect = if repeatable { Effect::Repeatable } else { Effect::Unrepeatable };
        let policy = Policy { uninterruptible: true, ..effect.into() };
        let (site, work) = (Arc::clone(site), work.clone());
        self.phase("commit", policy, site.attempt, move |harness, assignment| {
            let (site, work) = (Arc::clone(&site), work.clone());
            let assignment = Assignment { approved, ..assignment };
            async move { harness.commit(&site.context, &work, &assignment).await }
        })
    }

    /// Rolls back the open sites. One that fails is noted in the trace, and doesn't stop the rest.
    pub(super) fn roll_back_all_but(self: Arc<Self>, spared: Option<u32>) -> Op<(), ()> {
        program(move |mut cx| async move {
            let sites: Vec<_> = self.open.lock().values().cloned().collect();
            for site in sites.into_iter().filter(|site| Some(site.attempt) != spared) {
                let index = site.attempt;
                cx.run(emit(Event::Phase("rollback".to_owned()))).await;
                let rollback = self.required("rollback", index, move |harness, assignment| {
                    let site = Arc::clone(&site);
                    async move {
                        // A fork that ends before it has a context must not touch its parent's.
                        match site.run == assignment.run {
                            true => harness.rollback(&site.context, &assignment).await,
                            false => Ok(()),
                        }
                    }
                });
                if let Err(failure) = cx.run(attempt(rollback)).await {
                    cx.run(emit(Event::CleanupFailed(failure))).await;
                }
                self.close(index);
            }
        })
    }

    /// A phase that is safe to repeat, and whose failure names it.
    fn required<T, F>(
        &self,
        name: &'static str,
        index: u32,
        action: impl Fn(Arc<H>, Assignment) -> F + Send + Sync + 'static,
    ) -> Op<(), T>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
        F: Future<Output = Result<T, PhaseError>> + Send,
    {
        attempt(self.phase(name, Effect::Repeatable.into(), index, action))
            .and_then(move |result| result.map_or_else(|failure| failed_in(name, failure), pure))
    }

    fn phase<T, F>(
        &self,
        name: &str,
        policy: Policy,
        attempt: u32,
        action: impl Fn(Arc<H>, Assignment) -> F + Send + Sync + 'static,
    ) -> Op<(), T>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
        F: Future<Output = Result<T, PhaseError>> + Send,
    {
        let harness = Arc::clone(&self.harness);
        let (run, task) = (Arc::clone(&self.job.run), Arc::clone(&self.job.task));
        effect(&format!("harness.{name}"), policy, move |progress| {
            let (run, task) = (Arc::clone(&run), Arc::clone(&task));
            let assignment = Assignment { run, attempt, task, progress, approved: false };
            let phase = action(Arc::clone(&harness), assignment);
            async { phase.await.map_err(|e| e.downcast().map_or_else(ToolError::failed, |e| *e)) }
        })
    }
}

/// Fails with a message that names the phase.
pub(super) fn failed_in<A>(phase: &str, failure: Failure) -> Op<(), A> {
    match failure {
        Failure::Tool { error, .. } => fail(format!("{phase} failed: {error}")),
        other => fail(other),
    }
}
