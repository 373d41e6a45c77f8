//! Who owns a run: the process that holds a POSIX lock on the run's file in `owners/`.
//!
//! The system drops such a lock the moment that its process dies, no child inherits it, and it can
//! be tested without being taken. But it belongs to the whole process, and closing *any* descriptor
//! of the file drops it. So [`HELD`] lists this process's locks, and those files are never opened
//! again.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{FlockType, fcntl_getlk};

use crate::RunId;
use crate::database::{private_file, private_folder};
use crate::error::{Result, StoreError};

/// Locked for as long as any other descriptor of a lock file is open.
static HELD: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// The folder of lock files, by its canonical path.
pub(crate) struct Owners(PathBuf);

/// This process's ownership of one run.
pub(crate) struct Ownership {
    path: PathBuf,
    file: Option<File>,
}

impl Owners {
    pub(crate) fn open(store: &Path) -> Result<Self> {
        let folder = store.join("owners");
        private_folder(&folder)?;
        folder.canonicalize().map(Self).map_err(StoreError::file(&folder))
    }

    pub(crate) fn claim(&self, run: &RunId) -> Result<Ownership> {
        let path = self.0.join(run.as_str());
        let mut held = HELD.lock();
        while !held.contains(&path) {
            let file = private_file(&path)?;
            match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
                Ok(()) => {}
                Err(Errno::AGAIN | Errno::ACCESS) => break,
                Err(errno) => return Err(StoreError::file(&path)(errno.into())),
            }
            // An owner removes its file as it leaves. A lock on that file would exclude nobody.
            if file.metadata().map_err(StoreError::file(&path))?.nlink() > 0 {
                held.insert(path.clone());
                return Ok(Ownership { path, file: Some(file) });
            }
        }
        Err(StoreError::Owned(run.clone()))
    }

    /// The ids of the runs that have an owner now.
    pub(crate) fn owned(&self) -> Result<HashSet<String>> {
        let mut owned = HashSet::new();
        for entry in fs::read_dir(&self.0).map_err(StoreError::file(&self.0))? {
            let entry = entry.map_err(StoreError::file(&self.0))?;
            let path = entry.path();
            if is_locked(&path).map_err(StoreError::file(&path))? {
                owned.insert(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(owned)
    }
}

fn is_locked(path: &Path) -> io::Result<bool> {
    let held = HELD.lock();
    if held.contains(path) {
        return Ok(true);
    }
    match File::open(path) {
        Ok(file) => Ok(fcntl_getlk(&file, &FlockType::WriteLock.into())?.is_some()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        let mut held = HELD.lock();
        // A file that stays behind is unlocked, and so means nothing.
        let _ = fs::remove_file(&self.path);
        self.file = None;
        held.remove(&self.path);
    }
}
