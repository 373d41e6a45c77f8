//! What can be done with a run's result afterwards, from any process.

mod apply;
mod prune;

use std::path::PathBuf;

use super::error::{Error, Result};
use super::record::Record;
use super::tree::Id;
use super::workspace::Workspace;
use crate::Delivered;

/// The results of Coder's runs, by run id. None of this needs a run's journal.
#[derive(Clone, Debug)]
pub struct Results {
    home: PathBuf,
}

/// What a run changed. It is the model's text, so escape it before showing it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diff {
    /// A unified diff.
    pub patch: String,
    /// A line for each file, and a total.
    pub stat: String,
}

/// What [`Results::apply`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    /// The checkout.
    pub root: PathBuf,
    /// A line for each file of the run's diff, and a total.
    pub stat: String,
    /// Whether the files had the change already, so that none was written.
    pub already: bool,
}

impl Results {
    /// `home` is [`Config::home`](super::Config::home).
    pub fn new(home: impl Into<PathBuf>) -> Self {
        let home = home.into().join("coder");
        Self { home: home.canonicalize().unwrap_or(home) }
    }

    /// The run's verified change or, if there is none, its attempt as far as it got. It is `None`
    /// if the run changed nothing, or is no run of Coder's.
    pub async fn diff(&self, run: &str) -> Result<Option<Diff>, Error> {
        let Some((record, tree)) = self.work(run).await? else { return Ok(None) };
        let (git, start) = (record.context.site.store.git(), &record.context.site.start);
        let patch = git.call("diff-tree -r -p -M").args([start, &tree]).text().await? + "\n";
        Ok(Some(Diff { patch, stat: git.stat(start, &tree).await? }))
    }

    /// Brings the run's [diff](Self::diff) into the files of its checkout, all of it or none, and
    /// merges it with what has changed there since. The index and the branches stay as they are.
    pub async fn apply(&self, run: &str) -> Result<Applied, Error> {
        let (record, tree) =
            self.work(run).await?.ok_or_else(|| Error::NothingToApply(run.into()))?;
        let applied = apply::apply(&record.context.site, &tree).await?;
        if record.verified.is_some() {
            Record::update(&record.context.record, |record| record.applied = true)?;
        }
        Ok(applied)
    }

    /// Whether the run has a verified change that is in no branch and hasn't been applied, so that
    /// removing the run would lose it.
    pub async fn is_undelivered(&self, run: &str) -> Result<bool, Error> {
        Ok(Record::all_in(&Record::folder(&self.home, run)?)?.iter().any(|record| {
            let is_settled = record.delivery.as_ref().is_some_and(|delivery| {
                delivery.branch.is_some() || delivery.status == Delivered::NoChange
            });
            record.verified.is_some() && !record.applied && !is_settled
        }))
    }

    /// Forgets a run, and frees its workspaces. It can't be resumed or forked afterwards.
    pub async fn remove(&self, run: &str) -> Result<(), Error> {
        prune::remove_run(&self.home, run)
    }

    /// Deletes the workspaces that no run holds, and the stored files that no run needs. Gives the
    /// number of workspaces.
    pub async fn prune_workspaces(&self) -> Result<usize, Error> {
        prune::workspaces(&self.home).await
    }

    /// The attempt that was verified, else the first that changed anything, and its tree.
    async fn work(&self, run: &str) -> Result<Option<(Record, Id)>> {
        let mut records = Record::all_in(&Record::folder(&self.home, run)?)?;
        if records.iter().any(|record| record.verified.is_some()) {
            records.retain(|record| record.verified.is_some());
        }
        for record in records {
            let live = match record.verified {
                None => Workspace::peek(&record.context.site, &record.context.litter).await?,
                Some(_) => None,
            };
            let tree = live.unwrap_or_else(|| record.latest().clone());
            if tree != record.context.site.start {
                return Ok(Some((record, tree)));
            }
        }
        Ok(None)
    }
}
