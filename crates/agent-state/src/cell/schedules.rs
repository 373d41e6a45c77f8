//! Checks the locking and waking under seeded schedules.
//!
//! In this crate's unit tests a cell's locks are shuttle's, which switches tasks at each of them,
//! and fails a schedule in which every task is waiting.

use std::sync::Arc;

use shuttle::future::{JoinHandle, block_on, spawn, yield_now};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::{MutexGuard, RwLockReadGuard, RwLockWriteGuard};
use shuttle::{Config, FailurePersistence, Runner};

use super::{Caller, Cell, Exclusive, Group, Holder, Snapshot, Value};
use crate::WriteError;
use crate::shared::typed;

const SEED: u64 = 1;
const SCHEDULES: usize = 500;

#[test]
fn no_update_is_lost_and_nobody_writes_under_a_holder() {
    check(|| async {
        let [cell] = cells();
        let holding = |cell: Arc<Cell>| async move {
            let (exclusive, _) = hold(&cell).await;
            let seen = number(&cell.read().value);
            yield_now().await;
            exclusive.write(|_| (Some(Arc::new(seen + 1)), ()));
        };
        let adding = |cell: Arc<Cell>| async move { add(&cell, Caller::default()).await.unwrap() };
        let holders = [(); 2].map(|()| spawn(holding(cell.clone())));
        let writers = [(); 2].map(|()| spawn(adding(cell.clone())));
        join(holders.into_iter().chain(writers)).await;
        assert_eq!((number(&cell.read().value), cell.read().version), (4, 4));
    });
}

#[test]
fn a_waiter_is_woken_by_every_kind_of_write() {
    check(|| async {
        let [plain, held, from, to] = cells();
        let waiters = [&plain, &held, &from, &to]
            .map(Arc::clone)
            .map(|cell| spawn(async move { assert_eq!(cell.read_after(0).await.version, 1) }));
        add(&plain, Caller::default()).await.unwrap();
        hold(&held).await.0.write(incremented);
        transfer(from, to, Caller::default()).await.unwrap();
        join(waiters).await;
    });
}

#[test]
fn opposed_transfers_keep_their_sum_beside_a_holder() {
    check(|| async {
        let [a, b] = cells();
        let transfers = [(a.clone(), b.clone()), (b.clone(), a.clone())]
            .map(|(from, to)| spawn(transfer(from, to, Caller::default())));
        let holder = spawn({
            let b = b.clone();
            async move {
                let _held = hold(&b).await;
                let before = b.read().version;
                yield_now().await;
                assert_eq!(b.read().version, before);
            }
        });
        for _ in 0..3 {
            assert_eq!(Group::new(vec![&b, &a]).read().iter().map(number).sum::<i32>(), 0);
        }
        assert_eq!(join(transfers).await, [Ok(()); 2]);
        join([holder]).await;
    });
}

#[test]
fn of_two_holders_that_wait_for_each_other_one_is_refused() {
    check(|| async {
        let [a, b] = cells();
        let (on_a, on_b) = (hold(&a).await, hold(&b).await);
        let writes = [(on_a, b), (on_b, a)].map(|((exclusive, caller), other)| {
            spawn(async move {
                let written = add(&other, caller).await;
                drop(exclusive);
                written
            })
        });
        let written = join(writes).await;
        assert!(written.contains(&Ok(())) && written.contains(&Err(WriteError::WouldDeadlock)));
    });
}

#[test]
fn waiting_transactions_give_way_to_the_holder_that_they_wait_for() {
    check(|| async {
        let [a, b, c] = cells();
        let (on_a, (on_c, caller)) = (hold(&a).await, hold(&c).await);
        // The first may come to keep `a` and wait for `b`, which the second keeps while it waits.
        let transfers = [(a.clone(), b.clone()), (b, c)]
            .map(|(from, to)| spawn(transfer(from, to, Caller::default())));
        yield_now().await;
        drop(on_a);
        drop(a.hold(caller, Holder::default()).await.unwrap());
        drop(on_c);
        assert_eq!(join(transfers).await, [Ok(()); 2]);
    });
}

