//! Shared state for agents that loses no update.
//!
//! ```
//! use agent_state::agent_interp::{Interpreter, testing::ScriptedModel};
//! use agent_state::agent_op::{Response, infer, modify};
//! use agent_state::{SharedState, run_with_stm};
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() {
//!     let knots = SharedState::new(Vec::<String>::new());
//!     let interpreter = Interpreter::parallel(ScriptedModel::new([Response::says("Bowline.")]));
//!     let agent = infer("scripted", "Name a knot.")
//!         .and_then(|reply| modify(move |knots: &mut Vec<String>| knots.push(reply.text())));
//!
//!     let (seen, _report) = tokio::join!(
//!         knots.wait_for(|knots| !knots.is_empty()),
//!         run_with_stm(&interpreter, &knots, agent),
//!     );
//!     assert_eq!(*seen, ["Bowline."]);
//! }
//! ```
//!
//! | To run a program over a state | Its writes are seen | Other writers |
//! |---|---|---|
//! | [`run_with_stm`] | one by one | go on |
//! | [`run_optimistic`] | together, if it succeeds | go on, and make it start again |
//! | [`run_pessimistic`] | one by one | wait for it |
//! | [`run_with_state_callbacks`] | as your callbacks decide | |
//!
//! # Invariants
//!
//! - A published value never changes. A writer changes a copy, so a panic leaves the old value.
//! - A reader waits for nothing longer than the swap of a pointer.
//! - A wait for a lock that could never end is refused with [`WriteError::WouldDeadlock`].
//! - Nothing polls, and nothing is stored: a state lives as long as its process at most.

mod cell;
mod error;
mod monitor;
mod run;
mod shared;
mod transaction;
mod watcher;

pub use {agent_interp, agent_op};

pub use error::WriteError;
pub use monitor::{Alert, Health, MonitorState, Severity};
pub use run::{
    Applied, Change, Versioned, run_optimistic, run_pessimistic, run_with_state_callbacks,
    run_with_stm,
};
pub use shared::SharedState;
pub use transaction::{States, snapshot, transact};
pub use watcher::Watcher;
