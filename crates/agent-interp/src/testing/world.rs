//! The delays and faults of one seed.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use agent_op::{
    Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest, Policy, Provider, Response, Sink,
    Spend, Tool, ToolError, ToolSpec,
};
use async_trait::async_trait;
use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::sleep;

use crate::Interpreter;

const USUAL_MILLIS: u64 = 2_000;
const SLOW_MILLIS: u64 = 120_000;

/// The outside world under one seed of a [`Simulation`](super::Simulation).
#[derive(Clone, Debug)]
pub struct World {
    seed: u64,
    fault_rate: f64,
    rng: Arc<Mutex<Rng>>,
    billed: Arc<Mutex<Spend>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Rejected,
    Broken,
    NoUsage,
    Slow,
}

impl World {
    pub(super) fn new(seed: u64, fault_rate: f64) -> Self {
        let rng = Arc::new(Mutex::new(Rng::with_seed(seed)));
        Self { seed, fault_rate, rng, billed: Arc::default() }
    }

    /// The seed, from which a test can derive its own inputs.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Puts this world between `interpreter` and its provider and tools.
    ///
    /// Each call takes up to two virtual seconds. A fault makes it take up to two minutes, or
    /// makes a tool fail without running, or makes a model's server refuse it for now, break off
    /// after billing it, or leave out the usage.
    pub fn simulate(&self, mut interpreter: Interpreter) -> Interpreter {
        interpreter.provider = Arc::new(Unreliable(self.clone(), interpreter.provider));
        let world = self.clone();
        interpreter.tool_wrapper =
            Some(Arc::new(move |tool| Arc::new(Unreliable(world.clone(), tool))));
        interpreter.calendar = || SystemTime::UNIX_EPOCH;
        interpreter
    }

    /// What the provider would really charge. It bills a call in full as soon as it accepts it,
    /// whether or not the run ever learns the amount.
    pub fn billed(&self) -> Spend {
        *self.billed.lock()
    }

    fn fate(&self) -> (Duration, Option<Fault>) {
        let mut rng = self.rng.lock();
        let faults = [Fault::Rejected, Fault::Broken, Fault::NoUsage, Fault::Slow];
        let fault = (rng.f64() < self.fault_rate).then(|| rng.choice(faults)).flatten();
        let longest = if fault == Some(Fault::Slow) { SLOW_MILLIS } else { USUAL_MILLIS };
        (Duration::from_millis(rng.u64(1..=longest)), fault)
    }
}

struct Unreliable<T>(World, T);

#[async_trait]
impl Provider for Unreliable<Arc<dyn Provider>> {
    fn describe(&self, model: &Model) -> ModelInfo {
        self.1.describe(model)
    }

    async fn complete(&self, request: &ModelRequest, text: &Sink) -> Result<Response, ModelError> {
        let (delay, fault) = self.0.fate();
        let reply = match fault {
            Some(Fault::Rejected) => {
                Err(ModelError::new(ModelErrorKind::RateLimit, "simulated 429"))
            }
            _ => self.1.complete(request, text).await,
        };
        if let Ok(Response { usage: Some(usage), .. }) = &reply {
            let price = self.describe(&request.model).price;
            *self.0.billed.lock() += Spend::of(usage, price.as_ref());
        }
        sleep(delay).await;
        match fault {
            Some(Fault::Broken) => {
                Err(ModelError::new(ModelErrorKind::BrokenStream, "simulated break"))
            }
            Some(Fault::NoUsage) => reply.map(|reply| Response { usage: None, ..reply }),
            _ => reply,
        }
    }
}

#[async_trait]
impl Tool for Unreliable<Arc<dyn Tool>> {
    fn spec(&self) -> &ToolSpec {
        self.1.spec()
    }

    fn policy(&self) -> Policy {
        self.1.policy()
    }

    async fn call(&self, args: &Value, progress: &Sink) -> Result<Value, ToolError> {
        let (delay, fault) = self.0.fate();
        let result = match fault {
            Some(Fault::Rejected) => Err(ToolError::failed("simulated failure")),
            _ => self.1.call(args, progress).await,
        };
        sleep(delay).await;
        result
    }
}
