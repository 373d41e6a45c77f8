//! Reads the user's checkout. Nothing here writes to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk;
use super::error::{Error, Result};
use super::git::{self, Git};
use super::tree::{Change, Id};

/// Files in the git directory that mean that a merge, a rebase or the like is under way.
const UNDER_WAY: &str =
    "MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-merge rebase-apply";

/// Where a checkout and its parts are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Checkout {
    pub(super) root: PathBuf,
    /// The folder that the user started in, relative to the root.
    pub(super) prefix: PathBuf,
    git_dir: PathBuf,
    /// The git directory that linked worktrees share.
    pub(super) common_dir: PathBuf,
    /// `sha1` or `sha256`.
    pub(super) hash: String,
}

/// How a checkout stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Standing {
    /// `None` on an unborn branch.
    pub(super) head: Option<Id>,
    /// `None` if HEAD is detached.
    pub(super) branch: Option<String>,
    /// Whether there is no uncommitted change, no untracked file, and no merge under way.
    pub(super) clean: bool,
}

/// What the user sees and git doesn't ignore.
#[derive(Default)]
pub(super) struct Listing {
    /// These may be missing from the disk.
    pub(super) files: Vec<PathBuf>,
    /// Submodules and other repositories within, whose files are listed too.
    pub(super) nested: Vec<PathBuf>,
}

impl Checkout {
    pub(super) async fn find(directory: &Path) -> Result<Self> {
        let refuse = |reason| Error::NoRepository { directory: directory.to_owned(), reason };
        let real = directory.canonicalize().map_err(|error| refuse(error.to_string()))?;
        let call = Git::user(&real).call(
            "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir \
             --show-object-format",
        );
        let found = call.bytes().await.map_err(|error| match error {
            Error::Git { message, .. } => refuse(message),
            other => other,
        })?;
        let found = String::from_utf8(found).unwrap_or_default();
        let [root, git_dir, common_dir, hash] = found.lines().collect::<Vec<_>>()[..] else {
            return Err(refuse("this needs git 2.32, and a path in UTF-8 on one line".into()));
        };
        Ok(Self {
            prefix: real.strip_prefix(root).unwrap_or("".as_ref()).to_owned(),
            root: root.into(),
            git_dir: git_dir.into(),
            common_dir: common_dir.into(),
            hash: hash.into(),
        })
    }

    pub(super) fn git(&self) -> Git {
        Git::user(&self.root)
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.common_dir.join("objects")
    }

    /// Files under `home` don't count, here or in [`list`](Self::list).
    pub(super) async fn standing(&self, home: &Path) -> Result<Standing> {
        let status = self.git().call(
            "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames \
             --untracked-files=all --ignore-submodules=none",
        );
        let status = status.args(self.excluding(home)).bytes().await?;
        let header = |name: &str, none: &str| {
            let value = git::fields(&status).find_map(|line| line.strip_prefix(name.as_bytes()))?;
            Some(String::from_utf8_lossy(value).into_owned()).filter(|value| value != none)
        };
        Ok(Standing {
            head: header("# branch.oid ", "(initial)").map(Id),
            branch: header("# branch.head ", "(detached)"),
            clean: git::fields(&status).all(|line| line.starts_with(b"#"))
                && !UNDER_WAY.split(' ').any(|name| self.git_dir.join(name).exists()),
        })
    }

    pub(super) async fn list(&self, home: &Path) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut repositories = vec![PathBuf::new()];
        while let Some(repository) = repositories.pop() {
            let git = Git::user(&self.root.join(&repository));
            let call = git.call("ls-files -z --stage --others --exclude-standard -t");
            let output = call.args(self.excluding(home)).bytes().await?;
            for line in git::fields(&output) {
                // Either "? PATH", with a final slash for a repository, or "H MODE ID STAGE\tPATH".
                let name =
                    line.strip_prefix(b"? ").or_else(|| line.splitn(2, |&b| b == b'\t').nth(1));
                let path = repository.join(git::path(name.unwrap_or_default()));
                if line.ends_with(b"/") || (line[0] != b'?' && line[2..].starts_with(b"160000")) {
                    if self.root.join(&path).join(".git").exists() {
                        repositories.push(path.clone());
                    }
                    listing.nested.push(path);
                } else {
                    listing.files.push(path);
                }
            }
        }
        Ok(listing)
    }

    fn excluding(&self, home: &Path) -> Option<String> {
        let inside = home.strip_prefix(&self.root).ok()?;
        Some(format!(":(exclude,literal){}", inside.display()))
    }

    /// The ignore rules that are the user's own, and so are in no tree.
    pub(super) async fn ignore_rules(&self) -> Result<String> {
        let named = self.git().call("config --type=path core.excludesFile").answer().await?;
        let usual = || {
            let config = std::env::var_os("XDG_CONFIG_HOME").filter(|path| !path.is_empty());
            let config = config.map(PathBuf::from).or(Some(std::env::home_dir()?.join(".config")));
            Some(config?.join("git/ignore"))
        };
        let global = named.map(|path| self.root.join(path)).or_else(usual);
        let files = global.into_iter().chain([self.common_dir.join("info/exclude")]);
        Ok(files.map(|file| disk::text(&file) + "\n").collect())
    }

    /// Why these paths can't all be written, if they can't. Git finds that out halfway through,
    /// and counts ignored files as free to overwrite.
    pub(super) fn obstacle(&self, changes: &[Change]) -> Option<String> {
        let deleted = changes.iter().filter(|change| change.new.is_none());
        let deleted: BTreeSet<_> = deleted.map(|change| &*change.path).collect();
        changes.iter().find_map(|change| {
            let path = &change.path;
            let is_there = |path: &&Path| disk::exists(&self.root.join(path));
            let nearest = path.ancestors().find(is_there)?;
            let is_free = if disk::is_folder(&self.root.join(nearest)) {
                nearest != path || deleted.iter().any(|deleted| deleted.starts_with(path))
            } else {
                deleted.contains(nearest) || (nearest == path && change.old.is_some())
            };
            if !is_free {
                return Some(format!("{} is in the way", nearest.display()));
            }
            let mut folders = path.ancestors().skip(1).map(|folder| self.root.join(folder));
            let folder = folders.find(|folder| folder.is_dir())?;
            let refusal = rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK).err()?;
            Some(format!("{} can't be written: {refusal}", folder.display()))
        })
    }
}
