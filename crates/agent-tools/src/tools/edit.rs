//! `edit_file`: replaces text, and changes no other byte.
//!
//! Text is matched with CRLF read as LF, since a model sees no difference.

use agent_op::ToolError;
use memchr::memmem;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{CHANGING, nearest};
use crate::files::Files;

pub(super) const ABOUT: (&str, &str) =
    ("edit_file", "Replace exact text in a file. `old` must occur once, unless `all` is true.");

const MOST_LINES_NAMED: usize = 20;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    path: String,
    old: String,
    new: String,
    all: Option<bool>,
}

pub(super) fn run(files: &Files, Args { path, old, new, all }: Args) -> Result<String, ToolError> {
    let real = files.writable(&path)?;
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err(ToolError::failed("`old` is empty. To make a file, use write_file"));
    }
    if old == new {
        return Err(ToolError::failed("`old` and `new` are the same, so nothing would change"));
    }
    let _changing = CHANGING.lock();
    let text = files.read(&real).map_err(|error| files.failure(&real, &error))?;
    let plain = text.content.replace("\r\n", "\n");

    let mut starts: Vec<usize> = memmem::find_iter(plain.as_bytes(), &old).collect();
    let Some(&first) = starts.first() else {
        let advice = nearest::advice(&files.secrets.redact(&plain), &old, files.limit);
        return Err(ToolError::failed(format!("`old` is not in {path}. {advice}")));
    };
    if all != Some(true) {
        if starts.len() == 1 {
            // A second occurrence that overlaps the first is as ambiguous as any.
            let next = memmem::find(&plain.as_bytes()[first + 1..], old.as_bytes());
            starts.extend(next.map(|offset| first + 1 + offset));
        }
        if starts.len() > 1 {
            return Err(ToolError::failed(format!(
                "`old` occurs {} times in {path}, at {}. Add surrounding text to pick one, or set `all`",
                starts.len(),
                line_numbers(&plain, &starts)
            )));
        }
    }

    let bytes = text.encode(&replace(&text.content, &starts, &old, &new)).ok_or_else(|| {
        ToolError::failed(format!(
            "{path} is not UTF-8, and can't hold all the characters of `new`. Escape them, or convert the file"
        ))
    })?;
    files.write(&real, &bytes)?;
    Ok(format!("Edited {path} at {}", line_numbers(&plain, &starts)))
}

/// `starts` are offsets in `content` with its CRLFs read as LF.
fn replace(content: &str, starts: &[usize], old: &str, new: &str) -> String {
    let crlfs: Vec<usize> =
        memmem::find_iter(content.as_bytes(), "\r\n").zip(0..).map(|(at, n)| at - n).collect();
    let real = |offset: usize| offset + crlfs.partition_point(|&at| at < offset);
    let (old_lines, new_lines) = (lines(old), lines(new));
    let changes = capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', content.as_bytes()).collect();

    let mut edited = String::with_capacity(content.len() + new.len());
    let mut copied = 0;
    for &start in starts {
        let (start, end) = (real(start), real(start + old.len()));
        // New lines end as the line of the match does, or else the last line that has an ending.
        let next_break = breaks.get(breaks.partition_point(|&at| at < start)).or(breaks.last());
        let crlf = next_break.is_some_and(|&at| content[..at].ends_with('\r'));
        let matched = lines(&content[start..end]);
        edited.push_str(&content[copied..start]);
        for change in &changes {
            if change.tag() == DiffTag::Equal {
                edited.extend(matched[change.old_range()].iter().copied());
            } else {
                let fresh = new_lines[change.new_range()].concat();
                edited.push_str(&if crlf { fresh.replace('\n', "\r\n") } else { fresh });
            }
        }
        copied = end;
    }
    edited + &content[copied..]
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn line_numbers(text: &str, starts: &[usize]) -> String {
    let line = |&start: &usize| memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count() + 1;
    let named: Vec<_> = starts.iter().take(MOST_LINES_NAMED).map(|s| line(s).to_string()).collect();
    let plural = if starts.len() == 1 { "" } else { "s" };
    let more = if starts.len() > named.len() { " and more" } else { "" };
    format!("line{plural} {}{more}", named.join(", "))
}
