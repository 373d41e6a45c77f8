//! Puts back what a Telegram app took out of a message.
//!
//! The apps turn typed markup into formatting, so `__init__.py` arrives as `init.py` with an
//! italic `init`, and a link's address is not in the text at all.

use crate::api::Entity;

/// `text`, with the markers of its formatting, and the address after each link.
pub(super) fn restore(text: &str, entities: &[Entity]) -> String {
    let (mut closings, mut openings) = (Vec::new(), Vec::new());
    for entity in entities {
        if let Some((opening, closing)) = markers(entity) {
            openings.push((entity.offset, opening));
            closings.push((entity.offset.saturating_add(entity.length), closing));
        }
    }
    // Outer entities come first, and so close last.
    let mut marks: Vec<_> = closings.into_iter().rev().chain(openings).collect();
    marks.sort_by_key(|(at, _)| *at);
    let mut marks = marks.into_iter().peekable();
    let (mut restored, mut at) = (String::new(), 0);
    for character in text.chars() {
        while let Some((_, mark)) = marks.next_if(|(due, _)| *due <= at) {
            restored.push_str(&mark);
        }
        restored.push(character);
        at += character.len_utf16();
    }
    restored.extend(marks.map(|(_, mark)| mark));
    restored
}

fn markers(entity: &Entity) -> Option<(String, String)> {
    let both = match entity.kind.as_str() {
        "bold" => "**",
        "italic" => "__",
        "strikethrough" => "~~",
        "spoiler" => "||",
        "code" => "`",
        "pre" => {
            let language = entity.language.as_deref().unwrap_or_default();
            return Some((format!("```{language}\n"), "\n```".to_owned()));
        }
        "text_link" => return Some(("[".to_owned(), format!("]({})", entity.url.as_ref()?))),
        _ => return None,
    };
    Some((both.to_owned(), both.to_owned()))
}
