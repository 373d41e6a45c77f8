//! A strict fake of the Bot API, on loopback.
//!
//! ```
//! use agent_telegram::testing::{Fault, FakeTelegram};
//!
//! let telegram = FakeTelegram::start()?;
//! // Give a bot `telegram.url()` and `FakeTelegram::TOKEN`. Then play its users, and the network.
//! telegram.fail("sendMessage", 2, Fault::Outage);
//! telegram.say(7, "/help");
//! assert!(telegram.chat(7).is_empty());
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! It keeps updates until an offset acknowledges them, and answers 409 to a poll that another
//! displaces. It cleans and trims text as Telegram does, and refuses what is too long, badly
//! marked up, unchanged, or sent too fast. It has a thread of its own, and its waits block.

mod methods;
mod rules;
mod server;
mod world;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::oneshot;

pub use self::world::{Fault, Sent};
use self::world::{Mishap, Shared, World, chat_json, user_json};

/// Only a test that has gone wrong waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A Bot API server for one bot. It stops when dropped.
pub struct FakeTelegram {
    shared: Arc<Shared>,
    address: SocketAddr,
    _stop: oneshot::Sender<()>,
}

impl FakeTelegram {
    /// The one token that it accepts.
    pub const TOKEN: &str = "4242:AAfake-token_for-tests-0123456789xyz";
    /// The bot's id.
    pub const BOT: i64 = 4242;
    /// The bot's username.
    pub const USERNAME: &str = "fake_bot";

    /// Starts it on a free port.
    pub fn start() -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let (stop, stopped) = oneshot::channel();
        let address = server::start(Arc::clone(&shared), stopped)?;
        Ok(Self { shared, address, _stop: stop })
    }

    /// What a bot takes in place of `https://api.telegram.org`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A user writes in their private chat, whose id is theirs.
    pub fn say(&self, user: i64, text: &str) {
        self.say_with(user, user, json!({"text": text}));
    }

    /// A user sends a message with these fields. A chat with a negative id is a group.
    pub fn say_with(&self, chat: i64, user: i64, fields: Value) {
        self.shared.change(|world| {
            let mut message = json!({
                "message_id": world.next_id(),
                "date": 1,
                "chat": chat_json(chat),
                "from": user_json(user),
            });
            for (name, value) in fields.as_object().into_iter().flatten() {
                message[name] = value.clone();
            }
            world.chats.entry(chat).or_default();
            world.push("message", message);
        });
    }

    /// A user presses the button of `message` whose label starts with `label`. Gives the words
    /// that the bot answers with.
    ///
    /// # Panics
    ///
    /// If there is no such button, or no answer.
    pub fn press(&self, user: i64, message: &Sent, label: &str) -> String {
        let button = message.buttons.iter().find(|(text, _)| text.starts_with(label));
        let (_, data) = button.unwrap_or_else(|| panic!("{message:?} has no button {label:?}"));
        let id = self.shared.change(|world| {
            let id = world.next_id().to_string();
            world.presses.insert(id.clone(), None);
            let (from, message) = (user_json(user), message.to_json());
            let press = json!({
                "id": id, "from": from, "message": message, "chat_instance": "1", "data": data,
            });
            world.push("callback_query", press);
            id
        });
        self.wait("an answer to a press", |world| world.presses.get(&id)?.clone())
    }

    /// Makes the next `times` calls of `method` fail; `*` is every method.
    pub fn fail(&self, method: &str, times: u32, fault: Fault) {
        self.fail_after(method, 0, times, fault);
    }

    /// The same, once `spared` more calls have worked.
    pub fn fail_after(&self, method: &str, spared: u32, times: u32, fault: Fault) {
        let mishap = Mishap { method: method.to_owned(), spared, times, fault };
        self.shared.change(|world| world.mishaps.push(mishap));
    }

    /// Takes back every [`fail`](Self::fail).
    pub fn recover(&self) {
        self.shared.change(|world| world.mishaps.clear());
    }

    /// From now on, answers 429 to a message or edit that comes sooner than this after the last
    /// in its chat, or three times this in a group.
    pub fn limit_pace(&self, pace: Duration) {
        self.shared.change(|world| world.pace = pace);
    }

    /// The user deletes one of the bot's messages.
    pub fn delete(&self, message: &Sent) {
        self.shared.change(|world| world.sent.retain(|sent| sent.id != message.id));
    }

    /// A group becomes a supergroup with the id `to`.
    pub fn migrate(&self, from: i64, to: i64) {
        self.shared.change(|world| {
            world.chats.entry(from).or_default().migrated_to = Some(to);
            world.chats.entry(to).or_default();
        });
    }

    /// A quiet week passes, after which updates are numbered from `id`.
    pub fn restart_update_ids(&self, id: i64) {
        let polls = self.wait("a poll", |world| world.updates.is_empty().then_some(world.polls));
        self.shared.change(|world| world.renumber(id));
        self.wait("another poll", |world| (world.polls > polls).then_some(()));
    }

    /// The bot's messages in a chat, as they read now.
    pub fn chat(&self, chat: i64) -> Vec<Sent> {
        self.shared.world.lock().sent.iter().filter(|sent| sent.chat == chat).cloned().collect()
    }

    /// How often `method` has been called, whatever came of it.
    pub fn calls(&self, method: &str) -> u32 {
        self.shared.world.lock().calls.get(method).copied().unwrap_or(0)
    }

    /// Why each call was refused that broke one of Telegram's rules.
    pub fn refusals(&self) -> Vec<String> {
        self.shared.world.lock().refusals.clone()
    }

    /// Waits for a message in `chat` that holds `words`, and gives the latest.
    ///
    /// # Panics
    ///
    /// Like every wait here, after two minutes.
    pub fn wait_for(&self, chat: i64, words: &str) -> Sent {
        self.wait_for_message(chat, words, |sent| sent.text.contains(words))
    }

    /// Waits for a message in `chat` that passes `test`, and gives the latest. `what` describes it.
    pub fn wait_for_message(&self, chat: i64, what: &str, test: impl Fn(&Sent) -> bool) -> Sent {
        self.wait(what, |world| world.sent.iter().rfind(|s| s.chat == chat && test(s)).cloned())
    }

    /// Waits until `method` has been called `times` times.
    pub fn wait_for_calls(&self, method: &str, times: u32) {
        self.wait(method, |world| (*world.calls.get(method)? >= times).then_some(()));
    }

    /// Waits until the bot has acknowledged every update.
    pub fn wait_for_acknowledgement(&self) {
        self.wait("an acknowledgement", |world| world.updates.is_empty().then_some(()));
    }

    fn wait<T>(&self, what: &str, find: impl Fn(&World) -> Option<T>) -> T {
        let mut world = self.shared.world.lock();
        self.shared.changed.wait_while_for(&mut world, |world| find(world).is_none(), PATIENCE);
        find(&world).unwrap_or_else(|| {
            panic!("gave up waiting for {what:?}: {:#?} {:#?}", world.sent, world.refusals)
        })
    }
}
