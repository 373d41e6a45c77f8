//! A folder of runs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_interp::{History, Record};
use agent_op::Spend;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, Params};
use serde_json::Value;

use crate::codec::{Decoder, Encoder};
use crate::database::{self, Survives};
use crate::error::{Result, StoreError};
use crate::info::{self, now_in_millis};
use crate::owner::Owners;
use crate::records::{self, Number};
use crate::{NewRun, Run, RunId, RunInfo, json};

/// A folder of runs, which many processes may use at once. Clones share one connection.
///
/// The folder must be on a local disk: SQLite's write-ahead log doesn't work between machines.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    connection: Mutex<Connection>,
    owners: Owners,
}

impl Store {
    /// Opens the store in `folder`. What is missing is made, readable by its owner alone.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        database::private_folder(&folder)?;
        let connection = Mutex::new(database::open(&folder)?);
        Ok(Self(Arc::new(Shared { owners: Owners::open(&folder)?, folder, connection })))
    }

    /// Makes a run, and owns it.
    pub fn create(&self, new: NewRun) -> Result<Run> {
        self.create_from(&RunId::random(), new, &[], Survives::Crash)
    }

    /// Makes a run under an id that the caller has already noted elsewhere, so that no crash makes
    /// it twice. It survives a power cut. If the id is taken, it gives [`StoreError::Exists`].
    pub fn create_as(&self, id: &RunId, new: NewRun) -> Result<Run> {
        self.create_from(id, new, &[], Survives::PowerCut)
    }

    /// Makes a run that goes on from `parent`'s latest checkpoint of this name, and owns it.
    ///
    /// It has its own copy of the records up to there, and their spend counts as its own.
    /// `new.parent` is set to `parent`.
    pub fn fork(&self, parent: &RunId, checkpoint: &str, new: NewRun) -> Result<Run> {
        let records = self.records(parent)?;
        let checkpoints = || History(&records).checkpoints();
        let Some((_, past)) = checkpoints().filter(|(name, _)| *name == checkpoint).last() else {
            let known = checkpoints().map(|(name, _)| name.to_owned()).collect();
            let (run, name) = (parent.clone(), checkpoint.to_owned());
            return Err(StoreError::NoSuchCheckpoint { run, name, known });
        };
        let new = NewRun { parent: Some(parent.clone()), ..new };
        self.create_from(&RunId::random(), new, past, Survives::Crash)
    }

    fn create_from(
        &self,
        id: &RunId,
        new: NewRun,
        past: &[Record],
        survives: Survives,
    ) -> Result<Run> {
        let mut encoder = Encoder::default();
        let setup = encoder.encode(&new.setup)?;
        let bodies =
            past.iter().map(|record| encoder.encode(record)).collect::<Result<Vec<_>>>()?;
        let spend = json::to_bytes(&past.iter().fold(Spend::default(), records::add_spend))?;
        let ownership = self.write(survives, |database| {
            let parent = new.parent.as_ref().map(RunId::as_str);
            let inserted = database.execute(
                "INSERT INTO runs (id, kind, parent, created, updated, spend)
                 VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT (id) DO NOTHING",
                (id.as_str(), &new.kind, parent, now_in_millis(), spend),
            )?;
            if inserted == 0 {
                return Err(StoreError::Exists(id.clone()));
            }
            let number = Number(database.last_insert_rowid());
            database
                .execute("INSERT INTO setups VALUES (?, ?, ?)", (number.0, &new.task, setup))?;
            for (position, body) in (0..).zip(&bodies) {
                records::insert(database, number, position, body)?;
            }
            // Before the commit, so that nobody ever sees the run without its owner.
            self.0.owners.claim(id)
        })?;
        Run::new(self.clone(), id, ownership)
    }

    /// Becomes the owner of a run, unless it has a living one: see [`StoreError::Owned`].
    pub fn claim(&self, id: &RunId) -> Result<Run> {
        Run::new(self.clone(), id, self.0.owners.claim(id)?)
    }

    /// The run that a person means by `name`: `last`, or the start of just one id, in any case.
    pub fn find(&self, name: &str) -> Result<RunId> {
        let prefix = name.trim().to_ascii_lowercase();
        let mut ids = match prefix.as_str() {
            "" => Vec::new(),
            "last" => self.ids("ORDER BY number DESC LIMIT 1", ())?,
            _ => self.ids("WHERE id >= ?1 AND id < ?1 || 'g' ORDER BY id LIMIT 3", [&prefix])?,
        };
        match ids.len() {
            0 if prefix == "last" => Err(StoreError::NoRuns),
            0 => Err(StoreError::NoSuchRun(name.to_owned())),
            1 => Ok(RunId(ids.remove(0))),
            _ => Err(StoreError::Ambiguous { prefix, examples: ids }),
        }
    }

    fn ids(&self, clauses: &str, params: impl Params) -> Result<Vec<String>> {
        let database = self.database();
        let mut statement = database.prepare(&format!("SELECT id FROM runs {clauses}"))?;
        Ok(statement.query_map(params, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// All runs, newest first. It reads no records.
    pub fn list(&self) -> Result<Vec<RunInfo>> {
        self.newest(usize::MAX)
    }

    /// The start of [`list`](Self::list), in a time that doesn't grow with the store.
    pub fn newest(&self, count: usize) -> Result<Vec<RunInfo>> {
        let count = i64::try_from(count).unwrap_or(i64::MAX);
        self.with_owners(|| self.select("ORDER BY number DESC LIMIT ?", [count]))
    }

    /// One run, as [`list`](Self::list) shows it.
    pub fn info(&self, id: &RunId) -> Result<RunInfo> {
        Ok(self.with_owners(|| Ok(vec![self.unowned_info(id)?]))?.remove(0))
    }

    pub(crate) fn unowned_info(&self, id: &RunId) -> Result<RunInfo> {
        let info = self.select("WHERE id = ?", [id.as_str()])?.pop();
        info.ok_or_else(|| StoreError::NoSuchRun(id.to_string()))
    }

    fn select(&self, clauses: &str, params: impl Params) -> Result<Vec<RunInfo>> {
        let database = self.database();
        let mut statement = database.prepare_cached(&format!("{} {clauses}", info::SELECT))?;
        statement.query_and_then(params, RunInfo::from_row)?.collect()
    }

    /// Looks for owners before and after, so that a run that starts or ends during `read` isn't
    /// taken for a crashed one.
    fn with_owners(&self, read: impl FnOnce() -> Result<Vec<RunInfo>>) -> Result<Vec<RunInfo>> {
        let mut owned = self.0.owners.owned()?;
        let mut runs = read()?;
        owned.extend(self.0.owners.owned()?);
        runs.iter_mut().filter(|run| owned.contains(run.id.as_str())).for_each(RunInfo::mark_owned);
        Ok(runs)
    }

    /// The run's [`NewRun::setup`].
    pub fn setup(&self, id: &RunId) -> Result<Value> {
        let database = self.database();
        let number = Number::of(&database, id)?;
        let frame: Vec<u8> =
            database
                .query_row("SELECT setup FROM setups WHERE run = ?", [number.0], |r| r.get(0))?;
        let setup = Decoder::default().decode(&frame);
        setup.map_err(|error| StoreError::damaged(format_args!("the setup of run {id}"), error))
    }

    /// The run's records so far, for [`History`] or [`replay`](agent_interp::replay).
    pub fn records(&self, id: &RunId) -> Result<Vec<Record>> {
        records::read(&self.database(), id)
    }

    pub(crate) fn database(&self) -> MutexGuard<'_, Connection> {
        self.0.connection.lock()
    }

    pub(crate) fn write<T>(
        &self,
        survives: Survives,
        change: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        database::write(&mut self.database(), survives, change)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.0.folder).finish()
    }
}
