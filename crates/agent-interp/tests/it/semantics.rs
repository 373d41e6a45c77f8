//! What the operations mean under both interpreters.

use std::sync::Arc;

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, Live, Outcome};
use agent_op::*;
use parking_lot::Mutex;
use serde_json::json;

use crate::support::{SECOND, Worker, note, parrot, work};

/// Uses each of the thirteen core operations.
fn tour() -> Op<u32, String> {
    program(|mut cx| async move {
        let chain = |first, second| infer("m", first).and_then(move |_| infer("m", second));
        cx.run(par([chain("a1", "a2"), chain("b1", "b2")])).await;
        let winner = cx.run(race([work("slow", 9), work("quick", 2)])).await;
        cx.run(checkpoint("middle")).await;
        let late = cx.run(timeout(SECOND, work("late", 5))).await;
        let dear = cx.run(limit(Budget::tokens(10), infer("m", "dear"))).await;
        let n = cx.run(get()).await;
        cx.run(put(n + 1)).await;
        cx.run(modify(|n: &mut u32| *n *= 10)).await;
        let (steering, entries) = (cx.run(check()).await, cx.run(get_trace()).await.len());
        cx.run(note(format!("{entries} entries so far"))).await;
        format!("{winner} {late:?} {:?} {steering:?}", dear.map(drop))
    })
}

#[tokio::test(start_paused = true)]
async fn the_parallel_interpreter_overlaps_calls() {
    let report = Worker::new().interpreter().run(tour(), 1).await;
    assert_eq!(report.outcome, Outcome::Done(r#""quick" Err(TimedOut) Err(Tokens) None"#.into()));
    assert_eq!(report.state, 20);
    insta::assert_snapshot!(report.trace);
}

#[tokio::test(start_paused = true)]
async fn the_sequential_interpreter_keeps_program_order() {
    let interpreter =
        Interpreter::sequential(parrot()).with_tools(Toolbox::new().with(Worker::new()));
    let report = interpreter.run(tour(), 1).await;
    assert_eq!(report.outcome, Outcome::Done(r#""slow" Err(TimedOut) Err(Tokens) None"#.into()));
    insta::assert_snapshot!(report.trace);
}

async fn outcome<A: Send + 'static>(program: Op<u32, A>) -> Outcome<A> {
    Worker::new().interpreter().run(program, 0).await.outcome
}

#[tokio::test(start_paused = true)]
async fn par_gives_results_in_input_order() {
    let results = outcome(par([work("a", 3), work("b", 1), work("c", 2)])).await;
    assert_eq!(results, Outcome::Done(vec![json!("a"), json!("b"), json!("c")]));
    assert_eq!(outcome(par::<_, ()>([])).await, Outcome::Done(vec![]));
}

#[tokio::test(start_paused = true)]
async fn race_fails_only_if_all_fail() {
    assert_eq!(outcome(race([fail("no"), work("a", 1)])).await, Outcome::Done(json!("a")));
    let failing_late = sleep(SECOND).and_then(|()| fail::<_, ()>("first"));
    assert_eq!(
        outcome(race([failing_late, fail("second")])).await,
        Outcome::Failed("first".into())
    );
    assert_eq!(outcome(race::<_, ()>([])).await, Outcome::Failed(Failure::EmptyRace));
}

#[tokio::test(start_paused = true)]
async fn a_put_that_would_lose_an_update_conflicts() {
    let slow_increment = || get().and_then(|n| sleep(SECOND).and_then(move |()| put(n + 1)));
    let both = par([slow_increment(), slow_increment()]);
    assert_eq!(outcome(both).await, Outcome::Failed(Failure::Conflict));

    let read_in_a_branch = par([get(), modify(|n: &mut u32| std::mem::replace(n, 5))]);
    let stale = read_in_a_branch.and_then(|read| put(read[0] + 1));
    assert_eq!(outcome(stale).await, Outcome::Failed(Failure::Conflict));
}

#[tokio::test(start_paused = true)]
async fn reading_again_in_a_branch_clears_a_conflict() {
    let stale = get().and_then(|_| par([modify(|n: &mut u32| *n += 1)]));
    let again = stale.and_then(|_| par([get(), pure(0)])).and_then(|read| put(read[0] + 1));
    assert_eq!(outcome(again.and_then(|()| get())).await, Outcome::Done(2));
}

#[tokio::test(start_paused = true)]
async fn a_branchs_own_writes_never_conflict() {
    let own = get().and_then(|_| attempt(modify(|n: &mut u32| *n += 1))).and_then(|_| put(7));
    assert_eq!(outcome(own.and_then(|()| put(8)).and_then(|()| get())).await, Outcome::Done(8));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_tool_is_an_error_that_lists_the_known_ones() {
    let Outcome::Failed(failure) = outcome(tool("wrok", json!({}))).await else { panic!() };
    assert_eq!(failure.to_string(), r#"wrok: no tool is named "wrok"; tools: work"#);
}

#[tokio::test(start_paused = true)]
async fn now_moves_with_the_run() {
    let elapsed = now().and_then(|start| {
        sleep(SECOND * 60).and_then(|()| now()).map(move |end| end.duration_since(start).unwrap())
    });
    assert_eq!(outcome(elapsed).await, Outcome::Done(SECOND * 60));
}

#[tokio::test(start_paused = true)]
async fn an_endless_recursion_of_scopes_is_refused() {
    fn forever() -> Op<u32, ()> {
        get().and_then(|_| par([forever()])).map(drop)
    }
    assert_eq!(outcome(forever()).await, Outcome::Failed(Failure::TooDeep(10_000)));
}

#[tokio::test(start_paused = true)]
async fn no_more_calls_are_in_flight_than_the_cap() {
    let worker = Worker::new();
    let jobs = par([work("a", 1), work("b", 3), work("c", 1)]);
    let _ = worker.interpreter().with_max_in_flight(2).run(jobs, ()).await;
    assert_eq!(worker.log()[..4], ["start a", "start b", "finish a", "start c"]);
}

/// The budget has room for only a few reservations, so nearly every call is parked first.
#[tokio::test]
async fn par_takes_a_hundred_thousand_branches() {
    let model = ScriptedModel::from_fn(|_| Ok(Response::says("y")))
        .with_info(|info| info.max_output_tokens = 1_000_000);
    let prompt = Prompt::from("?");
    let branches = par((0..100_000).map(|index| infer("m", &prompt).map(move |_| index)));
    let interpreter = Interpreter::parallel(model).with_budget(Budget::tokens(6_000_000));
    assert!(interpreter.run(branches, ()).await.outcome == Outcome::Done((0..100_000).collect()));
}

#[tokio::test(start_paused = true)]
async fn observers_see_text_progress_and_every_entry() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let interpreter = Worker::new().interpreter().with_observer(move |live| {
        log.lock().push(match live {
            Live::Entry(_) => "entry".to_owned(),
            Live::Text(call, text) | Live::Progress(call, text) => format!("{call} {text}"),
        });
    });
    let _ = interpreter.run(infer("m", "hello").and_then(|_| work("a", 1)), ()).await;
    assert_eq!(
        *seen.lock(),
        ["entry", "#1 hello", "entry", "entry", "#2 so far, so good", "entry"]
    );
}
