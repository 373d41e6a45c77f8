//! How the work differs from what init left.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use similar::TextDiff;

use super::tree::{Node, Tree};

/// A longer file is reported as changed, without its lines.
const LONGEST_TEXT: u64 = 4 << 20;

/// The paths at which two trees differ, each folder before what it holds.
pub(super) fn paths<'a>(old: &'a Tree, new: &'a Tree) -> Vec<&'a Path> {
    let all: BTreeSet<_> = old.nodes.keys().chain(new.nodes.keys()).collect();
    let changed = all.into_iter().filter(|path| old.nodes.get(*path) != new.nodes.get(*path));
    changed.map(AsRef::as_ref).collect()
}

/// A line for each of the first files that differ.
pub(super) fn list(old: &Tree, new: &Tree) -> String {
    const SHOWN: usize = 20;
    let files = files(old, new);
    let line = |path: &&Path| match (is_file(old, path), is_file(new, path)) {
        (false, _) => format!("added {}", path.display()),
        (_, false) => format!("removed {}", path.display()),
        _ => format!("changed {}", path.display()),
    };
    let rest = (files.len() > SHOWN).then(|| format!("and {} more", files.len() - SHOWN));
    files.iter().take(SHOWN).map(line).chain(rest).collect::<Vec<_>>().join("\n")
}

/// A unified diff. Once it is past `enough` bytes, no further file is added.
pub(super) fn diff(old: &Tree, new: &Tree, enough: usize) -> io::Result<String> {
    let mut patch = String::new();
    for path in files(old, new) {
        if patch.len() > enough {
            break;
        }
        let label = |side, tree| match is_file(tree, path) {
            true => format!("{side}/{}", path.display()),
            false => "/dev/null".to_owned(),
        };
        let (from, to) = (label("a", old), label("b", new));
        let _ = writeln!(patch, "diff --git a/{0} b/{0}", path.display());
        let _ = match (text(old, path)?, text(new, path)?) {
            (Some(before), Some(after)) if before != after => {
                let mut config = TextDiff::configure();
                let diff = config.timeout(Duration::from_secs(1)).diff_lines(&before, &after);
                write!(patch, "{}", diff.unified_diff().header(&from, &to))
            }
            _ => writeln!(patch, "Files {from} and {to} differ"),
        };
    }
    Ok(patch)
}

fn files<'a>(old: &'a Tree, new: &'a Tree) -> Vec<&'a Path> {
    let mut paths = paths(old, new);
    paths.retain(|path| is_file(old, path) || is_file(new, path));
    paths
}

fn is_file(tree: &Tree, path: &Path) -> bool {
    matches!(tree.nodes.get(path), Some(Node::File { .. }))
}

/// A missing file is empty, and one that is binary or too long has no text.
fn text(tree: &Tree, path: &Path) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if is_file(tree, path) {
        File::open(tree.root.join(path))?.take(LONGEST_TEXT).read_to_end(&mut bytes)?;
    }
    let whole = (bytes.len() as u64) < LONGEST_TEXT && !bytes.contains(&0);
    Ok(String::from_utf8(bytes).ok().filter(|_| whole))
}
