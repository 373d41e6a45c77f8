//! The checks on the user's own files, before anything is spent.

use agent_op::CheckReport;
use serde::{Deserialize, Serialize};

use super::commands::{Commands, Outcome};
use super::error::{Error, Result};
use super::gate::Tally;
use super::workspace::Workspace;
use super::{disk, plan, script};

/// What comes just before, and just after, the name of something that a command couldn't find.
const MISSING: &[(&str, &str)] = &[
    (": ", ": command not found"),
    (": ", ": not found"),
    (": ", ": No such file"),
    (": ", ": Permission denied"),
    (": ", ": cannot execute"),
    ("cannot open ", ": No such file"),
    ("can't open file '", "': "),
    ("No module named ", "\n"),
    ("no such command: `", "`"),
    ("Missing script: \"", "\""),
    ("No rule to make target '", "'.  Stop"),
];

/// A task that speaks of one of these, as in "make cargo test pass", doesn't ask for it to be made.
const TOOLS: &str = "cargo nextest clippy npm npx pnpm yarn bun node jest vitest mocha eslint tsc \
    python python3 pytest uv tox ruff mypy go make cmake mvn gradle test tests check";

/// One check's result at the start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub(super) report: CheckReport,
    pub(super) tally: Option<Tally>,
}

/// Gives the results of the plan's checks, in order, and then that of its hook.
pub(super) async fn run(
    commands: &Commands<'_>,
    workspace: &mut Workspace<'_>,
    task: &str,
) -> Result<Vec<Baseline>> {
    let site = workspace.site;
    let folder = site.root().join(&site.checkout.prefix);
    let mut outcomes = workspace.run_checks(commands, &site.start).await?;
    for (check, outcome) in commands.plan.checks.iter().zip(&outcomes) {
        // A script of npm's or a recipe of make's is as much the check as its own line.
        let recipes = plan::MAKEFILES.iter().chain(&["package.json"]);
        let recipes = Vec::from_iter(recipes.map(|name| disk::text(&folder.join(name))));
        if can_never_pass(check, &recipes.join("\n"), outcome, task) {
            let CheckReport { name: command, output, .. } = outcome.report.clone();
            return Err(Error::Unrunnable { command, output });
        }
    }
    if let Some(hook) = &commands.plan.hook {
        let (outcome, _) = workspace.run_hook(commands, hook, true).await?;
        // The launcher of pre-commit exits with 1 when it can't find its program.
        let lacks_program = outcome.report.output.contains("`pre-commit` not found");
        if lacks_program || matches!(outcome.code, Some(126 | 127)) {
            return Err(Error::UnrunnableHook(outcome.report.output));
        }
        outcomes.push(outcome);
    }
    let keep = |Outcome { mut report, tally, .. }| {
        if report.passed {
            report.output.clear();
        }
        Baseline { report, tally }
    };
    Ok(outcomes.into_iter().map(keep).collect())
}

/// Whether the check is malformed, or lacks a program of its own that the task doesn't speak of.
/// Whatever else is missing may be what the task is to make.
fn can_never_pass(check: &str, recipes: &str, outcome: &Outcome, task: &str) -> bool {
    let output = &outcome.report.output;
    if outcome.report.passed {
        return false;
    }
    if outcome.code == Some(2) && output.contains("sh: -c: line") {
        return true;
    }
    let deciders = script::deciders(check);
    let is_part_of_check = |name: &str, after: &str| {
        let in_line = script::words(check).any(|word| word == name);
        match after {
            ": command not found" | ": not found" => {
                in_line || script::words(recipes).any(|word| word == name)
            }
            "`" | "\"" | "'.  Stop" => in_line,
            _ => deciders
                .iter()
                .any(|decider| decider == name || name.ends_with(&format!("/{decider}"))),
        }
    };
    // A script that is missing after another command of the check may be that command's product.
    let is_product = |name: &str| deciders.len() > 1 && check.contains(&format!("./{name}"));
    let is_asked_for =
        |name: &str| script::mentions(task, name) && !TOOLS.split(' ').any(|tool| tool == name);
    output.split_inclusive('\n').any(|line| {
        MISSING.iter().any(|(before, after)| {
            let name = line.split_once(after).and_then(|(head, _)| head.rsplit_once(before));
            // Tests say "not found" too. A shell puts its name, or a line's number, before that.
            let is_shells = |lead: &str| {
                lead.ends_with("sh")
                    || lead.rsplit_once(": ").is_some_and(|(_, line)| line.parse::<u32>().is_ok())
            };
            let name = name.filter(|(lead, _)| *after != ": not found" || is_shells(lead));
            name.map(|(_, name)| name.trim_start_matches("./")).is_some_and(|name| {
                is_part_of_check(name, after) && !is_product(name) && !is_asked_for(name)
            })
        })
    })
}
