//! `write_file`: a whole file, saved the way that it was saved before.

use agent_op::ToolError;

use super::CHANGING;
use crate::files::{Files, Text};
use crate::secrets::REDACTED;

pub(super) const ABOUT: (&str, &str) =
    ("write_file", "Create or replace a whole file. Missing folders are made.");

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    path: String,
    content: String,
}

pub(super) fn run(files: &Files, Args { path, content }: Args) -> Result<String, ToolError> {
    if path.ends_with('/') {
        return Err(ToolError::failed(format!("{path} names a folder. Give a file's path")));
    }
    let real = files.writable(&path)?;
    let _changing = CHANGING.lock();
    let old = files.read(&real).ok();
    if content.contains(REDACTED)
        && old.as_ref().is_some_and(|old| files.secrets.occur_in(&old.content))
    {
        return Err(ToolError::failed(format!(
            "{path} holds a secret, which this would replace with {REDACTED}. Use edit_file on the text around it"
        )));
    }
    let bytes = old.and_then(|old| saved_like(&old, &content));
    files.write(&real, bytes.as_deref().unwrap_or(content.as_bytes()))?;
    let lines = content.lines().count();
    Ok(format!("Wrote {path} ({lines} line{})", if lines == 1 { "" } else { "s" }))
}

/// `read_file` shows neither line endings nor a byte order mark, so a model can't keep them itself.
fn saved_like(old: &Text, content: &str) -> Option<Vec<u8>> {
    let content = content.strip_prefix('\u{feff}').unwrap_or(content);
    let mostly_crlf = 2 * old.content.matches("\r\n").count() > old.content.matches('\n').count();
    if mostly_crlf && !content.contains('\r') {
        old.encode(&content.replace('\n', "\r\n"))
    } else {
        old.encode(content)
    }
}
