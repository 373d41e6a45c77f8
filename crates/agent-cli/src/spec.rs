//! The description of a run that is stored with it.
//!
//! Invariant: a [`Spec`] is enough to build the run's program again, in any process and with no
//! IO, and its stored form holds no secret.

pub(crate) mod code;
pub(crate) mod harness;
mod model;
mod program;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use agent_journal::{NewRun, RunId, Store};
use agent_op::{Budget, Usd};
use agent_tools::{Place, Secrets};
use anyhow::Context;
use serde::{Deserialize, Serialize};

pub(crate) use self::model::{ModelSpec, client};
pub(crate) use self::program::{Program, Wiring};
use crate::config::values::{Timeout, Tokens};
use crate::config::{Config, Layer, SandboxTable};
use crate::home::Home;

/// Its JSON form is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Spec {
    pub(crate) program: Program,
    /// The store keeps this apart from the rest.
    #[serde(skip)]
    pub(crate) task: String,
    /// The folder that the run was started in.
    pub(crate) dir: PathBuf,
    /// One for each attempt; never empty.
    pub(crate) models: Vec<ModelSpec>,
    pub(crate) ceilings: Ceilings,
    pub(crate) sandbox: Sandbox,
    /// Whether a harness began in a working sandbox, and so asks for no approval of its phases.
    pub(crate) began_confined: bool,
    /// The names of its MCP servers. Their settings may hold secrets, so they are read anew.
    pub(crate) mcp: Vec<String>,
}

/// The totals at which a run is suspended.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Ceilings {
    pub(crate) cost: Usd,
    pub(crate) tokens: u64,
    pub(crate) time: Duration,
}

/// How far the sandbox is loosened. The default is not at all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sandbox {
    pub(crate) disabled: bool,
    pub(crate) network: bool,
    pub(crate) read: Vec<PathBuf>,
    pub(crate) write: Vec<PathBuf>,
    pub(crate) env: Vec<String>,
}

impl Spec {
    /// A run of `program`, with the folder, ceilings, sandbox and MCP servers of `config`.
    pub(crate) fn new(
        program: Program,
        task: String,
        models: Vec<ModelSpec>,
        config: &Config,
    ) -> Self {
        let (ceilings, sandbox) = (config.ceilings(), config.sandbox());
        let mcp = config.mcp().into_keys().collect();
        // The probe would be a third of the cost of a short `belay run`, which has no phases.
        let has_phases = !matches!(program, Program::Run { .. });
        let began_confined = has_phases && !sandbox.disabled && agent_tools::probe().is_ok();
        let dir = config.dir.clone();
        Self { program, task, dir, models, ceilings, sandbox, began_confined, mcp }
    }

    /// The spec of a stored run.
    pub(crate) fn load(store: &Store, id: &RunId) -> anyhow::Result<Self> {
        let spec: Self = serde_json::from_value(store.setup(id)?)
            .with_context(|| format!("run {id} was set up by another version or program"))?;
        Ok(Self { task: store.info(id)?.task, ..spec })
    }

    /// What [`Store::create`] takes.
    pub(crate) fn to_new_run(&self) -> anyhow::Result<NewRun> {
        let setup = serde_json::to_value(self).context("can't store the run's settings")?;
        Ok(NewRun { setup, ..NewRun::new(self.program.kind(), &self.task) })
    }

    /// Takes the new totals and the further permissions that `flags` give.
    pub(crate) fn amend(&mut self, flags: &Layer) {
        self.ceilings = self.ceilings.with(flags);
        self.sandbox = std::mem::take(&mut self.sandbox).with(&flags.sandbox);
    }

    /// The models' names, each once.
    pub(crate) fn model_names(&self) -> String {
        let mut seen = HashSet::new();
        let names = self.models.iter().map(|model| model.name.as_str());
        Vec::from_iter(names.filter(|name| seen.insert(*name))).join(", ")
    }

    /// Whether any model's calls count against the budget.
    pub(crate) fn is_priced(&self) -> bool {
        self.models.iter().any(ModelSpec::is_priced)
    }

    /// The bounds of the run's tools, as a read-only place in its folder.
    pub(crate) fn place(&self, home: &Home, secrets: Secrets) -> Place {
        let Sandbox { disabled, network, read, write, env } = self.sandbox.clone();
        let usual = Place::new(&self.dir);
        // At four bytes a token, one result may take an eighth of the smallest window.
        let window = self.models.iter().filter_map(|model| model.context_window).min();
        let share = window.and_then(|tokens| usize::try_from(tokens / 2).ok());
        Place {
            hidden: [home.folder()].into_iter().chain(home.config_file()).map(Into::into).collect(),
            output_limit: share.unwrap_or(usize::MAX).clamp(1000, usual.output_limit),
            sandbox: !disabled,
            also_read: read,
            also_write: write,
            pass_env: env,
            network,
            secrets,
            ..usual
        }
    }
}

impl Ceilings {
    /// These ceilings, with those that `layer` sets in their place.
    pub(crate) fn with(self, layer: &Layer) -> Self {
        Self {
            cost: layer.budget.unwrap_or(self.cost),
            tokens: layer.max_tokens.map_or(self.tokens, |Tokens(count)| count),
            time: layer.timeout.map_or(self.time, |Timeout(time)| time),
        }
    }

    pub(crate) fn budget(self) -> Budget {
        Budget { cost: Some(self.cost), tokens: Some(self.tokens) }
    }
}

impl Sandbox {
    /// With `table`'s switches in place of these, and its lists added.
    pub(crate) fn with(self, table: &SandboxTable) -> Self {
        Self {
            disabled: table.enabled.map_or(self.disabled, |enabled| !enabled),
            network: table.allow_network.unwrap_or(self.network),
            read: union(self.read, &table.allow_read),
            write: union(self.write, &table.allow_write),
            env: union(self.env, &table.allow_env),
        }
    }
}

fn union<T: Clone + PartialEq>(mut all: Vec<T>, more: &[T]) -> Vec<T> {
    all.retain(|item| !more.contains(item));
    all.extend_from_slice(more);
    all
}
