//! One run's way to a shared state, with or without its lock.

use std::sync::{Arc, OnceLock};

use agent_interp::{Ambient, StateStore, Version};
use agent_op::{Effect, Failure, Op, Opaque, Update, effect, fail, pure};
use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::SharedState;
use crate::cell::{Caller, Exclusive, Holder, Snapshot, Value};
use crate::shared::updated;

/// The lock goes with the last reference, so no call of a dropped run can write after its release.
pub(super) struct Access<S> {
    pub(super) shared: SharedState<S>,
    holder: Holder,
    exclusive: OnceLock<Exclusive>,
}

impl<S: Clone + Send + Sync + 'static> Access<S> {
    pub(super) fn new(shared: &SharedState<S>) -> Arc<Self> {
        let (holder, exclusive) = (Holder::default(), OnceLock::new());
        Arc::new(Self { shared: shared.clone(), holder, exclusive })
    }

    /// Lets every call inside `run` know of the lock that it may take.
    pub(super) fn enclose<F: Future>(&self, run: F) -> impl Future<Output = F::Output> {
        Ambient::current().with(self.holder.clone()).scope(run)
    }

    /// Takes the lock for the rest of the run.
    pub(super) fn lock(self: &Arc<Self>) -> Op<S, ()> {
        self.waiting("lock shared state", |access| async move {
            let cell = Arc::clone(&access.shared.cell);
            let exclusive = cell.hold(Caller::current(), access.holder.clone()).await?;
            access.exclusive.get_or_init(|| exclusive);
            Ok(())
        })
    }

    /// Makes a wait for the state into a call of the run, which can be cancelled like any other.
    pub(super) fn waiting<T, F>(
        self: &Arc<Self>,
        name: &str,
        wait: impl Fn(Arc<Self>) -> F + Send + Sync + 'static,
    ) -> Op<S, T>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send,
    {
        let access = Arc::clone(self);
        let call = effect(name, Effect::Repeatable, move |_| {
            let wait = wait(Arc::clone(&access));
            async { Ok(wait.await) }
        });
        call.and_then(|result| result.map_or_else(fail, pure))
    }

    /// Publishes `value`, unless the state has moved on from the version that was `seen`.
    pub(super) async fn replace(
        &self,
        value: Arc<S>,
        seen: Option<Version>,
    ) -> Result<Version, Failure> {
        self.write(|Snapshot { version, .. }| match seen.is_none_or(|seen| seen == version) {
            true => (Some(value), Ok(version + 1)),
            false => (None, Err(Failure::Conflict)),
        })
        .await?
    }

    async fn write<A>(
        &self,
        change: impl FnOnce(Snapshot) -> (Option<Value>, A),
    ) -> Result<A, Failure> {
        match self.exclusive.get() {
            Some(exclusive) => Ok(exclusive.write(change)),
            None => Ok(self.shared.cell.write(Caller::current, change).await?),
        }
    }
}

#[async_trait]
impl<S: Clone + Send + Sync + 'static> StateStore<S> for Access<S> {
    async fn get(&self) -> Result<(S, Version), Failure> {
        let (value, version) = self.shared.read_versioned();
        Ok((S::clone(&value), version))
    }

    async fn put(&self, state: S, seen: Option<Version>) -> Result<Version, Failure> {
        self.replace(Arc::new(state), seen).await
    }

    async fn modify(&self, update: Update<S>) -> Result<(Opaque, Version), Failure> {
        self.write(|snapshot| {
            let version = snapshot.version + 1;
            updated(snapshot, |state| (update(state), version))
        })
        .await
    }
}
