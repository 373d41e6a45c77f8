//! Lists, fingerprints and copies a folder whose contents a model chose.
//!
//! Only plain files and folders count. A link could lead anywhere, and to one place for verify and
//! another for commit. A file keeps its mode, but nothing is set-uid or writable by others.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::Xxh3;

const MOST_ENTRIES: usize = 100_000;
const MOST_BYTES: u64 = 1 << 30;
const MOST_DEPTH: usize = 64;
/// Leaves room, within the system's 4,096 bytes, for the folder that the tree is copied to.
const LONGEST_PATH: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Node {
    Folder,
    File { hash: u128, mode: u32 },
}

/// What a folder held when it was read.
pub(super) struct Tree {
    pub(super) root: PathBuf,
    /// By relative path, which puts a folder before what it holds.
    pub(super) nodes: BTreeMap<PathBuf, Node>,
    /// What had to be left out, each as a sentence for whoever made it.
    pub(super) faults: Vec<String>,
}

impl Tree {
    pub(super) fn read(root: &Path) -> io::Result<Self> {
        fs::metadata(root)
            .map_err(|e| io::Error::new(e.kind(), format!("{}: {e}", root.display())))?;
        let mut tree = Self { root: root.to_owned(), nodes: BTreeMap::new(), faults: Vec::new() };
        let (mut room, mut buffer) = (MOST_BYTES, vec![0; 1 << 16]);
        let mut walk = WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            if tree.nodes.len() + tree.faults.len() == MOST_ENTRIES {
                tree.faults = vec![format!("there are more than {MOST_ENTRIES} files")];
                break;
            }
            let full = entry.as_ref().map_or_else(walkdir::Error::path, |entry| Some(entry.path()));
            let path =
                full.and_then(|full| full.strip_prefix(root).ok()).unwrap_or(root).to_owned();
            let is_folder = entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir());
            let entry = entry.map_err(|_| io::Error::other("it can't be read"));
            match entry.and_then(|entry| node(&entry, &path, &mut room, &mut buffer)) {
                Ok(node) => _ = tree.nodes.insert(path, node),
                Err(error) => {
                    tree.faults.push(format!("{path:?}: {error}"));
                    if is_folder {
                        walk.skip_current_dir();
                    }
                }
            }
        }
        Ok(tree)
    }

    /// Equal for trees with the same paths, contents and modes.
    pub(super) fn digest(&self) -> String {
        let mut hasher = Xxh3::new();
        for (path, node) in &self.nodes {
            hasher.update(path.as_os_str().as_encoded_bytes());
            match *node {
                Node::Folder => hasher.update(&[0, 0]),
                Node::File { hash, mode } => {
                    hasher.update(&[0, 1]);
                    hasher.update(&mode.to_le_bytes());
                    hasher.update(&hash.to_le_bytes());
                }
            }
        }
        format!("{:032x}", hasher.digest128())
    }

    /// The first few faults, if there are any.
    pub(super) fn complaint(&self) -> Option<String> {
        let first = self.faults.iter().take(20).map(|fault| format!("- {fault}\n"));
        Some(first.collect()).filter(|lines: &String| !lines.is_empty())
    }

    /// Copies all the nodes into `folder`, which is made if need be.
    pub(super) fn copy_to(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        self.nodes.keys().try_for_each(|path| self.copy_one(path, folder))
    }

    /// Copies the node at `path`, if there is one, to the same path under `folder`.
    pub(super) fn copy_one(&self, path: &Path, folder: &Path) -> io::Result<()> {
        match self.nodes.get(path) {
            None => Ok(()),
            Some(Node::Folder) => fs::create_dir_all(folder.join(path)),
            Some(&Node::File { mode, .. }) => {
                let mut copy = File::create(folder.join(path))?;
                io::copy(&mut File::open(self.root.join(path))?, &mut copy)?;
                copy.set_permissions(Permissions::from_mode(mode))
            }
        }
    }
}

/// Takes a file's size from `room`.
fn node(entry: &DirEntry, path: &Path, room: &mut u64, buffer: &mut [u8]) -> io::Result<Node> {
    let refuse = |why: &str| Err(io::Error::other(why));
    if entry.file_name().to_str().is_none_or(|name| name.contains(char::is_control)) {
        return refuse("its name is not plain text");
    } else if entry.depth() > MOST_DEPTH || path.as_os_str().len() > LONGEST_PATH {
        return refuse("it is nested too deeply");
    } else if entry.file_type().is_dir() {
        return Ok(Node::Folder);
    } else if entry.file_type().is_symlink() {
        return refuse("it is a symbolic link");
    } else if !entry.file_type().is_file() {
        return refuse("it is a pipe, a socket or a device");
    }
    let mut file = File::open(entry.path())?;
    let metadata = file.metadata()?;
    let Some(left) = room.checked_sub(metadata.len()) else {
        return refuse("it takes the files past 1 GiB in all");
    };
    *room = left;
    let mut hasher = Xxh3::new();
    while let length @ 1.. = file.read(buffer)? {
        hasher.update(&buffer[..length]);
    }
    let mode = metadata.permissions().mode() & 0o755 | 0o600;
    Ok(Node::File { hash: hasher.digest128(), mode })
}

/// Makes the files under `root` survive a power cut.
pub(super) fn sync(root: &Path) -> io::Result<()> {
    let entries = WalkDir::new(root).into_iter().flatten();
    let stored = entries.filter(|entry| entry.file_type().is_file() || entry.file_type().is_dir());
    stored.filter_map(|entry| File::open(entry.path()).ok()).try_for_each(|file| file.sync_all())
}
