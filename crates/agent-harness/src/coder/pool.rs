//! Hands out a store's workspaces. An attempt holds one until it commits or rolls back, however
//! long it is paused and whether or not its process lives.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::disk::{self, Lock};
use super::error::Result;
use super::store::Store;
use crate::Assignment;

/// An attempt's hold on one of the pool's folders.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Lease {
    pub(super) folder: PathBuf,
    holder: String,
}

/// The folder that the attempt holds already, else an idle one, else a new one.
pub(super) fn lease(store: &Store, assignment: &Assignment, _store_lock: &Lock) -> Result<Lease> {
    let holder = format!("{} {}", assignment.run, assignment.attempt);
    let held_by = |wanted: Option<&str>| {
        leases(store).find(|(_, holder)| holder.as_deref() == wanted).map(|(folder, _)| folder)
    };
    let folder = held_by(Some(&holder)).or_else(|| held_by(None)).unwrap_or_else(|| {
        let numbered = |number: usize| store.0.join("workspaces").join(number.to_string());
        (0..).map(numbered).find(|folder| !folder.exists()).unwrap_or_default()
    });
    disk::private_folder(&folder)?;
    disk::save(&folder.join("holder"), &holder)?;
    Ok(Lease { folder, holder })
}

/// Frees all that a run holds.
pub(super) fn release(store: &Store, run: &str) {
    for (folder, holder) in leases(store) {
        if let Some(holder) = holder.filter(|holder| holder.split(' ').next() == Some(run)) {
            Lease { folder, holder }.release();
        }
    }
}

/// Each workspace's folder, and who holds it.
pub(super) fn leases(store: &Store) -> impl Iterator<Item = (PathBuf, Option<String>)> {
    disk::children(&store.0.join("workspaces")).into_iter().map(|folder| {
        // What can't be read isn't known to be free.
        let holder = disk::load(&folder.join("holder")).unwrap_or(Some(String::new()));
        (folder, holder)
    })
}

impl Lease {
    pub(super) fn is_held(&self) -> bool {
        let holder = disk::load::<String>(&self.folder.join("holder"));
        holder.is_ok_and(|holder| holder.as_ref() == Some(&self.holder))
    }

    /// If this fails, the workspace stays held until the run is removed, which harms nothing.
    pub(super) fn release(&self) {
        if self.is_held() {
            let _ = fs::remove_file(self.folder.join("holder"));
        }
    }
}

/// Releases a lease when dropped, for an init that fails or is cancelled gets no rollback.
pub(super) struct Provisional(pub(super) Option<Lease>);

impl Provisional {
    pub(super) fn keep(mut self) {
        self.0 = None;
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        self.0.iter().for_each(Lease::release);
    }
}
