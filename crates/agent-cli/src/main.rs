//! The `belay` command: flags, configuration, wiring and terminal output.
//!
//! A command turns flags and files into a [`Config`](config::Config), and that into a
//! [`Spec`](spec::Spec), which is stored with the run. A [`Session`](session::Session) starts,
//! resumes or forks a stored run, and knows nothing of terminals; [`terminal`] is one front end.

mod commands;
mod config;
mod exit;
mod flags;
mod home;
mod output;
mod result;
mod session;
mod signals;
mod spec;
mod telemetry;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::exit::Failed;

/// Agents that can be left alone: a budget is a ceiling, a crash loses nothing, and what is
/// committed has been verified.
#[derive(Parser)]
#[command(name = "belay", version, after_help = "To see a run with no key or setup: belay demo")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| exit::report(&error))
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let _telemetry = telemetry::start();
    // Runs mostly wait, so more threads would only slow the start.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(2).enable_all().build().map_err(Failed::from_error)?;
    let code = runtime.block_on(command.run());
    // A search that was cancelled may still be winding down, and nothing needs its result.
    runtime.shutdown_background();
    code
}
