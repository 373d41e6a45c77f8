//! Development tasks, run as `cargo xtask NAME`.

mod ci;
mod layers;

use std::path::Path;

use clap::Parser;
use xshell::Shell;

/// Development tasks for Belay.
#[derive(Parser)]
enum Task {
    /// Everything that must pass before a change lands.
    Ci,
}

fn main() -> anyhow::Result<()> {
    let task = Task::parse();
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    match task {
        Task::Ci => ci::run(&sh),
    }
}
