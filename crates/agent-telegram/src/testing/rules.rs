//! What Telegram accepts in a message, and what it makes of it.

use serde_json::Value;

use super::Sent;
use super::server::{Parameters, Refusal};

const HTML_TAGS: [&str; 8] = ["a", "b", "blockquote", "code", "i", "pre", "s", "u"];

pub(super) fn message(parameters: &Parameters) -> Result<Sent, Refusal> {
    let written = parameters.text("text");
    let parsed = match parameters.text("parse_mode") {
        "" => Ok(written.to_owned()),
        "HTML" => html(written),
        "MarkdownV2" => markdown(written),
        _ => return Err(Refusal::bad("unsupported parse_mode")),
    };
    let parsed = parsed.map_err(|why| Refusal::bad(format!("can't parse entities: {why}")))?;
    let text = clean(&parsed).trim_matches([' ', '\n']).to_owned();
    match text.encode_utf16().count() {
        0 => return Err(Refusal::bad("message text is empty")),
        4097.. => return Err(Refusal::bad("message is too long")),
        _ => {}
    }
    let units: Vec<_> = written.encode_utf16().collect();
    let entities = parameters.json("entities")?;
    let styles = entities.as_array().into_iter().flatten().map(|entity| style(&units, entity));
    let styles = styles.collect::<Option<_>>();
    let styles = styles.ok_or_else(|| Refusal::bad("can't parse entities: wrong bounds"))?;
    Ok(Sent { text, styles, buttons: buttons(parameters)?, ..Sent::default() })
}

pub(super) fn document(parameters: &Parameters) -> Result<Sent, Refusal> {
    match (&parameters.file_name, parameters.text("document")) {
        (None, _) => Err(Refusal::bad("there is no document in the request")),
        (_, "") => Err(Refusal::bad("file must be non-empty")),
        (name, text) => Ok(Sent { file: name.clone(), text: text.to_owned(), ..Sent::default() }),
    }
}

pub(super) fn buttons(parameters: &Parameters) -> Result<Vec<(String, String)>, Refusal> {
    let markup = parameters.json("reply_markup")?;
    let rows = markup["inline_keyboard"].as_array().into_iter().flatten();
    let buttons = rows.filter_map(Value::as_array).flatten().map(|button| {
        let data =
            button["callback_data"].as_str().filter(|data| (1..=64).contains(&data.len()))?;
        Some((button["text"].as_str()?.to_owned(), data.to_owned()))
    });
    buttons.collect::<Option<_>>().ok_or_else(|| Refusal::bad("BUTTON_DATA_INVALID"))
}

pub(super) fn commands(commands: &Value) -> Result<(), Refusal> {
    let valid = commands.as_array().into_iter().flatten().all(|command| {
        let [name, description] =
            ["command", "description"].map(|key| command[key].as_str().unwrap_or(""));
        name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
            && (1..=32).contains(&name.len())
            && (1..=256).contains(&description.chars().count())
    });
    valid.then_some(()).ok_or_else(|| Refusal::bad("BOT_COMMAND_INVALID"))
}

fn clean(text: &str) -> String {
    let cleaned = text.chars().filter_map(|character| match character {
        '\r' | '\u{2028}'..='\u{202e}' | '\u{30a}' | '\u{333}' | '\u{33f}' => None,
        '\n' | ' '.. => Some(character),
        _ => Some(' '),
    });
    cleaned.collect()
}

/// `None` if the entity is empty, goes past the end, or cuts a character in two.
fn style(units: &[u16], entity: &Value) -> Option<(String, String)> {
    let [offset, length] = ["offset", "length"].map(|key| entity[key].as_u64().map(|n| n as usize));
    let covered = units.get(offset?..)?.get(..length.filter(|&length| length > 0)?)?;
    Some((entity["type"].as_str()?.to_owned(), String::from_utf16(covered).ok()?))
}

fn html(text: &str) -> Result<String, String> {
    let mut pieces = text.split('<');
    let (mut plain, mut open) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let (tag, rest) = piece.split_once('>').ok_or("Unclosed start tag")?;
        let name = tag.split(' ').next().unwrap_or_default();
        match name.strip_prefix('/') {
            Some(name) if open.pop() == Some(name) => {}
            Some(name) => return Err(format!("Unmatched end tag {name:?}")),
            None if HTML_TAGS.contains(&name) => open.push(name),
            None => return Err(format!("Unsupported start tag {name:?}")),
        }
        plain.push_str(rest);
    }
    match open.pop() {
        Some(name) => Err(format!("Can't find end tag corresponding to start tag {name:?}")),
        None => Ok(plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")),
    }
}

/// Knows bold, italics, strikethrough and code, but no links.
fn markdown(text: &str) -> Result<String, String> {
    let (mut plain, mut open, mut characters) = (String::new(), Vec::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => plain.extend(characters.next()),
            _ if open.last() == Some(&character) => drop(open.pop()),
            _ if open.last() == Some(&'`') => plain.push(character),
            '*' | '_' | '~' | '`' => open.push(character),
            _ if "[]()>#+-=|{}.!".contains(character) => {
                return Err(format!("Character {character:?} is reserved and must be escaped"));
            }
            _ => plain.push(character),
        }
    }
    if open.is_empty() { Ok(plain) } else { Err("Can't find end of the entity".to_owned()) }
}
