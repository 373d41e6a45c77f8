//! Server-sent events, as the data of each.
//!
//! Event names are skipped: every format repeats them in the data. An event that arrives in one
//! piece, as nearly all do, is handed on without being copied.

use std::mem;

use memchr::memchr2;

#[derive(Default)]
pub(super) struct Events {
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    /// The data lines of an event whose end has not come, each followed by a newline.
    data: Vec<u8>,
    /// Whether the last line ended in a CR, to which an LF may belong.
    after_cr: bool,
}

impl Events {
    pub(super) fn feed<E>(
        &mut self,
        mut bytes: &[u8],
        mut event: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        while !bytes.is_empty() {
            if mem::take(&mut self.after_cr) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let Some(end) = memchr2(b'\n', b'\r', bytes) else {
                self.line.extend_from_slice(bytes);
                break;
            };
            self.after_cr = bytes[end] == b'\r';
            let last = bytes[end..].starts_with(b"\n\n");
            let mut joined = mem::take(&mut self.line);
            let line = if joined.is_empty() {
                &bytes[..end]
            } else {
                joined.extend_from_slice(&bytes[..end]);
                &joined
            };
            bytes = &bytes[end + 1..];

            let mut dispatch = |data: &[u8]| match data.trim_ascii() {
                [] => Ok(()),
                data => event(data),
            };
            match line.strip_prefix(b"data:") {
                Some(data) if last && self.data.is_empty() => dispatch(data)?,
                Some(data) => {
                    self.data.extend_from_slice(data);
                    self.data.push(b'\n');
                }
                None if line.is_empty() => {
                    dispatch(&self.data)?;
                    self.data.clear();
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The bytes that wait for the end of their event.
    pub(super) fn held(&self) -> usize {
        self.line.len() + self.data.len()
    }
}

#[cfg(test)]
mod tests {
    use super::Events;

    #[test]
    fn every_line_ending_and_every_split_gives_the_same_events() {
        let stream =
            ": ping\n\nevent: a\ndata: 1\n\ndata:2\ndata:3\nid: 7\n\ndata:\n\n\ndata: é\n\n";
        for ending in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', ending).into_bytes();
            for size in 1..=stream.len() {
                let (mut events, mut seen) = (Events::default(), Vec::new());
                for piece in stream.chunks(size) {
                    let keep =
                        |data: &[u8]| String::from_utf8(data.to_vec()).map(|it| seen.push(it));
                    events.feed(piece, keep).unwrap();
                }
                assert_eq!(seen, ["1", "2\n3", "é"], "{ending:?} in pieces of {size}");
            }
        }
    }
}
