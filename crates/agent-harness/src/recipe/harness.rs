//! The harness that runs a recipe, and what it offers beside its phases.

use std::io;
use std::path::{Path, PathBuf};

use agent_tools::Place;
use serde::{Deserialize, Serialize};

use super::scratch::Scratch;
use super::tree::Tree;
use super::{Recipe, changes};
use crate::{Assignment, Harness, PhaseError, Verdict, removal};

/// Runs a [`Recipe`].
#[derive(Clone, Debug)]
pub struct RecipeHarness {
    pub(super) recipe: Recipe,
    pub(super) home: PathBuf,
    pub(super) bounds: Place,
}

/// What a recipe's init found out, and where it keeps its files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecipeContext {
    pub(super) scratch: Scratch,
    /// What init printed.
    pub(super) text: String,
    /// Whether this machine has no sandbox, so that a person is asked before what needs one.
    pub(super) unconfined: bool,
}

impl RecipeHarness {
    /// A harness that keeps each run's files in `home/RUN`. It touches no file yet.
    ///
    /// `bounds` is what the agent's tools and the sandboxed commands may reach beyond their own
    /// folders. Its root is ignored, and [`Place::new`] allows nothing.
    pub fn new(recipe: Recipe, home: impl Into<PathBuf>, mut bounds: Place) -> Self {
        let home = home.into();
        // The target may lie where the sandbox shows system files, as under `/etc` or `/opt`.
        let holds_toolchains =
            std::env::home_dir().is_some_and(|h| h.starts_with(&recipe.directory));
        bounds.hidden.extend((!holds_toolchains).then(|| recipe.directory.clone()));
        bounds.hidden.push(home.clone());
        Self { recipe, home, bounds: Place { workdir: PathBuf::new(), writable: false, ..bounds } }
    }

    /// A unified diff from what init left to an attempt's work.
    pub fn diff(home: &Path, run: &str, attempt: u32) -> io::Result<String> {
        let scratch = Scratch::of(home, run, attempt)?;
        changes::diff(&scratch.first()?, &scratch.last()?, usize::MAX)
    }

    /// Whether a run's commit began, neither it nor a rollback command succeeded, and init kept
    /// something. That may be the only backup of a damaged target.
    pub fn holds_needed_backup(home: &Path, run: &str) -> io::Result<bool> {
        Ok(Scratch::all_of(home, run)?.iter().any(Scratch::is_needed))
    }

    /// Removes all that is kept of a run, its backups too. It may have nothing.
    pub fn remove(home: &Path, run: &str) -> io::Result<()> {
        removal::remove(&Scratch::of_run(home, run)?)
    }

    /// Runs init, verify and rollback, with the files in `work` standing in for the agent's.
    /// It needs no model, and never commits. When `stop` is ready, verify is cut short.
    pub async fn rehearse(
        &self,
        work: &Path,
        assignment: &Assignment,
        stop: impl Future<Output = ()>,
    ) -> Result<(RecipeContext, Verdict), PhaseError> {
        let files = Tree::read(work)?;
        if let Some(complaint) = files.complaint() {
            return Err(
                format!("{} holds more than plain files:\n{complaint}", work.display()).into()
            );
        }
        let remove = || Self::remove(&self.home, &assignment.run);
        let context = self.init(assignment).await.inspect_err(|_| _ = remove())?;
        // Nobody is asked, so nothing that needs a sandbox may run without one.
        let context = RecipeContext { unconfined: false, ..context };
        let verdict = match files.copy_to(&context.scratch.work()) {
            Ok(()) => tokio::select! {
                biased;
                () = stop => Err("the trial was interrupted, and rolled back".into()),
                verdict = self.verify(&context, assignment) => verdict,
            },
            Err(error) => Err(error.into()),
        };
        self.rollback(&context, assignment).await?;
        remove()?;
        Ok((context, verdict?))
    }
}
