//! `read_file`: one page of a file, and how to get the next.

use agent_op::ToolError;

use super::clip;
use crate::files::Files;

pub(super) const ABOUT: (&str, &str) =
    ("read_file", "Read a text file. Each line is shown after its number and a |.");

const PAGE_LINES: usize = 2000;
const WIDEST_LINE: usize = 2000;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
}

pub(super) fn run(files: &Files, args: Args) -> Result<String, ToolError> {
    let real = files.readable(&args.path)?;
    let text = files.read(&real).map_err(|error| files.failure(&real, &error))?;
    let total = text.content.lines().count();
    let first = args.offset.unwrap_or(1).max(1);
    if total == 0 {
        return Ok("[the file is empty]".into());
    }
    if first > total {
        let message = format!("offset {first} is past the end: {} has {total} lines", args.path);
        return Err(ToolError::failed(message));
    }

    let wanted = args.limit.filter(|&limit| limit > 0).unwrap_or(PAGE_LINES);
    // Asking for one line is the way to see more of a long one.
    let width = if wanted == 1 || total == 1 { files.limit } else { WIDEST_LINE.min(files.limit) };
    let (mut page, mut last) = (String::new(), 0);
    for (number, line) in (1..).zip(text.content.lines()).skip(first - 1).take(wanted) {
        let row = format!("{number}|{}\n", clip(&files.secrets.redact(line), 0, width));
        if !page.is_empty() && page.len() + row.len() > files.limit {
            break;
        }
        page.push_str(&row);
        last = number;
    }
    if last < total {
        page += &format!("[lines {first}-{last} of {total}; for more, use offset {}]\n", last + 1);
    }
    if text.is_legacy() {
        page += "[not UTF-8; shown as Windows-1252]\n";
    }
    Ok(page)
}
