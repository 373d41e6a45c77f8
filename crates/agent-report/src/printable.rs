//! Making untrusted text safe to show.

use std::borrow::Cow;
use std::iter::once;

/// `text`, with nothing left in it that a terminal would obey.
///
/// Line feeds and tabs stay, and CRLF becomes a line feed. Every other control character is
/// replaced by a visible one, and so are those that reorder the text around them or hide words in
/// it. It keeps no state, so a stream can be passed through it piece by piece.
///
/// ```
/// assert_eq!(agent_report::printable("ok\r\n\x1b[2Jrm\u{202e}"), "ok\n␛[2Jrm\\u{202e}");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            _ if !is_unsafe(character) => shown.push(character),
            '\r' if characters.peek() == Some(&'\n') => {}
            // Unicode's Control Pictures block has a symbol for each of these, in order.
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + u32::from(character))),
            _ => shown.extend(character.escape_unicode()),
        }
    }
    Cow::Owned(shown)
}

/// The start of `text`, [`printable`] and on one line of at most `characters`, for a table or a title.
///
/// ```
/// assert_eq!(agent_report::one_line("Fix the\n\tparser, please", 15), "Fix the parser…");
/// ```
pub fn one_line(text: &str, characters: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| once(' ').chain(word.chars())).skip(1);
    let start: String = words.take(characters.saturating_add(1)).collect();
    let line = printable(&start);
    match line.chars().nth(characters) {
        None => line.into_owned(),
        Some(_) => line.chars().take(characters.saturating_sub(1)).chain(once('…')).collect(),
    }
}

fn is_unsafe(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // Line and paragraph separators, overrides and isolates of direction, and invisible tags.
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}' => true,
        _ => character.is_control(),
    }
}
