//! Letters that Telegram hasn't accepted yet. Each chat gets its own in order.

use serde::{Deserialize, Serialize};

use super::{Books, Chat, Task};
use crate::button::Button;
use crate::error::Result;
use crate::text::{Text, survives};

/// More messages than this would bury a chat, so the rest of a text is only in its file.
const MOST_PARTS: usize = 8;
/// The Bot API's limit on an upload, in bytes.
const LARGEST_FILE: usize = 50_000_000;

/// One call's worth of what a chat is told.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Letter {
    Message {
        text: Text,
        buttons: Vec<Button>,
    },
    File {
        name: String,
        content: String,
    },
    /// One button in place of those under an earlier message.
    Relabel {
        message: i64,
        button: Button,
    },
}

/// A letter in the outbox.
pub(crate) struct Posted {
    pub(crate) number: i64,
    pub(crate) chat: Chat,
    pub(crate) letter: Letter,
    /// Letters with the same slot are one message, edited in place.
    slot: Option<String>,
    /// The slot's message, once it has one.
    pub(crate) edits: Option<i64>,
    /// Whether that message already reads like this.
    pub(crate) redundant: bool,
}

impl Books<'_> {
    pub(crate) fn tell(self, chat: Chat, text: impl Into<Text>) -> Result<()> {
        self.offer(chat, &text.into(), Vec::new())
    }

    /// Posts a text of any length, with buttons under its end. If messages can't carry it exactly,
    /// a file that does follows them.
    pub(crate) fn offer(self, chat: Chat, text: &Text, mut buttons: Vec<Button>) -> Result<()> {
        let mut parts: Vec<_> = text.parts().take(MOST_PARTS + 1).collect();
        let whole = parts.len() <= MOST_PARTS;
        let exact = survives(text.as_str()) && !parts.iter().any(|p| p.as_str().starts_with(' '));
        if !whole {
            parts[MOST_PARTS] = "This goes on in message.txt.".into();
        }
        parts.retain(|part| !part.as_str().trim().is_empty());
        let mut parts = parts.into_iter().peekable();
        while let Some(text) = parts.next() {
            let buttons =
                if parts.peek().is_none() { std::mem::take(&mut buttons) } else { Vec::new() };
            self.post(chat, None, &Letter::Message { text, buttons })?;
        }
        if whole && exact { Ok(()) } else { self.attach(chat, "message.txt", text.as_str()) }
    }

    pub(crate) fn attach(self, chat: Chat, name: &str, content: &str) -> Result<()> {
        if content.len() > LARGEST_FILE {
            return self.tell(chat, format!("{name} is over 50 MB, more than a bot may send."));
        }
        self.post(chat, None, &Letter::File { name: name.to_owned(), content: content.to_owned() })
    }

    pub(crate) fn relabel(self, chat: Chat, message: i64, button: Button) -> Result<()> {
        self.post(chat, None, &Letter::Relabel { message, button })
    }

    /// Sets the task's status message. An earlier text that is still unsent never goes out.
    pub(crate) fn show(self, task: &Task, text: Text) -> Result<()> {
        let slot = format!("{}/{}", task.run, task.round);
        self.post(task.chat, Some(&slot), &Letter::Message { text, buttons: Vec::new() })
    }

    fn post(self, chat: Chat, slot: Option<&str>, letter: &Letter) -> Result<()> {
        let row = (chat.id, chat.topic, slot, serde_json::to_string(letter)?);
        self.execute("REPLACE INTO outbox (chat, topic, slot, body) VALUES (?, ?, ?, ?)", row)
    }

    pub(crate) fn chats_with_letters(self) -> Result<Vec<i64>> {
        let mut select = self.0.prepare_cached("SELECT DISTINCT chat FROM outbox")?;
        Ok(select.query_map((), |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub(crate) fn next_letter(self, id: i64) -> Result<Option<Posted>> {
        let mut select = self.0.prepare_cached(
            "SELECT number, topic, body, slot, message, body IS shown
             FROM outbox LEFT JOIN slots USING (slot, chat) WHERE chat = ? ORDER BY number LIMIT 1",
        )?;
        let mut letters = select.query_and_then([id], |row| {
            Ok(Posted {
                number: row.get(0)?,
                chat: Chat { id, topic: row.get(1)? },
                letter: serde_json::from_str(&row.get::<_, String>(2)?)?,
                slot: row.get(3)?,
                edits: row.get(4)?,
                redundant: row.get(5)?,
            })
        })?;
        letters.next().transpose()
    }

    /// Takes a letter out of the outbox. `message` is the message that now shows it, if any.
    pub(crate) fn settle(self, posted: &Posted, message: Option<i64>) -> Result<()> {
        if let (Some(slot), Some(message)) = (&posted.slot, message) {
            let row = (slot, posted.chat.id, message, serde_json::to_string(&posted.letter)?);
            self.execute("REPLACE INTO slots VALUES (?, ?, ?, ?)", row)?;
        }
        self.execute("DELETE FROM outbox WHERE number = ?", [posted.number])
    }

    /// Makes the letter go out as a new message, since the one that it edits is gone.
    pub(crate) fn vacate(self, posted: &Posted) -> Result<()> {
        self.execute("DELETE FROM slots WHERE slot = ?", [&posted.slot])
    }

    /// Puts another letter in this one's place.
    pub(crate) fn rewrite(self, posted: &Posted, topic: i64, letter: &Letter) -> Result<()> {
        let row = (topic, serde_json::to_string(letter)?, posted.number);
        self.execute("UPDATE outbox SET topic = ?, body = ? WHERE number = ?", row)
    }
}
