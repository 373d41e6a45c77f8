//! The subcommands. Each has a file, with its flags and a `run`.

mod apply;
mod code;
mod completions;
pub(crate) mod demo;
mod doctor;
mod fork;
mod harness;
mod prune;
mod replay;
mod resume;
mod run;
mod runs;
mod show;
mod stop;
mod talk;
mod telegram;
mod trust;

use std::process::ExitCode;

use clap::Subcommand;

use crate::home::Home;

#[derive(Subcommand)]
pub(crate) enum Command {
    Demo(demo::Demo),
    Code(code::Code),
    Run(run::Run),
    Harness(harness::Harness),
    Runs(runs::Runs),
    Show(show::Show),
    Resume(resume::Resume),
    Replay(replay::Replay),
    Fork(fork::Fork),
    Steer(talk::Steer),
    Stop(stop::Stop),
    /// Say yes to the question that a run is waiting on
    Approve(talk::Answer),
    /// Say no to the question that a run is waiting on
    Deny(talk::Answer),
    Apply(apply::Apply),
    Prune(prune::Prune),
    Telegram(telegram::Telegram),
    Trust(trust::Trust),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) async fn run(self) -> anyhow::Result<ExitCode> {
        let home = &Home::locate()?;
        match self {
            Self::Demo(command) => command.run(home).await,
            Self::Code(command) => command.run(home).await,
            Self::Run(command) => command.run(home).await,
            Self::Harness(command) => command.run(home).await,
            Self::Runs(command) => command.run(home),
            Self::Show(command) => command.run(home).await,
            Self::Resume(command) => command.run(home).await,
            Self::Replay(command) => command.run(home),
            Self::Fork(command) => command.run(home).await,
            Self::Steer(command) => command.run(home),
            Self::Stop(command) => command.run(home).await,
            Self::Approve(command) => command.run(home, true),
            Self::Deny(command) => command.run(home, false),
            Self::Apply(command) => command.run(home).await,
            Self::Prune(command) => command.run(home).await,
            Self::Telegram(command) => command.run(home).await,
            Self::Trust(command) => command.run(home),
            Self::Doctor(command) => command.run(home).await,
            Self::Completions(command) => command.run(),
        }
    }
}
