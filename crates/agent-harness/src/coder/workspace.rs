//! The folder where an agent works and the checks run.
//!
//! It passes back and forth between the two. The agent may leave anything in it; before the checks
//! get it, all is put aside but the tree under test and what is [kept](kept).

mod checking;
mod history;
mod kept;
mod strays;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub(super) use self::checking::Round;
use self::kept::Kept;
use super::context::Site;
use super::disk::{self, Lock};
use super::error::{At, Error, Result};
use super::index::{self, Index};
use super::script;
use super::tree::Id;

pub(super) struct Workspace<'a> {
    pub(super) site: &'a Site,
    root: PathBuf,
    index: Index,
    lock: Lock,
    state: State,
}

/// What outlasts a phase, and a run.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    /// The agent's tree, while the checks have the workspace.
    checking: Option<Id>,
    /// What was moved aside meanwhile, in the order of its numbered names there.
    aside: Vec<String>,
    kept: Kept,
    history: history::History,
}

impl<'a> Workspace<'a> {
    /// Waits until no other phase, and no git of a dead process, is using the workspace.
    pub(super) async fn open(site: &'a Site) -> Result<Self> {
        Self::locked(site, Lock::take(&Self::lock_file(site)?).await?)
    }

    /// The agent's files as they are now, unless a phase is using the workspace.
    pub(super) async fn peek(site: &'a Site, litter: &[PathBuf]) -> Result<Option<Id>> {
        let Ok(file) = Self::lock_file(site) else { return Ok(None) };
        let Some(lock) = Lock::try_take(&file)? else { return Ok(None) };
        Self::locked(site, lock)?.capture(litter).await.map(Some)
    }

    fn lock_file(site: &Site) -> Result<PathBuf> {
        match site.lease.is_held() {
            true => Ok(site.lease.folder.join("lock")),
            false => Err(Error::Gone(site.lease.folder.clone())),
        }
    }

    fn locked(site: &'a Site, lock: Lock) -> Result<Self> {
        let (folder, root) = (&site.lease.folder, site.root());
        let index = Index::open(&site.store, &root, &folder.join("index"), &lock)?;
        let state = disk::load(&folder.join("state"))?.unwrap_or_default();
        Ok(Self { site, root, index, lock, state })
    }

    /// Opens a workspace that was just leased, and makes it hold `tree`.
    pub(super) async fn fill(site: &'a Site, tree: &Id) -> Result<Self> {
        let mut workspace = Self::open(site).await?;
        workspace.discard(&["temp", "aside"]).await?;
        if workspace.begin_with(tree).await.is_err() {
            // Whatever an earlier run did to it, a workspace is only a cache.
            workspace.discard(&["files", "index", "objects"]).await?;
            workspace.state = State::default();
            workspace.begin_with(tree).await?;
        }
        Ok(workspace)
    }

    async fn begin_with(&mut self, tree: &Id) -> Result<()> {
        (self.state.checking, self.state.aside) = (None, Vec::new());
        fs::create_dir_all(&self.root).at(&self.root)?;
        self.state.kept = self.state.kept.clone().intact(self.site, &self.lock).await;
        self.state.history.begin(self.site).await?;
        self.reset(tree).await
    }

    /// Stores the agent's work: the files of the start, and new ones that are neither ignored nor
    /// litter.
    pub(super) async fn capture(&self, litter: &[PathBuf]) -> Result<Id> {
        if let Some(tree) = &self.state.checking {
            return Ok(tree.clone());
        }
        self.index.git().call("read-tree --reset").arg(&self.site.start).run().await?;
        let mut strays = self.strays().await?;
        strays.retain(|path| !litter.contains(path));
        let mut stale = self.index.touched().await?;
        stale.extend(strays::worth_committing(&self.root, strays, self.index.git()).await?);
        for path in &stale {
            self.freshen(path);
        }
        self.index.record(stale, Vec::new()).await
    }

    /// Build tools go by time, and would miss a file that was moved or copied in with an old one.
    fn freshen(&self, path: &Path) {
        let file = self.root.join(path);
        if index::is_storable(&self.root, path) && !file.is_symlink() {
            let _ = File::open(file).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }

    /// What the checks have left that `task` doesn't ask for.
    pub(super) async fn litter(&self, task: &str) -> Result<Vec<PathBuf>> {
        let is_litter = |path: &PathBuf| {
            let on_disk = self.root.join(path);
            let is_empty = on_disk.is_dir() && disk::children(&on_disk).is_empty();
            !is_empty && path.to_str().is_some_and(|path| !script::mentions(task, path))
        };
        Ok(self.strays().await?.into_iter().filter(is_litter).collect())
    }

    /// Leaves `tree`, what is kept, and a new `.git` in which `tree` is staged.
    pub(super) async fn reset(&mut self, tree: &Id) -> Result<()> {
        self.index.check_out(tree).await?;
        let (root, strays) = (self.root.clone(), self.strays().await?);
        let sweep = move || strays.iter().try_for_each(|stray| disk::remove(&root.join(stray)));
        self.lock.blocking(sweep).await?;
        // Git keeps no empty folder.
        for folder in self.site.nested.iter().chain([&self.site.checkout.prefix]) {
            if !folder.ancestors().any(|above| self.root.join(above).is_symlink()) {
                let _ = fs::create_dir_all(self.root.join(folder));
            }
        }
        self.state.history.furnish(self.site, tree).await?;
        self.save()
    }

    /// The outermost paths that are neither in the index nor kept.
    async fn strays(&self) -> Result<Vec<PathBuf>> {
        let (root, files) = (self.root.clone(), self.index.files().await?);
        let kept =
            self.state.kept.paths().chain(self.site.keep.iter().cloned()).collect::<Vec<_>>();
        Ok(self.lock.blocking(move || strays::find(&root, &files, &kept)).await)
    }

    /// Removes parts of the lease's folder.
    async fn discard(&self, names: &[&str]) -> Result<()> {
        let paths: Vec<_> = names.iter().map(|name| self.site.lease.folder.join(name)).collect();
        self.lock.blocking(move || paths.iter().try_for_each(|path| disk::remove(path))).await
    }

    fn save(&self) -> Result<()> {
        disk::save(&self.site.lease.folder.join("state"), &self.state)
    }
}
