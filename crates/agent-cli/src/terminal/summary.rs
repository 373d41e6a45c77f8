//! What is printed when a run ends or pauses.

use std::fmt::Write;
use std::io;

use agent_harness::Status;
use agent_op::{Exhausted, Usd};
use agent_report::{count, printable};
use console::Style;
use rustix::fs::fstat;

use crate::exit::Failed;
use crate::flags::Format;
use crate::output;
use crate::result::RunResult;

/// Prints a result. For `belay run`, stdout gets the answer and nothing else. `shown` is the reply
/// that stderr showed last, which isn't repeated to the same reader.
pub(crate) fn print(result: &RunResult, format: Format, shown: &str) -> Result<(), Failed> {
    if format.json {
        output::progress(&closing(result));
        return output::print_json(result);
    }
    let summary = &result.ending.summary;
    if is_success(result.status) && !(summary == shown && streams_meet()) {
        output::print(format!("{}\n", printable(summary.trim_end())))?;
    }
    match result.kind.as_str() {
        "run" => output::progress(&closing(result)),
        _ => output::print(account(result, &Style::new()))?,
    }
    Ok(())
}

/// The status, the changes, the cost and the next step, styled for stderr.
fn closing(result: &RunResult) -> String {
    account(result, &Style::new().for_stderr())
}

fn account(result: &RunResult, base: &Style) -> String {
    let RunResult { run, status, ending, spend, .. } = result;
    let (mark, colour) = match status {
        Status::Committed | Status::NoChange | Status::Answered => ('✓', base.clone().green()),
        Status::Failed | Status::Cancelled => ('✗', base.clone().red()),
        _ => ('!', base.clone().yellow()),
    };
    let heading = format!("{mark} {}", status.to_string().replace('_', " "));
    let mut rest = String::new();
    if let Some(commit) = &ending.commit {
        let _ = write!(rest, " {commit:.10}");
    }
    if let Some(branch) = &ending.branch {
        let _ = write!(rest, " on {branch}");
    }
    if !is_success(*status) && !ending.summary.is_empty() {
        let reason = shortened(&ending.summary);
        match reason.strip_prefix(&status.to_string()) {
            Some(sequel) => rest += sequel,
            None => rest.extend([": ", &reason]),
        }
    }
    let step = next_step(result).unwrap_or_default();
    let details = [&ending.changes, &ending.note, &step].into_iter().flat_map(|it| it.lines());
    details.for_each(|line| rest.extend(["\n", line.trim()]));

    let (input, output) = (count(spend.input_tokens), count(spend.output_tokens));
    let bound = if spend.estimated { "at most " } else { "" };
    let cost = (spend.cost > Usd::ZERO).then(|| format!("{} · ", spend.cost));
    let bill = format!("{bound}{}{input} tokens in, {output} out", cost.unwrap_or_default());
    format!(
        "\n{}{}\n  {}\n",
        colour.bold().apply_to(heading),
        printable(&rest).replace('\n', "\n  "),
        base.clone().dim().apply_to(format!("{bill} · run {run}"))
    )
}

fn next_step(RunResult { run, status, ending, kind, spend, .. }: &RunResult) -> Option<String> {
    Some(match (status, ending.exhausted) {
        (_, Some(ceiling)) => {
            let flag = match ceiling {
                Exhausted::Cost => "--budget USD",
                Exhausted::Tokens => "--max-tokens N",
                Exhausted::Time => "--timeout TIME",
            };
            format!("Nothing is lost. Go on with a higher total: belay resume {run} {flag}")
        }
        (Status::Waiting, _) => {
            format!("Answer with `belay approve {run}` or `belay deny {run}`, then resume it.")
        }
        (Status::Interrupted, _) => format!("Nothing is lost. Go on with: belay resume {run}"),
        (Status::Failed, _) if kind == "code" && spend.output_tokens > 0 => {
            format!("Your checkout is unchanged. See the attempt with: belay show {run}")
        }
        _ => return None,
    })
}

/// The start and the end of a long failure, which is mostly a check's output.
fn shortened(text: &str) -> String {
    const HEAD: usize = 4;
    const TAIL: usize = 16;
    let lines: Vec<_> = text.trim_end().lines().collect();
    match lines.len().saturating_sub(HEAD + TAIL) {
        0 | 1 => lines.join("\n"),
        cut => {
            let (head, tail) = (lines[..HEAD].join("\n"), lines[HEAD + cut..].join("\n"));
            format!("{head}\n[{cut} more lines]\n{tail}")
        }
    }
}

/// Whether the summary is the model's own words.
fn is_success(status: Status) -> bool {
    matches!(status, Status::Committed | Status::NoChange | Status::NeedsReview | Status::Answered)
}

/// Whether stdout and stderr go to the same terminal, pipe or file.
fn streams_meet() -> bool {
    let both = fstat(io::stdout()).ok().zip(fstat(io::stderr()).ok());
    both.is_some_and(|(out, err)| (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino))
}
