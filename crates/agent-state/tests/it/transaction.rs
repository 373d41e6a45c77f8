//! Transactions over several states.

use agent_state::{SharedState, WriteError, snapshot, transact};
use tokio::task::JoinSet;

use crate::support::{Holding, is_stuck};

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn opposed_transfers_dont_deadlock_and_keep_their_sum_under_every_read() {
    let accounts = [SharedState::new(500_i64), SharedState::new(500)];
    let tasks: JoinSet<()> = (0..8)
        .map(|task| (accounts[task % 2].clone(), accounts[1 - task % 2].clone(), task as i64))
        .map(|(from, to, amount)| async move {
            for _ in 0..1000 {
                let transfer = transact((&from, &to), |(from, to)| {
                    assert_eq!(*from + *to, 1000);
                    (*from, *to) = (*from - amount, *to + amount);
                });
                transfer.await.unwrap();
                let (from, to) = snapshot((&from, &to));
                assert_eq!(*from + *to, 1000);
            }
        })
        .collect();
    tasks.join_all().await;
    assert_eq!(accounts.map(|account| *account.read()), [4500, -3500]);
}

#[tokio::test]
async fn states_of_any_type_and_number_combine() {
    let (log, shards) = (SharedState::new(String::new()), [1, 2, 3].map(SharedState::new));
    let reverse = transact((&shards[..], &log), |(shards, log)| {
        shards.reverse();
        log.push_str("reversed");
    });
    reverse.await.unwrap();
    let (log, shards) = snapshot((&log, &shards[..]));
    assert_eq!((log.as_str(), shards), ("reversed", [3, 2, 1].map(Into::into).to_vec()));
}

#[tokio::test]
async fn a_state_named_twice_can_be_read_but_not_written() {
    let count = SharedState::new(1);
    let twice = (&count, &count.clone());
    assert_eq!(transact(twice, |(a, _)| *a += 1).await, Err(WriteError::SameStateTwice));
    assert_eq!(snapshot(twice), (1.into(), 1.into()));
}

#[tokio::test]
async fn a_panic_in_a_transaction_changes_no_state() {
    let states = [1, 2].map(SharedState::new);
    let [a, b] = states.clone();
    let write = async move {
        let half_done = |(a, _): &mut (i32, i32)| {
            *a = 0;
            panic!("midway")
        };
        transact::<_, ()>((&a, &b), half_done).await
    };
    assert!(tokio::spawn(write).await.unwrap_err().is_panic());
    assert_eq!(transact(&states[..], |values| values.to_vec()).await, Ok(vec![1, 2]));
}

#[tokio::test(start_paused = true)]
async fn a_transaction_waits_for_a_holder_but_readers_and_the_other_state_dont() {
    let (free, held) = (SharedState::new(0), SharedState::new(0));
    let holding = Holding::start(&held).await;
    let mut swap = Box::pin(transact((&free, &held), |(a, b)| std::mem::swap(a, b)));
    assert!(is_stuck(&mut swap).await);
    free.modify(|count| *count += 1).await.unwrap();
    assert_eq!(snapshot((&free, &held)), (1.into(), 100.into()));
    holding.release().await;
    swap.await.unwrap();
    assert_eq!((*free.read(), *held.read()), (100, 1));
}

#[tokio::test(start_paused = true)]
async fn a_transaction_is_not_starved_by_holders_that_take_its_states_in_turn() {
    let (a, b) = (SharedState::new(0), SharedState::new(0));
    let (on_a, on_b) = (Holding::start(&a).await, Holding::start(&b).await);
    let mut both = Box::pin(transact((&a, &b), |values| *values));
    assert!(is_stuck(&mut both).await);
    on_a.release().await;
    assert!(is_stuck(&mut both).await);
    let mut later = Box::pin(Holding::start(&a));
    assert!(is_stuck(&mut later).await);
    on_b.release().await;
    assert_eq!(both.await, Ok((100, 100)));
    later.await.release().await;
}
