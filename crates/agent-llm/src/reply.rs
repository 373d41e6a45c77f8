//! Reads the body of a reply, streamed or whole, within limits of size.

mod draft;
mod native;
mod sse;
mod usage;

use std::str;

use agent_op::Sink;

pub(crate) use self::draft::{Call, Draft, Part};
pub(crate) use self::native::{Fields, Piece, pieces};
use self::sse::Events;
pub(crate) use self::usage::Counts;
use crate::fault::{Failed, Fault};
use crate::wire::{Decoder, Wire};

const MIB: usize = 1024 * 1024;
/// The most of one event, or of a reply that isn't streamed.
const EVENT_BYTES: usize = 16 * MIB;
/// The most of a stream. Each token may bring several hundred bytes of framing.
const STREAM_BYTES: usize = 128 * MIB;
/// Text averages four bytes a token. At this many, the server is ignoring the cap.
const BYTES_PER_TOKEN: usize = 32;
/// Keeps a few long tokens from tripping a very low cap.
const SPARE_BYTES: usize = 4096;
/// How much of a body is kept, to show if it proves to be no reply.
const SAMPLE_BYTES: usize = 1024;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Reader<'a> {
    framing: Framing,
    decoder: Box<dyn Decoder>,
    draft: Draft<'a>,
    max_output_tokens: u32,
    received: usize,
}

/// The first bytes tell which: servers get `Content-Type` wrong, and some never stream.
enum Framing {
    Unknown(Vec<u8>),
    Json(Vec<u8>),
    Events(Events),
    /// A web page, for instance.
    Foreign(Vec<u8>),
}

impl<'a> Reader<'a> {
    pub(crate) fn new(wire: Wire, max_output_tokens: u32, text: &'a Sink) -> Self {
        Self {
            framing: Framing::Unknown(Vec::new()),
            decoder: wire.decoder(),
            draft: Draft::new(text),
            max_output_tokens,
            received: 0,
        }
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.received += bytes.len();
        self.take(bytes)?;
        let held = match &self.framing {
            Framing::Foreign(page) if page.len() > SAMPLE_BYTES => return Err(foreign(page)),
            Framing::Unknown(held) | Framing::Json(held) | Framing::Foreign(held) => held.len(),
            Framing::Events(events) => events.held(),
        };
        let cap = self.max_output_tokens as usize;
        let limit = if self.draft.ended {
            return Ok(());
        } else if self.draft.written > cap.saturating_mul(BYTES_PER_TOKEN).max(SPARE_BYTES) {
            format!("its cap of {cap} tokens")
        } else if held > EVENT_BYTES {
            format!("{} MiB in one piece", EVENT_BYTES / MIB)
        } else if self.received > STREAM_BYTES {
            format!("{} MiB", STREAM_BYTES / MIB)
        } else {
            return Ok(());
        };
        Err(Fault::TooLong(limit))
    }

    /// Whether the stream's last event has been read.
    pub(crate) fn has_ended(&self) -> bool {
        self.draft.ended
    }

    /// Ends the reply, given how its delivery ended.
    pub(crate) fn finish(mut self, delivered: Result<(), Fault>) -> Result<Draft<'a>, Failed> {
        match delivered.and_then(|()| self.flush()) {
            Ok(()) => Ok(self.draft),
            Err(fault) => {
                // Some servers count as they go, so a count is final only if the server had done.
                let usage = self.draft.usage.filter(|_| self.draft.ended);
                Err(Failed { fault, begun: self.draft.begun, usage })
            }
        }
    }

    fn take(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        let Self { framing, decoder, draft, .. } = self;
        match framing {
            Framing::Events(events) => events.feed(bytes, |data| {
                if !draft.ended {
                    decoder.event(text(data)?, draft)?;
                    draft.begun = true;
                }
                Ok(())
            }),
            Framing::Json(held) | Framing::Foreign(held) => {
                held.extend_from_slice(bytes);
                Ok(())
            }
            Framing::Unknown(held) => {
                let joined = if held.is_empty() { Vec::new() } else { [held, bytes].concat() };
                let start = if joined.is_empty() { bytes } else { &joined };
                let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii_start();
                *framing = match start {
                    _ if BYTE_ORDER_MARK.starts_with(start) => {
                        *held = start.to_vec();
                        return Ok(());
                    }
                    [b'{' | b'[', ..] => Framing::Json(Vec::new()),
                    // A comment, or one of the fields: data, event, id and retry.
                    [b':' | b'd' | b'e' | b'i' | b'r', ..] => Framing::Events(Events::default()),
                    _ => Framing::Foreign(Vec::new()),
                };
                self.take(start)
            }
        }
    }

    fn flush(&mut self) -> Result<(), Fault> {
        match &self.framing {
            Framing::Foreign(page) => return Err(foreign(page)),
            Framing::Json(body) => self.decoder.whole(text(body)?, &mut self.draft)?,
            // Some servers leave out the blank line after their last event.
            Framing::Events(_) if !self.draft.ended => self.take(b"\n\n")?,
            Framing::Events(_) | Framing::Unknown(_) => {}
        }
        if !self.draft.ended && self.draft.stop.is_none() {
            return Err(Fault::Broken("the stream ended before the reply did".to_owned()));
        }
        self.decoder.finish(&mut self.draft)
    }
}

fn text(bytes: &[u8]) -> Result<&str, Fault> {
    str::from_utf8(bytes).map_err(|error| Fault::Broken(error.to_string()))
}

fn foreign(page: &[u8]) -> Fault {
    Fault::Foreign(String::from_utf8_lossy(page).into_owned())
}
