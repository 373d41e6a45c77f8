//! A file's text, and the way back to the same bytes.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Encoding the content as it was read gives the bytes that were read.
pub(crate) struct Text {
    /// With its line endings as they are, and no byte order mark.
    pub(crate) content: String,
    encoding: &'static Encoding,
    mark: Vec<u8>,
}

impl Text {
    /// Gives nothing for a binary file.
    pub(crate) fn decode(bytes: Vec<u8>) -> Option<Self> {
        let (declared, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        let (mark, body) = bytes.split_at(mark);
        // Windows-1252 gives each byte a character of its own, so it carries any encoding unharmed.
        let (encoding, content) = [declared, WINDOWS_1252].into_iter().find_map(|encoding| {
            Some((encoding, encoding.decode_without_bom_handling_and_without_replacement(body)?))
        })?;
        let text = || Self { content: content.to_string(), encoding, mark: mark.to_vec() };
        (!content.contains('\0')).then(text)
    }

    /// `content` in this file's encoding, if that has all of its characters.
    pub(crate) fn encode(&self, content: &str) -> Option<Vec<u8>> {
        let mut bytes = self.mark.clone();
        if self.encoding == UTF_16LE {
            bytes.extend(content.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(content.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let (body, _, lossy) = self.encoding.encode(content);
            bytes.extend_from_slice((!lossy).then_some(&body)?);
        }
        Some(bytes)
    }

    /// Whether the encoding is a guess.
    pub(crate) fn is_legacy(&self) -> bool {
        self.encoding == WINDOWS_1252
    }
}
