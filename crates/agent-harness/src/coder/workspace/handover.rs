//! Passing the workspace from the agent to the checks, and back.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Workspace, strays};
use crate::coder::disk;
use crate::coder::error::Result;
use crate::coder::tree::Id;

impl Workspace<'_> {
    /// Takes the workspace from the agent, whose work is `tree`. Gives the paths that the agent
    /// made and the checks won't see, less plain litter.
    pub(in crate::coder) async fn take_over(&mut self, tree: &Id) -> Result<Vec<PathBuf>> {
        let installed: HashSet<_> = self.state.kept.installed_paths().collect();
        if self.state.checking.is_none() {
            self.discard(&["aside"]).await?;
            self.check_seals().await;
            let strays = self.strays().await?;
            let names = strays.iter().filter_map(|path| path.to_str());
            self.state.aside = names.chain([".git"]).map(Into::into).collect();
            self.state.checking = Some(tree.clone());
            self.save()?;
            disk::private_folder(&self.aside_folder())?;
            for (path, aside) in self.aside() {
                // What can't be moved is removed by the reset.
                let _ = fs::rename(self.root.join(path), aside);
            }
        }
        self.reset(tree).await?;
        let is_notable = |(path, aside): &(PathBuf, PathBuf)| {
            let is_empty = disk::is_empty_folder(aside);
            let is_edited_dependency = installed.contains(path) && aside.is_dir();
            is_edited_dependency
                || !(is_empty || installed.contains(path) || strays::is_litter(path, aside))
        };
        Ok(self.aside().filter(is_notable).map(|(path, _)| path).collect())
    }

    /// Gives the workspace to the agent, with `tree` and whatever of its own was moved aside.
    pub(in crate::coder) async fn hand_over(&mut self, tree: &Id) -> Result<()> {
        self.keep_caches().await?;
        let has_own_git =
            self.aside().any(|(path, aside)| path == Path::new(".git") && aside.is_dir());
        if has_own_git {
            self.sweep(tree).await?
        } else {
            self.reset(tree).await?
        }
        for (path, aside) in self.aside().filter(|(_, aside)| disk::exists(aside)) {
            let path = self.root.join(path);
            if path == self.root.join(".git") {
                disk::remove(&path)?;
            }
            if !disk::exists(&path) {
                let _ = fs::rename(aside, path);
            }
        }
        (self.state.checking, self.state.aside, self.known) = Default::default();
        self.save()
    }

    fn aside_folder(&self) -> PathBuf {
        self.site.lease.folder.join("aside")
    }

    /// Each path that was moved aside, and where it is now.
    fn aside(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let numbered = self.state.aside.iter().enumerate();
        numbered.map(|(number, path)| (path.into(), self.aside_folder().join(number.to_string())))
    }
}
