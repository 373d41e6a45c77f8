//! The locking and waking behind one state. It doesn't know the state's type.
//!
//! A cell has three locks, which are taken in this order:
//!
//! | Lock | Held for | Taken by |
//! |---|---|---|
//! | `turn` | as long as a run | an exclusive holder, and the writers that found one |
//! | `writing` | one change | every writer |
//! | `current` | the copy or swap of a pointer | everyone |
//!
//! While nobody holds the cell exclusively, writers skip `turn`, and so never queue as tasks.

mod group;
#[cfg(test)]
mod schedules;
mod turns;

use std::any::Any;
use std::mem;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use agent_interp::Version;
#[cfg(not(test))]
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

pub(crate) use self::group::Group;
#[cfg(test)]
use self::schedules::{Mutex, RwLock};
pub(crate) use self::turns::{Caller, Holder};
use self::turns::{Turn, take_turns};
use crate::WriteError;

/// Names a cell. Several cells are always locked in the order of their ids.
type CellId = NonZeroU64;

pub(crate) type Value = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) value: Value,
    pub(crate) version: Version,
}

/// Public only because [`States`](crate::States) mentions it. It can't be named from outside.
pub struct Cell {
    id: CellId,
    turn: Arc<tokio::sync::Mutex<()>>,
    writing: Mutex<Mode>,
    current: RwLock<Snapshot>,
    changed: Notify,
}

#[derive(PartialEq)]
enum Mode {
    Open,
    Exclusive,
}

impl Cell {
    pub(crate) fn new(value: Value) -> Self {
        static CELLS: AtomicU64 = AtomicU64::new(0);
        Self {
            id: CellId::MIN.saturating_add(CELLS.fetch_add(1, Ordering::Relaxed)),
            turn: Arc::default(),
            writing: Mutex::new(Mode::Open),
            current: RwLock::new(Snapshot { value, version: 0 }),
            changed: Notify::new(),
        }
    }

    #[inline]
    pub(crate) fn read(&self) -> Snapshot {
        self.current.read().clone()
    }

    /// The first snapshot found whose version is not `seen`.
    pub(crate) async fn read_after(&self, seen: Version) -> Snapshot {
        loop {
            // Listening comes first, or a write just after the read would wake nobody.
            let changed = self.changed.notified();
            let snapshot = self.read();
            if snapshot.version != seen {
                return snapshot;
            }
            changed.await;
        }
    }

    /// Runs `change` while no other writer runs, and publishes the value that it gives, if any.
    pub(crate) async fn write<A>(
        &self,
        caller: impl FnOnce() -> Caller,
        change: impl FnOnce(Snapshot) -> (Option<Value>, A),
    ) -> Result<A, WriteError> {
        {
            let writing = self.writing.lock();
            if *writing == Mode::Open {
                return Ok(self.apply(writing, change));
            }
        }
        // Boxed, so that the rare wait doesn't enlarge the future of every write.
        let _turn = Box::pin(take_turns(&[self], caller())).await?;
        Ok(self.apply(self.writing.lock(), change))
    }

    /// Makes every other writer wait until the result is dropped.
    pub(crate) async fn hold(
        self: Arc<Self>,
        caller: Caller,
        holder: Holder,
    ) -> Result<Exclusive, WriteError> {
        let turn = take_turns(&[&self], caller).await?;
        holder.set(Some(self.id));
        *self.writing.lock() = Mode::Exclusive;
        Ok(Exclusive { cell: self, holder, _turn: turn })
    }

    #[inline]
    fn apply<A>(
        &self,
        writing: impl Drop,
        change: impl FnOnce(Snapshot) -> (Option<Value>, A),
    ) -> A {
        let (value, result) = change(self.read());
        if let Some(value) = value {
            // The old value is dropped outside the locks: that may be slow, and it may panic.
            let _old = self.current.write().replace(value);
            drop(writing);
            self.changed.notify_waiters();
        }
        result
    }
}

impl Snapshot {
    #[inline]
    fn replace(&mut self, value: Value) -> Value {
        self.version += 1;
        mem::replace(&mut self.value, value)
    }
}

/// The sole right to write to a cell.
pub(crate) struct Exclusive {
    cell: Arc<Cell>,
    holder: Holder,
    _turn: Vec<Turn>,
}

impl Exclusive {
    /// [`Cell::write`] for the holder, who waits for nobody.
    pub(crate) fn write<A>(&self, change: impl FnOnce(Snapshot) -> (Option<Value>, A)) -> A {
        self.cell.apply(self.cell.writing.lock(), change)
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        *self.cell.writing.lock() = Mode::Open;
        self.holder.set(None);
    }
}
