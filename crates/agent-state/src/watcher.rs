//! The handle of a task that follows a state.

use std::panic::resume_unwind;

use tokio::task::{JoinError, JoinHandle};

/// Keeps [`watch_changes`](crate::SharedState::watch_changes) going. Dropping it stops the watching.
#[derive(Debug)]
#[must_use = "dropping a watcher stops it"]
pub struct Watcher(JoinHandle<()>);

impl Watcher {
    pub(crate) fn spawn(watch: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(watch))
    }

    /// Stops the watching, and waits until the callback is no longer running.
    ///
    /// # Panics
    ///
    /// If the callback has panicked, that panic goes on here.
    pub async fn cancel(mut self) {
        self.0.abort();
        if let Err(Ok(panic)) = (&mut self.0).await.map_err(JoinError::try_into_panic) {
            resume_unwind(panic);
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.abort();
    }
}
