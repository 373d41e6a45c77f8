//! Writing to the standard streams. Unlike `println!`, nothing here panics at a closed pipe.

use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use agent_report::printable;
use console::style;
use jiff::SignedDuration;
use serde::Serialize;

use crate::exit::Failed;

/// Writes to stdout as it is: pass untrusted text through [`printable`] first. A reader that has
/// left, as `head` does, is no error.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<(), Failed> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failed(format!("can't write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes `value` to stdout as one line of JSON, in which nothing would move a terminal.
pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Failed> {
    let json = serde_json::to_string(value).map_err(Failed::from_error)?;
    let mut line = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        let mut bytes = [0; 4];
        let text = &*character.encode_utf8(&mut bytes);
        if character.is_ascii_graphic() || printable(text) == text {
            line.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(line, "\\u{unit:04x}");
            }
        }
    }
    print(line + "\n")
}

/// Writes to stderr as it is. A run goes on whether or not anyone reads its progress.
pub(crate) fn progress(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Tells the user of something that doesn't stop the command.
pub(crate) fn warn(message: impl Display) {
    labelled(style("warning:").for_stderr().yellow().bold(), message);
}

pub(crate) fn error(message: impl Display) {
    labelled(style("error:").for_stderr().red().bold(), message);
}

fn labelled(label: impl Display, message: impl Display) {
    progress(&format!("{label} {}\n", printable(message.to_string().trim_end())));
}

/// A time in whole seconds, such as `1m 30s`.
pub(crate) fn time(time: Duration) -> String {
    format!("{:#}", SignedDuration::from_secs(time.as_secs().try_into().unwrap_or(i64::MAX)))
}
