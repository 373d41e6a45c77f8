//! Journals: the inputs of a run, in the order that it took them.
//!
//! The machine is deterministic, so everything else follows from them: race winners, timeouts,
//! budget decisions, the state and the trace. Continuations never need saving.

mod history;
mod record;
mod replay;

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

pub use self::history::History;
pub use self::record::Record;
pub(crate) use self::replay::catch_up;
pub use self::replay::{Divergence, replay};

/// Where one run's records are kept. `agent-journal` keeps them in SQLite.
#[async_trait]
pub trait Journal: Send {
    /// All the records so far, in order; none for a new run.
    async fn load(&mut self) -> Result<Vec<Record>, JournalError>;

    /// Adds a record, whole or not at all.
    ///
    /// On return it must survive the death of the process. If it is `durable`, it starts a call
    /// that is unsafe to repeat, and it must survive a power cut too.
    async fn append(&mut self, record: &Record, durable: bool) -> Result<(), JournalError>;
}

/// A journal couldn't be read or written. The text gives the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JournalError(pub String);

/// A journal in memory: enough to go on with a suspended run in the same process, or to test one.
///
/// Clones share their records.
#[derive(Clone, Debug, Default)]
pub struct MemoryJournal(Arc<Mutex<Vec<Record>>>);

impl MemoryJournal {
    /// An empty journal.
    pub fn new() -> Self {
        Self::default()
    }

    /// A copy of the records so far.
    pub fn records(&self) -> Vec<Record> {
        self.0.lock().clone()
    }
}

impl From<Vec<Record>> for MemoryJournal {
    fn from(records: Vec<Record>) -> Self {
        Self(Arc::new(Mutex::new(records)))
    }
}

#[async_trait]
impl Journal for MemoryJournal {
    async fn load(&mut self) -> Result<Vec<Record>, JournalError> {
        Ok(self.records())
    }

    async fn append(&mut self, record: &Record, _durable: bool) -> Result<(), JournalError> {
        self.0.lock().push(record.clone());
        Ok(())
    }
}