#[test]
fn transactions_inside_two_holders_dont_give_way_to_each_other_for_ever() {
    check(|| async {
        let [a, b, c] = cells();
        let (on_b, on_c) = (hold(&b).await, hold(&c).await);
        let transfers = [(on_b, c), (on_c, b)].map(|((exclusive, caller), to)| {
            let from = a.clone();
            spawn(async move {
                let moved = transfer(from, to, caller).await;
                drop(exclusive);
                moved
            })
        });
        let moved = join(transfers).await;
        assert!(moved.contains(&Ok(())) && moved.contains(&Err(WriteError::WouldDeadlock)));
    });
}

fn check<F: Future<Output = ()> + 'static>(test: fn() -> F) {
    // The graph of waits is global, and one schedule must not wake the tasks of another.
    static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let _alone = ONE_AT_A_TIME.lock();
    let mut config = Config::new();
    config.failure_persistence = FailurePersistence::None;
    let test = move || block_on(test());
    Runner::new(RandomScheduler::new_from_seed(SEED, SCHEDULES), config.clone()).run(test);
    Runner::new(PctScheduler::new_from_seed(SEED, 3, SCHEDULES), config).run(test);
}

fn cells<const N: usize>() -> [Arc<Cell>; N] {
    std::array::from_fn(|_| Arc::new(Cell::new(Arc::new(0))))
}

fn number(value: &Value) -> i32 {
    *typed(value.clone())
}

fn incremented(snapshot: Snapshot) -> (Option<Value>, ()) {
    (Some(Arc::new(number(&snapshot.value) + 1)), ())
}

async fn add(cell: &Cell, caller: Caller) -> Result<(), WriteError> {
    cell.write(|| caller, incremented).await
}

async fn transfer(from: Arc<Cell>, to: Arc<Cell>, caller: Caller) -> Result<(), WriteError> {
    let change = |old: Vec<Value>| {
        (vec![Arc::new(number(&old[0]) - 1) as Value, Arc::new(number(&old[1]) + 1)], ())
    };
    Group::new(vec![&from, &to]).write(|| caller, change).await
}

/// The lock, and what a call inside its holder's run would be.
async fn hold(cell: &Arc<Cell>) -> (Exclusive, Caller) {
    let holder = Holder::default();
    let exclusive = cell.clone().hold(Caller::default(), holder.clone()).await.unwrap();
    (exclusive, Caller(vec![holder]))
}

async fn join<T>(tasks: impl IntoIterator<Item = JoinHandle<T>>) -> Vec<T> {
    let mut results = Vec::new();
    for task in tasks {
        results.push(task.await.unwrap());
    }
    results
}

/// Shuttle's lock with parking_lot's interface.
pub(super) struct Mutex<T>(shuttle::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(super) fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

/// Shuttle's lock with parking_lot's interface.
pub(super) struct RwLock<T>(shuttle::sync::RwLock<T>);

impl<T> RwLock<T> {
    pub(super) fn new(value: T) -> Self {
        Self(shuttle::sync::RwLock::new(value))
    }

    pub(super) fn read(&self) -> Switching<RwLockReadGuard<'_, T>> {
        Switching(Some(self.0.read().unwrap()))
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.0.write().unwrap()
    }
}

/// Lets tasks switch just after a read too, which is where a wake-up would be lost.
pub(super) struct Switching<G>(Option<G>);

impl<G: std::ops::Deref> std::ops::Deref for Switching<G> {
    type Target = G::Target;

    fn deref(&self) -> &G::Target {
        self.0.as_ref().unwrap()
    }
}

impl<G> Drop for Switching<G> {
    fn drop(&mut self) {
        self.0 = None;
        shuttle::thread::sleep(std::time::Duration::ZERO);
    }
}
