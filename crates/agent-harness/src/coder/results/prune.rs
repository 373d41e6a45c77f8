//! Frees disk space. What a run still holds or refers to is never touched.

use std::path::Path;

use crate::coder::disk::{self, Lock};
use crate::coder::error::Result;
use crate::coder::pool;
use crate::coder::record::Record;
use crate::coder::store::Store;

pub(super) fn remove_run(home: &Path, run: &str) -> Result<()> {
    disk::remove(&Record::folder(home, run)?)?;
    Store::all(home).for_each(|store| pool::release(&store, run));
    Ok(())
}

pub(super) async fn workspaces(home: &Path) -> Result<usize> {
    let mut removed = 0;
    for store in Store::all(home) {
        let lock = store.lock().await?;
        let (idle, held): (Vec<_>, Vec<_>) =
            pool::leases(&store).partition(|(_, holder)| holder.is_none());
        removed += idle.len();
        lock.blocking(move || idle.iter().try_for_each(|(folder, _)| disk::remove(folder))).await?;
        // A run that holds a workspace may be writing objects that no record names yet.
        if held.is_empty() {
            shrink(&store, &lock).await?;
        }
    }
    Ok(removed)
}

/// Leaves only the trees that records name.
async fn shrink(store: &Store, lock: &Lock) -> Result<()> {
    let mut trees = Vec::new();
    for run in disk::children(&store.home().join("runs")) {
        for record in Record::all_in(&run)?
            .into_iter()
            .filter(|record| record.context.site.store.0 == store.0)
        {
            trees.extend(
                record.trees.into_iter().chain(record.verified).chain([record.context.site.start]),
            );
        }
    }
    let refs = store.git_dir().join("refs/kept");
    let unneeded = match trees.is_empty() {
        true => vec![store.0.clone()],
        false => vec![store.cache(), store.agent_cache(), store.checkout_index(), refs.clone()],
    };
    lock.blocking(move || unneeded.iter().try_for_each(|path| disk::remove(path))).await?;
    if !trees.is_empty() {
        trees.iter().try_for_each(|tree| disk::write(&refs.join(&tree.0), format!("{tree}\n")))?;
        let git = store.git().holding(lock);
        git.call("repack -a -d -n --quiet --window=0 --no-write-bitmap-index").run().await?;
        git.call("prune").run().await?;
    }
    Ok(())
}
