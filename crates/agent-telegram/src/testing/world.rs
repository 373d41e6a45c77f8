//! What the fake knows.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::FakeTelegram;

/// A message from the bot, as its chat shows it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sent {
    /// Its id.
    pub id: i64,
    /// Its chat's id.
    pub chat: i64,
    /// Its topic, if it is in one.
    pub topic: Option<i64>,
    /// Its text, or a file's contents.
    pub text: String,
    /// A file's name.
    pub file: Option<String>,
    /// Each entity's type, and the text that it covers.
    pub styles: Vec<(String, String)>,
    /// Each button's label and data.
    pub buttons: Vec<(String, String)>,
    /// How often it has been edited.
    pub edits: u32,
}

/// A way for a call to go wrong.
#[derive(Clone, Debug)]
pub enum Fault {
    /// A gateway answers 502, with a page that quotes the URL.
    Outage,
    /// 409: another poller has taken over.
    Conflict,
    /// 429, with this many seconds to wait. Calls for that chat are refused until they have passed.
    Flood(u64),
    /// Any other refusal: its code and description.
    Refused(u16, String),
}

#[derive(Default)]
pub(super) struct Shared {
    pub(super) world: Mutex<World>,
    /// Wakes tests.
    pub(super) changed: Condvar,
    /// Wakes polls.
    pub(super) stirred: Notify,
}

#[derive(Default)]
pub(super) struct World {
    last_id: i64,
    last_update: i64,
    /// Those that haven't been acknowledged.
    pub(super) updates: VecDeque<Value>,
    /// The kinds of update that the bot wants; all, if empty.
    pub(super) wanted: Vec<Value>,
    /// Counts polls. Only the latest may wait.
    pub(super) polls: u64,
    /// Counts the quiet weeks, each of which outlasts any poll.
    pub(super) weeks: u64,
    /// The chats that have written to the bot. It can't write to others.
    pub(super) chats: HashMap<i64, ChatState>,
    pub(super) sent: Vec<Sent>,
    /// Each press by its id, with its answer.
    pub(super) presses: HashMap<String, Option<String>>,
    pub(super) mishaps: Vec<Mishap>,
    pub(super) pace: Duration,
    pub(super) calls: HashMap<String, u32>,
    pub(super) refusals: Vec<String>,
}

/// A fault that is still to come.
pub(super) struct Mishap {
    pub(super) method: String,
    pub(super) spared: u32,
    pub(super) times: u32,
    pub(super) fault: Fault,
}

#[derive(Default)]
pub(super) struct ChatState {
    pub(super) quiet_until: Option<Instant>,
    pub(super) migrated_to: Option<i64>,
}

impl Shared {
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let value = change(&mut self.world.lock());
        self.changed.notify_all();
        self.stirred.notify_waiters();
        value
    }
}

impl World {
    pub(super) fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn push(&mut self, kind: &str, content: Value) {
        if self.wanted.is_empty() || self.wanted.iter().any(|wanted| wanted == kind) {
            self.last_update += 1;
            self.updates.push_back(json!({"update_id": self.last_update, kind: content}));
        }
    }

    pub(super) fn renumber(&mut self, id: i64) {
        (self.last_update, self.weeks) = (id - 1, self.weeks + 1);
    }

    pub(super) fn take_fault(&mut self, method: &str) -> Option<Fault> {
        let applies =
            |mishap: &&mut Mishap| mishap.times > 0 && [method, "*"].contains(&&*mishap.method);
        let mishap = self.mishaps.iter_mut().find(applies)?;
        if mishap.spared > 0 {
            mishap.spared -= 1;
            return None;
        }
        mishap.times -= 1;
        Some(mishap.fault.clone())
    }
}

impl Sent {
    pub(super) fn to_json(&self) -> Value {
        let (chat, from) = (chat_json(self.chat), user_json(FakeTelegram::BOT));
        let mut message = json!({"message_id": self.id, "date": 1, "chat": chat, "from": from});
        match &self.file {
            None => message["text"] = json!(self.text),
            Some(name) => {
                let (id, size) = (self.id.to_string(), self.text.len());
                message["document"] = json!({"file_id": id, "file_unique_id": id, "file_name": name, "file_size": size});
            }
        }
        if let Some(topic) = self.topic {
            (message["message_thread_id"], message["is_topic_message"]) =
                (topic.into(), true.into());
        }
        if !self.buttons.is_empty() {
            let row = self
                .buttons
                .iter()
                .map(|(text, data)| json!({"text": text, "callback_data": data}));
            message["reply_markup"] = json!({"inline_keyboard": [row.collect::<Value>()]});
        }
        message
    }
}

pub(super) fn chat_json(id: i64) -> Value {
    match id {
        ..0 => json!({"id": id, "type": "supergroup", "title": "Group"}),
        _ => json!({"id": id, "type": "private", "first_name": "User"}),
    }
}

pub(super) fn user_json(id: i64) -> Value {
    let is_bot = id == FakeTelegram::BOT;
    let username = if is_bot { FakeTelegram::USERNAME.to_owned() } else { format!("user{id}") };
    json!({"id": id, "is_bot": is_bot, "first_name": "User", "username": username})
}
