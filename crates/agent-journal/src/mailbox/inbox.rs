//! The owner's end of a mailbox: it passes messages to a [`Handle`], and knows them again in the
//! records that they cause.

use std::sync::Arc;
use std::time::Duration;

use agent_interp::{Handle, Record};
use agent_op::{Event, Steering};
use parking_lot::{Mutex, MutexGuard};
use tokio::task::AbortHandle;

use super::{Message, waiting};
use crate::Store;
use crate::error::Result;
use crate::records::Number;

const POLL: Duration = Duration::from_millis(100);

pub(crate) struct Inbox {
    source: Arc<Source>,
    pump: Option<AbortHandle>,
}

struct Source {
    store: Store,
    run: Number,
    /// Always locked before the store's connection.
    delivered: Mutex<Delivered>,
}

/// The handle that is listening, and what it has been given.
#[derive(Default)]
pub(crate) struct Delivered {
    handle: Option<Handle>,
    latest: i64,
    unrecorded: Vec<(i64, Message)>,
}

impl Inbox {
    pub(crate) fn new(store: Store, run: Number) -> Self {
        Self { source: Arc::new(Source { store, run, delivered: Mutex::default() }), pump: None }
    }

    pub(crate) fn listen(&mut self, handle: &Handle) -> Result<()> {
        self.stop();
        self.delivered().handle = Some(handle.relay());
        self.source.deliver()?;
        let source = Arc::clone(&self.source);
        let pump = tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL).await;
                // Unread mail stays where it is, and a store that keeps failing halts the run.
                let _ = source.deliver();
            }
        });
        self.pump = Some(pump.abort_handle());
        Ok(())
    }

    pub(crate) fn delivered(&self) -> MutexGuard<'_, Delivered> {
        self.source.delivered.lock()
    }

    /// What no record holds is still in the mailbox, for the next listener alone.
    fn stop(&mut self) {
        if let Some(pump) = self.pump.take() {
            pump.abort();
        }
        if let Some(handle) = std::mem::take(&mut *self.delivered()).handle {
            handle.withdraw();
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Source {
    fn deliver(&self) -> Result<()> {
        let mut delivered = self.delivered.lock();
        let Some(handle) = delivered.handle.clone() else { return Ok(()) };
        let messages = waiting(&self.store.database(), self.run, delivered.latest)?;
        for (number, message) in messages {
            match &message {
                Message::Steer(text) => handle.steer(text),
                Message::Stop => handle.cancel(),
                Message::Answer { call, approved } => handle.answer(*call, *approved),
            }
            delivered.latest = number;
            delivered.unrecorded.push((number, message));
        }
        Ok(())
    }
}

impl Delivered {
    /// The number of the message whose effect `record` holds. A record has only one input.
    pub(crate) fn taken_by(&self, record: &Record) -> Option<i64> {
        let causes = |message: &Message| {
            record.events().any(|event| match (message, event) {
                (Message::Steer(sent), Event::Steered(Steering::Message(text))) => sent == text,
                (Message::Stop, Event::Steered(Steering::Cancel)) => true,
                (_, Event::Answered { call, .. }) => message.answers() == Some(*call),
                _ => false,
            })
        };
        self.unrecorded.iter().find(|(_, message)| causes(message)).map(|(number, _)| *number)
    }

    pub(crate) fn forget(&mut self, taken: Option<i64>) {
        self.unrecorded.retain(|(number, _)| Some(*number) != taken);
    }
}
