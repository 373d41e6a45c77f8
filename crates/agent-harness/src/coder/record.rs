//! What is kept of each attempt, outside the journal, so that its result can be found and used
//! without replaying the run.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::disk;
use super::error::{Error, Result};
use super::tree::Id;
use crate::Delivery;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) context: Context,
    /// The workspace each time that it was saved, oldest first.
    pub(super) trees: Vec<Id>,
    /// The tree that passed the gate.
    pub(super) verified: Option<Id>,
    /// The commit, from before any branch points to it, so that no second one is ever made.
    pub(super) commit: Option<Id>,
    pub(super) delivery: Option<Delivery>,
    /// Whether the user has applied the result.
    pub(super) applied: bool,
}

impl Record {
    /// The folder of a run's records. `home` is Coder's own folder.
    pub(super) fn folder(home: &Path, run: &str) -> Result<PathBuf> {
        let fits = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        match !run.is_empty() && run.chars().all(fits) {
            true => Ok(home.join("runs").join(run)),
            false => Err(Error::BadRunId(run.to_owned())),
        }
    }

    pub(super) fn create(context: &Context, tree: &Id) -> Result<()> {
        let record = Self {
            context: context.clone(),
            trees: vec![tree.clone()],
            verified: None,
            commit: None,
            delivery: None,
            applied: false,
        };
        context.record.parent().map_or(Ok(()), disk::private_folder)?;
        disk::save(&context.record, &record)
    }

    pub(super) fn load(path: &Path) -> Result<Self> {
        disk::load(path)?.ok_or_else(|| Error::Gone(path.to_owned()))
    }

    pub(super) fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let files = disk::children(folder).into_iter();
        let files = files.filter(|file| file.extension().is_some_and(|ending| ending == "json"));
        files.map(|file| Self::load(&file)).collect()
    }

    pub(super) fn update(path: &Path, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut record = Self::load(path)?;
        change(&mut record);
        record.trees.dedup();
        disk::save(path, &record)
    }

    /// The verified tree, or else the last that was saved.
    pub(super) fn latest(&self) -> &Id {
        self.verified.as_ref().or(self.trees.last()).unwrap_or(&self.context.site.start)
    }
}
