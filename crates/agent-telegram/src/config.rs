//! What a bot is set up with.

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::Error;

/// What a bot is set up with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The bot's token.
    pub token: Token,
    /// The ids of the users whom it obeys. It doesn't start with none.
    pub allowed: BTreeSet<i64>,
    /// Where it keeps its queue and its unsent messages. Bots with different tokens can share it.
    pub folder: PathBuf,
    /// The root of the Bot API. The default is Telegram's own.
    pub api_url: String,
    /// How many runs go on at once; the rest queue. The default is 4.
    pub max_runs: NonZeroUsize,
    /// The least time between two messages or edits in a private chat. The default, one second, is
    /// Telegram's limit. Groups get three times this, and all chats together a thirtieth; waits
    /// after a failure are multiples of it too.
    pub pace: Duration,
    /// How long a run waits for an answer before it pauses, which stops its clock and gives its
    /// place to the queue. A later answer resumes it. The default is five minutes.
    pub patience: Duration,
}

impl Config {
    /// The default of [`api_url`](Self::api_url).
    pub const API_URL: &str = "https://api.telegram.org";
    /// The default of [`max_runs`](Self::max_runs).
    pub const MAX_RUNS: NonZeroUsize = NonZeroUsize::new(4).expect("4 is not 0");

    /// The defaults, for a bot that obeys the `allowed` users and keeps its state in `folder`.
    pub fn new(
        token: Token,
        allowed: impl IntoIterator<Item = i64>,
        folder: impl Into<PathBuf>,
    ) -> Self {
        Self {
            token,
            allowed: allowed.into_iter().collect(),
            folder: folder.into(),
            api_url: Self::API_URL.to_owned(),
            max_runs: Self::MAX_RUNS,
            pace: Duration::from_secs(1),
            patience: Duration::from_secs(5 * 60),
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.allowed.first() {
            None => Err(Error::NobodyAllowed),
            Some(&id) if id <= 0 => Err(Error::NotAUser(id)),
            Some(_) => Ok(()),
        }
    }
}

/// A bot's token, as BotFather gives it: `123456:ABC-DEF`. `Debug` shows only the bot's id.
#[derive(Clone)]
pub struct Token {
    pub(crate) bot: i64,
    secret: String,
}

impl Token {
    pub(crate) fn expose(&self) -> String {
        format!("{}:{}", self.bot, self.secret)
    }

    /// `text` without the part after the colon, which is the same however a URL spells the colon.
    pub(crate) fn redact(&self, text: &str) -> String {
        // A secret this short is a placeholder, and would match ordinary words.
        let secret = if self.secret.len() < 16 { &self.expose() } else { &self.secret };
        text.replace(secret, "[redacted]")
    }
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (bot, secret) = text.trim().split_once(':').ok_or(Error::MalformedToken)?;
        let plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        match bot.parse() {
            Ok(bot @ 1..) if !secret.is_empty() && secret.chars().all(plain) => {
                Ok(Self { bot, secret: secret.to_owned() })
            }
            _ => Err(Error::MalformedToken),
        }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Token({}:[redacted])", self.bot)
    }
}
