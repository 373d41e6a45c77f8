//! What can go wrong with a store.

use std::io;
use std::path::{Path, PathBuf};

use agent_interp::JournalError;
use agent_op::CallId;
use rusqlite::ErrorCode;

use crate::RunId;
use crate::json::MAX_DEPTH;

/// Why a store couldn't do what was asked. The text gives the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum StoreError {
    /// The file at `path` has a format that only a later version reads.
    #[error(
        "{} has format {found}, and this version reads up to {supported}; upgrade to read it",
        path.display()
    )]
    NewerFormat { path: PathBuf, found: u32, supported: u32 },
    /// `last` was asked of an empty store.
    #[error("there are no runs yet")]
    NoRuns,
    /// No run's id starts with this.
    #[error("no run has an id that starts with {0:?}")]
    NoSuchRun(String),
    /// Several ids start with `prefix`; `examples` holds a few.
    #[error("{prefix:?} could mean {}; give more of the id", examples.join(" or "))]
    Ambiguous { prefix: String, examples: Vec<String> },
    /// A run with this id has been made before.
    #[error("run {0} exists already")]
    Exists(RunId),
    /// The run has a living owner.
    #[error("run {0} is still running; wait for it, or stop it")]
    Owned(RunId),
    /// The run has ended, and takes no messages.
    #[error("run {0} has ended")]
    Ended(RunId),
    /// The run isn't waiting for an answer to this question.
    #[error("run {run} has no open question {call}")]
    NoSuchQuestion { run: RunId, call: CallId },
    /// The run passed no checkpoint of this `name`; it did pass those in `known`.
    #[error("run {run} has no checkpoint {name:?}; it has {}", list(known))]
    NoSuchCheckpoint { run: RunId, name: String, known: Vec<String> },
    /// A value is nested too deeply to be stored.
    #[error("a value is nested more than {MAX_DEPTH} deep, which is too deep to store")]
    TooDeep,
    /// A value has no JSON form.
    #[error("a value can't be stored as JSON: {0}")]
    NotJson(serde_json::Error),
    /// Stored data isn't what was written.
    #[error("{what} is damaged: {cause}")]
    Damaged { what: String, cause: String },
    /// There is no room for more. Everything written before is intact.
    #[error("the disk that holds the runs is full; free some space, then resume")]
    Full,
    /// The file or folder at `path` couldn't be used.
    #[error("can't use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    /// SQLite failed in some other way.
    #[error("the store of runs failed: {0}")]
    Database(String),
}

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

impl StoreError {
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::StorageFull => Self::Full,
            _ => Self::File { path: path.to_owned(), cause },
        }
    }

    pub(crate) fn damaged(what: impl ToString, cause: impl ToString) -> Self {
        Self::Damaged { what: what.to_string(), cause: cause.to_string() }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::damaged(
                "the store of runs",
                format_args!("{error}; restore it from a backup, or move it away"),
            ),
            Some(ErrorCode::SystemIoFailure) => {
                Self::Database(format!("{error}; check that its disk works and has room"))
            }
            Some(ErrorCode::DatabaseBusy) => {
                Self::Database(format!("{error}; look for a suspended process that is using it"))
            }
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<StoreError> for JournalError {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}

fn list(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
