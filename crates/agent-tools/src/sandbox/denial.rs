//! Recognizes the sandbox's refusals in a command's output.
//!
//! The kernel tells only the command what it refused, so the command's complaint is all there is.

use std::path::{Path, PathBuf};

use crate::layout::{Layout, resolve};

const NO_NETWORK: &[&str] = &[
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "failure in name resolution",
    "failed to lookup address",
    "eai_again",
    "enetunreach",
    "dial tcp",
    "using offline mode",
    "but --offline was specified",
];
const NO_LISTENER: &[&str] = &["connection refused", "econnrefused", "couldn't connect to server"];
const NO_WRITING: &[&str] = &["read-only file system"];
const NO_FILE: &[&str] = &["no such file", "permission denied", "directory nonexistent"];

pub(super) fn explain(
    layout: &Layout,
    network: bool,
    output: &str,
    succeeded: bool,
) -> Option<String> {
    // A pipeline can succeed although a part of it was refused, but a long output that succeeded
    // more likely just mentions these words.
    if succeeded && output.lines().nth(10).is_some() {
        return None;
    }
    let explain_line = |line: &str| {
        let lowered = line.to_ascii_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lowered.contains(phrase));
        if says(NO_WRITING) {
            Some(unwritable(layout, line))
        } else if says(NO_FILE) {
            let path = paths(line).find(|path| is_withheld(layout, path))?;
            Some(format!(
                "{} is outside the workspace, so commands don't see the real one. \
                 The user can allow it with --allow-read or --allow-write",
                path.display()
            ))
        } else if !network && (says(NO_NETWORK) || says(NO_LISTENER)) {
            let advice = "commands have no network, only a loopback of their own. \
                          The user can allow it with --allow-network";
            Some(advice.to_owned())
        } else {
            None
        }
    };
    output.lines().find_map(explain_line).map(|advice| format!("sandbox: {advice}"))
}

fn unwritable(layout: &Layout, line: &str) -> String {
    // The program's own path may come first.
    match paths(line).last().filter(|path| !path.starts_with(&layout.root)) {
        Some(path) => {
            format!("{} is not writable. The user can allow it with --allow-write", path.display())
        }
        None if layout.is_writable(&layout.root) => {
            "only the workspace, less its protected paths, and /tmp are writable. \
             The user can allow other folders with --allow-write"
                .to_owned()
        }
        None => "the workspace is read-only. The user can allow changes with --write".to_owned(),
    }
}

fn is_withheld(layout: &Layout, path: &Path) -> bool {
    // The sandbox has its own of these, so a file that is missing there is simply missing.
    let own = path.starts_with("/proc") || path.starts_with("/dev");
    let real_folder = path.parent().is_some_and(|up| up.exists() && up != "/tmp" && up != "/");
    !own && !layout.shows(path) && (path.exists() || real_folder)
}

fn paths(line: &str) -> impl Iterator<Item = PathBuf> {
    let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c));
    let absolute = words.filter(|word| word.starts_with('/') && !word.starts_with("/bin/"));
    absolute.filter_map(|word| Some(resolve(word.as_ref()).ok()?.real))
}
