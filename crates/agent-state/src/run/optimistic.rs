//! Running on a private copy of the state, and again if another wrote first.
//!
//! All the attempts are one run of one program, so they share a budget, a deadline and a trace.

mod earlier;
mod limits;
mod reuse;

use std::future::ready;
use std::sync::Arc;

use agent_interp::{Interpreter, Report, Version};
use agent_op::{Event, Failure, Op, attempt, emit, fail, get_trace, program, pure, race};
use parking_lot::Mutex;

use self::reuse::Reuse;
use super::{Access, Versioned, run_with_state_callbacks};
use crate::SharedState;

/// After this many conflicts the run takes the lock, and its next attempt can't meet another.
const CONFLICTS_BEFORE_LOCKING: u32 = 3;

/// Runs the program that `build` makes on a private copy of the state, and publishes all its writes
/// at once if it succeeds. A run that fails, is cancelled or is suspended writes nothing.
///
/// If another has written meanwhile, the program starts again on a fresh copy. After three such
/// conflicts the run takes the lock, so there are four attempts at most. In a retry:
///
/// - A model call that was answered before gets that answer, for nothing.
/// - A call of an [unrepeatable](agent_op::Effect::Unrepeatable) tool that was made before, with
///   the same name and arguments, gets that result. An [`effect`](agent_op::effect) has no
///   arguments, so put in its name whatever tells one from another.
/// - Steering messages are read again from the first, and approvals are asked for again.
///
/// The interpreter's budget and deadline cover all the attempts together, and so does a `limit`
/// that each attempt opens with the same budget. A `timeout` begins anew.
pub async fn run_optimistic<S, A>(
    interpreter: &Interpreter,
    shared: &SharedState<S>,
    build: impl FnMut() -> Op<S, A> + Send + 'static,
) -> Report<A>
where
    S: Clone + Send + Sync + 'static,
    A: Send + 'static,
{
    let access = Access::new(shared);
    let draft = Arc::new(Draft::default());
    let attempts = attempts(&access, Arc::clone(&draft), Reuse::new(interpreter.tools()), build);
    let run = run_with_state_callbacks(
        interpreter,
        draft,
        |draft| ready(draft.with(|state| Ok(state.clone()))),
        |draft, change| ready(draft.with(|state| change.apply(state))),
        attempts,
    );
    access.enclose(run).await
}

fn attempts<S, A>(
    access: &Arc<Access<S>>,
    draft: Arc<Draft<S>>,
    reuse: Reuse,
    mut build: impl FnMut() -> Op<S, A> + Send + 'static,
) -> Op<S, A>
where
    S: Clone + Send + Sync + 'static,
    A: Send + 'static,
{
    let access = Arc::clone(access);
    program(|mut cx| async move {
        let mut conflicts = 0;
        loop {
            if conflicts == CONFLICTS_BEFORE_LOCKING {
                cx.run(access.lock()).await;
            }
            let base = draft.begin(&access.shared);
            let work = reuse.rewrite(build()).and_then({
                let (access, draft) = (Arc::clone(&access), Arc::clone(&draft));
                move |value| commit(&access, &draft, base).map(|()| value)
            });
            // What a branch that fails a race has read, of steering or of the state, is forgotten.
            match cx.run(attempt(race([work]))).await {
                Ok(value) => return value,
                // A conflict between the program's own branches leaves its draft open.
                Err(Failure::Conflict) if draft.is_closed() => conflicts += 1,
                Err(failure) => return cx.run(fail(failure)).await,
            }
            reuse.next_attempt(&cx.run(get_trace()).await);
            cx.run(emit(Event::Note("the shared state changed; starting again".to_owned()))).await;
        }
    })
}

/// Publishes the draft, or fails with a conflict if the state has moved on from `base`.
fn commit<S>(access: &Arc<Access<S>>, draft: &Draft<S>, base: Version) -> Op<S, ()>
where
    S: Clone + Send + Sync + 'static,
{
    // A program that wrote nothing saw one consistent value, and has nothing to lose.
    let Some(changed) = draft.close().filter(|state| state.version != base) else {
        return pure(());
    };
    let value = Arc::new(changed.value);
    access.waiting("commit shared state", move |access| {
        let value = Arc::clone(&value);
        async move { access.replace(value, Some(base)).await.map(drop) }
    })
}

/// An attempt's copy of the state, from its beginning to its commit.
struct Draft<S>(Mutex<Option<Versioned<S>>>);

impl<S: Clone + Send + Sync + 'static> Draft<S> {
    /// Takes a fresh copy, and gives the version that it is of.
    fn begin(&self, shared: &SharedState<S>) -> Version {
        let (value, version) = shared.read_versioned();
        *self.0.lock() = Some(Versioned { value: S::clone(&value), version });
        version
    }

    fn with<T>(&self, f: impl FnOnce(&mut Versioned<S>) -> T) -> T {
        f(self.0.lock().as_mut().expect("only an attempt in progress uses the state"))
    }

    fn close(&self) -> Option<Versioned<S>> {
        self.0.lock().take()
    }

    fn is_closed(&self) -> bool {
        self.0.lock().is_none()
    }
}

impl<S> Default for Draft<S> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}
