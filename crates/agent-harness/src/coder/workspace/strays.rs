//! Finds what is in a workspace but not in its tree, and tells new work from litter.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::coder::error::Result;
use crate::coder::git::Git;
use crate::coder::{disk, index};

const NAMES: &str = ".git node_modules __pycache__ .venv .tox .nox .pytest_cache .mypy_cache \
    .ruff_cache .hypothesis .coverage .nyc_output .eslintcache .gradle .DS_Store";
const ENDINGS: &str = "pyc pyo egg-info tsbuildinfo class gcda gcno profraw";

/// Files that mark their folder as a tool's own.
const MARKS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", ".rustc_info.json"];

/// How compiled code begins: ELF, and 64-bit Mach-O.
const COMPILED: [&[u8; 4]; 2] = [b"\x7fELF", b"\xcf\xfa\xed\xfe"];

/// The outermost paths under `root` that are none of `files` or `kept`, and hold none of them.
pub(super) fn find(root: &Path, files: &[PathBuf], kept: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders = HashSet::new();
    for path in files.iter().chain(kept) {
        let mut above = path.ancestors().skip(1);
        while above.next().is_some_and(|folder| folders.insert(folder.as_os_str())) {}
    }
    let (files, kept) = (index::set(files), index::set(kept));
    let (mut strays, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if (!is_folder && files.contains(path.as_os_str()))
                || path == Path::new(".git")
                || kept.contains(path.as_os_str())
            {
                continue;
            }
            if is_folder && folders.contains(path.as_os_str()) {
                &mut pending
            } else {
                &mut strays
            }
            .push(path);
        }
    }
    strays.sort();
    strays
}

/// The files at and under `strays` that are neither ignored nor litter. A repository among them
/// counts as its files.
pub(super) async fn worth_committing(
    root: &Path,
    mut strays: Vec<PathBuf>,
    git: &Git,
) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    loop {
        strays.retain(|path| !is_litter(path, &root.join(path)));
        if strays.is_empty() {
            return Ok(files);
        }
        let ignored = git.call("check-ignore --no-index -z --stdin").ignored(&strays).await?;
        let ignored = index::set(&ignored);
        for path in std::mem::take(&mut strays) {
            if ignored.contains(path.as_os_str()) {
                continue;
            }
            if disk::is_folder(&root.join(&path)) {
                let inside = disk::children(&root.join(&path));
                strays
                    .extend(inside.iter().filter_map(|child| Some(path.join(child.file_name()?))));
            } else {
                files.push(path);
            }
        }
    }
}

/// Whether a new `path`, which is now at `on_disk`, is plainly what a build or a test run leaves.
pub(super) fn is_litter(path: &Path, on_disk: &Path) -> bool {
    let is_compiled = || {
        let mut start = [0; 4];
        on_disk.symlink_metadata().is_ok_and(|found| found.is_file())
            && File::open(on_disk).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && COMPILED.contains(&&start)
    };
    let is_build_folder = || {
        let beside = |name| on_disk.with_file_name(name).exists();
        let holds = |name| on_disk.join(name).is_dir();
        path.ends_with("target")
            && (beside("Cargo.toml") || beside("pom.xml") || holds("debug") || holds("release"))
    };
    NAMES.split(' ').any(|name| path.ends_with(name))
        || path.extension().is_some_and(|ending| ENDINGS.split(' ').any(|listed| ending == listed))
        || (on_disk.is_dir()
            && (is_build_folder() || MARKS.iter().any(|mark| on_disk.join(mark).exists())))
        || is_compiled()
}
