//! Agent runs stored in SQLite, to resume, replay and fork.
//!
//! ```
//! use agent_journal::agent_interp::{Interpreter, testing::ScriptedModel};
//! use agent_journal::agent_op::{Response, infer};
//! use agent_journal::{NewRun, Store};
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let folder = tempfile::tempdir()?;
//!     let store = Store::open(&folder)?;
//!     let interpreter = Interpreter::parallel(ScriptedModel::new([Response::says("Bowline.")]));
//!     let program = || infer("scripted", "Name a knot.");
//!
//!     let mut run = store.create(NewRun::new("quiz", "Name a knot."))?;
//!     let _ = interpreter.run_journaled(program(), (), &mut run).await;
//!     drop(run); // The process dies.
//!
//!     // The script has no second reply, so this one comes from the store.
//!     let mut run = store.claim(&store.find("last")?)?;
//!     let report = interpreter.run_journaled(program(), (), &mut run).await;
//!     let answer = report.outcome.into_result()?.text();
//!     run.end("answered", &answer)?;
//!     assert_eq!(answer, "Bowline.");
//!     Ok(())
//! }
//! ```
//!
//! Many processes can use one [`Store`] at once. Any of them can read a run or send it a
//! [`Message`]; only the holder of its [`Run`] can add to it. This crate knows nothing of
//! harnesses: a run's kind, setup, status and result are its caller's to define.
//!
//! Calls block the thread for as long as SQLite takes: some tens of microseconds for most records,
//! and one flush of the disk for a record that starts a call that is unsafe to repeat.

mod codec;
mod database;
mod error;
mod info;
mod json;
mod mailbox;
mod owner;
mod recording;
mod records;
mod run;
mod store;

pub use {agent_interp, agent_op};

pub use error::StoreError;
pub use info::{NewRun, RunId, RunInfo, State};
pub use mailbox::{Message, Question};
pub use recording::Recording;
pub use run::Run;
pub use store::Store;
