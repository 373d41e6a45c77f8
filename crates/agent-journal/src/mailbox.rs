//! Messages to a run from other processes.
//!
//! Invariant: a message is in the `mail` table until the transaction that appends the record of
//! its effect, and not after.

mod inbox;

use std::collections::BTreeMap;

use agent_interp::Record;
use agent_op::{CallId, Event};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

pub(crate) use self::inbox::Inbox;
use crate::database::Survives;
use crate::error::{Result, StoreError};
use crate::records::Number;
use crate::{RunId, Store, json};

/// What can be said to a run. Its JSON form is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// Words for the agent.
    Steer(String),
    /// End, and clean up.
    Stop,
    /// The answer to a [`Question`].
    Answer {
        /// The question's id.
        call: CallId,
        /// Yes or no.
        approved: bool,
    },
}

/// A request for approval that nobody has answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// The id to answer.
    pub call: CallId,
    /// What is asked.
    pub text: String,
}

impl Store {
    /// Leaves a message for a run that hasn't ended. A live run that [listens](crate::Run::listen)
    /// gets it soon, and any other when it is resumed.
    ///
    /// Only an open question can be answered, and only once, so nothing is approved unseen.
    pub fn send(&self, id: &RunId, message: &Message) -> Result<()> {
        let closed = |call| StoreError::NoSuchQuestion { run: id.clone(), call };
        if let Some(call) = message.answers()
            && !self.questions(id)?.iter().any(|question| question.call == call)
        {
            return Err(closed(call));
        }
        self.write(Survives::PowerCut, |database| {
            let run = Number::of(database, id)?;
            if database
                .query_row("SELECT ended FROM runs WHERE number = ?", [run.0], |r| r.get(0))?
            {
                return Err(StoreError::Ended(id.clone()));
            }
            if let Some(call) = message.answers()
                && answered(database, run)?.contains(&call)
            {
                return Err(closed(call));
            }
            let body = json::to_bytes(message)?;
            database.execute("INSERT INTO mail (run, body) VALUES (?, ?)", (run.0, body))?;
            Ok(())
        })
    }

    /// The run's questions that have no answer, recorded or on its way; oldest first.
    pub fn questions(&self, id: &RunId) -> Result<Vec<Question>> {
        // An answer moves from the mailbox to the records, so this order can't miss one.
        let run = Number::of(&self.database(), id)?;
        let answered = answered(&self.database(), run)?;
        let mut open = BTreeMap::new();
        for event in self.records(id)?.iter().flat_map(Record::events) {
            match event {
                Event::Asked { call, question } if !answered.contains(call) => {
                    open.insert(*call, question.clone());
                }
                Event::Answered { call, .. } | Event::Cancelled { call, .. } => {
                    open.remove(call);
                }
                _ => {}
            }
        }
        Ok(open.into_iter().map(|(call, text)| Question { call, text }).collect())
    }
}

impl Message {
    fn answers(&self) -> Option<CallId> {
        match self {
            Self::Answer { call, .. } => Some(*call),
            Self::Steer(_) | Self::Stop => None,
        }
    }
}

/// The questions whose answers wait in the mailbox.
fn answered(database: &Connection, run: Number) -> Result<Vec<CallId>> {
    Ok(waiting(database, run, 0)?.iter().filter_map(|(_, message)| message.answers()).collect())
}

/// The run's messages with numbers above `after`, oldest first.
fn waiting(database: &Connection, run: Number, after: i64) -> Result<Vec<(i64, Message)>> {
    let mut statement = database.prepare_cached(
        "SELECT number, body FROM mail WHERE number > ? AND run = ? ORDER BY number",
    )?;
    let messages = statement.query_and_then([after, run.0], |row| {
        let message = json::read(&row.get::<_, Vec<u8>>(1)?);
        Ok((row.get(0)?, message.map_err(|error| StoreError::damaged("a message", error))?))
    })?;
    messages.collect()
}

pub(crate) fn remove(database: &Connection, message: i64) -> Result<()> {
    database.execute("DELETE FROM mail WHERE number = ?", [message])?;
    Ok(())
}

/// Removes all of the run's messages, and gives the words among them.
pub(crate) fn empty(database: &Connection, run: Number) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for (number, message) in waiting(database, run, 0)? {
        remove(database, number)?;
        if let Message::Steer(text) = message {
            words.push(text);
        }
    }
    Ok(words)
}
