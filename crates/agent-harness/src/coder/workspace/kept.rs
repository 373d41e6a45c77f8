//! What stays in a workspace beside the tree: installed dependencies, and build caches.
//!
//! Both are in the agent's reach and in no commit. So each is sealed with a digest when setup or
//! the checks leave it, and is thrown away if the seal is broken when the checks return.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::strays;
use crate::coder::context::Site;
use crate::coder::disk::{self, Lock};
use crate::coder::plan;
use crate::coder::tree::Id;

/// Beside folders that are marked with a `CACHEDIR.TAG`.
const CACHES: [&str; 4] = ["target", ".cache", ".gradle", ".zig-cache"];

/// The parts of a profile's folder that cargo checks against the source before it uses them.
const CARGO_CHECKS: [&str; 5] = [".cargo-lock", ".fingerprint", "build", "deps", "incremental"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Kept {
    /// The hash of setup's inputs, when it last ran.
    key: Option<u64>,
    /// The tree that setup ran on, if its outputs were made from the source.
    source: Option<Id>,
    installed: Seals,
    caches: Seals,
}

type Seals = BTreeMap<String, u64>;

impl Kept {
    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.installed_paths().chain(self.caches.keys().map(PathBuf::from))
    }

    pub(super) fn installed_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.installed.keys().map(PathBuf::from)
    }

    pub(super) fn is_installed(&self, key: u64, tree: &Id) -> bool {
        self.key == Some(key) && self.source.as_ref().is_none_or(|source| source == tree)
    }

    /// Says whether any file is now a stray.
    pub(super) fn uninstall(&mut self) -> bool {
        self.key = None;
        !std::mem::take(&mut self.installed).is_empty()
    }

    pub(super) async fn installed(
        self,
        key: u64,
        source: Option<Id>,
        mut outputs: Vec<PathBuf>,
        site: &Site,
        lock: &Lock,
    ) -> Self {
        let root = site.root();
        // The checks will build on cargo's folder, and Python's is only as good as its clock.
        outputs.retain(|path| !is_cargo_target(&root.join(path)) && !path.ends_with("__pycache__"));
        let installed = lock.blocking(move || seal(&root, outputs)).await;
        Self { key: Some(key), source, installed, ..self }
    }

    /// Seals the caches again, with those among `strays`.
    pub(super) async fn with_caches(
        self,
        mut strays: Vec<PathBuf>,
        site: &Site,
        lock: &Lock,
    ) -> Self {
        let root = site.root();
        strays.extend(self.caches.keys().map(PathBuf::from));
        strays.retain(|path| is_cache(&root.join(path)));
        Self { caches: lock.blocking(move || seal(&root, strays)).await, ..self }
    }

    /// Lets go of all whose seal is broken.
    pub(super) async fn intact(mut self, site: &Site, lock: &Lock) -> Self {
        let root = site.root();
        lock.blocking(move || {
            let is_reachable = |path: &str| {
                Path::new(path).ancestors().skip(1).all(|above| disk::is_folder(&root.join(above)))
            };
            let holds =
                |path: &str, seal: u64| is_reachable(path) && digest(&root.join(path)) == seal;
            if !self.installed.iter().all(|(path, seal)| holds(path, *seal)) {
                self.uninstall();
            }
            // The agent's own builds should stay warm, and cargo doesn't go by what is there.
            self.caches.retain(|path, seal| {
                match is_reachable(path) && is_cargo_target(&root.join(path)) {
                    true => trim_cargo_target(&root.join(path)),
                    false => holds(path, *seal),
                }
            });
            self
        })
        .await
    }
}

/// Whether an installer made `path` from a lock file, and not from the repository's source.
pub(super) fn is_dependency(path: &Path, on_disk: &Path) -> bool {
    let is_build = on_disk.is_file() && strays::is_litter(path, on_disk);
    let is_hook = path.starts_with(".husky") || path.ends_with("_version.py");
    is_hook || plan::is_lock_file(path) || (strays::is_litter(path, on_disk) && !is_build)
}

fn is_cache(path: &Path) -> bool {
    let is_tagged = path.join("CACHEDIR.TAG").is_file() && !path.join("pyvenv.cfg").exists();
    disk::is_folder(path) && (is_tagged || CACHES.iter().any(|name| path.ends_with(name)))
}

fn is_cargo_target(path: &Path) -> bool {
    disk::is_folder(path) && path.join(".rustc_info.json").is_file()
}

/// Leaves only what cargo would rebuild if it were stale. A program in `debug`, for one, stays
/// there after its source is gone. Says whether that worked.
fn trim_cargo_target(folder: &Path) -> bool {
    let is_profile = folder.join(".cargo-lock").exists();
    disk::children(folder).iter().all(|path| {
        let is_named = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
        if is_named(if is_profile { &CARGO_CHECKS } else { &[".rustc_info.json", "CACHEDIR.TAG"] })
        {
            true
        } else if !is_profile && disk::is_folder(path) {
            trim_cargo_target(path)
        } else {
            disk::remove(path).is_ok()
        }
    })
}

fn seal(root: &Path, paths: Vec<PathBuf>) -> Seals {
    let seal = |path: PathBuf| {
        let on_disk = root.join(&path);
        let digest = if is_cargo_target(&on_disk) { 0 } else { digest(&on_disk) };
        Some((path.into_os_string().into_string().ok()?, digest))
    };
    paths.into_iter().filter_map(seal).collect()
}

/// Changes whenever a file under `path` does. No program can set the time that it goes by.
fn digest(path: &Path) -> u64 {
    let (mut digest, mut paths) = (0, vec![path.to_owned()]);
    while let Some(path) = paths.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        if found.is_dir() {
            paths.extend(disk::children(&path).into_iter().filter(|path| !changes_with_use(path)));
        } else {
            let facts = [found.ctime(), found.ctime_nsec(), found.size().cast_signed()];
            digest = xxh3_64_with_seed(path.as_os_str().as_bytes(), digest);
            digest = xxh3_64_with_seed(facts.map(i64::to_le_bytes).as_flattened(), digest);
        }
    }
    digest
}

/// Whether this is a cache that tools keep among the dependencies.
fn changes_with_use(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let in_modules = path.parent().is_some_and(|parent| parent.ends_with("node_modules"));
    name == "__pycache__"
        || (in_modules && name.as_bytes().starts_with(b".") && name != ".bin" && name != ".pnpm")
}
