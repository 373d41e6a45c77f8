//! A folder of files, tracked by a private index, so that only what changed is read or written.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::disk::{self, Lock};
use super::error::Result;
use super::git::Git;
use super::store::Store;
use super::tree::Id;

/// From this many new files on, one pack is quicker to write than an object each.
const PACK_FROM: usize = 200;

pub(super) struct Index {
    root: PathBuf,
    git: Git,
    lock: Lock,
}

impl Index {
    /// `lock` must be the one that guards `file`.
    pub(super) fn open(store: &Store, root: &Path, file: &Path, lock: &Lock) -> Result<Self> {
        // With our lock free, the git that made this one is dead.
        disk::remove(&file.with_added_extension("lock"))?;
        let git = store.git().on_files(root).with("GIT_INDEX_FILE", file).holding(lock);
        Ok(Self { root: root.to_owned(), git, lock: lock.clone() })
    }

    pub(super) fn git(&self) -> &Git {
        &self.git
    }

    pub(super) async fn files(&self) -> Result<Vec<PathBuf>> {
        self.git.call("ls-files -z").paths().await
    }

    /// The indexed files that were written or removed since, whether or not they differ.
    pub(super) async fn touched(&self) -> Result<Vec<PathBuf>> {
        self.git.call("diff-files -z --name-only").paths().await
    }

    /// Makes the indexed files those of `tree`. Other files stay, unless they are in the way.
    pub(super) async fn check_out(&self, tree: &Id) -> Result<()> {
        self.git.call("read-tree --reset -u").arg(tree).run().await
    }

    /// The tree of the `wanted` files. `known` is what the index [holds](Self::files).
    pub(super) async fn mirror(&self, known: &[PathBuf], wanted: &[PathBuf]) -> Result<Id> {
        let (is_known, is_wanted) = (set(known), set(wanted));
        let mut stale = self.touched().await?;
        stale.retain(|path| is_wanted.contains(path.as_os_str()));
        stale.extend(wanted.iter().filter(|path| !is_known.contains(path.as_os_str())).cloned());
        let unwanted = known.iter().filter(|path| !is_wanted.contains(path.as_os_str()));
        self.forget(unwanted.cloned().collect()).await?;
        self.record(stale).await
    }

    /// Reads the `stale` files again, and gives the index's tree.
    pub(super) async fn record(&self, stale: Vec<PathBuf>) -> Result<Id> {
        let root = self.root.clone();
        let sort =
            move || stale.into_iter().partition::<Vec<_>, _>(|path| is_storable(&root, path));
        let (present, absent) = self.lock.blocking(sort).await;
        self.forget(absent).await?;
        if !present.is_empty() {
            let call = self.git.call(match present.len() {
                PACK_FROM.. => "-c core.bigFileThreshold=1 update-index -z --add --replace --stdin",
                _ => "update-index -z --add --replace --stdin",
            });
            call.input_paths(present).run().await?;
        }
        self.tree().await
    }

    pub(super) async fn forget(&self, paths: Vec<PathBuf>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git.call("update-index -z --force-remove --stdin").input_paths(paths).run().await
    }

    pub(super) async fn tree(&self) -> Result<Id> {
        self.git.call("write-tree").text().await.map(Id)
    }
}

/// Whether `path` is a link or a readable file, and isn't reached through a link.
pub(super) fn is_storable(root: &Path, path: &Path) -> bool {
    let file = root.join(path);
    let readable = |found: std::fs::Metadata| found.is_file() && File::open(&file).is_ok();
    path.ancestors().skip(1).all(|folder| disk::is_folder(&root.join(folder)))
        && file.symlink_metadata().is_ok_and(|found| found.is_symlink() || readable(found))
}

/// Paths hash by their components, which takes several times as long as hashing their bytes.
pub(super) fn set(paths: &[PathBuf]) -> HashSet<&OsStr> {
    paths.iter().map(|path| path.as_os_str()).collect()
}
