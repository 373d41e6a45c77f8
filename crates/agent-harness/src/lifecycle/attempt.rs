//! One attempt: init, then work and verify in turns until the work passes or the retries run out.

use std::sync::Arc;

use agent_op::{CheckReport, Cx, Event, Model, Op, Toolbox, checkpoint, emit, fail, program};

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
) -> Op<(), Candidate<H>> {
    program(move |mut cx| async move {
        let cx = &mut cx;
        let mut attempt = Attempt::init(cx, phases, index, model).await;
        attempt.checkpoint(cx, "init".to_owned()).await;
        let (mut retries, mut rounds) = (0, 0);
        loop {
            enter(cx, "work").await;
            let summary = attempt.conversation.work(cx).await;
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
    async fn init(cx: &mut Cx<()>, phases: Arc<Phases<H>>, index: u32, model: Model) -> Self {
        enter(cx, "init").await;
        let site = cx.run(phases.init(index, model)).await;
        phases.open(&site);
        let agent = Agent::new(&site.model)
            .with_system(phases.harness.system_prompt(&site.context))
            .with_tools(tools(&phases, &site));
        let conversation = agent.begin(cx, Arc::clone(&phases.job.task)).await;
        Self { phases, site, conversation }
    }

    /// Marks a point to fork from and, in a fork that begins here, moves to a site of its own.
    async fn checkpoint(&mut self, cx: &mut Cx<()>, name: String) {
        // A fork of a race would share the other attempts' contexts with its parent.
        if self.phases.job.models.len() > 1 {
            return;
        }
        let snapshot = cx.run(self.phases.snapshot(&self.site)).await;
        cx.run(checkpoint(name)).await;
        if let Some(site) = cx.run(self.phases.fork(&self.site, snapshot)).await {
            self.phases.open(&site);
            self.conversation.move_to(cx, site.model.clone(), tools(&self.phases, &site)).await;
            self.site = site;
        }
    }

    async fn verify(&mut self, cx: &mut Cx<()>) -> Verdict {
        enter(cx, "verify").await;
        self.phases.approve(cx, Before::Verify(&self.site.context)).await;
        let verdict = cx.run(self.phases.verify(&self.site)).await;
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
