//! `search`: the first matching lines in path order, the same however the threads ran.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use agent_op::ToolError;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use parking_lot::RwLock;

use super::clip;
use crate::files::{Files, Folder};

pub(super) const ABOUT: (&str, &str) =
    ("search", "Find lines that match a regex, in files that git doesn't ignore.");

const MOST_MATCHES: usize = 200;
const WIDEST_LINE: usize = 300;
/// The search of a file ends at a line longer than this.
const LONGEST_LINE: usize = 64 << 20;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    pattern: String,
    /// File or folder
    path: Option<String>,
}

pub(super) fn run(files: &Files, args: Args) -> Result<String, ToolError> {
    let start = files.readable(args.path.as_deref().unwrap_or("."))?;
    let build = |literal| {
        let mut builder = RegexMatcherBuilder::new();
        builder.multi_line(true).crlf(true).fixed_strings(literal).build(&args.pattern)
    };
    // `total(` is far more often a search for a call than a mistake in a regex.
    let (matcher, note) = match (build(false), build(true)) {
        (Err(error), _) if matches!(error.kind(), grep_regex::ErrorKind::NotAllowed(_)) => {
            return Err(ToolError::failed(
                "a pattern matches within one line, so it can't hold \\n",
            ));
        }
        (Ok(matcher), _) => (matcher, ""),
        (Err(_), Ok(matcher)) => (matcher, "[not a valid regex, so it was taken as plain text]\n"),
        (Err(error), Err(_)) => return Err(ToolError::invalid_arguments(error)),
    };

    let matches = find(files, &start, &matcher)?;
    let mut report = String::from(note);
    for (count, row) in matches.rows.values().flatten().enumerate() {
        if count == MOST_MATCHES || (count > 0 && report.len() + row.len() > files.limit) {
            return Ok(
                report + &format!("[the first {count} matches; narrow the pattern or the path]")
            );
        }
        report.push_str(row);
    }
    Ok(if matches.count == 0 { report + "No matches" } else { report })
}

fn find(files: &Files, start: &Path, matcher: &RegexMatcher) -> Result<Matches, ToolError> {
    let shared = RwLock::new(Matches::default());
    let matches = &shared;
    files.walk(start, || {
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LONGEST_LINE));
        searcher.line_terminator(grep_matcher::LineTerminator::crlf());
        let (mut searcher, matcher, mut opener) =
            (searcher.build(), matcher.clone(), Opener::default());
        move |path| {
            if matches.read().is_full_before(path) {
                return;
            }
            let Ok(file) = opener.open(path) else { return };
            let mut rows = Vec::new();
            let collect = Lossy(|number, line: &str| {
                let line = files.secrets.redact(line.trim_end_matches(['\r', '\n']));
                rows.push(format!("{}:{number}:{}\n", files.name(path), around(&matcher, &line)));
                Ok(rows.len() <= MOST_MATCHES)
            });
            // What was found before a file turned out unreadable still counts.
            let _ = searcher.search_file(&matcher, &file, collect);
            if !rows.is_empty() {
                matches.write().add(path, rows);
            }
        }
    })?;
    Ok(shared.into_inner())
}

/// The part of a line that shows its match.
fn around(matcher: &RegexMatcher, line: &str) -> String {
    let found = matcher.find(line.as_bytes()).ok().flatten().filter(|at| at.end() > WIDEST_LINE);
    clip(line, found.map_or(0, |at| at.start().saturating_sub(WIDEST_LINE / 3)), WIDEST_LINE)
}

/// The rows of the earliest files: just enough to fill a report, and to know that there are more.
#[derive(Default)]
struct Matches {
    rows: BTreeMap<PathBuf, Vec<String>>,
    count: usize,
}

impl Matches {
    fn add(&mut self, path: &Path, rows: Vec<String>) {
        self.count += rows.len();
        self.rows.insert(path.to_owned(), rows);
        while let Some(last) = self.rows.last_entry()
            && self.count - last.get().len() > MOST_MATCHES
        {
            self.count -= last.remove().len();
        }
    }

    fn is_full_before(&self, path: &Path) -> bool {
        self.count > MOST_MATCHES && self.rows.last_key_value().is_some_and(|(last, _)| last < path)
    }
}

/// Opens files through their folders, and keeps the last folder for the next file.
#[derive(Default)]
struct Opener(Option<(PathBuf, Folder)>);

impl Opener {
    fn open(&mut self, path: &Path) -> io::Result<File> {
        let (parent, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        let (_, folder) = match &mut self.0 {
            Some(last) if last.0.as_os_str() == parent.as_os_str() => last,
            stale => stale.insert((parent.to_owned(), Folder::holding(path, false)?.0)),
        };
        folder.open(name)
    }
}
