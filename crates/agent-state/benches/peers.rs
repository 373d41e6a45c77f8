//! `SharedState` beside `tokio::sync::watch` and `async-stm`: `cargo bench -p agent-state`.
//!
//! A time is for a whole batch; the rate below it is for one operation.

use std::hint::black_box;
use std::sync::Arc;

use agent_state::SharedState;
use async_stm::{TVar, atomically, guard};
use divan::Bencher;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio::task::{JoinSet, yield_now};

const BATCH: u64 = 10_000;

fn main() {
    divan::main();
}

/// A snapshot that the caller can keep.
#[divan::bench(types = [Shared, Watch, WatchOfArc, Stm])]
fn read<C: Count>(bencher: Bencher) {
    let (runtime, count) = (one_thread(), C::zero());
    bencher.counter(BATCH).bench_local(|| {
        runtime.block_on(async {
            for _ in 0..BATCH {
                black_box(black_box(&count).get().await);
            }
        });
    });
}

#[divan::bench(types = [Shared, Watch, WatchOfArc, Stm])]
fn modify<C: Count>(bencher: Bencher) {
    let (runtime, count) = (one_thread(), C::zero());
    bencher.counter(BATCH).bench_local(|| runtime.block_on(add_many(count.clone(), BATCH)));
}

#[divan::bench(types = [Shared, Watch, WatchOfArc, Stm])]
fn modify_from_8_tasks<C: Count>(bencher: Bencher) {
    let runtime = Builder::new_multi_thread().build().expect("a runtime can be made");
    bencher.counter(BATCH).bench_local(|| {
        runtime.block_on(async {
            let count = C::zero();
            JoinSet::from_iter((0..8).map(|_| add_many(count.clone(), BATCH / 8))).join_all().await;
            assert_eq!(count.get().await, BATCH);
        });
    });
}

/// Two tasks wake each other in turn. One operation is a write and the wake-up that it causes.
#[divan::bench(types = [Shared, Watch, WatchOfArc, Stm])]
fn wake_up<C: Count>(bencher: Bencher) {
    let runtime = one_thread();
    let play = |count: C, first: u64| async move {
        for turn in (first..BATCH).step_by(2) {
            count.reach(turn).await;
            count.add().await;
        }
    };
    bencher.counter(BATCH).bench_local(|| {
        runtime.block_on(async {
            let count = C::zero();
            JoinSet::from_iter([0, 1].map(|first| play(count.clone(), first))).join_all().await;
        });
    });
}

/// From one write until all the tasks that were waiting for it have ended.
#[divan::bench(types = [Shared, Watch, WatchOfArc, Stm])]
fn wake_1000_waiters<C: Count>(bencher: Bencher) {
    let (runtime, waiters) = (one_thread(), 1000);
    let all_waiting = || {
        runtime.block_on(async {
            let (count, started) = (C::zero(), Shared::zero());
            let waiter = |count: C, started: Shared| async move {
                started.add().await;
                count.reach(1).await;
            };
            let tasks: JoinSet<()> =
                (0..waiters).map(|_| waiter(count.clone(), started.clone())).collect();
            started.reach(waiters).await;
            yield_now().await;
            (count, tasks)
        })
    };
    bencher.counter(waiters).with_inputs(all_waiting).bench_local_values(|(count, tasks)| {
        runtime.block_on(async {
            count.add().await;
            tasks.join_all().await;
        });
    });
}

fn one_thread() -> Runtime {
    Builder::new_current_thread().build().expect("a runtime can be made")
}

async fn add_many(count: impl Count, times: u64) {
    for _ in 0..times {
        count.add().await;
    }
}

/// A shared number, in each library's own way.
trait Count: Clone + Send + Sync + 'static {
    fn zero() -> Self;
    fn get(&self) -> impl Future<Output = u64> + Send;
    fn add(&self) -> impl Future<Output = ()> + Send;
    fn reach(&self, least: u64) -> impl Future<Output = ()> + Send;
}

#[derive(Clone)]
struct Shared(SharedState<u64>);

impl Count for Shared {
    fn zero() -> Self {
        Self(SharedState::new(0))
    }

    async fn get(&self) -> u64 {
        *self.0.read()
    }

    async fn add(&self) {
        self.0.modify(|count| *count += 1).await.expect("nobody holds the lock");
    }

    async fn reach(&self, least: u64) {
        self.0.wait_for(|count| *count >= least).await;
    }
}

/// The cheapest use of `watch`: it changes the value in place, and a reader holds its lock.
#[derive(Clone)]
struct Watch(watch::Sender<u64>);

impl Count for Watch {
    fn zero() -> Self {
        Self(watch::Sender::new(0))
    }

    async fn get(&self) -> u64 {
        *self.0.borrow()
    }

    async fn add(&self) {
        self.0.send_modify(|count| *count += 1);
    }

    async fn reach(&self, least: u64) {
        self.0.subscribe().wait_for(|count| *count >= least).await.expect("the sender is alive");
    }
}

/// `watch` with snapshots that hold no lock, as the other two libraries give.
#[derive(Clone)]
struct WatchOfArc(watch::Sender<Arc<u64>>);

impl Count for WatchOfArc {
    fn zero() -> Self {
        Self(watch::Sender::default())
    }

    async fn get(&self) -> u64 {
        let snapshot = Arc::clone(&self.0.borrow());
        *snapshot
    }

    async fn add(&self) {
        self.0.send_modify(|count| *Arc::make_mut(count) += 1);
    }

    async fn reach(&self, least: u64) {
        self.0.subscribe().wait_for(|count| **count >= least).await.expect("the sender is alive");
    }
}

#[derive(Clone)]
struct Stm(TVar<u64>);

impl Count for Stm {
    fn zero() -> Self {
        Self(TVar::new(0))
    }

    async fn get(&self) -> u64 {
        *atomically(|| self.0.read()).await
    }

    async fn add(&self) {
        atomically(|| self.0.update(|count| count + 1)).await;
    }

    async fn reach(&self, least: u64) {
        atomically(|| guard(*self.0.read()? >= least)).await;
    }
}
