//! Programs and stores for the tests.

use std::sync::Arc;

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, Journal, JournalError, Record};
use agent_journal::{NewRun, Run, Store};
use agent_op::{Budget, Op, Response, checkpoint, infer, program};
use async_trait::async_trait;
use tempfile::TempDir;

pub(crate) fn store() -> (TempDir, Store) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let store = Store::open(&folder).expect("a new store");
    (folder, store)
}

pub(crate) fn new_run(store: &Store) -> Run {
    store.create(NewRun::new("test", "a task")).expect("a new run")
}

pub(crate) fn saying<const N: usize>(replies: [&str; N]) -> Interpreter {
    Interpreter::parallel(ScriptedModel::new(replies.map(Response::says)))
        .with_budget(Budget::UNLIMITED)
}

/// Two model calls, with the checkpoint `half` between them.
pub(crate) fn two_questions() -> Op<(), [Arc<str>; 2]> {
    program(|mut cx| async move {
        let knot = cx.run(infer("scripted", "Name a knot.")).await;
        cx.run(checkpoint("half")).await;
        [knot.content, cx.run(infer("scripted", "Name a hitch.")).await.content]
    })
}

/// A run whose process dies after `appends` more records.
pub(crate) struct Dying {
    pub(crate) run: Run,
    pub(crate) appends: usize,
}

#[async_trait]
impl Journal for Dying {
    async fn load(&mut self) -> Result<Vec<Record>, JournalError> {
        self.run.load().await
    }

    async fn append(&mut self, record: &Record, durable: bool) -> Result<(), JournalError> {
        self.appends = self.appends.checked_sub(1).ok_or(JournalError("died".to_owned()))?;
        self.run.append(record, durable).await
    }
}
