//! The table of records.

use agent_interp::Record;
use agent_op::{Event, Spend};
use rusqlite::Connection;

use crate::RunId;
use crate::codec::Decoder;
use crate::error::{Result, StoreError};

/// A run's number in the database. It is never used for another run.
#[derive(Clone, Copy)]
pub(crate) struct Number(pub(crate) i64);

impl Number {
    pub(crate) fn of(database: &Connection, id: &RunId) -> Result<Self> {
        let mut statement = database.prepare_cached("SELECT number FROM runs WHERE id = ?")?;
        let number = statement.query_map([id.as_str()], |row| row.get(0))?.next().transpose()?;
        number.map(Self).ok_or_else(|| StoreError::NoSuchRun(id.to_string()))
    }

    /// The first and the last key that the run's records can have.
    fn keys(self) -> [i64; 2] {
        [self.0 << 32, self.0 << 32 | i64::from(u32::MAX)]
    }
}

pub(crate) fn read(database: &Connection, id: &RunId) -> Result<Vec<Record>> {
    let keys = Number::of(database, id)?.keys();
    let mut statement =
        database.prepare("SELECT key, body FROM records WHERE key BETWEEN ? AND ? ORDER BY key")?;
    let mut rows = statement.query(keys)?;
    let (mut decoder, mut records) = (Decoder::default(), Vec::new());
    while let Some(row) = rows.next()? {
        let position = records.len();
        let damaged = |cause| StoreError::damaged(format!("record {position} of run {id}"), cause);
        if row.get::<_, i64>(0)? != keys[0] + position as i64 {
            return Err(damaged("it is missing".to_owned()));
        }
        let body = row.get_ref(1)?.as_blob().map_err(|error| damaged(error.to_string()))?;
        records.push(decoder.decode(body).map_err(|error| damaged(error.to_string()))?);
    }
    Ok(records)
}

/// How many records the run has.
pub(crate) fn count(database: &Connection, run: Number) -> Result<u32> {
    let query =
        "SELECT ifnull((SELECT max(key) FROM records WHERE key BETWEEN ?1 AND ?2) - ?1 + 1, 0)";
    Ok(database.query_row(query, run.keys(), |row| row.get(0))?)
}

/// Fails if the position is taken, so even two owners could never interleave their records.
pub(crate) fn insert(database: &Connection, run: Number, position: u32, body: &[u8]) -> Result<()> {
    let key = run.keys()[0] + i64::from(position);
    database.prepare_cached("INSERT INTO records VALUES (?, ?)")?.execute((key, body))?;
    Ok(())
}

pub(crate) fn delete(database: &Connection, run: Number) -> Result<()> {
    database.execute("DELETE FROM records WHERE key BETWEEN ? AND ?", run.keys())?;
    Ok(())
}

/// `total`, with what the record's calls were charged.
pub(crate) fn add_spend(mut total: Spend, record: &Record) -> Spend {
    record.events().filter_map(Event::spend).for_each(|spend| total += spend);
    total
}
