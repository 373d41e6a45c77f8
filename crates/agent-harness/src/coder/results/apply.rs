//! Brings a result into the user's files. The merge is worked out in the store, and every path is
//! checked, before the first file is written.

use super::Applied;
use crate::coder::checkout::Checkout;
use crate::coder::context::Site;
use crate::coder::disk;
use crate::coder::error::{Error, Result};
use crate::coder::git::Git;
use crate::coder::tree::{Change, Id};

pub(super) async fn apply(site: &Site, tree: &Id) -> Result<Applied> {
    let checkout = Checkout::find(&site.checkout.root).await?;
    if checkout.root != site.checkout.root {
        let reason = "it was one when the run began".to_owned();
        return Err(Error::NoRepository { directory: site.checkout.root.clone(), reason });
    }
    let (store, git) = (&site.store, site.store.git());
    let lock = store.lock().await?;
    let now = store.snapshot(&checkout, &lock).await?.tree;

    // A file that is as the run left it needs no merge, and a deleted one would fail it.
    let mut done = git.changes(&site.start, tree).await?;
    let differing = git.changes(&now, tree).await?.into_iter().map(|change| change.path);
    let differing: std::collections::BTreeSet<_> = differing.collect();
    done.retain(|change| !differing.contains(&change.path));
    let done: Vec<_> = done.into_iter().map(|change| (change.path, change.new)).collect();
    let merged = git.merge(&now, &git.edit(&site.start, &done).await?, tree).await?;

    let changes = git.changes(&now, &merged).await?;
    if let Some(obstacle) = checkout.obstacle(&changes) {
        return Err(Error::Conflict(obstacle));
    }
    if !changes.is_empty() {
        let patch = git.patch(&now, &merged).await?;
        let files = git.clone().on_files(&checkout.root).holding(&lock);
        let files = files.with("GIT_INDEX_FILE", store.checkout_index());
        files.call("apply --check --whitespace=nowarn").input(patch.clone()).run().await?;
        if let Err(error) = files.call("apply --whitespace=nowarn").input(patch).run().await {
            undo(&checkout, &files, &changes).await?;
            return Err(error);
        }
    }
    let stat = git.stat(&site.start, tree).await?;
    Ok(Applied { root: checkout.root, stat, already: changes.is_empty() })
}

/// After a write that failed midway, as on a full disk, puts back the files of the snapshot.
async fn undo(checkout: &Checkout, files: &Git, changes: &[Change]) -> Result<()> {
    let (existing, added): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.old.is_some());
    let added = added.iter().map(|change| checkout.root.join(&change.path));
    added.filter(|path| !disk::is_folder(path)).try_for_each(|path| disk::remove(&path))?;
    let paths = existing.iter().map(|change| &change.path);
    files.call("checkout-index --force -z --stdin").input_paths(paths).run().await
}
