//! What a bot must not forget: its tasks, its unsent letters and the updates that it has taken.
//!
//! Invariant: an update is marked as taken in the transaction that stores all its effects.

mod outbox;
mod tasks;

use std::collections::HashSet;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use tokio::sync::watch;

pub(crate) use self::outbox::{Letter, Posted};
pub(crate) use self::tasks::{Stage, Task};
use crate::error::{Error, Result};

/// The exclusive lock lasts as long as the connection, and keeps a second bot out.
const SCHEMA: &str = "
PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512; PRAGMA journal_size_limit = 4194304;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS taken (id INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS chats (chat, topic, repository, PRIMARY KEY (chat, topic));
CREATE TABLE IF NOT EXISTS tasks (
    turn INTEGER PRIMARY KEY, run UNIQUE, chat, topic, stage, has_mail, body
);
CREATE INDEX IF NOT EXISTS tasks_with_mail ON tasks (has_mail);
CREATE INDEX IF NOT EXISTS tasks_by_chat ON tasks (chat, topic);
CREATE INDEX IF NOT EXISTS tasks_by_stage ON tasks (stage);
CREATE TABLE IF NOT EXISTS outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, chat, topic, slot UNIQUE, body
);
CREATE INDEX IF NOT EXISTS outbox_by_chat ON outbox (chat);
CREATE TABLE IF NOT EXISTS slots (slot PRIMARY KEY, chat, message, shown);
COMMIT;
";

/// A chat, or one topic of it. It has at most one open task.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chat {
    pub(crate) id: i64,
    /// 0 outside topics.
    pub(crate) topic: i64,
}

impl Chat {
    pub(crate) fn is_group(self) -> bool {
        self.id < 0
    }
}

/// One bot's database. Clones share it.
#[derive(Clone)]
pub(crate) struct Ledger {
    connection: Arc<Mutex<Connection>>,
    changes: watch::Sender<()>,
}

/// The ledger, opened for reading or for one change.
#[derive(Clone, Copy)]
pub(crate) struct Books<'a>(&'a Connection);

impl Ledger {
    pub(crate) fn open(folder: &Path, bot: i64) -> Result<Self> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.map_err(|error| Error::Ledger(format!("{}: {error}", folder.display())))?;
        let path = folder.join(format!("{bot}.db"));
        let opened = Connection::open(&path).and_then(|connection| {
            connection.busy_timeout(Duration::ZERO)?;
            connection.set_prepared_statement_cache_capacity(32);
            connection.execute_batch(SCHEMA).map(|()| connection)
        });
        let connection = opened.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Error::AlreadyRunning(path),
            _ => Error::Ledger(format!("{}: {error}", path.display())),
        })?;
        Ok(Self { connection: Arc::new(Mutex::new(connection)), changes: watch::Sender::new(()) })
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(Books<'_>) -> Result<T>) -> Result<T> {
        read(Books(&self.connection.lock()))
    }

    /// Makes all of `change`, or none. It survives a crash.
    pub(crate) fn change<T>(&self, change: impl FnOnce(Books<'_>) -> Result<T>) -> Result<T> {
        self.commit(&mut self.connection.lock(), change)
    }

    /// The same, and it survives a power cut.
    pub(crate) fn change_durably<T>(
        &self,
        change: impl FnOnce(Books<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut connection = self.connection.lock();
        connection.pragma_update(None, "synchronous", "FULL")?;
        let changed = self.commit(&mut connection, change);
        connection.pragma_update(None, "synchronous", "NORMAL")?;
        changed
    }

    fn commit<T>(
        &self,
        connection: &mut Connection,
        change: impl FnOnce(Books<'_>) -> Result<T>,
    ) -> Result<T> {
        let transaction = connection.transaction()?;
        let value = change(Books(&transaction))?;
        transaction.commit()?;
        self.changes.send_replace(());
        Ok(value)
    }

    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }
}

impl Books<'_> {
    /// Marks a batch of updates as taken, and gives those of the batch before. No others can come
    /// again: a batch starts with the first update that hasn't been acknowledged.
    pub(crate) fn swap_taken(self, batch: impl Iterator<Item = i64>) -> Result<HashSet<i64>> {
        let mut delete = self.0.prepare_cached("DELETE FROM taken WHERE true RETURNING id")?;
        let before = delete.query_map((), |row| row.get(0))?.collect::<Result<_, _>>()?;
        for id in batch {
            self.execute("INSERT OR IGNORE INTO taken VALUES (?)", [id])?;
        }
        Ok(before)
    }

    pub(crate) fn repository(self, chat: Chat) -> Result<Option<String>> {
        self.value(
            "SELECT repository FROM chats WHERE chat = ? AND topic = ?",
            [chat.id, chat.topic],
        )
    }

    pub(crate) fn set_repository(self, chat: Chat, name: &str) -> Result<()> {
        self.execute("REPLACE INTO chats VALUES (?, ?, ?)", (chat.id, chat.topic, name))
    }

    /// Follows a group to its new id. Its messages stay behind, and can't be edited any more.
    pub(crate) fn migrate(self, from: i64, to: i64) -> Result<()> {
        for table in ["chats", "tasks", "outbox"] {
            self.execute(
                &format!("UPDATE OR IGNORE {table} SET chat = ? WHERE chat = ?"),
                [to, from],
            )?;
        }
        self.execute("DELETE FROM slots WHERE chat = ?", [from])
    }

    fn execute(self, sql: &str, parameters: impl rusqlite::Params) -> Result<()> {
        self.0.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    fn value<T: rusqlite::types::FromSql>(
        self,
        sql: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(parameters, |row| row.get(0)).optional()?)
    }
}
