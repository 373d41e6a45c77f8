//! `list_files`: every path if they fit, and otherwise the shape of the tree.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use agent_op::ToolError;
use globset::{GlobBuilder, GlobMatcher};
use parking_lot::Mutex;

use crate::files::{Files, Folder};

pub(super) const ABOUT: (&str, &str) = ("list_files", "List files that git doesn't ignore.");

const MOST_ROWS: usize = 400;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    /// Such as src, *.py or src/**/*.rs
    glob: Option<String>,
}

pub(super) fn run(files: &Files, args: Args) -> Result<String, ToolError> {
    let (start, pattern) = split(files, args.glob.as_deref().unwrap_or_default())?;
    let found = Mutex::new(Vec::new());
    files.walk(&start, || {
        |path: &Path| {
            let relative = path.strip_prefix(&start).unwrap_or(path);
            if pattern.as_ref().is_none_or(|pattern| pattern.is_match(relative)) {
                found.lock().push(relative.to_owned());
            }
        }
    })?;
    let found = found.into_inner();
    if found.is_empty() {
        return Ok("No files".into());
    }

    let (mut listing, mut listed) = (String::new(), 0);
    for (relative, row) in rows(&found).into_iter().take(MOST_ROWS) {
        let path: PathBuf = start.iter().chain(relative).collect();
        if listing.len() > files.limit {
            break;
        }
        if Folder::holding(&path, false).and_then(|(folder, name)| folder.stat(name)).is_ok() {
            listing += &files.name(&path);
            listing += &row.map_or("\n".into(), |count| format!("/ ({count} files)\n"));
            listed += usize::from(row.is_none());
        }
    }
    if listed < found.len() {
        listing += &format!("[{} files in all; give a folder or a narrower glob]", found.len());
    }
    Ok(listing)
}

/// The folder to start from, and the pattern for paths under it.
fn split(files: &Files, glob: &str) -> Result<(PathBuf, Option<GlobMatcher>), ToolError> {
    // This comes first, because real names such as `app/[id]` can look like patterns.
    let whole = files.readable(glob)?;
    if whole.exists() {
        return Ok((whole, None));
    }
    let wild = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
    let (folder, pattern) = glob.split_at(glob[..wild].rfind('/').map_or(0, |slash| slash + 1));
    // As in .gitignore, a pattern with no slash matches at any depth.
    let depth = if glob.contains('/') { "" } else { "**/" };
    let pattern = GlobBuilder::new(&format!("{depth}{pattern}")).literal_separator(true).build();
    let pattern = pattern.map_err(ToolError::invalid_arguments)?.compile_matcher();
    Ok((files.readable(folder)?, Some(pattern)))
}

/// A file, or a folder with the number of files in it.
type Rows<'a> = BTreeMap<&'a Path, Option<usize>>;

/// Opens the folders with the fewest entries first, for as long as the rows fit.
fn rows(paths: &[PathBuf]) -> Rows<'_> {
    let mut rows = Rows::new();
    let mut closed = vec![(Path::new(""), Contents::of(Path::new(""), paths.iter().map(|p| &**p)))];
    while let Some((folder, contents)) = closed.pop() {
        if !rows.is_empty() && rows.len() - 1 + contents.len() > MOST_ROWS {
            break;
        }
        rows.remove(folder);
        rows.extend(contents.files.into_iter().map(|file| (file, None)));
        for (folder, paths) in contents.folders {
            rows.insert(folder, Some(paths.len()));
            closed.push((folder, Contents::of(folder, paths.into_iter())));
        }
        closed.sort_by_key(|(folder, contents)| Reverse((contents.len(), *folder)));
    }
    rows
}

/// What is directly in a folder, with all the files under each of its folders.
#[derive(Default)]
struct Contents<'a> {
    files: Vec<&'a Path>,
    folders: HashMap<&'a Path, Vec<&'a Path>>,
}

impl<'a> Contents<'a> {
    fn of(folder: &Path, paths: impl Iterator<Item = &'a Path>) -> Self {
        let mut contents = Self::default();
        for path in paths {
            let deeper = |above: &&Path| above.as_os_str().len() > folder.as_os_str().len();
            match path.ancestors().skip(1).take_while(deeper).last() {
                Some(child) => contents.folders.entry(child).or_default().push(path),
                None => contents.files.push(path),
            }
        }
        contents
    }

    fn len(&self) -> usize {
        self.files.len() + self.folders.len()
    }
}
