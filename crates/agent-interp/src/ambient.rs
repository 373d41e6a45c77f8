//! Values that follow work from a task into the calls that its runs start.

use std::any::Any;
use std::iter;
use std::sync::Arc;

tokio::task_local! {
    static CURRENT: Ambient;
}

/// Values that every call of a run inherits from the task that awaits the run.
///
/// A tool runs in a task of its own, so an ordinary task-local would not reach it. `agent-state`
/// keeps here the locks that enclosing runs hold. A tool that spawns a task and waits for it should
/// pass them on: `tokio::spawn(Ambient::current().scope(work))`.
#[derive(Clone, Debug, Default)]
pub struct Ambient(Option<Arc<Layer>>);

#[derive(Debug)]
struct Layer {
    value: Box<dyn Any + Send + Sync>,
    outer: Ambient,
}

impl Ambient {
    /// The values of the calling task; none outside any [`scope`](Self::scope).
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    /// These values, and one more.
    pub fn with(self, value: impl Any + Send + Sync) -> Self {
        Self(Some(Arc::new(Layer { value: Box::new(value), outer: self })))
    }

    /// The values of type `T`, newest first.
    pub fn values<T: Any>(&self) -> impl Iterator<Item = &T> {
        iter::successors(self.0.as_deref(), |layer| layer.outer.0.as_deref())
            .filter_map(|layer| layer.value.downcast_ref())
    }

    /// Makes these the current values while `work` runs.
    pub fn scope<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }
}
