//! A Telegram front end for any harness.
//!
//! ```no_run
//! use agent_telegram::agent_journal::Store;
//! use agent_telegram::{Config, Runner, serve};
//!
//! async fn bot(runner: impl Runner) -> Result<(), Box<dyn std::error::Error>> {
//!     let token = std::env::var("TELEGRAM_BOT_TOKEN")?.parse()?;
//!     let config = Config::new(token, [111_222_333], "data/telegram");
//!     serve(config, Store::open("data")?, runner, std::future::pending()).await?;
//!     Ok(())
//! }
//! ```
//!
//! A message starts a run, later ones steer it, and buttons answer its questions. What a run *is*
//! belongs to the [`Runner`]: this crate knows nothing of Coder or of model providers.
//!
//! Three parts meet in the *ledger*, a SQLite file. The *poller* fetches updates. The *dispatcher*
//! writes what each one asks for into the ledger, and only then is it acknowledged; it also starts
//! runs, and writes what they have to say. The *courier* sends that. So no run ever waits for
//! Telegram, and nothing that matters is only in memory.

mod api;
mod bot;
mod button;
mod config;
mod courier;
mod dispatcher;
mod ending;
mod error;
mod ledger;
mod poller;
mod progress;
mod request;
mod runner;
#[cfg(feature = "testing")]
pub mod testing;
mod text;
mod wording;

pub use {agent_harness, agent_interp, agent_journal, agent_op};

pub use bot::serve;
pub use config::{Config, Token};
pub use error::Error;
pub use runner::{Limits, Runner, RunnerError, Sitting, Standing};
