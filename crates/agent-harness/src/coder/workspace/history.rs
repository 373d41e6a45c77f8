//! The workspace's own `.git`, which is there so that `git diff`, `git log` and the like work for
//! the agent and the checks. Coder writes it and never reads it.
//!
//! It borrows the user's objects. Its HEAD holds the files of the start, so `git reset --hard`
//! takes the agent back to what the user sees, uncommitted work included.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::coder::context::Site;
use crate::coder::disk;
use crate::coder::error::{At, Result};
use crate::coder::git::Git;
use crate::coder::store::create_git_dir;
use crate::coder::tree::Id;

/// What `git status` needn't show the agent.
const UNLISTED: &str = ".venv/\nnode_modules/\n__pycache__/\n*.egg-info/\n/target/\n";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    head: Option<Id>,
    /// A tree whose objects the `.git` can reach already. It saves copying large files each run.
    shared: Option<Id>,
}

impl History {
    /// Puts what the user's objects lack of the start in the lease's own `objects`. The store
    /// can't be lent instead, since it holds other runs' work.
    pub(super) async fn begin(&mut self, site: &Site) -> Result<()> {
        let (folder, head) = (&site.lease.folder, site.standing.head.as_ref());
        let tags = site.checkout.git().call("for-each-ref refs/tags");
        let tags = tags.arg("--format=%(objectname) %(refname)").bytes().await?;
        disk::write(&folder.join("tags"), tags)?;
        disk::private_folder(&folder.join("objects"))?;

        let git = site.store.git().borrowing(&site.checkout.objects());
        let head_tree = match head {
            Some(head) => {
                Some(Id(git.call("rev-parse").arg(format!("{head}^{{tree}}")).text().await?))
            }
            None => None,
        };
        if head_tree.as_ref() == Some(&site.start) {
            self.head = head.cloned();
            return Ok(());
        }
        let known: Vec<_> = head_tree.iter().chain(&self.shared).collect();
        let objects = folder.join("objects");
        if self.shared.as_ref() != Some(&site.start) {
            copy_objects(&git, &site.start, &known, &objects).await?;
        }
        let commit = git.with("GIT_OBJECT_DIRECTORY", objects).call("commit-tree").arg(&site.start);
        let commit = commit.args(head.into_iter().flat_map(|head| ["-p", &head.0]));
        self.head = Some(Id(commit.input("The files as they were at the start\n").text().await?));
        self.shared = Some(site.start.clone());
        Ok(())
    }

    /// Replaces the `.git` with one in which `tree`, which the private index holds, is staged.
    pub(super) async fn furnish(&self, site: &Site, tree: &Id) -> Result<()> {
        let (folder, git_dir) = (&site.lease.folder, site.root().join(".git"));
        disk::remove(&git_dir)?;
        let branch = format!("refs/heads/{}", site.standing.branch.as_deref().unwrap_or("main"));
        create_git_dir(&git_dir, &site.checkout.hash, "bare = false", &format!("ref: {branch}"))?;
        if let Some(head) = &self.head {
            disk::write(&git_dir.join(branch), format!("{head}\n"))?;
        }
        let lenders = [site.checkout.objects(), folder.join("objects")];
        let lenders = lenders.map(|objects| format!("{}\n", objects.display()));
        disk::write(&git_dir.join("objects/info/alternates"), lenders.concat())?;
        let rules = disk::text(&site.store.git_dir().join("info/exclude"));
        disk::write(&git_dir.join("info/exclude"), rules + UNLISTED)?;
        for (source, name) in [
            (folder.join("index"), "index"),
            (folder.join("tags"), "packed-refs"),
            (site.checkout.common_dir.join("shallow"), "shallow"),
        ] {
            if source.exists() {
                copy_with_time(&source, &git_dir.join(name)).at(&source)?;
            }
        }
        if *tree != site.start {
            copy_objects(&site.store.git(), tree, &[&site.start], &git_dir.join("objects")).await?;
        }
        Ok(())
    }
}

/// Git compares an index's time with its files' to know which it can't take on trust.
fn copy_with_time(source: &Path, copy: &Path) -> io::Result<()> {
    fs::copy(source, copy)?;
    fs::File::open(copy)?.set_modified(source.metadata()?.modified()?)
}

/// Writes the objects of `tree` that none of the `known` trees has to another object folder.
async fn copy_objects(git: &Git, tree: &Id, known: &[&Id], objects: &Path) -> Result<()> {
    disk::private_folder(&objects.join("pack"))?;
    let known = known.iter().map(|tree| format!("^{tree}\n"));
    let revisions: String = known.chain([format!("{tree}\n")]).collect();
    let call = git.call("pack-objects --revs --window=0 --quiet").arg(objects.join("pack/pack"));
    call.input(revisions).run().await
}
