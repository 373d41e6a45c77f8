//! Who may ask, and what they ask for.
//!
//! Invariant: the dispatcher sees updates only as [`Request`]s, and only the [`Door`] makes those.

mod markup;

use crate::Config;
use crate::api::{Message, Press, Update, User};
use crate::button::Action;
use crate::ledger::Chat;

/// Something that the bot has to act on.
pub(crate) struct Request {
    pub(crate) update: i64,
    pub(crate) kind: Kind,
}

pub(crate) enum Kind {
    /// An allowed user wrote.
    Said { chat: Chat, sender: i64, command: Command },
    /// An allowed user pressed a button under `message`.
    Pressed { press: String, chat: Chat, message: i64, action: Action },
    /// Anyone else pressed one, or its data isn't the bot's. Their app waits for an answer.
    Dismissed { press: String },
    /// A group became a supergroup.
    Migrated { from: i64, to: i64 },
}

/// What a message means. Each holds the text after the command, which may be empty.
pub(crate) enum Command {
    /// A task, or steering.
    Words(String),
    Stop(String),
    Resume(String),
    Repo(String),
    Status,
    Runs,
    Help,
    Unknown,
    NotText,
}

pub(crate) struct Door<'a> {
    pub(crate) config: &'a Config,
    pub(crate) username: String,
}

impl Door<'_> {
    pub(crate) fn admit(&self, update: Update) -> Option<Request> {
        let kind = match update.callback_query {
            Some(press) => self.pressed(&press).unwrap_or(Kind::Dismissed { press: press.id }),
            None => self.said(&update.message?)?,
        };
        Some(Request { update: update.update_id, kind })
    }

    fn pressed(&self, press: &Press) -> Option<Kind> {
        self.allowed(&press.from, "a button press")?;
        let message = press.message.as_ref()?;
        Some(Kind::Pressed {
            press: press.id.clone(),
            chat: chat_of(message),
            message: message.message_id,
            action: Action::parse(press.data.as_ref()?)?,
        })
    }

    fn said(&self, message: &Message) -> Option<Kind> {
        let chat = chat_of(message);
        if let Some(to) = message.migrate_to_chat_id {
            return Some(Kind::Migrated { from: chat.id, to });
        }
        let command = self.command(message)?;
        if message.sender_chat.is_some() {
            tracing::warn!("ignored a message in chat {} whose sender is anonymous", chat.id);
            return None;
        }
        let sender = self.allowed(message.from.as_ref()?, "a message")?;
        Some(Kind::Said { chat, sender, command })
    }

    fn allowed(&self, User { id, username }: &User, what: &str) -> Option<i64> {
        if self.config.allowed.contains(id) {
            return Some(*id);
        }
        let name = username.as_ref().map(|name| format!(" (@{})", name.escape_debug()));
        let name = name.unwrap_or_default();
        tracing::warn!("ignored {what} from user {id}{name}, who is not on the allowlist");
        None
    }

    /// What the message means, if it is for this bot. In a group most messages aren't.
    fn command(&self, message: &Message) -> Option<Command> {
        let replied_to =
            message.reply_to_message.as_ref().and_then(|earlier| earlier.from.as_ref());
        let addressed = !chat_of(message).is_group()
            || replied_to.is_some_and(|user| user.id == self.config.token.bot);
        let Some(text) = &message.text else { return addressed.then_some(Command::NotText) };
        let text = markup::restore(text, message.entities.as_deref().unwrap_or_default());
        let text = self.config.token.redact(text.trim());
        let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
        let rest = rest.trim().to_owned();
        let is_me = |name: &str| name.eq_ignore_ascii_case(&self.username);
        if first.trim_end_matches([',', ':']).strip_prefix('@').is_some_and(is_me) {
            return Some(Command::Words(rest));
        }
        let Some((name, bot)) = command_word(first) else {
            return addressed.then_some(Command::Words(text));
        };
        if bot.is_some_and(|bot| !is_me(bot)) {
            return None;
        }
        Some(match name.to_ascii_lowercase().as_str() {
            "task" => Command::Words(rest),
            "stop" => Command::Stop(rest),
            "resume" => Command::Resume(rest),
            "repo" => Command::Repo(rest),
            "status" => Command::Status,
            "runs" => Command::Runs,
            "help" | "start" => Command::Help,
            _ if addressed || bot.is_some() => Command::Unknown,
            _ => return None,
        })
    }
}

/// Reads `/name` or `/name@bot`. A path such as `/etc/hosts` is neither.
fn command_word(word: &str) -> Option<(&str, Option<&str>)> {
    let word = word.strip_prefix('/')?;
    let (name, bot) = word.split_once('@').map_or((word, None), |(name, bot)| (name, Some(bot)));
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then_some((name, bot))
}

fn chat_of(message: &Message) -> Chat {
    let topic = message.message_thread_id.filter(|_| message.is_topic_message == Some(true));
    Chat { id: message.chat.id, topic: topic.unwrap_or(0) }
}
