//! Development tasks, run as `cargo xtask NAME`.

mod bench;
mod ci;
mod conformance;
mod crash;
mod dist;
mod layers;
mod live;

use std::path::Path;

use clap::Parser;
use xshell::Shell;

/// Development tasks for Belay.
#[derive(Parser)]
enum Task {
    /// Measures Belay beside Rig and a bare HTTP loop.
    Bench(bench::Args),
    /// Everything that must pass before a change lands.
    Ci,
    /// Reads recorded provider responses through the model client, over HTTP.
    Conformance(conformance::Args),
    /// Builds the release archive for this machine, and runs the demo from it.
    Dist,
    /// Kills `belay code` at random moments, resumes it, and checks that no harm is done.
    Crash(crash::Args),
    /// Runs a tool call and its follow-up against a real server, in each wire format.
    Live(live::Args),
}

fn main() -> anyhow::Result<()> {
    let task = Task::parse();
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    match task {
        Task::Bench(args) => bench::run(&sh, &args),
        Task::Ci => ci::run(&sh),
        Task::Conformance(args) => conformance::run(&sh, &args),
        Task::Dist => dist::run(&sh),
        Task::Crash(args) => crash::run(&sh, args),
        Task::Live(args) => live::run(&args),
    }
}
