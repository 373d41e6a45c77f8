//! One value that many tasks and runs share.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use agent_interp::Version;
use tokio::task::coop::consume_budget;

use crate::cell::{Caller, Cell, Snapshot, Value};
use crate::{Watcher, WriteError};

/// A value that tasks and runs read and change together. Clones are the same state.
///
/// Each write copies the value, so put the large parts of `S` behind an [`Arc`].
pub struct SharedState<S> {
    pub(crate) cell: Arc<Cell>,
    value: PhantomData<fn(S) -> S>,
}

impl<S: Send + Sync + 'static> SharedState<S> {
    /// A state that starts as `initial`.
    pub fn new(initial: S) -> Self {
        Self { cell: Arc::new(Cell::new(Arc::new(initial))), value: PhantomData }
    }

    /// The value as it is now. This copies nothing, and waits for no writer or holder.
    #[inline]
    pub fn read(&self) -> Arc<S> {
        typed(self.cell.read().value)
    }

    /// Changes the value atomically, and gives what `update` returns.
    ///
    /// It waits for a run that holds the lock. If `update` panics, or the future is dropped before
    /// it is ready, nothing has changed. Other writers block their threads while `update` runs, so
    /// keep it short.
    pub async fn modify<A>(&self, update: impl FnOnce(&mut S) -> A) -> Result<A, WriteError>
    where
        S: Clone,
    {
        consume_budget().await;
        self.cell.write(Caller::current, |snapshot| updated(snapshot, update)).await
    }

    /// Waits until the value satisfies `predicate`, and gives that value.
    ///
    /// It tests the value now and after each change. One that is replaced before this task gets to
    /// run is not tested, so keep a count or a list of what must not be missed.
    pub async fn wait_for(&self, mut predicate: impl FnMut(&S) -> bool) -> Arc<S> {
        let (mut value, mut version) = self.read_versioned();
        while !predicate(&value) {
            drop(value);
            (value, version) = self.read_after(version).await;
        }
        value
    }

    /// Calls `callback` with the value now, and then whenever it differs from the last one shown.
    ///
    /// Calls never overlap. Changes made during one are merged into the next, so a slow callback
    /// holds up no writer, and always ends up with the latest value.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, since it starts a task.
    pub fn watch_changes<F>(
        &self,
        mut callback: impl FnMut(Arc<S>) -> F + Send + 'static,
    ) -> Watcher
    where
        S: PartialEq,
        F: Future<Output = ()> + Send,
    {
        let state = self.clone();
        let (mut shown, mut version) = self.read_versioned();
        Watcher::spawn(async move {
            callback(Arc::clone(&shown)).await;
            loop {
                let latest;
                (latest, version) = state.read_after(version).await;
                if latest != shown {
                    shown = Arc::clone(&latest);
                    callback(latest).await;
                }
            }
        })
    }

    pub(crate) fn read_versioned(&self) -> (Arc<S>, Version) {
        let Snapshot { value, version } = self.cell.read();
        (typed(value), version)
    }

    async fn read_after(&self, seen: Version) -> (Arc<S>, Version) {
        // Under a busy writer there is always a newer value, and other tasks must still run.
        consume_budget().await;
        let Snapshot { value, version } = self.cell.read_after(seen).await;
        (typed(value), version)
    }
}

#[inline]
pub(crate) fn typed<S: Send + Sync + 'static>(value: Value) -> Arc<S> {
    value.downcast().expect("a cell is given only values of its state's type")
}

/// A changed copy of the snapshot's value, and what `update` returned.
pub(crate) fn updated<S: Clone + Send + Sync + 'static, A>(
    snapshot: Snapshot,
    update: impl FnOnce(&mut S) -> A,
) -> (Option<Value>, A) {
    let mut copy = S::clone(&typed(snapshot.value));
    let result = update(&mut copy);
    (Some(Arc::new(copy)), result)
}

impl<S> Clone for SharedState<S> {
    fn clone(&self) -> Self {
        Self { cell: Arc::clone(&self.cell), value: PhantomData }
    }
}

impl<S: Default + Send + Sync + 'static> Default for SharedState<S> {
    fn default() -> Self {
        Self::new(S::default())
    }
}

impl<S: fmt::Debug + Send + Sync + 'static> fmt::Debug for SharedState<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedState").field(&self.read()).finish()
    }
}
