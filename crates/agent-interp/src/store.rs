//! The seam for state that lives outside a run.

use agent_op::{Failure, Opaque, Update};
use async_trait::async_trait;

/// Counts the writes to a state: each one adds exactly 1.
pub type Version = u64;

/// Where `get`, `put` and `modify` go in [`Interpreter::run_over`](crate::Interpreter::run_over).
///
/// Each method must be atomic, and must have no effect if its future is dropped before it is ready.
#[async_trait]
pub trait StateStore<S>: Send + Sync {
    /// The current state.
    async fn get(&self) -> Result<(S, Version), Failure>;

    /// Replaces the state, and gives its new version. If the program has read a version, `seen`,
    /// and the state has moved on, this writes nothing and fails with [`Failure::Conflict`].
    async fn put(&self, state: S, seen: Option<Version>) -> Result<Version, Failure>;

    /// Applies `update`, and gives what it returned and the state's new version.
    async fn modify(&self, update: Update<S>) -> Result<(Opaque, Version), Failure>;
}
