//! Coder: the harness that changes a git repository, and commits only what passed its checks.
//!
//! ```no_run
//! use agent_harness::coder::{Coder, Config, preflight};
//! use agent_harness::{Job, run_harness};
//!
//! # async fn run(interpreter: agent_interp::Interpreter) -> Result<(), Box<dyn std::error::Error>> {
//! let config = Config::new("/src/calc", "/var/lib/belay");
//! println!("checks: {:?}", preflight(&config).await?.checks);
//!
//! let job = Job::new("run-1", "anthropic", "Fix the rounding in `divide`.");
//! let report = run_harness(&interpreter, Coder::new(config), job).await;
//! println!("commit: {:?}", report.outcome.into_result()?.delivery.commit);
//! # Ok(())
//! # }
//! ```
//!
//! # Invariants
//!
//! - The user's checkout and index change only by a fast-forward, or by [`Results::apply`].
//! - Trees in the private store hold files byte for byte as they are on disk. Line endings and
//!   filters come into it only at delivery, under the user's own configuration.
//! - No git command outside the sandbox reads a git directory that an agent could write.
//! - Checks see the tree under test, what setup installed, and build caches. Nothing else.
//! - Every phase can be interrupted anywhere and called again.

mod baseline;
mod checkout;
mod commands;
mod config;
mod context;
mod deliver;
mod disk;
mod error;
mod gate;
mod git;
mod index;
mod init;
mod plan;
mod pool;
mod prompt;
mod record;
mod results;
mod script;
mod store;
mod tree;
mod workspace;

use agent_op::Toolbox;
use agent_tools::Secrets;
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

pub use self::config::{Access, Config};
pub use self::context::Context;
pub use self::error::Error;
pub use self::plan::{Hook, Plan, preflight};
use self::record::Record;
pub use self::results::{Applied, Diff, Results};
use self::tree::Id;
use self::workspace::Workspace;
use crate::{Assignment, Before, Delivery, Harness, PhaseError, Verdict, Verified};

/// The coding harness.
#[derive(Clone, Debug)]
pub struct Coder {
    config: Config,
    secrets: Secrets,
}

impl Coder {
    /// A Coder that redacts [`Secrets::from_env`]. Making one touches no file.
    pub fn new(config: Config) -> Self {
        Self { config, secrets: Secrets::from_env() }
    }

    /// Sets what is kept from commands, and redacted from all that a model or a journal sees.
    #[must_use]
    pub fn with_secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// Stores the workspace's files as the attempt's latest.
    async fn save(&self, context: &Context) -> Result<Id, Error> {
        let tree = Workspace::open(&context.site).await?.capture(&context.litter).await?;
        Record::update(&context.record, |record| record.trees.push(tree.clone()))?;
        Ok(tree)
    }
}

#[async_trait]
impl Harness for Coder {
    type Context = Context;

    fn name(&self) -> &str {
        "coder"
    }

    async fn init(&self, assignment: &Assignment) -> Result<Context, PhaseError> {
        Ok(init::begin(self, assignment).await?)
    }

    fn tools(&self, context: &Context) -> Toolbox {
        commands::agent_place(self, &context.site).tools()
    }

    fn system_prompt(&self, context: &Context) -> String {
        prompt::system(context, &self.config.access)
    }

    fn max_retries(&self) -> u32 {
        self.config.retries
    }

    async fn verify(
        &self,
        context: &Context,
        assignment: &Assignment,
    ) -> Result<Verdict, PhaseError> {
        Ok(gate::judge(self, context, assignment).await?)
    }

    async fn commit(
        &self,
        context: &Context,
        work: &Verified,
        assignment: &Assignment,
    ) -> Result<Delivery, PhaseError> {
        let delivery = deliver::once(context, work, assignment).await.map_err(|error| {
            format!(
                "{error}\nThe work passed its checks: `belay apply {}` brings it in.",
                assignment.run
            )
        })?;
        // This also frees an attempt that lost a race just as its init ended.
        pool::release(&context.site.store, &assignment.run);
        Ok(delivery)
    }

    fn commit_is_repeatable(&self) -> bool {
        true
    }

    async fn rollback(&self, context: &Context, _: &Assignment) -> Result<(), PhaseError> {
        // If the attempt can't be saved, the workspace stays held, and with it the files.
        if context.site.lease.is_held() {
            self.save(context).await?;
            context.site.lease.release();
        }
        Ok(())
    }

    fn approval(&self, before: Before<'_, Context>) -> Option<String> {
        let what = match before {
            Before::Init => "the repository's setup and checks",
            Before::Verify(_) => "the checks on the agent's code",
            Before::Commit(..) => return None,
        };
        let why = self.config.access.sandbox.then(agent_tools::probe)?.err()?;
        Some(format!("Run {what} unconfined? ({why})"))
    }

    async fn snapshot(&self, context: &Context, _: &Assignment) -> Result<Value, PhaseError> {
        Ok(serde_json::to_value(self.save(context).await?)?)
    }

    async fn fork(
        &self,
        parent: &Context,
        snapshot: &Value,
        assignment: &Assignment,
    ) -> Result<Context, PhaseError> {
        Ok(init::fork(self, parent, &Id::deserialize(snapshot)?, assignment).await?)
    }
}
