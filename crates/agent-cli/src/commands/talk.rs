//! `belay steer`, `approve` and `deny`: messages to a run, whether or not it is going.

use std::process::ExitCode;

use agent_journal::{Message, Question, RunId, State};
use agent_op::CallId;
use agent_report::printable;
use anyhow::{bail, ensure};
use clap::Args;

use crate::flags::RunName;
use crate::home::Home;
use crate::output;

/// Tell a run something, which it reads before its next model call
#[derive(Args)]
pub(crate) struct Steer {
    #[command(flatten)]
    run: RunName,
    /// What to tell it
    #[arg(required = true)]
    text: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Answer {
    #[command(flatten)]
    run: RunName,
    /// The question's number; needed only if several are open
    #[arg(value_parser = question_number)]
    question: Option<CallId>,
}

impl Steer {
    pub(crate) fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let text = self.text.join(" ");
        ensure!(!text.trim().is_empty(), "the message is empty");
        send(home, &self.run.find(home)?, &Message::Steer(text), "Sent.")
    }
}

impl Answer {
    pub(crate) fn run(self, home: &Home, approved: bool) -> anyhow::Result<ExitCode> {
        let run = &self.run.find(home)?;
        let open = home.store()?.questions(run)?;
        ensure!(!open.is_empty(), "run {run} isn't waiting for an answer");
        let meant = open.iter().filter(|open| self.question.is_none_or(|call| call == open.call));
        let [Question { call, text }] = meant.collect::<Vec<_>>()[..] else {
            let list: String =
                open.iter().map(|it| format!("\n  {}  {}", it.call.0, it.text)).collect();
            bail!("give the number of one of run {run}'s open questions:{list}");
        };
        let done = format!("{} {call}: {text}", if approved { "Approved" } else { "Denied" });
        send(home, run, &Message::Answer { call: *call, approved }, &done)
    }
}

fn send(home: &Home, run: &RunId, message: &Message, done: &str) -> anyhow::Result<ExitCode> {
    let store = home.store()?;
    store.send(run, message)?;
    output::print(format!("{}\n", printable(done)))?;
    if matches!(store.info(run)?.state, State::Paused | State::Crashed) {
        output::print(format!("The run is paused. Go on with: belay resume {run}\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A transcript writes it as `#7`.
fn question_number(text: &str) -> Result<CallId, std::num::ParseIntError> {
    text.trim().trim_start_matches('#').parse().map(CallId)
}
