//! Stderr as lines that stay, above a live area that is redrawn: the line of text that is being
//! streamed, and a status line. Off a terminal there is no live area, and no escape sequence.
//!
//! The cursor rests at the start of the live area, so erasing it needs no count of its rows and
//! survives a resize. No terminal mode is changed, so a crash leaves nothing to restore.

use std::fmt::{Display, Write};
use std::io::{self, IsTerminal};

use agent_report::printable;
use console::{Term, measure_text_width, truncate_str};

use crate::output;

const ERASE_BELOW: &str = "\r\x1b[J";
const INDENT: &str = "  ";
/// The width to which a line is shortened in a log.
const LOG_WIDTH: usize = 200;

pub(super) struct Screen {
    is_live: bool,
    /// Lines that haven't been written yet.
    finished: String,
    /// Streamed text that doesn't fill a row yet, and its width.
    partial: (String, usize),
}

impl Screen {
    pub(super) fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_none_or(|term| term == "dumb");
        let is_live = io::stderr().is_terminal() && !is_dumb;
        Self { is_live, finished: String::new(), partial: Default::default() }
    }

    pub(super) fn is_live(&self) -> bool {
        self.is_live
    }

    /// Adds a line, which the caller has made printable.
    pub(super) fn line(&mut self, line: impl Display) {
        self.end_text();
        let _ = writeln!(self.finished, "{line}");
    }

    /// Untrusted `text` on one printable line, which leaves `margin` columns of a row free.
    pub(super) fn fit(&self, text: &str, margin: usize) -> String {
        let width = self.width().saturating_sub(margin).max(8);
        let text = text.trim_end();
        let start = &text[..text.floor_char_boundary(width * 8)];
        let line = printable(start).replace('\n', " ⏎ ").replace('\t', "  ");
        truncate_str(&line, width, "…").into_owned()
    }

    /// Adds a piece of untrusted prose. On a terminal it is wrapped at spaces.
    pub(super) fn text(&mut self, piece: &str) {
        let room =
            if self.is_live { self.width().saturating_sub(INDENT.len()) } else { usize::MAX };
        for character in printable(piece).replace('\t', "    ").chars() {
            if character == '\n' {
                self.break_at(self.partial.0.len());
                continue;
            }
            let width = measure_text_width(character.encode_utf8(&mut [0; 4]));
            if self.partial.1 + width > room {
                let row = &self.partial.0;
                self.break_at(row.rfind(' ').map_or(row.len(), |space| space + 1));
            }
            self.partial.0.push(character);
            self.partial.1 += width;
        }
    }

    pub(super) fn end_text(&mut self) {
        if !self.partial.0.is_empty() {
            self.break_at(self.partial.0.len());
        }
    }

    /// Whether [`draw`](Self::draw) would add lines.
    pub(super) fn has_lines(&self) -> bool {
        !self.finished.is_empty()
    }

    /// Writes the new lines, and the live area with `status` as its last row.
    pub(super) fn draw(&mut self, status: &str) {
        let status = truncate_str(status, self.width(), "…");
        self.write(&match self.partial.0.as_str() {
            _ if !self.is_live => String::new(),
            "" => format!("{status}\r"),
            partial => format!("{INDENT}{partial}\n{status}\x1b[A\r"),
        });
    }

    /// Writes the new lines and then `prompt`, in place of the live area, with the cursor after it.
    pub(super) fn write(&mut self, prompt: &str) {
        let erase = if self.is_live { ERASE_BELOW } else { "" };
        output::progress(&format!("{erase}{}{prompt}", std::mem::take(&mut self.finished)));
    }

    fn break_at(&mut self, end: usize) {
        let row = format!("{INDENT}{}", self.partial.0.drain(..end).as_str());
        let _ = writeln!(self.finished, "{}", row.trim_end());
        self.partial.1 = measure_text_width(&self.partial.0);
    }

    /// A row's last column is left empty, since terminals differ on what follows writing there.
    fn width(&self) -> usize {
        if self.is_live { usize::from(Term::stderr().size().1).max(20) - 1 } else { LOG_WIDTH }
    }
}
