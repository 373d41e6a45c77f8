//! Git's objects, and work on trees that needs no files on disk.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::error::{At, Error, Result};
use super::git::{self, Git};

/// The name of a git object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Id(pub(super) String);

/// A file in a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) mode: String,
    pub(super) id: Id,
}

/// How one path differs between two trees.
#[derive(Clone, Debug)]
pub(super) struct Change {
    pub(super) path: PathBuf,
    pub(super) old: Option<Entry>,
    pub(super) new: Option<Entry>,
}

impl Git {
    pub(super) async fn changes(&self, old: &Id, new: &Id) -> Result<Vec<Change>> {
        let output = self.call("diff-tree -r -z --no-renames").args([old, new]).bytes().await?;
        let fields: Vec<_> = git::fields(&output).collect();
        let change = |pair: &[&[u8]]| {
            // ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", and then the path.
            let words: Vec<_> = str::from_utf8(pair[0].get(1..)?).ok()?.split(' ').collect();
            let entry = |side: usize| {
                let (mode, id) = (*words.get(side)?, *words.get(side + 2)?);
                (mode != "000000").then(|| Entry { mode: mode.into(), id: Id(id.into()) })
            };
            Some(Change { path: git::path(pair[1]), old: entry(0), new: entry(1) })
        };
        Ok(fields.chunks_exact(2).filter_map(change).collect())
    }

    pub(super) async fn patch(&self, old: &Id, new: &Id) -> Result<Vec<u8>> {
        self.call("diff-tree -r --binary --full-index --no-renames").args([old, new]).bytes().await
    }

    pub(super) async fn stat(&self, old: &Id, new: &Id) -> Result<String> {
        self.call("diff-tree -r -M --stat=80 --stat-count=40").args([old, new]).text().await
    }

    /// The contents of blobs, each named by its id or as `TREE:PATH`. What is no blob is empty.
    pub(super) async fn read(&self, names: &[String]) -> Result<Vec<Vec<u8>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let call = self.call("cat-file").arg("--batch=%(objecttype) %(objectsize)");
        let output = call.input(names.join("\n") + "\n").bytes().await?;
        let mut rest = &output[..];
        let mut next = || {
            let (header, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            rest = after;
            let (kind, size) = str::from_utf8(header).ok()?.trim_end().rsplit_once(' ')?;
            let (content, after) = after.split_at_checked(size.parse().ok()?)?;
            rest = after.get(1..)?;
            (kind == "blob").then(|| content.to_vec())
        };
        Ok(names.iter().map(|_| next().unwrap_or_default()).collect())
    }

    pub(super) async fn write_blob(&self, content: impl Into<Vec<u8>>) -> Result<Id> {
        self.call("hash-object -w --no-filters --stdin").input(content).text().await.map(Id)
    }

    /// `tree`, with each path set to an entry or removed.
    pub(super) async fn edit(&self, tree: &Id, edits: &[(PathBuf, Option<Entry>)]) -> Result<Id> {
        let nothing = Entry { mode: "0".into(), id: Id("0".repeat(tree.0.len())) };
        let mut lines = Vec::new();
        for (path, entry) in edits {
            let Entry { mode, id } = entry.as_ref().unwrap_or(&nothing);
            lines.extend(
                [format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat(),
            );
        }
        self.rewrite(tree, "update-index -z --index-info", lines).await
    }

    /// `tree`, with the change from `old` to `new` merged in.
    pub(super) async fn merge(&self, tree: &Id, old: &Id, new: &Id) -> Result<Id> {
        let patch = self.patch(old, new).await?;
        if patch.is_empty() {
            return Ok(tree.clone());
        }
        let merged = self.rewrite(tree, "apply --cached --3way --whitespace=nowarn", patch).await;
        merged.map_err(|error| match error {
            Error::Git { command, message } if command.starts_with("apply") => {
                let unmerged = message.lines().find_map(|line| line.strip_prefix("U "));
                let unmerged = unmerged.map(|path| format!("{path} has changed in the same place"));
                let other = message.lines().find_map(|line| line.strip_prefix("error: "));
                Error::Conflict(unmerged.unwrap_or_else(|| other.unwrap_or(&message).to_owned()))
            }
            other => other,
        })
    }

    async fn rewrite(&self, tree: &Id, command: &'static str, input: Vec<u8>) -> Result<Id> {
        let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
        let git = self.clone().with("GIT_INDEX_FILE", scratch.path().join("index"));
        git.call("read-tree").arg(tree).run().await?;
        git.call(command).input(input).run().await?;
        // A partial clone lacks the blobs of files that were never checked out.
        git.call("write-tree --missing-ok").text().await.map(Id)
    }
}

impl Entry {
    pub(super) fn is_link(&self) -> bool {
        self.mode == "120000"
    }
}

impl AsRef<OsStr> for Id {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
