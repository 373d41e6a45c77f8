//! A unified diff, file by file.

use maud::{Markup, html};

/// A file with more lines than this starts folded.
const LINES_SHOWN: usize = 300;

#[derive(Default)]
struct File<'a> {
    name: &'a str,
    /// Each line, with its class.
    lines: Vec<(&'static str, &'a str)>,
    in_hunks: bool,
}

pub(super) fn section(diff: &str) -> Markup {
    html! {
        @if !diff.is_empty() {
            section {
                h2 { "Changes" }
                @for file in files(diff) {
                    details.card.file open[file.lines.len() <= LINES_SHOWN] {
                        summary { (file.name) ins { "+" (file.count("added")) } del { "−" (file.count("removed")) } }
                        pre { @for (class, line) in &file.lines { span class=(class) { (line) "\n" } } }
                    }
                }
            }
        }
    }
}

fn files(diff: &str) -> Vec<File<'_>> {
    let mut files = Vec::new();
    let mut file = File::default();
    for line in diff.lines() {
        match line.strip_prefix("diff --git ") {
            Some(paths) => {
                let name = paths.rsplit_once(" b/").map_or(paths, |(_, name)| name);
                files.push(std::mem::replace(&mut file, File { name, ..File::default() }));
            }
            None => file.add(line),
        }
    }
    files.push(file);
    files.retain(|file| !file.lines.is_empty());
    files
}

impl<'a> File<'a> {
    fn add(&mut self, line: &'a str) {
        self.in_hunks |= line.starts_with("@@");
        let class = match line.as_bytes().first() {
            _ if !self.in_hunks => {
                if ["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) {
                    return;
                }
                "meta"
            }
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@' | b'\\') => "meta",
            _ => "kept",
        };
        self.lines.push((class, line));
    }

    fn count(&self, class: &str) -> usize {
        self.lines.iter().filter(|line| line.0 == class).count()
    }
}
