//! Runs agent programs: in parallel, in sequence, in simulation or from a journal.
//!
//! ```
//! use agent_interp::Interpreter;
//! use agent_interp::agent_op::{Budget, Response, Usd, infer, par};
//! use agent_interp::testing::ScriptedModel;
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() {
//!     let model = ScriptedModel::new([Response::says("Bowline."), Response::says("Prusik.")]);
//!     let interpreter = Interpreter::parallel(model).with_budget(Budget::cost(Usd::cents(50)));
//!
//!     let knots = par(["Name a knot.", "Name a hitch."].map(|ask| infer("scripted", ask)));
//!     let report = interpreter.run(knots, ()).await;
//!
//!     assert!(report.spend.cost <= Usd::cents(50));
//!     assert_eq!(report.outcome.into_result().map(|replies| replies.len()), Ok(2));
//! }
//! ```
//!
//! The meaning of every operation is written once, in a private, deterministic machine that does
//! no IO. An [`Interpreter`] feeds it what happens in the world, and [`replay`] feeds it a
//! [`Journal`]. This crate knows nothing of HTTP, files or databases.

mod ambient;
mod driver;
mod handle;
mod interpreter;
mod journal;
mod machine;
mod report;
mod store;
pub mod testing;

pub use agent_op;

pub use ambient::Ambient;
pub use handle::Handle;
pub use interpreter::{Interpreter, Live};
pub use journal::{Divergence, History, Journal, JournalError, MemoryJournal, Record, replay};
pub use report::{Halt, Outcome, Report, RunError};
pub use store::{StateStore, Version};
