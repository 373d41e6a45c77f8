//! Why a bot stops.

use std::path::PathBuf;

/// Why a bot couldn't start or go on. The text gives the cause and the remedy, never the token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The allowlist is empty.
    #[error("the allowlist is empty, and the bot obeys only the users on it")]
    NobodyAllowed,
    /// The allowlist holds this id, which no user can have.
    #[error("{0} is not a user's id; groups have negative ids, so allow their members one by one")]
    NotAUser(i64),
    /// The token doesn't have a token's form.
    #[error("the bot's token should look like 123456:ABC-DEF; copy all of it from BotFather")]
    MalformedToken,
    /// The Bot API's address can't be used, for this reason.
    #[error("can't use the Bot API's address: {0}")]
    Address(String),
    /// Telegram refused the token with these words.
    #[error("Telegram refuses the token ({0}); get the current one from BotFather with /token")]
    Unauthorized(String),
    /// Telegram keeps giving the bot's updates to someone else, and says this.
    #[error(
        "Telegram keeps answering 409 ({0}); stop the other program that uses this token, or \
         remove the bot's webhook with the Bot API's deleteWebhook"
    )]
    Conflict(String),
    /// Another process holds this file of the same bot.
    #[error("this bot is already running: another process holds {}", .0.display())]
    AlreadyRunning(PathBuf),
    /// The bot's state couldn't be read or written, for this reason.
    #[error("the bot can't keep its state: {0}")]
    Ledger(String),
}

impl Error {
    /// Whether starting again with the same [`Config`](crate::Config) can only fail again.
    pub fn is_misconfiguration(&self) -> bool {
        !matches!(self, Self::Conflict(_) | Self::AlreadyRunning(_) | Self::Ledger(_))
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Ledger(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Ledger(error.to_string())
    }
}
