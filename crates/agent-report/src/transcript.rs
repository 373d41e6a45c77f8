//! A run as plain text.
//!
//! What others wrote is set behind a margin, so that it can't pass for a step of the run.

use std::fmt::{self, Formatter};

use crate::steps::{self, Kind, Step, branch_name};
use crate::{Account, Detail, one_line, units};

/// How many lines a brief transcript keeps at each end of an output, and how much of each line.
const LINES_AT_EACH_END: usize = 4;
const LINE_CHARACTERS: usize = 200;
const MARGIN: &str = "                │ ";

pub(crate) struct Transcript<'a>(pub(crate) &'a Account<'a>, pub(crate) Detail);

impl fmt::Display for Transcript<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(account, detail) = *self;
        writeln!(f, "{}", one_line(account.title, LINE_CHARACTERS))?;
        for step in steps::of(account.trace) {
            write_step(f, &step, detail)?;
        }
        if !account.diff.is_empty() {
            writeln!(f, "\n{}", account.diff.trim_end_matches('\n'))?;
        }
        writeln!(f)?;
        write_result(f, account)
    }
}

fn write_step(f: &mut Formatter<'_>, step: &Step<'_>, detail: Detail) -> fmt::Result {
    let branch = match step.branch.is_empty() {
        true => String::new(),
        false => format!("[{}]", branch_name(&step.branch)),
    };
    let only_calls = step.kind == Kind::Model && step.parts.is_empty() && step.remark.is_empty();
    if only_calls && detail == Detail::Brief {
        return Ok(());
    }
    if step.kind == Kind::Phase {
        writeln!(f)?;
    }
    let measures = Some(step.measures()).filter(|m| !m.is_empty()).map(|m| format!("({m})"));
    let words = [&branch, &step.title, step.remark, &measures.unwrap_or_default()];
    let words = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join("  ");
    let heading = format!("{:>7}  {:<5}  {words}", units::duration(step.start), step.kind.name());
    writeln!(f, "{}", heading.trim_end())?;
    let detail = if step.kind.is_output() { detail } else { Detail::Full };
    step.parts.iter().try_for_each(|(label, text)| match &**label {
        "" => write_lines(f, text, detail),
        label if text.contains('\n') => {
            write_lines(f, &format!("{label}:"), detail)?;
            write_lines(f, text, detail)
        }
        label => write_lines(f, &format!("{label}: {text}"), detail),
    })
}

fn write_lines(f: &mut Formatter<'_>, text: &str, detail: Detail) -> fmt::Result {
    let lines: Vec<_> = text.trim_end().lines().collect();
    let middle = LINES_AT_EACH_END..lines.len().saturating_sub(LINES_AT_EACH_END);
    for (index, line) in lines.iter().enumerate() {
        if detail == Detail::Full {
            writeln!(f, "{MARGIN}{line}")?;
        } else if middle.len() < 2 || !middle.contains(&index) {
            match line.char_indices().nth(LINE_CHARACTERS) {
                Some((end, _)) => writeln!(f, "{MARGIN}{}…", &line[..end])?,
                None => writeln!(f, "{MARGIN}{line}")?,
            }
        } else if index == middle.start {
            writeln!(f, "{MARGIN}… {} more lines", middle.len())?;
        }
    }
    Ok(())
}

fn write_result(f: &mut Formatter<'_>, account: &Account<'_>) -> fmt::Result {
    let spend = account.spend();
    let ceiling = account.budget.cost.map(|cost| format!(" of {cost}")).unwrap_or_default();
    let outcome = [
        ("status", account.status.to_owned()),
        ("cost", format!("{}{ceiling}", units::cost(&spend))),
        ("tokens", units::tokens(&spend)),
        ("time", units::duration(account.duration)),
        ("summary", account.summary.to_owned()),
    ];
    for (label, value) in account.facts.iter().chain(&outcome) {
        for (index, line) in value.trim_end().lines().enumerate() {
            writeln!(f, "{:>11}  {line}", if index == 0 { label } else { "" })?;
        }
    }
    Ok(())
}
