//! The parts of an update that the bot reads. Kinds are strings, since Telegram keeps adding more.

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Update {
    pub(crate) update_id: i64,
    pub(crate) message: Option<Message>,
    pub(crate) callback_query: Option<Press>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Message {
    pub(crate) message_id: i64,
    pub(crate) chat: Chat,
    pub(crate) from: Option<User>,
    /// Set when `from` stands in for a channel or an anonymous admin.
    pub(crate) sender_chat: Option<Chat>,
    /// Also set for a chain of replies, which is no topic.
    pub(crate) message_thread_id: Option<i64>,
    pub(crate) is_topic_message: Option<bool>,
    pub(crate) reply_to_message: Option<Replied>,
    pub(crate) text: Option<String>,
    pub(crate) entities: Option<Vec<Entity>>,
    pub(crate) migrate_to_chat_id: Option<i64>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Replied {
    pub(crate) from: Option<User>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Chat {
    pub(crate) id: i64,
}

#[derive(Debug, Deserialize)]
pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) username: Option<String>,
}

/// A stretch of formatted text, measured in UTF-16 units.
#[derive(Debug, Deserialize)]
pub(crate) struct Entity {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) offset: usize,
    pub(crate) length: usize,
    pub(crate) url: Option<String>,
    pub(crate) language: Option<String>,
}

/// The press of a button under `message`.
#[derive(Debug, Deserialize)]
pub(crate) struct Press {
    pub(crate) id: String,
    pub(crate) from: User,
    pub(crate) message: Option<Message>,
    pub(crate) data: Option<String>,
}
