//! Running over a state that the user keeps.

use std::sync::Arc;

use agent_interp::{Interpreter, Report, StateStore, Version};
use agent_op::{Failure, Op, Opaque, Update};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};

/// Runs `program` over a state that you keep: in a file, a database row or a lock of your own.
///
/// Each callback is given a clone of `place`, which says where the state is.
///
/// `on_get` gives the state. `on_change` must, as one atomic step, load the state, call
/// [`Change::apply`] on it and store it. Then no update is lost: `modify` is atomic, and a stale
/// `put` fails with [`Failure::Conflict`]. Cancelling the run may drop either future.
///
/// ```
/// use std::sync::Arc;
///
/// use agent_interp::Interpreter;
/// use agent_interp::testing::ScriptedModel;
/// use agent_op::modify;
/// use agent_state::{Versioned, run_with_state_callbacks};
/// use tokio::sync::Mutex;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let interpreter = Interpreter::parallel(ScriptedModel::new([]));
/// let count = Mutex::new(Versioned::new(41));
/// let report = run_with_state_callbacks(
///     &interpreter,
///     Arc::new(count),
///     |count| async move { Ok(count.lock().await.clone()) },
///     |count, change| async move { change.apply(&mut *count.lock().await) },
///     modify(|count: &mut u32| *count + 1),
/// );
/// assert_eq!(report.await.outcome.into_result(), Ok(42));
/// # }
/// ```
pub async fn run_with_state_callbacks<P, S, A, Got, Changed>(
    interpreter: &Interpreter,
    place: P,
    on_get: impl Fn(P) -> Got + Send + Sync + 'static,
    on_change: impl Fn(P, Change<S>) -> Changed + Send + Sync + 'static,
    program: Op<S, A>,
) -> Report<A>
where
    P: Clone + Send + Sync + 'static,
    S: Clone + Send + 'static,
    A: Send + 'static,
    Got: Future<Output = Result<Versioned<S>, Failure>> + Send,
    Changed: Future<Output = Result<Applied, Failure>> + Send,
{
    interpreter.run_over(program, Arc::new(Callbacks { place, on_get, on_change })).await
}

/// A state with the count of writes to it, by which a stale `put` is known. Store both.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versioned<S> {
    /// The state.
    pub value: S,
    /// Anything else that writes to `value` must add 1 to this.
    pub version: Version,
}

impl<S> Versioned<S> {
    /// A state that has not been written to.
    pub fn new(value: S) -> Self {
        Self { value, version: 0 }
    }
}

/// A program's `put` or `modify`.
pub struct Change<S>(Write<S>);

enum Write<S> {
    Put(S, Option<Version>),
    Modify(Update<S>),
}

/// The result of a [`Change`], to hand back once the state has been stored.
#[derive(Debug)]
pub struct Applied {
    version: Version,
    /// What a `modify` returned.
    result: Option<Opaque>,
}

impl<S: Clone> Change<S> {
    /// Makes the change. After an error or a panic, `state` is as it was.
    pub fn apply(self, state: &mut Versioned<S>) -> Result<Applied, Failure> {
        let (value, result) = match self.0 {
            Write::Put(_, Some(seen)) if seen != state.version => return Err(Failure::Conflict),
            Write::Put(value, _) => (value, None),
            Write::Modify(update) => {
                let mut copy = state.value.clone();
                let result = update(&mut copy);
                (copy, Some(result))
            }
        };
        *state = Versioned { value, version: state.version.wrapping_add(1) };
        Ok(Applied { version: state.version, result })
    }
}

struct Callbacks<P, G, C> {
    place: P,
    on_get: G,
    on_change: C,
}

#[async_trait]
impl<P, S, G, C, Got, Changed> StateStore<S> for Callbacks<P, G, C>
where
    P: Clone + Send + Sync,
    S: Send + 'static,
    G: Fn(P) -> Got + Send + Sync,
    C: Fn(P, Change<S>) -> Changed + Send + Sync,
    Got: Future<Output = Result<Versioned<S>, Failure>> + Send,
    Changed: Future<Output = Result<Applied, Failure>> + Send,
{
    async fn get(&self) -> Result<(S, Version), Failure> {
        let Versioned { value, version } = (self.on_get)(self.place.clone()).await?;
        Ok((value, version))
    }

    async fn put(&self, state: S, seen: Option<Version>) -> Result<Version, Failure> {
        Ok((self.on_change)(self.place.clone(), Change(Write::Put(state, seen))).await?.version)
    }

    async fn modify(&self, update: Update<S>) -> Result<(Opaque, Version), Failure> {
        let applied = (self.on_change)(self.place.clone(), Change(Write::Modify(update))).await?;
        Ok((applied.result.ok_or(Failure::WrongValue)?, applied.version))
    }
}
