//! The folder where an agent works and the checks run.
//!
//! It passes back and forth between the two. The agent may leave anything in it; before the checks
//! get it, all is put aside but the tree under test and what is [kept](kept).

mod checking;
mod handover;
mod history;
mod kept;
mod litter;
mod strays;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use self::kept::Kept;
pub(super) use self::litter::Litter;
use super::context::Site;
use super::disk::{self, Lock};
use super::error::{At, Error, Result};
use super::index::{self, Index};
use super::tree::{Change, Id};

pub(super) struct Workspace<'a> {
    pub(super) site: &'a Site,
    root: PathBuf,
    index: Index,
    lock: Lock,
    state: State,
    known: Known,
}

/// What has been found out about the files since a command last ran. Each look costs a system
/// call for every file, which in a large repository is most of what a phase takes.
#[derive(Default)]
struct Known {
    /// The indexed files are exactly this tree.
    tree: Option<Id>,
    strays: Option<Vec<PathBuf>>,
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
    pub(super) async fn peek(site: &'a Site, litter: &Litter) -> Result<Option<Id>> {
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
        Ok(Self { site, root, index, lock, state, known: Known::default() })
    }

    /// Opens a workspace that was just leased, and makes it hold `tree`.
    pub(super) async fn fill(site: &'a Site, tree: &Id) -> Result<Self> {
        let mut workspace = Self::open(site).await?;
        workspace.discard(&["temp", "aside"]).await?;
        if workspace.begin_with(tree).await.is_err() {
            // Whatever an earlier run did to it, a workspace is only a cache.
            workspace.discard(&["files", "index", "objects"]).await?;
            (workspace.state, workspace.known) = Default::default();
            workspace.begin_with(tree).await?;
        }
        Ok(workspace)
    }

    async fn begin_with(&mut self, tree: &Id) -> Result<()> {
        (self.state.checking, self.state.aside) = (None, Vec::new());
        fs::create_dir_all(&self.root).at(&self.root)?;
        self.check_seals().await;
        self.state.history.begin(self.site).await?;
        self.reset(tree).await
    }

    /// Stores the agent's work: the files of the start, and new ones that are neither ignored nor
    /// litter.
    pub(super) async fn capture(&mut self, litter: &Litter) -> Result<Id> {
        if let Some(tree) = &self.state.checking {
            return Ok(tree.clone());
        }
        // What an earlier capture added may be ignored by now, and what it missed may be back.
        let earlier = self.index.git().changes(&self.site.start, &self.index.tree().await?).await?;
        let (mut added, mut stale) = (Vec::new(), Vec::new());
        for Change { path, old, new } in earlier {
            match (old, new) {
                (None, _) => added.push(path),
                (_, None) => stale.push(path),
                _ => {}
            }
        }
        self.index.forget(added).await?;
        let mut strays = self.strays().await?;
        strays.retain(|path| !litter.covers(path));
        stale.extend(self.index.touched().await?);
        let new = strays::worth_committing(&self.root, strays, self.index.git()).await?;
        stale.extend(new.into_iter().filter(|file| !litter.covers(file)));
        for path in &stale {
            self.freshen(path);
        }
        self.record(stale).await
    }

    /// Gives the tree that the workspace holds. `stale` must name each file that may have changed.
    async fn record(&mut self, stale: Vec<PathBuf>) -> Result<Id> {
        let tree = self.index.record(stale).await?;
        self.known = Known { tree: Some(tree.clone()), strays: None };
        Ok(tree)
    }

    async fn check_out(&mut self, tree: &Id) -> Result<()> {
        if self.known.tree.as_ref() != Some(tree) {
            self.index.check_out(tree).await?;
            self.known = Known { tree: Some(tree.clone()), strays: None };
        }
        Ok(())
    }

    async fn check_seals(&mut self) {
        self.state.kept = self.state.kept.clone().intact(self.site, &self.lock).await;
        self.known.strays = None;
    }

    /// Build tools go by time, and would miss a file that was moved or copied in with an old one.
    fn freshen(&self, path: &Path) {
        let file = self.root.join(path);
        if index::is_storable(&self.root, path) && !file.is_symlink() {
            let _ = File::open(file).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }

    /// Leaves `tree`, what is kept, and a new `.git` in which `tree` is staged.
    pub(super) async fn reset(&mut self, tree: &Id) -> Result<()> {
        self.sweep(tree).await?;
        self.state.history.furnish(self.site, tree).await?;
        self.save()
    }

    async fn sweep(&mut self, tree: &Id) -> Result<()> {
        self.check_out(tree).await?;
        let (root, strays) = (self.root.clone(), self.strays().await?);
        let sweep = move || strays.iter().try_for_each(|stray| disk::remove(&root.join(stray)));
        self.lock.blocking(sweep).await?;
        self.known.strays = Some(Vec::new());
        // Git keeps no empty folder.
        for folder in self.site.nested.iter().chain([&self.site.checkout.prefix]) {
            if !folder.ancestors().any(|above| self.root.join(above).is_symlink()) {
                let _ = fs::create_dir_all(self.root.join(folder));
            }
        }
        Ok(())
    }

    /// The outermost paths that are neither in the index nor kept.
    async fn strays(&mut self) -> Result<Vec<PathBuf>> {
        let kept: Vec<_> = self.state.kept.paths().chain(self.site.keep.iter().cloned()).collect();
        if let Some(strays) = &self.known.strays {
            let kept = index::set(&kept);
            return Ok(strays
                .iter()
                .filter(|it| !kept.contains(it.as_os_str()))
                .cloned()
                .collect());
        }
        let (root, files) = (self.root.clone(), self.index.files().await?);
        let strays = self.lock.blocking(move || strays::find(&root, &files, &kept)).await;
        Ok(self.known.strays.insert(strays).clone())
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
