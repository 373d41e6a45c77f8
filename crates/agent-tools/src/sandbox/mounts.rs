//! Carries out a [`Plan`], between `fork` and `exec`.
//!
//! Other commands may be changing the folders involved, so no path here is followed through a link.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{
    CWD, FileType, Mode, OFlags, ResolveFlags, fstat, mkdirat, mknodat, open, openat, openat2,
    symlinkat,
};
use rustix::io::Errno;
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags,
    OpenTreeFlags, UnmountFlags, fsconfig_create, fsconfig_set_string, fsmount, fsopen,
    mount_change, move_mount, open_tree, unmount,
};
use rustix::process::{fchdir, pivot_root};

use super::jail::step;
use super::plan::{Node, Plan};
use crate::process::sys::restrict_mount;

const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
const NO_DEVICES: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NODEV;

/// Builds the tree, and makes it this process's root.
pub(super) fn enter(plan: &Plan) -> io::Result<()> {
    mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let mut nodes = plan.0.iter();
    // The new root lies on top of the old one, where absolute paths don't see it.
    let (_, top) = nodes.next().ok_or(Errno::INVAL)?;
    let root = mount_of(top)?;
    attach(&root, &open(c"/", HANDLE, Mode::empty())?)?;

    for (path, node) in nodes {
        step(&[b"mounting ", path.as_os_str().as_bytes()], make(&root, path, node))?;
    }
    for (path, _) in plan.0.iter().filter(|(_, node)| matches!(node, Node::Empty)) {
        restrict_mount(folder(&root, path)?.as_fd(), READ_ONLY, false)?;
    }
    fchdir(&root)?;
    pivot_root(c".", c".")?;
    Ok(unmount(c".", UnmountFlags::DETACH)?)
}

fn make(root: &OwnedFd, path: &Path, node: &Node) -> io::Result<()> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let parent = folder(root, parent)?;
    match node {
        Node::Link(target) => match symlinkat(target, &parent, name) {
            // A lasting temp folder keeps it from the command before.
            Err(Errno::EXIST) => {}
            result => result?,
        },
        Node::File(text) => {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
            rustix::io::write(
                openat(&parent, name, flags, Mode::RUSR | Mode::WUSR)?,
                text.as_bytes(),
            )?;
        }
        _ => {
            let mount = mount_of(node)?;
            // If the mount point neither exists nor can be made, opening it says so.
            let _ = match FileType::from_raw_mode(fstat(&mount)?.st_mode) {
                FileType::Directory => mkdirat(&parent, name, Mode::RWXU),
                _ => mknodat(&parent, name, FileType::RegularFile, Mode::RUSR, 0),
            };
            attach(&mount, &openat(&parent, name, HANDLE, Mode::empty())?)?;
        }
    }
    Ok(())
}

/// Opens a folder of the new tree, making it if need be.
fn folder(root: &OwnedFd, path: &Path) -> io::Result<OwnedFd> {
    path.iter().skip(1).try_fold(root.try_clone()?, |parent, name| {
        let open = || openat(&parent, name, HANDLE | OFlags::DIRECTORY, Mode::empty());
        Ok(open().or_else(|_| {
            let _ = mkdirat(&parent, name, Mode::RWXU);
            open()
        })?)
    })
}

fn mount_of(node: &Node) -> io::Result<OwnedFd> {
    match node {
        Node::Bind { source, writable: true } => copy_of(source, NO_DEVICES),
        Node::Bind { source, writable: false } => copy_of(source, NO_DEVICES | READ_ONLY),
        // A device on a read-only mount takes writes, but keeps its mode and owner.
        Node::Device(source) => copy_of(source, READ_ONLY),
        Node::Blocked => copy_of(c"/dev/null", NO_DEVICES | READ_ONLY),
        Node::Empty | Node::Scratch => fresh(c"tmpfs", c"mode", c"755", NO_DEVICES),
        // Init is a copy of the owner, keys and all, so it is hidden. And if this were writable,
        // root could change the kernel's settings with no privilege.
        Node::Processes => fresh(c"proc", c"hidepid", c"ptraceable", READ_ONLY),
        Node::Terminals => fresh(c"devpts", c"ptmxmode", c"666", MountAttrFlags::empty()),
        Node::Link(_) | Node::File(_) => Err(Errno::INVAL.into()),
    }
}

fn copy_of(source: &CStr, flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let source = openat2(CWD, source, HANDLE, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
    let how = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    let mount =
        open_tree(source, c"", how | OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::AT_RECURSIVE)?;
    restrict_mount(mount.as_fd(), flags, true)?;
    Ok(mount)
}

fn fresh(kind: &CStr, option: &CStr, value: &CStr, flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let system = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_set_string(&system, option, value)?;
    fsconfig_create(&system)?;
    Ok(fsmount(&system, FsMountFlags::FSMOUNT_CLOEXEC, flags)?)
}

fn attach(mount: &OwnedFd, point: &OwnedFd) -> io::Result<()> {
    let by_handle =
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(mount, c"", point, c"", by_handle)?)
}
