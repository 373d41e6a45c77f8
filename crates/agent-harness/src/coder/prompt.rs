//! What the model is told. It holds no clock and no path of the workspace, so it is the same in a
//! replay and in a fork.

use super::config::Access;
use super::context::{Context, Site};
use super::disk;
use crate::agent::compaction::clip;

/// Of the instructions, in bytes.
const MOST_INSTRUCTIONS: usize = 32 << 10;

pub(super) fn system(context: &Context, access: &Access) -> String {
    let mut prompt = String::from(
        "You are a careful programmer, working alone in a copy of a git repository. Use the tools \
         to do the task, with relative paths, and change no more than it needs. Don't commit. Don't \
         weaken tests or checks to make them pass; adding tests is welcome.",
    );
    if access.sandbox && !access.network {
        prompt += " There is no network.";
    }
    prompt += "\n\nWhen you finish, your work is committed if these checks pass:\n";
    for report in context.baseline.iter().map(|baseline| &baseline.report) {
        prompt += &format!("- {}\n", report.name);
    }
    prompt += "\nTo finish, reply with no tool call, and with only a commit message: an imperative \
               subject of under 70 characters, a blank line, and why the change was needed.";
    for report in context.baseline.iter().map(|baseline| &baseline.report) {
        if !report.passed {
            prompt +=
                &format!("\n\nBefore any change, `{}` fails:\n{}", report.name, report.output);
        }
    }
    if !context.instructions.is_empty() {
        prompt += &format!("\n\nThe repository's AGENTS.md says:\n{}", context.instructions);
    }
    prompt
}

/// Each `AGENTS.md` from the root down to the working folder.
pub(super) fn instructions(site: &Site) -> String {
    let root = site.root();
    let mut folders: Vec<_> = site.checkout.prefix.ancestors().collect();
    folders.reverse();
    let files = folders.into_iter().flat_map(|folder| disk::children(&root.join(folder)));
    let texts: Vec<_> = files
        .filter(|file| file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("AGENTS.md")))
        // A link in a repository mustn't send the model a file from outside it.
        .filter_map(|file| file.canonicalize().ok().filter(|real| real.starts_with(&root)))
        .map(|file| disk::text(&file).trim().replace("\r\n", "\n"))
        .collect();
    clip(&texts.join("\n\n"), MOST_INSTRUCTIONS).into_owned()
}
