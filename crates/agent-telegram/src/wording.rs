//! The bot's longer messages.

use agent_harness::{Delivery, Status};
use agent_op::{Exhausted, Spend, Usd};
use agent_report::one_line;

use crate::Limits;
use crate::ending::Ending;
use crate::ledger::Task;
use crate::progress::Progress;
use crate::text::Style::{Bold, Code, Pre};
use crate::text::{Text, survives};

/// Each command, with its arguments and what it does.
pub(crate) const COMMANDS: [(&str, &str, &str); 7] = [
    ("task", " TEXT", "start or steer a run, as a plain message does"),
    ("status", "", "show what this chat's run is doing"),
    ("stop", " [RUN]", "cancel the run, and roll its work back"),
    ("resume", " [RUN]", "go on with a paused run"),
    ("runs", "", "list this chat's latest runs"),
    ("repo", " [NAME]", "list the repositories, or pick one"),
    ("help", "", "explain all this"),
];

/// A longer diff comes as a file.
const LONGEST_DIFF: usize = 1500;

pub(crate) fn help() -> Text {
    let mut text = Text::from(
        "Send a task as a message, and I start a run. Write again while it runs to steer it. \
         In a group, use /task or reply to me.\n",
    );
    for (command, arguments, description) in COMMANDS {
        text.plain(format!("\n/{command}{arguments}: {description}"));
    }
    text
}

/// A status message: a heading, and the task that it is about.
pub(crate) fn status(task: &Task, heading: &str, spend: Spend) -> Text {
    let mut text = Text::default();
    text.styled(Bold, heading).plain(" · ").styled(Code, task.run.as_str());
    if !task.repository.is_empty() {
        text.plain(" · ").plain(one_line(&task.repository, 60));
    }
    if spend.tokens() > 0 {
        text.plain(" · ").plain(cost(spend));
    }
    text.plain("\n").plain(one_line(&task.text, 80));
    text
}

pub(crate) fn progress(task: &Task, progress: &Progress) -> Text {
    let phase =
        if progress.questions.is_empty() { &progress.phase } else { "waiting for an answer" };
    let mut text = status(task, &format!("⏳ Running: {phase}"), progress.spend);
    if !progress.action.is_empty() {
        text.plain("\n").styled(Code, &progress.action);
    }
    text
}

pub(crate) fn heading(status: Status) -> &'static str {
    match status {
        Status::Running => "⏳ Running",
        Status::Committed => "✅ Committed",
        Status::NoChange => "✅ No change",
        Status::Answered => "✅ Answered",
        Status::NeedsReview => "👀 Needs review",
        Status::Failed => "❌ Failed",
        Status::Cancelled => "🛑 Cancelled",
        Status::Exhausted => "⏸ Exhausted",
        Status::Waiting => "⏸ Waiting for an answer",
        Status::Interrupted => "⏸ Interrupted",
    }
}

pub(crate) fn question(task: &Task, question: &str) -> Text {
    let mut text = Text::default();
    text.styled(Bold, "❓ Approval needed").plain(" · ").styled(Code, task.run.as_str());
    text.plain("\n").styled(Pre, question);
    text
}

/// The account of a run, and its diff if that has to come as a file.
pub(crate) fn report<'a>(task: &Task, ending: &'a Ending) -> (Text, Option<&'a str>) {
    let Ending { standing, spend, checks, .. } = ending;
    let Delivery { commit, branch, changes, note, .. } = &standing.delivery;
    let mut text = status(task, heading(standing.status), *spend);
    if !standing.summary.trim().is_empty() {
        text.paragraph().plain(standing.summary.trim_end());
    }
    for (index, check) in checks.iter().enumerate() {
        text.plain(if index == 0 { "\n\n" } else { "\n" });
        text.plain(if check.passed { "✓ " } else { "✗ " }).styled(Code, &check.name);
    }
    if !changes.trim().is_empty() {
        text.paragraph().styled(Pre, changes.trim_end());
    }
    for (name, value, gap) in [("Commit ", commit, "\n\n"), ("Branch ", branch, "\n")] {
        if let Some(value) = value {
            text.plain(gap).plain(name).styled(Code, value);
        }
    }
    if !note.trim().is_empty() {
        text.paragraph().plain(note.trim_end());
    }
    if standing.status == Status::Interrupted {
        text.paragraph().plain(resume_hint(task));
    }
    let diff = Some(standing.diff.as_str()).filter(|diff| !diff.is_empty());
    if let Some(diff) = diff.filter(|diff| diff.len() <= LONGEST_DIFF && survives(diff)) {
        text.paragraph().styled(Pre, diff);
        return (text, None);
    }
    (text, diff)
}

pub(crate) fn resume_hint(task: &Task) -> String {
    format!("Its work is kept. To go on, send /resume {}", task.run)
}

pub(crate) fn raise(reached: Exhausted, Limits { budget, time }: Limits) -> Option<String> {
    Some(match reached {
        Exhausted::Cost => format!("Raise the budget to {}", budget.cost?),
        Exhausted::Tokens => format!("Raise the budget to {} tokens", budget.tokens?),
        Exhausted::Time => match time?.as_secs() {
            seconds @ ..120 => format!("Raise the time limit to {seconds} s"),
            seconds => format!("Raise the time limit to {} min", seconds / 60),
        },
    })
}

pub(crate) fn undelivered(reason: &str, words: &str) -> String {
    format!("This message wasn't read ({reason}). Send it again to make it a task:\n\n{words}")
}

fn cost(spend: Spend) -> String {
    let bound = if spend.estimated { "at most " } else { "" };
    match spend.cost {
        Usd::ZERO => format!("{bound}{} tokens", spend.tokens()),
        cost => format!("{bound}{cost}"),
    }
}
