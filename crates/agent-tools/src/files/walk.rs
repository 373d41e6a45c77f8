//! Visits the files under a folder that git would not ignore.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_op::ToolError;
use ignore::{DirEntry, WalkBuilder, WalkState};

use super::Files;
use crate::layout::View;

/// Tells work on another thread that nobody waits for it any more. Dropping any clone sets it.
#[derive(Clone, Default)]
pub(crate) struct Cancelled(Arc<AtomicBool>);

impl Cancelled {
    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Drop for Cancelled {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Files {
    /// Calls a visitor, of which each thread has its own, with all under `start` but folders.
    ///
    /// No link is followed, but a command may swap one in meanwhile. So reach each path through a
    /// [`Folder`](super::Folder) before showing anything of it.
    pub(crate) fn walk<V>(&self, start: &Path, visitor: impl Fn() -> V) -> Result<(), ToolError>
    where
        V: FnMut(&Path) + Send,
    {
        start.symlink_metadata().map_err(|error| self.failure(start, &error))?;
        if let Some(rules) = start.ancestors().find_map(endless_rules) {
            let rules = self.name(&rules);
            return Err(ToolError::failed(format!("{rules} is not a regular file")));
        }
        let hidden = self.layout.views.iter().filter(|(_, view)| **view == View::Hidden);
        let hidden: Vec<PathBuf> =
            hidden.map(|(path, _)| path).filter(|path| path.starts_with(start)).cloned().collect();
        // A repository of dotfiles in the home folder tends to ignore everything.
        let home = std::env::home_dir();
        let mut above = start.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
        let in_repository = above.any(|folder| folder.join(".git").exists());

        let mut walk = WalkBuilder::new(start);
        walk.hidden(false).ignore(false).git_global(false);
        walk.parents(in_repository).require_git(in_repository).filter_entry(move |entry| {
            entry.file_name() != ".git"
                && !hidden.iter().any(|path| path == entry.path())
                && !(is_folder(entry) && endless_rules(entry.path()).is_some())
        });
        walk.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if let Some(entry) = entry.ok().filter(|entry| !is_folder(entry)) {
                    visit(entry.path());
                }
                if self.cancelled.is_set() { WalkState::Quit } else { WalkState::Continue }
            })
        });
        Ok(())
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// A file of ignore rules that is a pipe or a device, whose reader would never finish.
fn endless_rules(folder: &Path) -> Option<PathBuf> {
    let mut rules = [".gitignore", ".git/info/exclude"].into_iter().map(|name| folder.join(name));
    rules.find(|path| path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()))
}
