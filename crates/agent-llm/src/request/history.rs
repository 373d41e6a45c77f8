//! The encoded messages of a conversation, shared by all its prefixes.
//!
//! Every turn of a prompt keeps the [`History`] that ends with it. They all point into one log that
//! only grows, so together they hold each byte once. When a second continuation of some prefix
//! appears, it gets a log of its own, which shares the sealed blocks.

use std::mem;
use std::sync::Arc;

use agent_op::ToolCall;
use bytes::Bytes;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::http::Body;

/// Below this, the open block is cheap to copy. A block is a frame of a request, and a request of
/// many frames takes many writes, so a conversation that never branches keeps just one.
const SMALL_BYTES: usize = 64 * 1024;

/// A prefix of a log.
#[derive(Clone, Default)]
pub(super) struct History {
    /// `None` while empty, so that conversations which share only a system prompt share no log.
    log: Option<Arc<Mutex<Log>>>,
    len: usize,
    calls: usize,
}

#[derive(Default)]
struct Log {
    sealed: Vec<Bytes>,
    open: Bytes,
    len: usize,
    /// The hash of each tool call's id.
    call_ids: Vec<u64>,
}

impl History {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn append(&mut self, bytes: &[u8], calls: &[ToolCall]) {
        let shared = Arc::clone(self.log.get_or_insert_default());
        let mut log = shared.lock();
        if log.len == self.len {
            log.append(bytes, calls);
            (self.len, self.calls) = (log.len, log.call_ids.len());
        } else {
            let mut sealed = Vec::new();
            let open = log.prefix(self.len, |block| sealed.push(block));
            let call_ids = log.call_ids[..self.calls].to_vec();
            self.log = Some(Arc::new(Mutex::new(Log { sealed, open, len: self.len, call_ids })));
            drop(log);
            self.append(bytes, calls);
        }
    }

    /// Adds these bytes to `body`, without copying them.
    pub(super) fn send(&self, body: &mut Body) {
        if let Some(log) = &self.log {
            let open = log.lock().prefix(self.len, |block| body.push(block));
            body.push(open);
        }
    }

    pub(super) fn has_call(&self, id: &str) -> bool {
        let hash = xxh3_64(id.as_bytes());
        self.log.as_ref().is_some_and(|log| log.lock().call_ids[..self.calls].contains(&hash))
    }
}

impl Log {
    fn append(&mut self, bytes: &[u8], calls: &[ToolCall]) {
        self.len += bytes.len();
        self.call_ids.extend(calls.iter().map(|call| xxh3_64(call.id.as_bytes())));
        // A block that a request or another log still holds must be copied to grow.
        if self.open.len() >= SMALL_BYTES && !self.open.is_unique() {
            self.sealed.push(mem::take(&mut self.open));
        }
        let mut open = Vec::from(mem::take(&mut self.open));
        match open.len() < SMALL_BYTES {
            // Spare room would be paid for by each of thousands of conversations.
            true => open.reserve_exact(bytes.len()),
            false => open.reserve(bytes.len()),
        }
        open.extend_from_slice(bytes);
        self.open = open.into();
    }

    /// Of the first `len` bytes, hands the sealed ones to `share` and returns the rest.
    fn prefix(&self, mut len: usize, mut share: impl FnMut(Bytes)) -> Bytes {
        for block in &self.sealed {
            if len == 0 {
                break;
            }
            let part = block.slice(..len.min(block.len()));
            len -= part.len();
            share(part);
        }
        self.open.slice(..len)
    }
}
