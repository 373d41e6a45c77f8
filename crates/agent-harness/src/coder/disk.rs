//! Locks, and file operations that hold up under crashes and under whatever a command left.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{At, Result};

/// Excludes other processes, and other holders in this one, until its last clone is dropped and
/// the last child that was given its [file](Self::file) has ended.
#[derive(Clone, Debug)]
pub(super) struct Lock(Arc<File>);

impl Lock {
    /// Waits by polling, so that the wait can be cancelled.
    pub(super) async fn take(path: &Path) -> Result<Self> {
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub(super) fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = File::options().read(true).append(true).create(true).open(path).at(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(Arc::new(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }

    pub(super) fn file(&self) -> &File {
        &self.0
    }

    /// Does slow file work off the runtime. The lock outlasts it, even if the caller is cancelled.
    pub(super) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let lock = self.clone();
        match tokio::task::spawn_blocking(move || (work(), lock).0).await {
            Ok(result) => result,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and is about to drop this task.
            Err(_) => std::future::pending().await,
        }
    }
}

/// Makes a folder, and those above it, for their owner alone.
pub(super) fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)
}

/// The paths in a folder, in order. One that can't be read has none.
pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Whether `path` is a folder, and no link to one.
pub(super) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

pub(super) fn is_empty_folder(path: &Path) -> bool {
    is_folder(path) && children(path).is_empty()
}

/// Whether anything is at `path`, be it a broken link.
pub(super) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The text of a file that a person wrote. One that can't be read is empty.
pub(super) fn text(path: &Path) -> String {
    let bytes = path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

/// Writes a file, and makes its folder if need be.
pub(super) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, content))
        .at(path)
}

pub(super) fn remove(path: &Path) -> Result<()> {
    crate::removal::remove(path).at(path)
}

pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).at(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).at(path),
    }
}

/// Replaces a file, so that a crash leaves the old value or the new.
pub(super) fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let replace = || -> io::Result<()> {
        let draft = path.with_extension("draft");
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.sync_data()?;
        fs::rename(draft, path)
    };
    replace().at(path)
}
