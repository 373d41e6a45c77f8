//! Builds the benchmark's programs, and runs it.

use std::path::PathBuf;

use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Workload names and `--runs N`, or `--commands`. The default is every workload.
    #[arg(allow_hyphen_values = true)]
    args: Vec<String>,
}

pub(crate) fn run(sh: &Shell, Args { args }: &Args) -> anyhow::Result<()> {
    let target = sh.var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from);
    let (programs, rig_target) = (target.join("release"), target.join("rig"));
    // One by one, so that each is built with the features that a user would get.
    for package in ["agent-cli", "belay-bench"] {
        cmd!(sh, "cargo build --release --locked --package {package}").run()?;
    }
    if !args.iter().any(|arg| arg == "--commands") {
        // Rig asks for a newer compiler than it needs.
        cmd!(sh, "cargo build --release --locked --ignore-rust-version --target-dir {rig_target}")
            .args(["--manifest-path", "bench/rig/Cargo.toml"])
            .run()?;
        sh.copy_file(rig_target.join("release/rig-driver"), &programs)?;
    }
    Ok(cmd!(sh, "{programs}/belay-bench {args...}").run()?)
}
