//! Running one test under many seeds.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::World;
use crate::machine::panic_message;

/// A run that is still going after this much virtual time is taken to be stuck.
const HORIZON: Duration = Duration::from_secs(30 * 24 * 3600);

/// Runs a test once for each seed, on a virtual clock, so that waits take no real time.
///
/// The seed decides how long each call takes, and so their order of completion, and which calls
/// meet a fault. The same seed always gives the same run.
///
/// ```
/// use agent_interp::Interpreter;
/// use agent_interp::testing::{ScriptedModel, Simulation};
/// use agent_op::{Budget, Response, Usd, infer, par};
///
/// let outcome = Simulation::new(0..100).check(async |world| {
///     let model = ScriptedModel::from_fn(|_| Ok(Response::says("Bowline.")));
///     let interpreter = Interpreter::parallel(model).with_budget(Budget::cost(Usd::cents(5)));
///     let program = par((0..8).map(|_| infer("scripted", "Name a knot.")));
///     let _report = world.simulate(interpreter).run(program, ()).await;
///     assert!(world.billed().cost <= Usd::cents(5));
/// });
/// assert_eq!(outcome, Ok(()));
/// ```
#[derive(Clone, Debug)]
pub struct Simulation {
    seeds: Range<u64>,
    fault_rate: f64,
}

/// The first seed under which a test panicked or got stuck.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("seed {seed} failed: {message}; run it alone with Simulation::new({seed}..{})", seed + 1)]
pub struct FailedSeed {
    /// The seed.
    pub seed: u64,
    /// What the panic said.
    pub message: String,
}

impl Simulation {
    /// A simulation of these seeds, in which one call in five meets a fault.
    pub fn new(seeds: Range<u64>) -> Self {
        Self { seeds, fault_rate: 0.2 }
    }

    /// Sets the share of calls that meet a fault, from 0 to 1. See [`World::simulate`].
    pub fn with_fault_rate(self, fault_rate: f64) -> Self {
        Self { fault_rate, ..self }
    }

    /// Runs `test` under each seed, until one fails.
    ///
    /// # Panics
    ///
    /// If it is called inside a tokio runtime, since it makes its own. Use a plain `#[test]`.
    pub fn check(&self, test: impl AsyncFn(World)) -> Result<(), FailedSeed> {
        self.seeds.clone().try_for_each(|seed| {
            let failed = |message| FailedSeed { seed, message };
            let mut builder = tokio::runtime::Builder::new_current_thread();
            let runtime = builder.enable_time().start_paused(true).build();
            let runtime = runtime.map_err(|error| failed(error.to_string()))?;
            let world = World::new(seed, self.fault_rate);
            let run = async { tokio::time::timeout(HORIZON, test(world)).await };
            catch_unwind(AssertUnwindSafe(|| runtime.block_on(run)))
                .map_err(|panic| failed(panic_message(&*panic)))?
                .map_err(|_| failed("it was still waiting after 30 virtual days".to_owned()))
        })
    }
}
