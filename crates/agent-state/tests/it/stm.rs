//! Runs on the live state, and all the ways of writing together.

use std::time::Duration;

use agent_interp::Outcome;
use agent_op::{
    Failure, Op, Policy, attempt, effect, fail, get, modify, program, put, sleep, timeout,
};
use agent_state::{SharedState, run_optimistic, run_pessimistic, run_with_stm};
use tokio::task::JoinSet;

use crate::support::{add, inside, interpreter};

const TASKS: u32 = 64;
const INCREMENTS: u32 = 10_000;

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_writes_of_every_kind_lose_no_update() {
    const ROUNDS: u32 = 20;
    const EACH_RUN: u32 = 10;
    const EACH_WAY: u32 = 2 * EACH_RUN;
    let count = SharedState::new(0);
    let tasks: JoinSet<()> = std::iter::repeat_n(count.clone(), TASKS as usize)
        .map(|count| async move {
            let interpreter = interpreter();
            for _ in 0..ROUNDS {
                for build in [by_modify::<EACH_RUN>, by_get_and_put::<EACH_RUN>] {
                    let reports = [
                        run_with_stm(&interpreter, &count, build()).await,
                        run_optimistic(&interpreter, &count, build).await,
                        run_pessimistic(&interpreter, &count, build()).await,
                    ];
                    assert!(reports.iter().all(|report| report.outcome == Outcome::Done(())));
                }
                for _ in 0..INCREMENTS / ROUNDS - 3 * EACH_WAY {
                    count.modify(|count| *count += 1).await.unwrap();
                }
            }
        })
        .collect();
    tasks.join_all().await;
    assert_eq!(*count.read(), TASKS * INCREMENTS);
}

fn by_modify<const TIMES: u32>() -> Op<u32, ()> {
    program(|mut cx| async move {
        for _ in 0..TIMES {
            cx.run(add(1)).await;
        }
    })
}

fn by_get_and_put<const TIMES: u32>() -> Op<u32, ()> {
    program(|mut cx| async move {
        for _ in 0..TIMES {
            while let Err(failure) = cx.run(attempt(get().and_then(|n: u32| put(n + 1)))).await {
                assert_eq!(failure, Failure::Conflict);
            }
        }
    })
}

/// Another writer sets the state to 7.
fn meanwhile(shared: &SharedState<u32>) -> Op<u32, ()> {
    let shared = shared.clone();
    inside(move || {
        let shared = shared.clone();
        async move { shared.modify(|count| *count = 7).await.expect("nobody holds the lock") }
    })
}

#[tokio::test]
async fn every_get_is_fresh() {
    let count = SharedState::new(0);
    let write = meanwhile(&count);
    let reads = get().and_then(|first| write.and_then(|()| get()).map(move |last| (first, last)));
    assert_eq!(run_with_stm(&interpreter(), &count, reads).await.outcome, Outcome::Done((0, 7)));
}

#[tokio::test]
async fn a_stale_put_conflicts_and_writes_nothing() {
    let count = SharedState::new(0);
    let write = meanwhile(&count);
    let stale = get().and_then(|seen| write.and_then(move |()| put(seen + 1)));
    let report = run_with_stm(&interpreter(), &count, stale).await;
    assert_eq!((report.outcome, *count.read()), (Outcome::Failed(Failure::Conflict), 7));
}

#[tokio::test]
async fn a_failed_run_keeps_the_writes_that_it_made() {
    let count = SharedState::new(0);
    let report = run_with_stm(&interpreter(), &count, add(1).and_then(|()| fail("no"))).await;
    assert_eq!((report.outcome, *count.read()), (Outcome::<()>::Failed("no".into()), 1));
}

#[tokio::test]
async fn a_panic_in_a_programs_modify_fails_that_run_alone() {
    let count = SharedState::new(1);
    let half_done = modify::<u32, ()>(|count| {
        *count = 0;
        panic!("midway")
    });
    let report = run_with_stm(&interpreter(), &count, half_done).await;
    assert_eq!(report.outcome, Outcome::Failed(Failure::Panic("midway".into())));
    assert_eq!(count.modify(|count| *count).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_program_still_notes_an_effect_that_finished() {
    let second = Duration::from_secs(1);
    let program = move || {
        let policy = Policy { uninterruptible: true, ..Policy::default() };
        let charge = effect("charge", policy, move |_| async move {
            tokio::time::sleep(2 * second).await;
            Ok(())
        });
        let noted = charge.and_then(|()| add(1)).and_then(|()| add(1));
        timeout(second, noted.and_then(move |()| sleep(second)).and_then(|()| add(100)))
    };
    let (interpreter, count) = (interpreter(), SharedState::new(0));
    let _ = run_with_stm(&interpreter, &count, program()).await;
    let _ = run_pessimistic(&interpreter, &count, program()).await;
    let _ = run_optimistic(&interpreter, &count, program).await;
    assert_eq!((interpreter.run(program(), 0).await.state, *count.read()), (2, 6));
}

#[tokio::test]
async fn an_endless_loop_over_shared_state_can_be_cancelled() {
    let endless: Op<u32, ()> = program(|mut cx| async move {
        loop {
            cx.run(add(1)).await;
        }
    });
    let program = timeout(Duration::from_millis(1), endless);
    let report = run_with_stm(&interpreter(), &SharedState::new(0), program).await;
    assert!(matches!(report.outcome, Outcome::Done(Err(_))));
}
