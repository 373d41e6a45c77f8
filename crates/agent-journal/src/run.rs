//! A run, in the hands of its one owner.

use std::fmt;

use agent_interp::{Handle, Journal, JournalError, Record};
use agent_op::Spend;
use async_trait::async_trait;
use rusqlite::Connection;
use serde::Serialize;
use serde_json::Value;

use crate::codec::Encoder;
use crate::database::{self, Survives};
use crate::error::Result;
use crate::info::now_in_millis;
use crate::mailbox::{self, Inbox};
use crate::owner::Ownership;
use crate::records::{self, Number};
use crate::{RunId, RunInfo, State, Store, StoreError, json};

/// The ownership of a stored run, and its [`Journal`].
///
/// Give it up with [`pause`](Self::pause) or [`end`](Self::end). Dropping it is like a crash,
/// unless nothing was appended: then the run is left as it was found.
pub struct Run {
    store: Store,
    number: Number,
    found: RunInfo,
    length: u32,
    spend: Spend,
    /// Whether this owner has appended, and so has cleared any earlier pause.
    appended: bool,
    encoder: Encoder,
    inbox: Inbox,
    _ownership: Ownership,
}

impl Run {
    pub(crate) fn new(store: Store, id: &RunId, ownership: Ownership) -> Result<Self> {
        let found = store.unowned_info(id)?;
        let number = Number::of(&store.database(), id)?;
        let length = records::count(&store.database(), number)?;
        Ok(Self {
            inbox: Inbox::new(store.clone(), number),
            store,
            number,
            spend: found.spend,
            found,
            length,
            appended: false,
            encoder: Encoder::default(),
            _ownership: ownership,
        })
    }

    /// The run's id.
    pub fn id(&self) -> &RunId {
        &self.found.id
    }

    /// The run as this owner found it: paused, ended or otherwise [crashed](crate::State::Crashed),
    /// as a new run is too.
    pub fn found(&self) -> &RunInfo {
        &self.found
    }

    /// Passes the run's [messages](Store::send) to `handle`: at once those that wait, and from then
    /// on each within a tenth of a second. Call it before the interpreter starts.
    ///
    /// A message leaves the mailbox in the transaction that records its effect, so a crash neither
    /// loses nor repeats it.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn listen(&mut self, handle: &Handle) -> Result<()> {
        self.inbox.listen(handle)
    }

    /// Replaces the run's [setup](Store::setup), as when its budget is raised.
    pub fn set_setup(&mut self, setup: &Value) -> Result<()> {
        let row = (self.encoder.encode(setup)?, self.number.0);
        self.store.write(Survives::Crash, |database| {
            database.execute("UPDATE setups SET setup = ? WHERE run = ?", row)?;
            Ok(())
        })
    }

    /// Gives the run up, to be resumed. Listings show `status` and `result` until it is.
    pub fn pause(self, status: &str, result: &impl Serialize) -> Result<()> {
        self.leave(|database| self.set_status(database, false, status, result))
    }

    /// Gives the run up for good, or changes the `status` and `result` of one that had ended.
    ///
    /// Returns the steering messages that came too late to be recorded. Some of them may be in
    /// [`Report::unread`](agent_interp::Report::unread) too.
    pub fn end(self, status: &str, result: &impl Serialize) -> Result<Vec<String>> {
        self.leave(|database| {
            self.set_status(database, true, status, result)?;
            mailbox::empty(database, self.number)
        })
    }

    /// Removes the run from the store, and gives its room back to the disk. Its forks stay whole.
    pub fn delete(self) -> Result<()> {
        self.store.write(Survives::Crash, |database| {
            records::delete(database, self.number)?;
            mailbox::empty(database, self.number)?;
            database.execute("DELETE FROM setups WHERE run = ?", [self.number.0])?;
            database.execute("DELETE FROM runs WHERE number = ?", [self.number.0])?;
            Ok(())
        })
    }

    fn leave<T>(&self, change: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let value = self.store.write(Survives::Crash, change)?;
        database::tidy(&self.store.database())?;
        Ok(value)
    }

    fn set_status(
        &self,
        database: &Connection,
        ended: bool,
        status: &str,
        result: &impl Serialize,
    ) -> Result<()> {
        database.execute(
            "UPDATE runs SET updated = ?, ended = ?, status = ?, result = ? WHERE number = ?",
            (now_in_millis(), ended, status, json::to_bytes(result)?, self.number.0),
        )?;
        Ok(())
    }

    fn add(&mut self, record: &Record, survives: Survives) -> Result<()> {
        if self.found.state == State::Ended {
            return Err(StoreError::Ended(self.id().clone()));
        }
        let body = self.encoder.encode(record)?;
        let spend = records::add_spend(self.spend, record);
        let mut delivered = self.inbox.delivered();
        let taken = delivered.taken_by(record);
        self.store.write(survives, |database| {
            records::insert(database, self.number, self.length, &body)?;
            if spend != self.spend || !self.appended {
                let mut update = database.prepare_cached(
                    "UPDATE runs SET updated = ?, spend = ?, status = NULL, result = NULL
                     WHERE number = ?",
                )?;
                update.execute((now_in_millis(), json::to_bytes(&spend)?, self.number.0))?;
            }
            taken.map_or(Ok(()), |message| mailbox::remove(database, message))
        })?;
        delivered.forget(taken);
        (self.length, self.spend, self.appended) = (self.length + 1, spend, true);
        Ok(())
    }
}

#[async_trait]
impl Journal for Run {
    async fn load(&mut self) -> Result<Vec<Record>, JournalError> {
        Ok(self.store.records(self.id())?)
    }

    async fn append(&mut self, record: &Record, durable: bool) -> Result<(), JournalError> {
        Ok(self.add(record, if durable { Survives::PowerCut } else { Survives::Crash })?)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Run").field(self.id()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use agent_interp::testing::ScriptedModel;
    use agent_interp::{Interpreter, Outcome};
    use agent_op::{Effect, Op, attempt, effect, program};

    use crate::{NewRun, Store};

    /// Does 50 things that must not be repeated, each with a large result.
    fn fifty_effects(done: &Arc<AtomicUsize>) -> Op<(), ()> {
        let done = Arc::clone(done);
        program(|mut cx| async move {
            for _ in 0..50 {
                let done = Arc::clone(&done);
                let act = effect("act", Effect::Unrepeatable, move |_| {
                    done.fetch_add(1, Ordering::Relaxed);
                    let mut random = fastrand::Rng::with_seed(0);
                    async move { Ok((0..4000).map(|_| random.alphanumeric()).collect::<String>()) }
                });
                let _ = cx.run(attempt(act)).await;
            }
        })
    }

    #[tokio::test]
    async fn a_full_disk_stops_the_run_and_it_goes_on_when_there_is_room() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder).unwrap();
        let allow_pages =
            |n: u32| store.database().pragma_update(None, "max_page_count", n).unwrap();
        let (interpreter, done) = (Interpreter::parallel(ScriptedModel::new([])), Arc::default());
        let mut run = store.create(NewRun::new("", "")).unwrap();

        allow_pages(20);
        let report = interpreter.run_journaled(fifty_effects(&done), (), &mut run).await;
        assert!(report.outcome.into_result().unwrap_err().to_string().contains("is full"));
        let starts_recorded = store.records(run.id()).unwrap().len() - 1;
        assert_eq!(done.load(Ordering::Relaxed), starts_recorded);

        allow_pages(1000);
        let report = interpreter.run_journaled(fifty_effects(&done), (), &mut run).await;
        assert_eq!((report.outcome, done.load(Ordering::Relaxed)), (Outcome::Done(()), 50));
    }
}
