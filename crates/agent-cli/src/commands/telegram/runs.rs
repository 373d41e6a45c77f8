//! What the bot's runs are: those of `belay code`, or of `belay harness`.

use std::path::{Path, PathBuf};

use agent_harness::Delivery;
use agent_harness::recipe::Recipe;
use agent_journal::{NewRun, Run, RunInfo};
use agent_telegram::{Limits, Runner, RunnerError, Sitting, Standing};
use anyhow::{Context, ensure};
use async_trait::async_trait;

use crate::config::values::{Timeout, Tokens};
use crate::config::{Config, Layer};
use crate::home::Home;
use crate::result::{Ending, RunResult};
use crate::session::Session;
use crate::spec::{ModelSpec, Spec};

/// Settings and harness files are read for each task, so an edit needs no restart.
pub(super) struct Runs {
    home: Home,
    flags: Layer,
    repositories: Vec<Repository>,
    harness: Option<PathBuf>,
}

pub(super) struct Repository {
    name: String,
    dir: PathBuf,
}

impl Repository {
    /// The repository in a canonical folder, named after it.
    pub(super) fn at(dir: PathBuf) -> Self {
        Self { name: dir.file_name().unwrap_or(dir.as_os_str()).display().to_string(), dir }
    }

    /// Reads `DIR` or `NAME=DIR`.
    pub(super) fn read(given: &Path) -> anyhow::Result<Self> {
        let pair = given.to_str().and_then(|text| text.split_once('='));
        match pair.filter(|(name, _)| !name.trim().is_empty() && !given.exists()) {
            Some((name, dir)) => {
                Ok(Self { name: name.trim().to_owned(), dir: folder(dir.as_ref())? })
            }
            None => Ok(Self::at(folder(given)?)),
        }
    }
}

impl Runs {
    /// Refuses now whatever would keep every task in some repository from starting.
    pub(super) async fn check(
        home: &Home,
        flags: Layer,
        repositories: Vec<Repository>,
        harness: Option<PathBuf>,
    ) -> anyhow::Result<Self> {
        let runs = Self { home: home.clone(), flags, repositories, harness };
        for (index, Repository { name, dir }) in runs.repositories.iter().enumerate() {
            ensure!(
                runs.repositories[..index].iter().all(|earlier| earlier.name != *name),
                "two repositories are called {name}; name one with --repo NAME=DIR"
            );
            runs.config(dir)?.warn_of_untrusted();
            runs.spec(dir, "").await.with_context(|| format!("can't take tasks for {name}"))?;
        }
        Ok(runs)
    }

    fn config(&self, dir: &Path) -> anyhow::Result<Config> {
        Config::load(&self.home, dir, self.flags.clone())
    }

    async fn spec(&self, dir: &Path, task: &str) -> anyhow::Result<Spec> {
        let config = self.config(dir)?;
        match &self.harness {
            Some(file) => {
                let mut recipe = Recipe::load(file)?;
                recipe.directory = dir.to_owned();
                Spec::harness(recipe, task.to_owned(), &config)
            }
            None => Spec::code(&self.home, task.to_owned(), &config).await,
        }
    }

    async fn sit(&self, run: Run, sitting: Sitting) -> anyhow::Result<Vec<String>> {
        let Sitting { handle, observer, limits, stopping } = sitting;
        let Limits { budget, time } = limits.unwrap_or_default();
        let session = if stopping {
            Session::offline(&self.home, run)?
        } else {
            let flags = Layer {
                base_url: self.base_url_for(&Spec::load(self.home.store()?, run.id())?),
                budget: budget.cost,
                max_tokens: budget.tokens.map(Tokens),
                timeout: time.map(Timeout),
                ..Layer::default()
            };
            Session::resume(&self.home, run, flags).await?
        };
        Ok(session.drive(handle, true, move |live| observer(live)).await?.1)
    }

    /// `--base-url`, unless the run began with other models, whose keys must not go there.
    fn base_url_for(&self, spec: &Spec) -> Option<String> {
        let url = self.flags.base_url.as_ref()?;
        let models = self.config(&spec.dir).ok()?.models().ok()?;
        let is_served = |model: &ModelSpec| models.iter().any(|served| served.name == model.name);
        spec.models.iter().all(is_served).then(|| url.clone())
    }

    async fn standing(&self, run: &RunInfo) -> anyhow::Result<Standing> {
        let spec = Spec::load(self.home.store()?, &run.id)?;
        let RunResult { status, ending, .. } = RunResult::of(run);
        let Ending { summary, commit, branch, changes, note, .. } = ending;
        let mut delivery = Delivery { commit, branch, changes, note, ..Delivery::default() };
        // The outcome matters more than its diff.
        let diff = spec.diff(&self.home, &run.id).await.unwrap_or_else(|error| {
            delivery.note += &format!("\nThe diff can't be read: {error:#}");
            None
        });
        let limits = Limits { budget: spec.ceilings.budget(), time: Some(spec.ceilings.time) };
        Ok(Standing { status, summary, delivery, diff: diff.unwrap_or_default(), limits })
    }
}

#[async_trait]
impl Runner for Runs {
    fn repositories(&self) -> Vec<String> {
        self.repositories.iter().map(|repository| repository.name.clone()).collect()
    }

    async fn plan(&self, name: &str, task: &str) -> Result<NewRun, RunnerError> {
        let repository = self.repositories.iter().find(|repository| repository.name == name);
        let Repository { dir, .. } = repository.ok_or(format!("{name} is no longer served"))?;
        self.spec(dir, task).await.and_then(|spec| spec.to_new_run()).map_err(with_causes)
    }

    async fn drive(&self, run: Run, sitting: Sitting) -> Result<Vec<String>, RunnerError> {
        self.sit(run, sitting).await.map_err(with_causes)
    }

    async fn look_up(&self, run: &RunInfo) -> Result<Standing, RunnerError> {
        self.standing(run).await.map_err(with_causes)
    }
}

fn folder(given: &Path) -> anyhow::Result<PathBuf> {
    given.canonicalize().with_context(|| format!("can't use --repo {}", given.display()))
}

fn with_causes(error: anyhow::Error) -> RunnerError {
    format!("{error:#}").into()
}
