//! An open folder that was reached through no symbolic link.

use std::ffi::OsStr;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, Stat, fchmod, fstat, mkdirat, open, openat, renameat, statat,
    unlinkat,
};
use rustix::io::Errno;

const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
/// `PATH` also passes folders that may be entered but not listed.
#[cfg(target_os = "linux")]
const PASS: OFlags = NO_LINK.union(OFlags::DIRECTORY).union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const PASS: OFlags = NO_LINK.union(OFlags::DIRECTORY);

pub(crate) struct Folder(OwnedFd);

impl Folder {
    /// The folder that holds an absolute path, and the path's name in it.
    pub(crate) fn holding(path: &Path, create: bool) -> io::Result<(Self, &OsStr)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::ISDIR)?;
        let mut folder = open("/", PASS, Mode::empty())?;
        for name in parent.iter().skip(1) {
            let enter = || openat(&folder, name, PASS, Mode::empty());
            folder = match enter() {
                Err(Errno::NOENT) if create => {
                    match mkdirat(&folder, name, Mode::from_raw_mode(0o777)) {
                        Ok(()) | Err(Errno::EXIST) => enter()?,
                        Err(error) => return Err(error.into()),
                    }
                }
                entered => entered?,
            };
        }
        Ok((Self(folder), name))
    }

    /// Opens a regular file to read. A pipe is refused, not waited for.
    pub(crate) fn open(&self, name: &OsStr) -> io::Result<File> {
        let file =
            openat(&self.0, name, NO_LINK | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())?;
        regular(&fstat(&file)?)?;
        Ok(file.into())
    }

    pub(crate) fn stat(&self, name: &OsStr) -> io::Result<Stat> {
        Ok(statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    /// Writes a new file and renames it over `name`, whose mode and owner it keeps.
    pub(super) fn replace(&self, name: &OsStr, bytes: &[u8]) -> io::Result<()> {
        let old = self.stat(name).ok();
        old.as_ref().map(regular).transpose()?;
        // The name is the same each time, so a write repeated after a crash clears up the first.
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
        let draft = format!(".belay-{hash:x}.tmp");
        let discard = || unlinkat(&self.0, &draft, AtFlags::empty());
        let _ = discard();

        let write = || {
            let flags = NO_LINK | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
            let mode = Mode::from_raw_mode(if old.is_some() { 0o600 } else { 0o666 });
            let mut file = File::from(openat(&self.0, &draft, flags, mode)?);
            file.write_all(bytes)?;
            if let Some(old) = &old {
                // Only root may give a file away.
                let _ = std::os::unix::fs::fchown(&file, Some(old.st_uid), Some(old.st_gid));
                fchmod(&file, Mode::from_raw_mode(old.st_mode))?;
            }
            file.sync_data()?;
            Ok(renameat(&self.0, &draft, &self.0, name)?)
        };
        write().inspect_err(|_| _ = discard())
    }
}

fn regular(stat: &Stat) -> io::Result<()> {
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => Ok(()),
        FileType::Directory => Err(Errno::ISDIR.into()),
        _ => Err(io::Error::other("not a regular file")),
    }
}
