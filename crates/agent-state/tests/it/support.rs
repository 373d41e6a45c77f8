//! Programs that let a test decide when things happen.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, Outcome, Report};
use agent_op::{Effect, Op, Response, effect, modify};
use agent_state::{SharedState, run_pessimistic};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

pub(crate) fn interpreter() -> Interpreter {
    Interpreter::parallel(ScriptedModel::from_fn(|_| Ok(Response::says("Bowline."))))
}

pub(crate) fn add(amount: u32) -> Op<u32, ()> {
    modify(move |count: &mut u32| *count += amount)
}

/// Runs `action` as a call of the run, each time that the program comes to it.
pub(crate) fn inside<S, T, F>(action: impl Fn() -> F + Send + Sync + 'static) -> Op<S, T>
where
    T: serde::Serialize + serde::de::DeserializeOwned + Send + 'static,
    F: Future<Output = T> + Send,
{
    effect("action", Effect::Repeatable, move |_| {
        let action = action();
        async { Ok(action.await) }
    })
}

/// On a paused clock, whether `future` is still waiting when nothing else can happen.
pub(crate) async fn is_stuck(future: impl Future) -> bool {
    tokio::time::timeout(Duration::from_secs(3600), future).await.is_err()
}

/// Counts calls. Clones share the count.
#[derive(Clone, Default)]
pub(crate) struct Counter(Arc<AtomicU32>);

impl Counter {
    /// Gives 1 the first time.
    pub(crate) fn next(&self) -> u32 {
        self.0.fetch_add(1, Ordering::SeqCst) + 1
    }

    pub(crate) fn count(&self) -> u32 {
        self.0.load(Ordering::SeqCst)
    }
}

/// A pessimistic run that has added 100, and now keeps the lock.
pub(crate) struct Holding {
    pub(crate) run: JoinHandle<Report<()>>,
    go_on: Arc<Notify>,
}

impl Holding {
    pub(crate) async fn start(shared: &SharedState<u32>) -> Self {
        Self::start_then(interpreter(), shared, agent_op::pure(())).await
    }

    /// The run goes on with `rest` when it is released.
    pub(crate) async fn start_then(
        interpreter: Interpreter,
        shared: &SharedState<u32>,
        rest: Op<u32, ()>,
    ) -> Self {
        let (go_on, before) = (Arc::new(Notify::new()), *shared.read());
        let signal = Arc::clone(&go_on);
        let pause = inside(move || Arc::clone(&signal).notified_owned());
        let program = add(100).and_then(|()| pause).and_then(|()| rest);
        let state = shared.clone();
        let run = tokio::spawn(async move { run_pessimistic(&interpreter, &state, program).await });
        shared.wait_for(|count| *count == before + 100).await;
        Self { run, go_on }
    }

    pub(crate) async fn release(self) -> Outcome<()> {
        self.go_on.notify_one();
        self.run.await.expect("a run doesn't panic").outcome
    }
}
