//! The order of phases, whatever fails, is cancelled or crashes.

use std::sync::Arc;
use std::time::Duration;

use agent_harness::*;
use agent_interp::testing::{ScriptedModel, Simulation};
use agent_interp::{Handle, History, Interpreter, Live, MemoryJournal, Outcome, Report};
use agent_op::{Entry, Event, Pause, Response, Toolbox};
use parking_lot::Mutex;
use serde_json::Value;

use crate::support::transcript;

/// A harness that logs each phase that it finishes. Its context is the name of its workplace.
#[derive(Clone, Default)]
struct Logged {
    log: Arc<Mutex<Vec<String>>>,
    /// The phases that fail.
    broken: &'static [&'static str],
    /// By attempt; the default is to pass.
    rulings: Vec<Ruling>,
    commit_needs_approval: bool,
}

impl Logged {
    async fn phase(&self, name: &str, place: &str) -> Result<(), PhaseError> {
        tokio::time::sleep(Duration::from_secs(1)).await;
        self.log.lock().push(format!("{name} {place}"));
        if self.broken.contains(&name) { Err("it broke".into()) } else { Ok(()) }
    }

    fn log(&self) -> String {
        self.log.lock().join(", ")
    }

    async fn run(&self, job: Job) -> Report<HarnessResult> {
        run_harness(&Interpreter::parallel(model()), self.clone(), job).await
    }

    async fn resume(
        &self,
        interpreter: &Interpreter,
        job: Job,
        journal: &mut MemoryJournal,
    ) -> Outcome<HarnessResult> {
        interpreter.run_journaled(lifecycle(Arc::new(self.clone()), job), (), journal).await.outcome
    }
}

#[async_trait::async_trait]
impl Harness for Logged {
    type Context = String;

    fn name(&self) -> &str {
        "logged"
    }

    async fn init(&self, assignment: &Assignment) -> Result<String, PhaseError> {
        let place = format!("{}{}", assignment.run, assignment.attempt);
        self.phase("init", &place).await.map(|()| place)
    }

    fn tools(&self, _: &String) -> Toolbox {
        Toolbox::new()
    }

    fn system_prompt(&self, _: &String) -> String {
        String::new()
    }

    fn max_retries(&self) -> u32 {
        1
    }

    async fn verify(&self, place: &String, assignment: &Assignment) -> Result<Verdict, PhaseError> {
        self.phase("verify", place).await?;
        Ok(self.rulings.get(assignment.attempt as usize).cloned().unwrap_or(Ruling::Pass).into())
    }

    async fn commit(
        &self,
        place: &String,
        work: &Verified,
        _: &Assignment,
    ) -> Result<Delivery, PhaseError> {
        self.phase("commit", place).await?;
        let status = work.review.as_ref().map_or(Delivered::Committed, |_| Delivered::NeedsReview);
        Ok(Delivery { status, ..Delivery::default() })
    }

    async fn rollback(&self, place: &String, _: &Assignment) -> Result<(), PhaseError> {
        self.phase("rollback", place).await
    }

    fn approval(&self, before: Before<'_, String>) -> Option<String> {
        (self.commit_needs_approval && matches!(before, Before::Commit(..)))
            .then(|| "Commit?".into())
    }

    async fn fork(
        &self,
        _: &String,
        _: &Value,
        assignment: &Assignment,
    ) -> Result<String, PhaseError> {
        self.phase("fork", &assignment.run).await.map(|()| assignment.run.to_string())
    }
}

fn model() -> ScriptedModel {
    ScriptedModel::from_fn(|request| Ok(Response::says(format!("{} did it.", request.model))))
}

fn job() -> Job {
    Job::new("a", "m", "Go.")
}

fn three_attempts() -> Job {
    Job { models: ["m0", "m1", "m2"].map(Into::into).to_vec(), ..job() }
}

fn wrong() -> Ruling {
    Ruling::Fail("wrong".into())
}

#[tokio::test(start_paused = true)]
async fn rollback_runs_exactly_when_init_is_done_and_commit_is_not() {
    for (broken, log, failure) in [
        (&["init"][..], "init a0", "init failed: it broke"),
        (&["verify"], "init a0, verify a0, rollback a0", "verify failed: it broke"),
        (&["commit"], "init a0, verify a0, commit a0, rollback a0", "commit failed: it broke"),
        (
            &["commit", "rollback"],
            "init a0, verify a0, commit a0, rollback a0",
            "commit failed: it broke",
        ),
    ] {
        let harness = Logged { broken, ..Logged::default() };
        let report = harness.run(job()).await;
        assert_eq!(
            (harness.log().as_str(), report.outcome),
            (log, Outcome::Failed(failure.into()))
        );
        let noted =
            report.trace.to_string().ends_with("clean-up failed: rollback failed: it broke\n");
        assert_eq!(noted, broken.contains(&"rollback"));
    }
}

#[tokio::test(start_paused = true)]
async fn when_the_retries_are_used_up_the_work_is_rolled_back() {
    let harness = Logged { rulings: vec![wrong()], ..Logged::default() };
    let report = harness.run(job()).await;
    assert_eq!(harness.log(), "init a0, verify a0, verify a0, rollback a0");
    assert_eq!(
        report.outcome,
        Outcome::Failed("verify failed, with no retries left: wrong".into())
    );
    insta::assert_snapshot!(report.trace);
}

