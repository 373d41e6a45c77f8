//! Turns a stream of any length into redacted text of bounded length.

use agent_op::Sink;
use encoding_rs::{Decoder, UTF_8};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::Secrets;

/// The start and the end of a stream. Secrets go before anything is cut, so no cut exposes a part.
pub(crate) struct Capture {
    secrets: Secrets,
    progress: Sink,
    decoder: Decoder,
    /// Decoded text that may be the start of a secret.
    unsettled: String,
    head: String,
    tail: String,
    limit: usize,
    total: u64,
}

impl Capture {
    pub(crate) fn new(secrets: &Secrets, progress: &Sink, limit: usize) -> Self {
        Self {
            secrets: secrets.clone(),
            progress: progress.clone(),
            decoder: UTF_8.new_decoder_without_bom_handling(),
            unsettled: String::new(),
            head: String::new(),
            tail: String::new(),
            limit,
            total: 0,
        }
    }

    /// Reads `stream` to its end. Cancelling loses nothing that was read.
    pub(crate) async fn read(&mut self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = Vec::with_capacity(1 << 16);
        while let Ok(1..) = stream.read_buf(&mut buffer).await {
            self.push(&buffer, false);
            buffer.clear();
        }
    }

    pub(crate) fn finish(mut self) -> String {
        self.push(&[], true);
        if self.total <= self.limit as u64 {
            return self.head + &self.tail;
        }
        self.trim_tail();
        // Cut at line ends, unless that costs much.
        let head = self.head.rfind('\n').filter(|end| self.head.len() - end < 200);
        let head = head.map_or(&*self.head, |end| &self.head[..end]);
        let tail = self.tail.find('\n').filter(|&end| end < 200 && end + 1 < self.tail.len());
        let tail = tail.map_or(&*self.tail, |end| &self.tail[end + 1..]);
        let omitted = self.total - (head.len() + tail.len()) as u64;
        format!("{head}\n[... {omitted} bytes omitted ...]\n{tail}")
    }

    fn push(&mut self, bytes: &[u8], last: bool) {
        // At worst, each byte becomes a replacement character, which takes three.
        self.unsettled.reserve(3 * (bytes.len() + 4));
        let _ = self.decoder.decode_to_string(bytes, &mut self.unsettled, last);
        let cut = if last { self.unsettled.len() } else { self.secrets.settled(&self.unsettled) };
        if cut > 0 {
            let text = self.secrets.redact(self.unsettled.drain(..cut).as_str());
            self.progress.write(&text);
            self.keep(&text);
        }
    }

    fn keep(&mut self, text: &str) {
        self.total += text.len() as u64;
        // Builds and tests put their verdict last, so the end gets the larger share.
        let room = if self.tail.is_empty() { self.limit / 3 - self.head.len() } else { 0 };
        let (head, tail) = text.split_at(text.floor_char_boundary(room));
        self.head.push_str(head);
        self.tail.push_str(tail);
        if self.tail.len() / 2 > self.limit.max(4) {
            self.trim_tail();
        }
    }

    fn trim_tail(&mut self) {
        let excess = self.tail.len().saturating_sub(self.limit - self.head.len());
        self.tail.drain(..self.tail.floor_char_boundary(excess));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn capture(text: &str, chunk: usize, limit: usize) -> String {
        let secrets = Secrets::default().with(["sk-é1234567-sk", "sk-é1234567-sk-longer"]);
        let mut capture = Capture::new(&secrets, &Sink::default(), limit);
        text.as_bytes().chunks(chunk).for_each(|bytes| capture.push(bytes, false));
        capture.finish()
    }

    #[test]
    fn secrets_and_characters_survive_any_split_of_the_stream() {
        let text = "ü sk-é1234567-sk, sk-é1234567-sk-longer 🧗 sk-é12";
        for chunk in 1..=text.len() {
            assert_eq!(capture(text, chunk, 100), "ü [redacted], [redacted] 🧗 sk-é12");
        }
    }

    #[test]
    fn no_limit_cuts_a_secret_open_or_is_much_exceeded() {
        let text = "🧗sk-é1234567-sk".repeat(40);
        for limit in 0..200 {
            let kept = capture(&text, 7, limit);
            assert!(!kept.contains("sk") && !kept.contains('é'), "{kept}");
            assert!(kept.len() <= limit + 40, "{limit}: {kept}");
        }
    }
}
