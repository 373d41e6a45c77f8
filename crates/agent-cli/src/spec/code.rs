//! Coder, as the command sets it up.

use std::path::PathBuf;

use agent_harness::coder::{self, Access, Coder, preflight};
use agent_op::Op;
use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::{ModelSpec, Program, Spec, Wiring};
use crate::config::Config;
use crate::config::values::{Attempts, Timeout};
use crate::home::Home;
use crate::result::Finished;

/// What the user has said about Coder. `None` and empty lists leave the choice to it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CodeSpec {
    /// Where commands start.
    directory: PathBuf,
    checks: Vec<String>,
    setup: Option<Vec<String>>,
    retries: Option<u32>,
    hook: Option<bool>,
    keep: Vec<PathBuf>,
    check_timeout_secs: Option<u64>,
}

impl Spec {
    /// A run of Coder on `task`, if nothing would stop it from starting. This changes nothing.
    pub(crate) async fn code(home: &Home, task: String, config: &Config) -> anyhow::Result<Self> {
        let code = CodeSpec::of(config);
        preflight(&code.config(home)).await?;
        Ok(Self::new(Program::Code(code), task, attempts(config)?, config))
    }
}

impl CodeSpec {
    pub(crate) fn of(config: &Config) -> Self {
        let checks = config.first(|layer| Some(&layer.checks).filter(|all| !all.is_empty()));
        let timeout = config.first(|layer| layer.check_timeout);
        Self {
            directory: config.folder_of_checks().to_owned(),
            checks: checks.into_iter().flatten().map(|check| check.0.clone()).collect(),
            setup: config.first(|layer| layer.setup.clone()),
            retries: config.first(|layer| layer.retries),
            hook: config.first(|layer| layer.hook),
            keep: config.first(|layer| layer.keep.clone()).unwrap_or_default(),
            check_timeout_secs: timeout.map(|Timeout(time)| time.as_secs().max(1)),
        }
    }

    /// Coder's settings, with its default bounds.
    pub(crate) fn config(&self, home: &Home) -> coder::Config {
        let Self { directory, checks, setup, retries, hook, keep, check_timeout_secs } =
            self.clone();
        let usual = coder::Config::new(directory, home.folder());
        coder::Config {
            retries: retries.unwrap_or(usual.retries),
            hook: hook.unwrap_or(usual.hook),
            check_timeout_secs: check_timeout_secs.unwrap_or(usual.check_timeout_secs),
            checks,
            setup,
            keep,
            ..usual
        }
    }

    pub(super) fn build(&self, spec: &Spec, wiring: Wiring<'_>) -> Op<(), Finished> {
        let place = wiring.place.clone();
        let access = Access {
            sandbox: place.sandbox,
            network: place.network,
            read: place.also_read,
            write: place.also_write,
            env: place.pass_env,
        };
        let output_limit = place.output_limit;
        let config = coder::Config { access, output_limit, ..self.config(wiring.home) };
        spec.lifecycle(Coder::new(config).with_secrets(place.secrets), wiring)
    }
}

/// The model of each attempt. The models take turns.
pub(crate) fn attempts(config: &Config) -> anyhow::Result<Vec<ModelSpec>> {
    let models = config.models()?;
    let flags = config.flags();
    ensure!(
        flags.attempts.is_none_or(|Attempts(count)| count >= flags.model.len()),
        "there are more models than --attempts, so some would never be tried"
    );
    let asked = config.first(|layer| layer.attempts).map_or(models.len(), |Attempts(count)| count);
    Ok(models.iter().cycle().take(asked.max(flags.model.len())).cloned().collect())
}
