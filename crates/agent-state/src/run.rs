//! The ways to run a program over shared state.
//!
//! None takes a journal: the state is not the run's to rebuild, so the run can't be resumed.

mod access;
mod callbacks;
mod optimistic;

use agent_interp::{Interpreter, Report};
use agent_op::Op;

use self::access::Access;
pub use self::callbacks::{Applied, Change, Versioned, run_with_state_callbacks};
pub use self::optimistic::run_optimistic;
use crate::SharedState;

/// Runs `program` on the live state: every `get` is fresh, and every write is seen at once.
///
/// `modify` is atomic. A `put` fails with [`Conflict`](agent_op::Failure::Conflict) if another has
/// written since the `get` before it. Writes that were made stay, however the run ends.
pub async fn run_with_stm<S, A>(
    interpreter: &Interpreter,
    shared: &SharedState<S>,
    program: Op<S, A>,
) -> Report<A>
where
    S: Clone + Send + Sync + 'static,
    A: Send + 'static,
{
    interpreter.run_over(program, Access::new(shared)).await
}

/// Like [`run_with_stm`], but the run holds the state's lock, so every other writer waits for it.
///
/// Readers don't wait, and see each write as it is made. The lock is released however the run
/// ends. Waiting for it is part of the run: that counts toward the deadline, and can be cancelled.
///
/// Only the program may write. One of its tools that tries to, directly or through a run of its
/// own, gets [`WriteError::WouldDeadlock`](crate::WriteError::WouldDeadlock).
pub async fn run_pessimistic<S, A>(
    interpreter: &Interpreter,
    shared: &SharedState<S>,
    program: Op<S, A>,
) -> Report<A>
where
    S: Clone + Send + Sync + 'static,
    A: Send + 'static,
{
    let access = Access::new(shared);
    let program = access.lock().and_then(|()| program);
    access.enclose(interpreter.run_over(program, access.clone())).await
}
