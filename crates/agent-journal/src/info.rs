//! What a store knows about a run, apart from its records.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use agent_op::Spend;
use rusqlite::Row;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Result, StoreError};
use crate::json;

/// A run's whole id: twelve hexadecimal digits. [`Store::find`](crate::Store::find) gives one for
/// what a person typed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RunId(pub(crate) String);

impl TryFrom<String> for RunId {
    type Error = StoreError;

    fn try_from(id: String) -> Result<Self> {
        match id.len() == 12 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
            true => Ok(Self(id)),
            false => Err(StoreError::NoSuchRun(id)),
        }
    }
}

impl RunId {
    /// A new id, for [`Store::create_as`](crate::Store::create_as).
    pub fn random() -> Self {
        // The standard library seeds its hashers from the system's randomness.
        Self(format!("{:012x}", RandomState::new().hash_one(()) >> 16))
    }

    /// The id as text, which is safe in a file name or a branch name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a run is made with.
#[derive(Clone, Debug, PartialEq)]
pub struct NewRun {
    /// Which program runs it, such as `code`.
    pub kind: String,
    /// What it is asked to do.
    pub task: String,
    /// Whatever its maker needs to build the same program again. Keep secrets out of it.
    pub setup: Value,
    /// The run that it follows from.
    pub parent: Option<RunId>,
}

impl NewRun {
    /// A run with no setup and no parent.
    pub fn new(kind: impl Into<String>, task: impl Into<String>) -> Self {
        Self { kind: kind.into(), task: task.into(), setup: Value::Null, parent: None }
    }
}

/// A run, as a listing shows it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RunInfo {
    /// Its id.
    pub id: RunId,
    /// See [`NewRun::kind`].
    pub kind: String,
    /// See [`NewRun::task`].
    pub task: String,
    /// See [`NewRun::parent`]. That run may have been deleted since.
    pub parent: Option<RunId>,
    /// When it was made.
    pub created: SystemTime,
    /// When it last began a sitting, paid for a call, paused or ended.
    pub updated: SystemTime,
    /// Whether it is going, and whether it can go on.
    pub state: State,
    /// What its owner called its pause or its end; otherwise `running` or `interrupted`.
    pub status: String,
    /// What its owner left at its pause or its end; otherwise null.
    pub result: Value,
    /// What its model calls have cost so far. A call that was in flight at a crash is added when
    /// the run is resumed.
    pub spend: Spend,
}

/// Where a run is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It has a living owner.
    Running,
    /// Its owner [paused](crate::Run::pause) it. It can go on.
    Paused,
    /// Its owner went away without a word. It can go on.
    Crashed,
    /// Its owner [ended](crate::Run::end) it.
    Ended,
}

/// The query whose rows [`RunInfo::from_row`] reads.
pub(crate) const SELECT: &str = "
SELECT id, kind, task, parent, created, updated, spend, ended, status, result
FROM runs JOIN setups ON setups.run = runs.number";

impl RunInfo {
    /// The run as it is if it has no owner.
    pub(crate) fn from_row(row: &Row<'_>) -> Result<Self> {
        let id = RunId(row.get(0)?);
        let status: Option<String> = row.get(8)?;
        let state = match (row.get(7)?, &status) {
            (true, _) => State::Ended,
            (false, Some(_)) => State::Paused,
            (false, None) => State::Crashed,
        };
        Ok(Self {
            kind: row.get(1)?,
            task: row.get(2)?,
            parent: row.get::<_, Option<String>>(3)?.map(RunId),
            created: from_millis(row.get(4)?),
            updated: from_millis(row.get(5)?),
            spend: json_column(&id, row, 6)?,
            state,
            status: status.unwrap_or_else(|| "interrupted".to_owned()),
            result: json_column(&id, row, 9)?,
            id,
        })
    }

    /// The same run, known to have an owner.
    pub(crate) fn mark_owned(&mut self) {
        if self.state != State::Ended {
            (self.state, self.status, self.result) =
                (State::Running, "running".to_owned(), Value::Null);
        }
    }
}

fn json_column<T: DeserializeOwned + Default>(id: &RunId, row: &Row<'_>, at: usize) -> Result<T> {
    let Some(bytes) = row.get::<_, Option<Vec<u8>>>(at)? else { return Ok(T::default()) };
    json::read(&bytes).map_err(|error| StoreError::damaged(format_args!("run {id}"), error))
}

pub(crate) fn now_in_millis() -> i64 {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_1970.as_millis().try_into().unwrap_or(i64::MAX)
}

fn from_millis(millis: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(millis.try_into().unwrap_or(0))
}