#[test]
fn whenever_a_cancel_lands_each_context_is_committed_or_rolled_back_once() {
    let simulated = Simulation::new(0..400).check(async |world| {
        let (harness, handle) = (Logged::default(), Handle::new());
        let interpreter =
            world.simulate(Interpreter::parallel(model()).with_handle(handle.clone()));
        let job = if world.seed().is_multiple_of(2) { job() } else { three_attempts() };
        let cancel = async {
            tokio::time::sleep(Duration::from_millis(world.seed() / 2 * 40)).await;
            handle.cancel();
        };
        let (report, ()) = tokio::join!(run_harness(&interpreter, harness.clone(), job), cancel);

        let log = harness.log();
        for place in ["a0", "a1", "a2"] {
            let count = |phase| log.matches(&format!("{phase} {place}")).count();
            assert_eq!(count("init"), count("commit") + count("rollback"), "{log}");
        }
        assert_eq!(
            log.matches("commit").count(),
            usize::from(matches!(report.outcome, Outcome::Done(_)))
        );
    });
    assert_eq!(simulated, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_race_commits_an_attempt_that_passes_over_one_that_needs_review() {
    let doubtful = || Ruling::Review("doubtful".into());
    for (rulings, winner, status) in [
        ([doubtful(), wrong(), Ruling::Pass], 2, Status::Committed),
        ([wrong(), doubtful(), wrong()], 1, Status::NeedsReview),
    ] {
        let harness = Logged { rulings: rulings.into(), ..Logged::default() };
        let result = harness.run(three_attempts()).await.outcome.into_result().unwrap();
        assert_eq!((result.attempt, result.status()), (winner, status));
        assert_eq!(result.summary, format!("m{winner} did it."));
        assert_eq!(harness.log().matches("rollback").count(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn steering_during_verify_sends_the_model_back_to_work() {
    let (harness, handle, model) = (Logged::default(), Handle::new(), model());
    let interpreter = Interpreter::parallel(model.clone()).with_handle(handle.clone());
    let sent = std::sync::Once::new();
    let interpreter = interpreter.with_observer(move |live| {
        if matches!(live, Live::Entry(Entry { event: Event::Phase(phase), .. }) if phase == "verify") {
            sent.call_once(|| handle.steer("One more thing."));
        }
    });
    let report = run_harness(&interpreter, harness.clone(), job()).await;
    assert_eq!(report.outcome.into_result().unwrap().retries, 0);
    assert_eq!(harness.log(), "init a0, verify a0, verify a0, commit a0");
    assert!(transcript(&model.requests()[1].prompt).ends_with("user: One more thing.\n"));
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_is_denied_is_rolled_back() {
    let harness = Logged { commit_needs_approval: true, ..Logged::default() };
    let (handle, mut journal) = (Handle::new(), MemoryJournal::new());
    let interpreter = Interpreter::parallel(model()).with_handle(handle.clone());
    let outcome = harness.resume(&interpreter, job(), &mut journal).await;
    let Outcome::Suspended(Pause::Waiting { call, .. }) = outcome else { panic!("{outcome:?}") };
    handle.answer(call, false);
    assert_eq!(
        harness.resume(&interpreter, job(), &mut journal).await,
        Outcome::Failed("denied: Commit?".into())
    );
    assert_eq!(harness.log(), "init a0, verify a0, rollback a0");
}

#[tokio::test(start_paused = true)]
async fn a_crash_during_commit_is_neither_repeated_nor_rolled_back_unasked() {
    let (handle, mut whole) = (Handle::new(), MemoryJournal::new());
    let interpreter = Interpreter::parallel(model()).with_handle(handle.clone());
    Logged::default().resume(&interpreter, job(), &mut whole).await;
    let mut crashed = whole.records();
    crashed.pop();

    for (answer, log) in [(Some(true), "rollback a0"), (Some(false), ""), (None, "")] {
        let (harness, mut journal) = (Logged::default(), MemoryJournal::from(crashed.clone()));
        let outcome = harness.resume(&interpreter, job(), &mut journal).await;
        let Outcome::Suspended(Pause::Waiting { call, question }) = outcome else {
            panic!("{outcome:?}")
        };
        assert!(question.contains("outcome is unknown"));
        answer.map_or_else(|| handle.cancel(), |approved| handle.answer(call, approved));
        let outcome = harness.resume(&interpreter, job(), &mut journal).await;
        assert!(matches!(outcome, Outcome::Failed(_) | Outcome::Cancelled));
        assert_eq!(harness.log(), log);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fork_has_its_own_model_and_context_and_never_touches_its_parents() {
    let (handle, mut parent) = (Handle::new(), MemoryJournal::new());
    let interpreter = Interpreter::parallel(model()).with_handle(handle.clone());
    Logged::default().resume(&interpreter, job(), &mut parent).await;
    let records = parent.records();
    let checkpoints: Vec<_> = History(&records).checkpoints().collect();
    assert_eq!(checkpoints.iter().map(|(name, _)| *name).collect::<Vec<_>>(), ["init", "verify-1"]);
    let fork = async |harness: &Logged| {
        let mut journal = MemoryJournal::from(checkpoints[1].1.to_vec());
        harness.resume(&interpreter, Job::new("b", "other", "Go."), &mut journal).await
    };

    let harness = Logged::default();
    handle.steer("Also this.");
    assert_eq!(fork(&harness).await.into_result().unwrap().summary, "other did it.");
    assert_eq!(harness.log(), "fork b, verify b, commit b");

    let harness = Logged { broken: &["fork"], ..Logged::default() };
    assert_eq!(fork(&harness).await, Outcome::Failed("fork failed: it broke".into()));
    assert_eq!(harness.log(), "fork b");
}
