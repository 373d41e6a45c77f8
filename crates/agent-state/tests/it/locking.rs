//! Pessimistic runs, and waits that could never end.

use std::time::Duration;

use agent_interp::{Ambient, Handle, Outcome};
use agent_op::{Exhausted, Failure, Op, Pause, fail, get, modify, pure, timeout};
use agent_state::{
    SharedState, WriteError, run_optimistic, run_pessimistic, run_with_stm, transact,
};

use crate::support::{Holding, add, inside, interpreter, is_stuck};

#[tokio::test(start_paused = true)]
async fn every_writer_waits_for_the_holder_and_no_reader_does() {
    let (count, interpreter) = (SharedState::new(0), interpreter());
    let holding = Holding::start(&count).await;
    let mut writers = Box::pin(async {
        tokio::join!(
            count.modify(|count| *count += 1),
            transact(&count, |count| *count += 1),
            run_with_stm(&interpreter, &count, add(1)),
            run_optimistic(&interpreter, &count, || add(1)),
            run_pessimistic(&interpreter, &count, add(1)),
        )
    });
    assert!(is_stuck(&mut writers).await);
    assert_eq!(*count.read(), 100);
    assert_eq!(run_with_stm(&interpreter, &count, get()).await.outcome, Outcome::Done(100));
    assert_eq!(run_optimistic(&interpreter, &count, get).await.outcome, Outcome::Done(100));

    holding.release().await;
    let _reports = writers.await;
    assert_eq!(*count.read(), 105);
}

#[tokio::test(start_paused = true)]
async fn the_lock_is_released_however_the_run_ends() {
    let count = SharedState::new(0);
    let is_free = async || !is_stuck(count.modify(|_| ())).await;

    let failing = Holding::start_then(interpreter(), &count, fail("no")).await;
    assert!(!is_free().await);
    assert_eq!(failing.release().await, Outcome::Failed("no".into()));
    assert!(is_free().await);

    let panicking = Holding::start_then(interpreter(), &count, modify(|_| panic!("no"))).await;
    assert_eq!(panicking.release().await, Outcome::Failed(Failure::Panic("no".into())));
    assert!(is_free().await);

    for stop in [Handle::cancel, Handle::interrupt] {
        let handle = Handle::new();
        let steered = interpreter().with_handle(handle.clone());
        let holding = Holding::start_then(steered, &count, pure(())).await;
        stop(&handle);
        assert_ne!(holding.run.await.unwrap().outcome, Outcome::Done(()));
        assert!(is_free().await);
    }

    Holding::start(&count).await.run.abort();
    assert!(is_free().await);
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_the_lock_ends_at_a_deadline_or_timeout_and_writes_nothing() {
    let (count, second) = (SharedState::new(0), Duration::from_secs(1));
    let holding = Holding::start(&count).await;
    let hurried = interpreter().with_deadline(second);
    let late = Outcome::Suspended(Pause::Exhausted(Exhausted::Time));
    assert_eq!(run_pessimistic(&hurried, &count, add(1)).await.outcome, late);
    assert_eq!(run_optimistic(&hurried, &count, || add(1)).await.outcome, late);
    assert_eq!(run_with_stm(&hurried, &count, add(1)).await.outcome, late);
    let timed = run_with_stm(&interpreter(), &count, timeout(second, add(1))).await;
    assert_eq!(timed.outcome, Outcome::Done(Err(agent_op::TimedOut)));

    holding.release().await;
    assert_eq!(count.modify(|count| *count).await, Ok(100));
}

/// A call that tries a plain write to `shared`, and gives whether it was refused.
fn refused<S>(shared: &SharedState<u32>) -> Op<S, bool> {
    let shared = shared.clone();
    inside(move || {
        let shared = shared.clone();
        async move { shared.modify(|count| *count += 1).await == Err(WriteError::WouldDeadlock) }
    })
}

#[tokio::test]
async fn no_write_from_a_tool_of_the_holder_hangs() {
    let count = SharedState::new(0);
    let state = count.clone();
    let writes = inside(move || {
        let (count, interpreter) = (state.clone(), interpreter());
        async move {
            let runs = [
                run_with_stm(&interpreter, &count, add(1)).await,
                run_optimistic(&interpreter, &count, || add(1)).await,
                run_pessimistic(&interpreter, &count, add(1)).await,
            ];
            assert!(runs.iter().all(|run| run.outcome == Outcome::Failed(Failure::WouldDeadlock)));
            assert_eq!(interpreter.run(refused(&count), ()).await.outcome, Outcome::Done(true));

            let other = SharedState::new(0);
            assert_eq!(transact((&other, &count), |_| ()).await, Err(WriteError::WouldDeadlock));
            let under_another = run_pessimistic(&interpreter, &other, refused(&count)).await;
            assert_eq!(under_another.outcome, Outcome::Done(true));

            let spawned = Ambient::current().scope(async move { count.modify(|_| ()).await });
            assert_eq!(tokio::spawn(spawned).await.unwrap(), Err(WriteError::WouldDeadlock));
        }
    });
    let plain = refused(&count);
    let report = run_pessimistic(&interpreter(), &count, writes.and_then(|()| plain)).await;
    assert_eq!((report.outcome, *count.read()), (Outcome::Done(true), 0));
}

#[tokio::test(start_paused = true)]
async fn a_holder_may_wait_for_another_unless_that_one_waits_for_it() {
    let (a, b) = (SharedState::new(0), SharedState::new(0));
    let expect = |expected| move |was_refused| assert_eq!(was_refused, expected);
    let on_a = Holding::start_then(interpreter(), &a, refused(&b).map(expect(false))).await;
    let on_b = Holding::start_then(interpreter(), &b, refused(&a).map(expect(true))).await;

    let mut first = Box::pin(on_a.release());
    assert!(is_stuck(&mut first).await);
    assert_eq!((on_b.release().await, first.await), (Outcome::Done(()), Outcome::Done(())));
    assert_eq!((*a.read(), *b.read()), (100, 101));
}
