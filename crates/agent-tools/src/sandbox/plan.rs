//! The tree that a command sees, as a list of things to mount and make.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::home::private_folder;
use crate::layout::{Layout, View};

const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// Nodes by path. The order of paths puts each after those that hold it.
#[derive(Clone)]
pub(super) struct Plan(pub(super) BTreeMap<PathBuf, Node>);

#[derive(Clone)]
pub(super) enum Node {
    /// A file or folder from outside.
    Bind {
        source: CString,
        writable: bool,
    },
    Device(CString),
    /// A read-only folder that holds only the nodes below it.
    Empty,
    /// A file that can't be opened.
    Blocked,
    /// A writable folder in memory.
    Scratch,
    Processes,
    Terminals,
    Link(CString),
    File(String),
}

impl Node {
    pub(super) fn link(target: &Path) -> io::Result<Self> {
        c_path(target).map(Self::Link)
    }

    fn bind(source: &Path, writable: bool) -> io::Result<Self> {
        Ok(Self::Bind { source: c_path(source)?, writable })
    }
}

impl Plan {
    /// What every command gets.
    pub(super) fn new(temp: Option<&Path>) -> io::Result<Self> {
        let mut plan = Self(BTreeMap::new());
        plan.put("/", Node::Empty);
        plan.put("/proc", Node::Processes);
        plan.put("/dev", Node::Empty);
        plan.put("/dev/pts", Node::Terminals);
        plan.put("/dev/shm", Node::Scratch);
        plan.put("/var/tmp", Node::Scratch);
        let temp = temp.map(|temp| Node::bind(&private_folder(temp)?, true)).transpose()?;
        plan.put("/tmp", temp.unwrap_or(Node::Scratch));
        for device in DEVICES.iter().map(Path::new).filter(|device| device.exists()) {
            plan.put(device, Node::Device(c_path(device)?));
        }
        for (link, target) in DEVICE_LINKS {
            plan.put(link, Node::link(target.as_ref())?);
        }
        Ok(plan)
    }

    pub(super) fn put(&mut self, path: impl Into<PathBuf>, node: Node) {
        self.0.insert(path.into(), node);
    }

    /// Adds those of the layout's paths that exist.
    pub(super) fn add(&mut self, layout: &Layout) {
        // What was planned inside a real folder gives way to it, so nothing is made there.
        self.0.retain(|path, node| {
            !matches!(node, Node::Link(_) | Node::File(_) | Node::Scratch)
                || path.starts_with("/dev")
                || !layout.shows(path)
        });
        for (path, &view) in &layout.views {
            let above = path.parent().and_then(|parent| layout.view(parent));
            let shown_above = above.is_some_and(|above| above != View::Hidden);
            if !shown_above && view == View::Hidden {
                continue;
            }
            let Ok(found) = path.symlink_metadata() else { continue };
            let node = match view {
                View::Hidden if found.is_dir() => Ok(Node::Empty),
                View::Hidden => Ok(Node::Blocked),
                _ => Node::bind(path, view == View::Write),
            };
            // Renaming a folder would carry off what is guarded inside it. A mount can't be renamed.
            for folder in path.ancestors().skip(1).take_while(|folder| layout.is_writable(folder)) {
                self.0.extend(Node::bind(folder, true).map(|node| (folder.to_owned(), node)));
            }
            self.0.extend(node.map(|node| (path.clone(), node)));
        }
        for (link, target) in layout.links.iter().filter(|(link, _)| !layout.shows(link)) {
            // A link gives way to a folder that is planned at the same path.
            if !self.0.keys().any(|planned| planned.starts_with(link)) {
                self.0.extend(Node::link(target).map(|node| (link.clone(), node)));
            }
        }
    }
}

pub(super) fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
