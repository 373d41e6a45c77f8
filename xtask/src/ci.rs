//! The checks that every change must pass, cheapest first.

use xshell::{Shell, cmd};

use crate::{conformance, crash, layers};

pub(crate) fn run(sh: &Shell) -> anyhow::Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    layers::check(sh)?;
    let all = ["--locked", "--workspace", "--all-features"];
    cmd!(sh, "cargo clippy {all...} --all-targets -- -D warnings").run()?;
    // This runs the doctests too.
    cmd!(sh, "cargo test {all...} --no-fail-fast").env("INSTA_UPDATE", "no").run()?;
    conformance::run_if_recorded(sh)?;
    crash::run_briefly(sh)?;
    cmd!(sh, "cargo doc {all...} --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    Ok(())
}
