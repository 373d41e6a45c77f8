//! Runs of a harness file. The whole recipe is stored, so a run doesn't need the file again.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use agent_harness::recipe::{Recipe, RecipeHarness};
use agent_journal::RunId;
use agent_tools::Place;

use super::{Program, Spec};
use crate::config::{Config, variable};
use crate::home::Home;

impl Spec {
    /// A run of `recipe`. A config file's `retries` is Coder's, and doesn't beat the recipe's.
    pub(crate) fn harness(
        mut recipe: Recipe,
        task: String,
        config: &Config,
    ) -> anyhow::Result<Self> {
        let retries = config.flags().retries.or(variable("BELAY_RETRIES")?);
        recipe.retries = retries.unwrap_or(recipe.retries);
        Ok(Self::new(Program::Harness(Box::new(recipe)), task, config.one_model()?, config))
    }
}

/// `place` is what the user allows. This does no IO.
pub(crate) fn build(recipe: &Recipe, home: &Home, place: Place) -> RecipeHarness {
    RecipeHarness::new(recipe.clone(), folder(home), place)
}

/// What the run changed in its work. If init didn't finish, there is none.
pub(crate) fn diff(home: &Home, run: &RunId) -> io::Result<Option<String>> {
    match RecipeHarness::diff(&folder(home), run.as_str(), 0) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        diff => diff.map(|diff| Some(diff).filter(|diff| !diff.is_empty())),
    }
}

/// Whether what the run's init kept may be the only backup of a damaged target.
pub(crate) fn holds_needed_backup(home: &Home, run: &RunId) -> io::Result<bool> {
    RecipeHarness::holds_needed_backup(&folder(home), run.as_str())
}

/// Removes the work and the backups of a run, if it has any.
pub(crate) fn remove(home: &Home, run: &RunId) -> io::Result<()> {
    RecipeHarness::remove(&folder(home), run.as_str())
}

fn folder(home: &Home) -> PathBuf {
    home.folder().join("harness")
}
