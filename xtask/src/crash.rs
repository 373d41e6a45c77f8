//! Kills `belay code` with SIGKILL at random moments, resumes it, and checks that no harm is done.

mod ledger;
mod model;
mod trial;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use xshell::{Shell, cmd};

use self::trial::Trial;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many times to kill it.
    #[arg(long, default_value_t = 200)]
    kills: usize,
    /// The program to kill. The default is a new debug build.
    #[arg(long)]
    belay: Option<PathBuf>,
}

pub(crate) fn run(sh: &Shell, args: Args) -> anyhow::Result<()> {
    if args.belay.is_none() {
        cmd!(sh, "cargo build --locked --package agent-cli").run()?;
    }
    kill(&args.belay.unwrap_or_else(|| debug_build(sh)), args.kills)
}

/// A few kills of the program that `cargo test` built.
pub(crate) fn run_briefly(sh: &Shell) -> anyhow::Result<()> {
    kill(&debug_build(sh), 8)
}

fn debug_build(sh: &Shell) -> PathBuf {
    let target = sh.var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    sh.current_dir().join(target).join("debug/belay")
}

fn kill(belay: &Path, wanted: usize) -> anyhow::Result<()> {
    let belay = &belay.canonicalize().with_context(|| format!("no {}", belay.display()))?;
    let has_sandbox = agent_tools::probe().is_ok();
    // How long a run takes. Each that outruns its kill, as the first does, measures it anew.
    let mut span = Duration::from_secs(3600);
    let (mut kills, mut runs, mut in_doubt) = (0, 0, 0);
    while kills < wanted {
        // Commands die with their owner by other means where there is no sandbox.
        let trial = Trial::new(belay, has_sandbox && runs % 3 != 2)?;
        // The resumed run is killed too, up to twice.
        let (began, mut killed) = (Instant::now(), 0);
        while trial
            .sit((killed < 3).then(|| span.mul_f64(fastrand::f64() / (1 << killed) as f64)))?
        {
            killed += 1;
        }
        if killed == 0 {
            span = began.elapsed();
        }
        in_doubt += trial.judge(killed)?;
        (kills, runs) = (kills + killed, runs + 1);
    }
    println!("{kills} kills in {runs} runs, {in_doubt} of them during a command: no harm done");
    Ok(())
}
