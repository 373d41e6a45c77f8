//! Cancellation is complete, and pausing is not cancelling.

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, MemoryJournal, Outcome};
use agent_op::*;
use serde_json::{Value, json};

use crate::support::{SECOND, Worker, note, work};

fn guarded(job: &str) -> Op<(), Value> {
    on_abort(attempt(work(job, 60)).and_then(|_| work("never", 1)), work("cleanup", 1).map(drop))
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_cancellation_stops_the_call_and_then_cleans_up() {
    let later = |op: Op<(), Value>| sleep(SECOND).and_then(|()| op);
    let too_dear = later(infer("m", "go").map(|_| Value::Null));
    for program in [
        race([guarded("a"), later(pure(Value::Null))]).map(drop),
        timeout(SECOND, guarded("a")).map(drop),
        limit(Budget::tokens(1), par([guarded("a"), too_dear])).map(drop),
        attempt(par([guarded("a"), later(fail("no"))])).map(drop),
    ] {
        let worker = Worker::new();
        let report = worker.interpreter().run(program.and_then(|()| work("next", 0)), ()).await;
        assert_eq!(report.outcome, Outcome::Done(json!("next")));
        let expected = ["start a", "drop a", "start cleanup", "finish cleanup", "start next"];
        assert_eq!(worker.log()[..5], expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_tool_leaves_its_output_so_far() {
    let report = Worker::new().interpreter().run(timeout(SECOND, work("a", 9)), ()).await;
    assert!(report.trace.events().any(
        |event| matches!(event, Event::Cancelled { output, .. } if output == "so far, so good")
    ));
}

#[tokio::test(start_paused = true)]
async fn clean_up_runs_inside_out_on_failure_and_never_on_success() {
    let nested = |body| on_abort(on_abort(body, note("inner")), note("outer"));
    let interpreter = Worker::new().interpreter();
    let report = interpreter.run(nested(fail("no")), ()).await;
    assert_eq!(report.outcome, Outcome::Failed("no".into()));
    assert_eq!(report.trace.to_string(), "note: inner\nnote: outer\n");
    assert!(interpreter.run(nested(pure(())), ()).await.trace.is_empty());
}

#[tokio::test(start_paused = true)]
async fn clean_up_is_shielded_but_has_its_own_deadline() {
    let worker = Worker::new();
    let cleanup = work("short", 5).and_then(|_| work("endless", 9999)).map(drop);
    let program = timeout(SECOND, attempt(on_abort(fail::<_, ()>("first"), cleanup)));
    let report = worker.interpreter().with_cleanup_deadline(SECOND * 10).run(program, ()).await;
    assert_eq!(report.outcome, Outcome::Done(Err(TimedOut)));
    assert_eq!(worker.log(), ["start short", "finish short", "start endless", "drop endless"]);
    assert!(report.trace.events().any(|event| matches!(event, Event::CleanupFailed(_))));
}

#[tokio::test(start_paused = true)]
async fn clean_up_goes_first_and_outlasts_a_long_wait_for_a_place() {
    let worker = Worker::new();
    let cleanup = work("undo 1", 1).and_then(|_| work("undo 2", 1)).map(drop);
    let guarded = timeout(SECOND, on_abort(sleep(SECOND * 9), cleanup)).map(drop);
    let program =
        par([guarded].into_iter().chain(["a", "b", "c"].map(|job| work(job, 999).map(drop))));
    let _ = worker.interpreter().with_max_in_flight(1).run(program, ()).await;
    assert_eq!(
        worker.log()[1..6],
        ["finish a", "start undo 1", "finish undo 1", "start undo 2", "finish undo 2"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_program_learns_of_an_uninterruptible_call_and_starts_nothing_more() {
    let worker = Worker::with_policy(Policy { uninterruptible: true, ..Policy::default() });
    let body = work("commit", 5).and_then(|_| put(true)).and_then(|()| work("never", 1));
    let report = worker.interpreter().run(timeout(SECOND, body), false).await;
    assert_eq!((report.outcome, report.state), (Outcome::Done(Err(TimedOut)), true));
    assert_eq!(worker.log(), ["start commit", "finish commit"]);
}

#[tokio::test(start_paused = true)]
async fn a_busy_loop_can_be_timed_out() {
    let spin: Op<(), ()> = program(|mut cx| async move {
        loop {
            cx.run(par((0..20).map(|_| check()))).await;
        }
    });
    let report = Worker::new().interpreter().run(timeout(SECOND / 500, spin), ()).await;
    assert_eq!(report.outcome, Outcome::Done(Err(TimedOut)));
}

#[tokio::test(start_paused = true)]
async fn dropping_a_run_stops_its_calls() {
    let worker = Worker::new();
    let interpreter = worker.interpreter();
    let run = interpreter.run(par([work("a", 60), work("b", 60)]), ());
    assert!(tokio::time::timeout(SECOND, run).await.is_err());
    tokio::task::yield_now().await;
    let mut log = worker.log();
    log.sort();
    assert_eq!(log, ["drop a", "drop b", "start a", "start b"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_fails_its_run_alone_with_the_trace_and_the_spend() {
    let in_continuation = sleep(SECOND).map(|()| -> Value { panic!("the program exploded") });
    for explosion in [work("explode", 1), in_continuation] {
        let (worker, neighbour) = (Worker::new(), Worker::new().interpreter());
        let interpreter = worker.interpreter();
        let caught = attempt(explosion).map(|_| Value::Null);
        let program = infer("m", "go").and_then(|_| par([caught, guarded("a")]));
        let (report, other) =
            tokio::join!(interpreter.run(program, ()), neighbour.run(work("b", 9), ()));

        assert!(
            matches!(&report.outcome, Outcome::Failed(Failure::Panic(m)) if m.contains("exploded"))
        );
        assert!(report.spend.cost > Usd::ZERO && report.trace.to_string().contains("replied"));
        assert_eq!(worker.log().last().unwrap(), "finish cleanup");
        assert_eq!(other.outcome, Outcome::Done(json!("b")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_panics_in_describe_fails_the_run() {
    struct Broken;
    #[async_trait::async_trait]
    impl Provider for Broken {
        fn describe(&self, _: &Model) -> ModelInfo {
            panic!("no idea")
        }
        async fn complete(&self, _: &ModelRequest, _: &Sink) -> Result<Response, ModelError> {
            unreachable!("no call goes out")
        }
    }
    let program = on_abort(infer("m", "go"), infer("m", "undo").map(drop));
    let report = agent_interp::Interpreter::parallel(Broken).run(program, ()).await;
    assert_eq!(report.outcome, Outcome::Failed(Failure::Panic("no idea".into())));
}

#[tokio::test(start_paused = true)]
async fn the_runs_deadline_suspends_and_paused_time_does_not_count() {
    let worker = Worker::with_policy(Effect::Repeatable.into());
    let program = || timeout(SECOND * 20, on_abort(work("a", 10), work("cleanup", 1).map(drop)));
    let mut journal = MemoryJournal::new();

    let first = worker.interpreter().with_deadline(SECOND * 5);
    let report = first.run_journaled(program(), (), &mut journal).await;
    assert_eq!(report.outcome, Outcome::Suspended(Pause::Exhausted(Exhausted::Time)));

    tokio::time::advance(SECOND * 3600).await;
    let report = first.with_deadline(SECOND * 16).run_journaled(program(), (), &mut journal).await;
    assert_eq!(report.outcome, Outcome::Done(Ok(json!("a"))));
    assert_eq!(worker.log(), ["start a", "drop a", "start a", "finish a"]);
}

#[tokio::test(start_paused = true)]
async fn clean_up_that_waits_for_room_in_a_budget_goes_first_and_keeps_its_time() {
    let model = ScriptedModel::from_fn(|_| Ok(Response::says("Yes."))).with_latency(100 * SECOND);
    let slow = || infer("m", "go").map(drop);
    let failing = sleep(SECOND).and_then(|()| fail::<(), ()>("no"));
    let guarded = attempt(on_abort(failing, slow().and_then(|()| note("released")))).map(drop);
    let interpreter = Interpreter::parallel(model).with_budget(Budget::tokens(6000));
    let report = interpreter.run(par([slow(), slow(), slow(), guarded]), ()).await;
    let released = report.trace.entries().into_iter().find(|it| matches!(it.event, Event::Note(_)));
    assert_eq!(released.map(|entry| entry.at.as_secs()), Some(200));
}
