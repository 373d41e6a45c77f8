//! Reading, writing, waiting and watching, with no run.

use std::future::ready;
use std::sync::Arc;

use agent_state::SharedState;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

use crate::support::{Counter, is_stuck};

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_reads_see_whole_values_that_never_go_back() {
    let pair = SharedState::new((0, 0));
    let readers: JoinSet<()> = std::iter::repeat_n(pair.clone(), 8)
        .map(|pair| async move {
            let mut last = 0;
            while last < 1000 {
                let (first, second) = *pair.read();
                assert!(first == second && first >= last);
                last = first;
                tokio::task::yield_now().await;
            }
        })
        .collect();
    for n in 1..=1000 {
        pair.modify(|pair| *pair = (n, n)).await.unwrap();
    }
    readers.join_all().await;
}

#[tokio::test]
async fn a_read_doesnt_wait_for_a_modify_in_progress() {
    let count = SharedState::new(1);
    let before = count.read();
    let seen = count.modify(|value| {
        *value = 2;
        *count.read()
    });
    assert_eq!((seen.await, *before, *count.read()), (Ok(1), 1, 2));
}

#[tokio::test]
async fn a_panic_in_modify_leaves_the_old_value_and_a_usable_state() {
    let knots = SharedState::new(vec!["bowline"]);
    let state = knots.clone();
    let write = async move {
        let half_done = |knots: &mut Vec<_>| {
            knots.clear();
            panic!("midway")
        };
        state.modify::<()>(half_done).await
    };
    assert!(tokio::spawn(write).await.unwrap_err().is_panic());
    assert_eq!(*knots.read(), ["bowline"]);
    knots.modify(|knots| knots.push("prusik")).await.unwrap();
    assert_eq!(*knots.read(), ["bowline", "prusik"]);
}

#[tokio::test(start_paused = true)]
async fn wait_for_waits_until_the_predicate_holds_and_doesnt_poll() {
    let (count, tests) = (SharedState::new(0), Counter::default());
    let mut waiter = Box::pin(count.wait_for(|count| {
        tests.next();
        *count >= 2
    }));
    assert!(is_stuck(&mut waiter).await);
    count.modify(|count| *count += 1).await.unwrap();
    assert!(is_stuck(&mut waiter).await);
    count.modify(|count| *count += 1).await.unwrap();
    assert_eq!((*waiter.await, tests.count()), (2, 3));
    assert_eq!(*count.wait_for(|count| *count == 2).await, 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn tasks_that_pass_a_turn_around_miss_no_wake_up() {
    let turn = SharedState::new(0);
    let players: JoinSet<()> = (0..4)
        .zip(std::iter::repeat(turn.clone()))
        .map(|(seat, turn)| async move {
            for _ in 0..250 {
                turn.wait_for(|turn| turn % 4 == seat).await;
                turn.modify(|turn| *turn += 1).await.unwrap();
            }
        })
        .collect();
    players.join_all().await;
    assert_eq!(*turn.read(), 1000);
}

#[tokio::test(start_paused = true)]
async fn a_watcher_is_shown_each_different_value_until_it_is_stopped() {
    for dropped in [false, true] {
        let (count, (show, mut shown)) = (SharedState::new(0), mpsc::unbounded_channel());
        let watcher = count.watch_changes(move |count| {
            show.send(*count).unwrap();
            ready(())
        });
        assert_eq!(shown.recv().await, Some(0));
        count.modify(|count| *count = 1).await.unwrap();
        assert_eq!(shown.recv().await, Some(1));
        count.modify(|count| *count = 1).await.unwrap();
        assert!(is_stuck(shown.recv()).await);

        if dropped {
            drop(watcher)
        } else {
            watcher.cancel().await
        }
        count.modify(|count| *count = 2).await.unwrap();
        assert_eq!(shown.recv().await, None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_watcher_holds_up_no_writer_and_ends_with_the_latest() {
    let (count, (show, mut shown)) = (SharedState::new(0), mpsc::unbounded_channel());
    let gate = Arc::new(Semaphore::new(0));
    let slow = Arc::clone(&gate);
    let _watcher = count.watch_changes(move |count| {
        show.send(*count).unwrap();
        let slow = Arc::clone(&slow);
        async move { drop(slow.acquire().await) }
    });
    assert_eq!(shown.recv().await, Some(0));
    for _ in 0..1000 {
        count.modify(|count| *count += 1).await.unwrap();
    }
    gate.add_permits(1);
    assert_eq!(shown.recv().await, Some(1000));
    assert!(is_stuck(shown.recv()).await);
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_not_equal_to_itself_is_shown_once() {
    let (show, mut shown) = mpsc::unbounded_channel();
    let _watcher = SharedState::new(f64::NAN).watch_changes(move |_| {
        show.send(()).unwrap();
        ready(())
    });
    assert_eq!(shown.recv().await, Some(()));
    assert!(is_stuck(shown.recv()).await);
}

#[tokio::test(start_paused = true)]
#[should_panic(expected = "in the callback")]
async fn cancel_passes_on_a_panic_of_the_callback() {
    let watcher = SharedState::new(0).watch_changes(|_| async { panic!("in the callback") });
    is_stuck(std::future::pending::<()>()).await;
    watcher.cancel().await;
}
