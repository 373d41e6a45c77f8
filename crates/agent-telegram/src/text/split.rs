//! Cuts a text into messages.

use std::ops::Range;

use super::Text;

/// In UTF-16 units, which is within the limit whether Telegram counts those or code points.
const LIMIT: usize = 4096;

impl Text {
    /// Parts that each fit a message, and that give the whole text when joined.
    pub(crate) fn parts(&self) -> impl Iterator<Item = Self> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let rest = Some(&self.content[start..]).filter(|rest| !rest.is_empty())?;
            let range = start..start + cut(rest);
            start = range.end;
            Some(self.slice(range))
        })
    }

    fn slice(&self, Range { start, end }: Range<usize>) -> Self {
        let inside = |at: usize| at.clamp(start, end) - start;
        let styles =
            self.styles.iter().map(|(style, at)| (*style, inside(at.start)..inside(at.end)));
        Self {
            content: self.content[start..end].to_owned(),
            styles: styles.filter(|(_, at)| !at.is_empty()).collect(),
        }
    }
}

/// How many bytes of `text` go into the next message.
///
/// Telegram trims each message, so the best cut is before a line that isn't indented. Failing
/// that it is between lines, and then between words, which also keeps joined emoji whole.
fn cut(text: &str) -> usize {
    let mut units = 0;
    let overflow = text.find(|character: char| {
        units += character.len_utf16();
        units > LIMIT
    });
    let Some(limit) = overflow else { return text.len() };
    let after = |separator| {
        let cuts = text[..limit].rmatch_indices(separator).map(|(at, _)| at + 1);
        cuts.take_while(|&at| at > limit / 2)
    };
    let flush = after('\n').find(|&at| !text[at..].starts_with(char::is_whitespace));
    flush.or_else(|| after('\n').next()).or_else(|| after(' ').next()).unwrap_or(limit)
}

#[cfg(test)]
mod tests {
    use super::{LIMIT, Text};
    use crate::text::Style;

    #[test]
    fn parts_fit_and_keep_all_text_and_styles() {
        let pieces = ["a", "word ", "\n", "\n    ", "é", "😀", "👩‍👩‍👧", "```", "<b>"];
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let alphabet = random.choose_multiple(pieces, 1 + seed as usize % pieces.len());
            let mut any = || -> String {
                let length = random.usize(..3000);
                (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
            };
            let (before, code, after) = (any(), any(), any());
            let mut text = Text::from(before);
            text.styled(Style::Pre, &code).plain(after);

            let (mut joined, mut styled) = (String::new(), String::new());
            for part in text.parts() {
                assert!((1..=LIMIT).contains(&part.content.encode_utf16().count()), "seed {seed}");
                joined.push_str(&part.content);
                styled.extend(part.styles.iter().map(|(_, at)| &part.content[at.clone()]));
            }
            assert_eq!((joined, styled), (text.content, code), "seed {seed}");
        }
    }
}
