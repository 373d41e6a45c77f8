//! One attempt: init, then work and verify in turns until the work passes or the retries run out.

use std::sync::Arc;

use agent_op::{
    CheckReport, Cx, Event, Model, Op, Toolbox, attempt, checkpoint, emit, fail, program,
};
use serde_json::Value;

use super::MODEL_ERROR;
use super::phases::{Phases, SiteOf};
use crate::{Agent, Before, Conversation, Harness, Ruling, Verdict, Verified};

/// Work that is ready to be committed.
pub(super) struct Candidate<H: Harness> {
    pub(super) site: SiteOf<H>,
    pub(super) work: Verified,
    pub(super) checks: Vec<CheckReport>,
    pub(super) retries: u32,
}

pub(super) fn run<H: Harness>(
    phases: Arc<Phases<H>>,
    index: u32,
    model: Model,
    approved: bool,
) -> Op<(), Candidate<H>> {
    program(move |mut cx| async move {
        let cx = &mut cx;
        enter(cx, "init").await;
        let site = cx.run(phases.init(index, model, approved)).await;
        let mut attempt = Attempt::begin(cx, phases, site).await;
        attempt.checkpoint(cx, "init".to_owned()).await;
        let (mut retries, mut rounds) = (0, 0);
        loop {
            enter(cx, "work").await;
            let summary = attempt.work(cx).await;
            rounds += 1;
            attempt.checkpoint(cx, format!("verify-{rounds}")).await;
            if attempt.conversation.hear_steering(cx).await {
                continue;
            }
            let Verdict { ruling, checks, evidence } = attempt.verify(cx).await;
            let review = match ruling {
                Ruling::Pass => None,
                Ruling::Review(reason) => Some(reason),
                Ruling::Fail(feedback) if retries < attempt.site.max_retries => {
                    retries += 1;
                    attempt.conversation.correct(cx, feedback).await;
                    continue;
                }
                Ruling::Fail(feedback) => {
                    let message = format!("verify failed, with no retries left: {feedback}");
                    return cx.run(fail(message)).await;
                }
            };
            // What the user said during a long verify may change what is wanted.
            if !attempt.conversation.hear_steering(cx).await {
                let work = Verified { summary, review, evidence };
                return Candidate { site: attempt.site, work, checks, retries };
            }
        }
    })
}

struct Attempt<H: Harness> {
    phases: Arc<Phases<H>>,
    site: SiteOf<H>,
    conversation: Conversation,
}

impl<H: Harness> Attempt<H> {
    async fn begin(cx: &mut Cx<()>, phases: Arc<Phases<H>>, site: SiteOf<H>) -> Self {
        phases.open(&site);
        let agent = Agent::new(&site.model)
            .with_system(phases.harness.system_prompt(&site.context))
            .with_tools(tools(&phases, &site));
        let conversation = agent.begin(cx, Arc::clone(&phases.job.task)).await;
        Self { phases, site, conversation }
    }

    /// An outage or an empty account fails the run, but what was paid for stays open to a fork.
    async fn work(&mut self, cx: &mut Cx<()>) -> String {
        loop {
            let failure = match self.conversation.try_work(cx).await {
                Ok(summary) => return summary,
                Err(failure) => failure,
            };
            let has_begun = self.conversation.prompt().len() > 1;
            // A snapshot that fails must not hide the model's error.
            if has_begun
                && self.can_fork()
                && let Ok(snapshot) = cx.run(attempt(self.phases.snapshot(&self.site))).await
                && self.offer_fork(cx, MODEL_ERROR.to_owned(), snapshot).await
            {
                continue;
            }
            return cx.run(fail(failure)).await;
        }
    }

    async fn checkpoint(&mut self, cx: &mut Cx<()>, name: String) {
        if self.can_fork() {
            let snapshot = cx.run(self.phases.snapshot(&self.site)).await;
            self.offer_fork(cx, name, snapshot).await;
        }
    }

    /// A fork of a race would share the other attempts' contexts with its parent.
    fn can_fork(&self) -> bool {
        self.phases.job.models.len() == 1
    }

    /// Marks a point to fork from. In a fork that begins here, it moves to a site of its own and
    /// gives `true`.
    async fn offer_fork(&mut self, cx: &mut Cx<()>, name: String, snapshot: Value) -> bool {
        cx.run(checkpoint(name)).await;
        let Some(site) = cx.run(self.phases.fork(&self.site, snapshot)).await else { return false };
        self.phases.open(&site);
        self.conversation.move_to(cx, site.model.clone(), tools(&self.phases, &site)).await;
        self.site = site;
        true
    }

    async fn verify(&mut self, cx: &mut Cx<()>) -> Verdict {
        enter(cx, "verify").await;
        let approved = self.phases.approve(cx, Before::Verify(&self.site.context)).await;
        let verdict = cx.run(self.phases.verify(&self.site, approved)).await;
        for check in &verdict.checks {
            cx.run(emit(Event::Check(check.clone()))).await;
        }
        verdict
    }
}

/// The harness's own tools win a clash of names.
fn tools<H: Harness>(phases: &Phases<H>, site: &SiteOf<H>) -> Toolbox {
    let mut tools = phases.job.extra_tools.clone();
    tools.extend(phases.harness.tools(&site.context).iter().cloned());
    tools
}

async fn enter(cx: &mut Cx<()>, phase: &str) {
    cx.run(emit(Event::Phase(phase.to_owned()))).await;
}
