//! Text for a chat.
//!
//! Styles travel beside the text, as entities, and no message has a `parse_mode`. So nothing is
//! ever escaped, and nothing that a model or a tool wrote can be taken for markup.

mod split;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Text {
    content: String,
    /// In bytes.
    styles: Vec<(Style, Range<usize>)>,
}

/// Serialized as the entity's type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Style {
    Bold,
    Code,
    Pre,
}

impl Text {
    pub(crate) fn plain(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.content.push_str(text.as_ref());
        self
    }

    pub(crate) fn styled(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        let start = self.content.len();
        self.plain(text);
        self.styles.push((style, start..self.content.len()));
        self
    }

    pub(crate) fn append(&mut self, other: Self) {
        let by = self.content.len();
        let styles =
            other.styles.into_iter().map(|(style, at)| (style, at.start + by..at.end + by));
        self.plain(other.content).styles.extend(styles);
    }

    /// Leaves an empty line after what there is.
    pub(crate) fn paragraph(&mut self) -> &mut Self {
        self.plain("\n\n")
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.content
    }

    /// The styles, as the Bot API's entities.
    pub(crate) fn entities(&self) -> Vec<Value> {
        let units = |range: Range<usize>| self.content[range].encode_utf16().count();
        let visible =
            self.styles.iter().filter(|(_, at)| !self.content[at.clone()].trim().is_empty());
        visible
            .map(|(style, at)| {
                json!({"type": style, "offset": units(0..at.start), "length": units(at.clone())})
            })
            .collect()
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Self { content: text.into(), styles: Vec::new() }
    }
}

/// Whether Telegram would show `text` as it is. It turns tabs and other control characters into
/// spaces, and drops carriage returns, overrides of direction and three combining marks.
pub(crate) fn survives(text: &str) -> bool {
    !text.contains(|c| {
        matches!(c, '\0'..='\t' | '\x0b'..='\x1f' | '\u{2028}'..='\u{202e}')
            || matches!(c, '\u{30a}' | '\u{333}' | '\u{33f}')
    })
}
