//! Examples can be tests: Python's doctests, and Markdown that Rust includes. Those that the work
//! changed are added back at the end of their file, where they run only if the checks run examples.

use std::collections::BTreeSet;
use std::path::Path;

/// The examples that the changed files still have. One may move to another file.
pub(super) struct Kept(BTreeSet<String>);

impl Kept {
    /// Takes the path and the new text of each changed file.
    pub(super) fn among<'a>(files: impl Iterator<Item = (&'a Path, &'a str)>) -> Self {
        let examples = files.flat_map(|(path, text)| examples(path, text));
        Self(examples.map(|example| example.code).collect())
    }

    /// `new` with those examples of `old` that weren't kept, if there are any.
    pub(super) fn restore(&self, path: &Path, old: &str, new: &str) -> Option<String> {
        let lost = examples(path, old).into_iter().filter(|old| !self.0.contains(&old.code));
        let lost: Vec<_> = lost.map(|example| example.source).collect();
        // A deleted file's examples show in the count of tests.
        if lost.is_empty() || new.is_empty() {
            return None;
        }
        let new = new.trim_end();
        if path.extension()? != "py" {
            return Some(format!("{new}\n\n{}", lost.join("\n")));
        }
        // Laid out as formatters would, since a check may run one.
        let entry = |(number, docstring)| format!("    \"original_{number}\": {docstring},\n");
        let entries = String::from_iter(lost.iter().enumerate().map(entry));
        Some(format!("{new}\n\n\n__test__ = {{\n{entries}}}\n"))
    }
}

struct Example {
    /// What is run and expected, whatever the indentation and the prose around it.
    code: String,
    source: String,
}

fn examples(path: &Path, text: &str) -> Vec<Example> {
    let sources = match path.extension().and_then(|ending| ending.to_str()) {
        Some("py") => return docstrings(text),
        Some("md") => [sessions(text), rust_blocks(text.lines())].concat(),
        Some("rst" | "txt") => sessions(text),
        _ => Vec::new(),
    };
    sources.into_iter().map(|source| Example { code: unindented(&source), source }).collect()
}

/// A docstring's sessions share their variables, so they are one example.
fn docstrings(text: &str) -> Vec<Example> {
    let (mut examples, mut rest) = (Vec::new(), text);
    let next_quotes = |text: &str| {
        let mut marks = text.match_indices(['"', '\'']).map(|(at, _)| at);
        marks.find(|at| ["\"\"\"", "'''"].iter().any(|quotes| text[*at..].starts_with(quotes)))
    };
    while let Some(at) = next_quotes(rest) {
        let (before, quotes) = (&rest[..at], &rest[at..at + 3]);
        let Some((body, after)) = rest[at + 3..].split_once(quotes) else { break };
        let raw = if before.ends_with(['r', 'R']) { "r" } else { "" };
        let code = unindented(&sessions(body).concat());
        if !code.is_empty() {
            examples.push(Example { code, source: format!("{raw}{quotes}{body}{quotes}") });
        }
        rest = after;
    }
    examples
}

/// Each run of lines from a `>>>` prompt to the end of its paragraph.
fn sessions(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().collect();
    let paragraphs = lines.split(|line| line.trim().is_empty() || is_fence(line));
    let sessions = paragraphs.filter_map(|lines| {
        let prompt = lines.iter().position(|line| line.trim_start().starts_with(">>> "))?;
        Some(lines[prompt..].join("\n") + "\n")
    });
    sessions.collect()
}

/// The fenced blocks in Markdown that rustdoc compiles, with their fences.
pub(super) fn rust_blocks<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for line in lines {
        match &mut open {
            Some(block) => {
                block.extend([line, "\n"]);
                blocks.extend(open.take_if(|_| is_fence(line)));
            }
            None if is_fence(line) => open = Some(format!("{line}\n")),
            None => {}
        }
    }
    let is_rust = |block: &String| {
        let mut tags = block.lines().next().unwrap_or_default().split(['`', ',', ' ']);
        tags.all(|tag| {
            ["", "rust", "should_panic", "compile_fail", "no_run"].contains(&tag)
                || tag.starts_with("edition")
        })
    };
    blocks.into_iter().filter(is_rust).collect()
}

fn is_fence(line: &str) -> bool {
    line.trim_start().starts_with("```")
}

fn unindented(text: &str) -> String {
    Vec::from_iter(text.lines().map(str::trim)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restored(path: &str, old: &str, new: &str) -> Option<String> {
        Kept::among([(Path::new(path), new)].into_iter()).restore(path.as_ref(), old, new)
    }

    #[test]
    fn a_docstring_comes_back_whole_and_only_if_its_code_changed() {
        let old =
            "def f():\n    r'''One.\n\n    >>> f()\n    1\n    '''\n\ndef g():\n    '''Two.'''\n";
        assert_eq!(restored("a.py", old, &old.replace("One", "Uno").replace('\n', "\r\n")), None);
        let new = old.replace("    1", "    2");
        let added =
            "__test__ = {\n    \"original_0\": r'''One.\n\n    >>> f()\n    1\n    ''',\n}\n";
        assert_eq!(restored("a.py", old, &new), Some(format!("{new}\n\n{added}")));
    }

    #[test]
    fn of_markdown_only_what_can_be_run_comes_back() {
        let old = "```sh\nls 1\n```\n\n```rust\nf(1);\n```\n\n```pycon\n>>> f()\n1\n```\n";
        let new = old.replace('1', "2");
        let expected = format!("{new}\n>>> f()\n1\n\n```rust\nf(1);\n```\n");
        assert_eq!(restored("README.md", old, &new), Some(expected));
    }
}
