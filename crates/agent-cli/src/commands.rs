//! The subcommands. Each has a file, with its flags and a `run`.

mod apply;
mod code;
mod completions;
pub(crate) mod demo;
mod doctor;
mod fork;
mod replay;
mod resume;
mod run;
mod trust;

use std::process::ExitCode;

use clap::Subcommand;

use crate::home::Home;

#[derive(Subcommand)]
pub(crate) enum Command {
    Demo(demo::Demo),
    Code(code::Code),
    Run(run::Run),
    Resume(resume::Resume),
    Replay(replay::Replay),
    Fork(fork::Fork),
    Apply(apply::Apply),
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
            Self::Resume(command) => command.run(home).await,
            Self::Replay(command) => command.run(home),
            Self::Fork(command) => command.run(home).await,
            Self::Apply(command) => command.run(home).await,
            Self::Trust(command) => command.run(home),
            Self::Doctor(command) => command.run(home).await,
            Self::Completions(command) => command.run(),
        }
    }
}
