//! One repository's private store: the trees of its snapshots and attempts, byte for byte.
//!
//! It borrows no object from the user's repository, so nothing that they do there can damage it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::disk::{self, Lock};
use super::error::{At, Result};
use super::git::Git;
use super::index::Index;
use super::tree::Id;

/// The folder that holds all that Coder keeps for one checkout.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Store(pub(super) PathBuf);

/// A checkout's files, as stored.
pub(super) struct Snapshot {
    pub(super) tree: Id,
    pub(super) nested: Vec<PathBuf>,
}

impl Store {
    /// `home` is Coder's own folder.
    pub(super) fn of(home: &Path, checkout: &Checkout) -> Self {
        let key = [checkout.root.as_os_str().as_bytes(), checkout.hash.as_bytes()].concat();
        Self(home.join("stores").join(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&key))))
    }

    pub(super) fn all(home: &Path) -> impl Iterator<Item = Self> {
        disk::children(&home.join("stores")).into_iter().filter(|path| path.is_dir()).map(Self)
    }

    pub(super) fn home(&self) -> &Path {
        self.0.ancestors().nth(2).unwrap_or(&self.0)
    }

    /// The folder that holds Coder's own, and the journal. It is never part of a checkout.
    pub(super) fn belay_home(&self) -> &Path {
        self.0.ancestors().nth(3).unwrap_or(&self.0)
    }

    pub(super) fn git_dir(&self) -> PathBuf {
        self.0.join("git")
    }

    pub(super) fn git(&self) -> Git {
        Git::private(&self.git_dir())
    }

    /// The index that remembers the user's files between snapshots.
    pub(super) fn checkout_index(&self) -> PathBuf {
        self.git_dir().join("checkout.index")
    }

    /// The downloads of an agent that has the network. No check reads them.
    pub(super) fn agent_cache(&self) -> PathBuf {
        self.0.join("agent-cache")
    }

    /// The downloads of setup and the checks.
    pub(super) fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    /// Held to hand out workspaces, to touch the checkout, and to prune.
    pub(super) async fn lock(&self) -> Result<Lock> {
        disk::private_folder(&self.home().join("stores"))?;
        // It is beside the folder, which pruning may remove.
        Lock::take(&self.0.with_extension("lock")).await
    }

    /// Stores what the user sees now. After the first time, it reads only the files that changed.
    pub(super) async fn snapshot(&self, checkout: &Checkout, lock: &Lock) -> Result<Snapshot> {
        let git_dir = self.git_dir();
        if !git_dir.join("HEAD").exists() {
            create_git_dir(&git_dir, &checkout.hash, "bare = true", "ref: refs/heads/none")?;
        }
        let index = Index::open(self, &checkout.root, &self.checkout_index(), lock)?;
        let (listing, known) = tokio::try_join!(checkout.list(self.belay_home()), index.files())?;
        let tree = index.mirror(&known, &listing.files).await?;
        Ok(Snapshot { tree, nested: listing.nested })
    }

    /// Replaces the ignore rules that apply beside those in the workspace.
    pub(super) fn set_ignore_rules(&self, rules: &str) -> Result<()> {
        let path = self.git_dir().join("info/exclude");
        let draft = path.with_extension("draft");
        disk::write(&draft, rules)?;
        std::fs::rename(draft, &path).at(&path)
    }
}

/// Makes a git directory that converts no file, and reads no file of the user's.
pub(super) fn create_git_dir(path: &Path, hash: &str, core: &str, head: &str) -> Result<()> {
    let (version, extensions) = match hash {
        "sha1" => (0, String::new()),
        _ => (1, format!("[extensions]\nobjectFormat = {hash}\n")),
    };
    let config = format!(
        "{extensions}[core]\nrepositoryFormatVersion = {version}\n{core}\nquotePath = false\n\
         excludesFile = /dev/null\nattributesFile = /dev/null\ncompression = 1\n\
         [user]\nname = Belay\nemail = belay@localhost\n"
    );
    disk::write(&path.join("config"), config)?;
    disk::write(&path.join("info/attributes"), "* -text -filter -ident !working-tree-encoding\n")?;
    for folder in ["objects", "refs/heads"] {
        disk::private_folder(&path.join(folder))?;
    }
    disk::write(&path.join("HEAD"), format!("{head}\n"))
}
