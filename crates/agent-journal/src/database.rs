//! The SQLite file: its format, and how it is opened and written.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

use crate::error::{Result, StoreError};

/// The version of everything stored: these tables, and the JSON of records and messages.
pub(crate) const FORMAT: u32 = 1;

/// A row of `runs` is rewritten often, so what is large and constant is in `setups`.
const SCHEMA: &str = "
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    parent TEXT,
    created INTEGER NOT NULL, -- in milliseconds since 1970, as is `updated`
    updated INTEGER NOT NULL,
    spend BLOB NOT NULL,
    ended INTEGER NOT NULL DEFAULT 0,
    status TEXT, -- null, as is `result`, unless the run is paused or has ended
    result BLOB
);
CREATE TABLE setups (run INTEGER PRIMARY KEY, task TEXT NOT NULL, setup BLOB NOT NULL);
-- `key` is the run's number << 32 | the record's position, so the table needs no index.
CREATE TABLE records (key INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE mail (number INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, body BLOB NOT NULL);
";

/// How long a write waits for those of other processes.
const PATIENCE: Duration = Duration::from_secs(60);

/// What a write must survive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Survives {
    Crash,
    PowerCut,
}

/// Opens the database in `folder`, making it if there is none.
pub(crate) fn open(folder: &Path) -> Result<Connection> {
    // SQLite doesn't wait for a process that is still switching a new file to WAL, so opening
    // takes turns.
    let turn = File::open(folder).map_err(StoreError::file(folder))?;
    turn.lock().map_err(StoreError::file(folder))?;
    let connection = open_alone(&folder.join("runs.db"));
    // Closing isn't enough: a child forked meanwhile shares the lock.
    turn.unlock().map_err(StoreError::file(folder))?;
    connection
}

fn open_alone(path: &Path) -> Result<Connection> {
    // Closing any descriptor of the file would drop the locks of this process's other connections.
    if !path.exists() {
        private_file(path)?;
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // Records are written once and read once, so a larger cache would only hold memory.
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512")?;
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => {
            connection.execute_batch("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL")?;
            write(&mut connection, Survives::Crash, |database| {
                database.execute_batch(SCHEMA)?;
                Ok(database.pragma_update(None, "user_version", FORMAT)?)
            })?;
        }
        found => check_format(path, found)?,
    }
    Ok(connection)
}

pub(crate) fn check_format(path: &Path, found: u32) -> Result<()> {
    if found > FORMAT {
        return Err(StoreError::NewerFormat { path: path.to_owned(), found, supported: FORMAT });
    }
    Ok(())
}

/// Makes all of `change`, or none.
pub(crate) fn write<T>(
    connection: &mut Connection,
    survives: Survives,
    change: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    if survives == Survives::PowerCut {
        connection.execute_batch("PRAGMA synchronous = FULL")?;
        let written = write(connection, Survives::Crash, change);
        connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        return written;
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = change(&transaction)?;
    transaction.commit()?;
    Ok(value)
}

/// Folds the write-ahead log into the file, so that a store at rest takes no more room than its
/// data. If others are busy with the store, or the disk is full, a later call does it.
pub(crate) fn tidy(connection: &Connection) -> Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    Ok(connection.busy_timeout(PATIENCE)?)
}

/// Makes a folder, and any missing parents, that only its owner can enter.
pub(crate) fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(StoreError::file(path))
}

/// Opens a file for writing. If it is new, only its owner can read it.
pub(crate) fn private_file(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.write(true).create(true).truncate(false).mode(0o600);
    options.open(path).map_err(StoreError::file(path))
}
