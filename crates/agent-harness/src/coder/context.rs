//! What init settles for the rest of an attempt. It is part of the journal's stored format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::checkout::{Checkout, Standing};
use super::plan::Plan;
use super::pool::Lease;
use super::store::Store;
use super::tree::Id;
use super::workspace::Litter;

/// Where one attempt works, what it started from, and what judges it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Context {
    pub(super) site: Site,
    /// The file of the attempt's record.
    pub(super) record: PathBuf,
    pub(super) plan: Plan,
    pub(super) baseline: Vec<Baseline>,
    pub(super) litter: Litter,
    /// The text of the `AGENTS.md` files.
    pub(super) instructions: String,
}

/// A workspace, and the checkout that it copies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Site {
    pub(super) checkout: Checkout,
    /// How the checkout stood at the start.
    pub(super) standing: Standing,
    /// The checkout's files at the start.
    pub(super) start: Id,
    /// The repositories within, whose files are in `start` as if they were the checkout's own.
    pub(super) nested: Vec<PathBuf>,
    pub(super) store: Store,
    pub(super) lease: Lease,
    /// The folders that hold the user's history.
    pub(super) objects: Vec<PathBuf>,
    /// Build caches that the user vouches for.
    pub(super) keep: Vec<PathBuf>,
    /// The folder of a `src` layout that Python should import from, relative to the root.
    pub(super) python_sources: Option<PathBuf>,
}

impl Site {
    /// The workspace's root. It has the checkout's name, which some build tools use.
    pub(super) fn root(&self) -> PathBuf {
        let name = self.checkout.root.file_name().unwrap_or("root".as_ref());
        self.lease.folder.join("files").join(name)
    }
}
