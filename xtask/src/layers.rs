//! Checks that crates depend only downward, and that the light ones stay light.

use anyhow::{Context, bail, ensure};
use xshell::{Shell, cmd};

/// From the bottom up. A crate may depend only on crates in earlier rows.
const LAYERS: &[&[&str]] = &[
    &["agent-op"],
    &["agent-interp", "agent-llm", "agent-mcp", "agent-report", "agent-tools"],
    &["agent-journal", "agent-state"],
    &["agent-harness"],
    &["agent-telegram"],
    &["agent-cli"],
    &["xtask"],
];

/// What a crate must not pull in, even indirectly.
const KEPT_OUT: &[(&str, &[&str])] = &[
    ("agent-op", &["tokio"]),
    ("agent-interp", &["reqwest", "rusqlite"]),
    ("agent-harness", &["reqwest", "rusqlite"]),
];

pub(crate) fn check(sh: &Shell) -> anyhow::Result<()> {
    for folder in sh.read_dir("crates")? {
        let name = folder.file_name().context("a crate folder has no name")?.to_string_lossy();
        let tree =
            cmd!(sh, "cargo tree --locked --all-features --edges normal,build --prefix none")
                .args(["--package", &name])
                .read()?;
        check_crate(&name, tree.lines().skip(1).filter_map(|line| line.split(' ').next()))?;
    }
    Ok(())
}

fn check_crate<'a>(name: &str, dependencies: impl Iterator<Item = &'a str>) -> anyhow::Result<()> {
    let Some(own) = layer(name) else {
        bail!("{name} has no layer: add it to LAYERS in xtask/src/layers.rs");
    };
    for dependency in dependencies {
        ensure!(
            layer(dependency).is_none_or(|theirs| theirs < own),
            "{name} depends on {dependency}, which is not in a layer below it"
        );
        ensure!(
            !KEPT_OUT.iter().any(|(light, heavy)| *light == name && heavy.contains(&dependency)),
            "{name} must not pull in {dependency}"
        );
    }
    Ok(())
}

fn layer(name: &str) -> Option<usize> {
    LAYERS.iter().position(|row| row.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::check_crate;

    #[test]
    fn only_downward_and_light_dependencies_pass() {
        let allowed = |name, dependency| check_crate(name, [dependency].into_iter()).is_ok();
        assert!(allowed("agent-interp", "agent-op"));
        assert!(allowed("agent-interp", "tokio"));
        assert!(!allowed("agent-interp", "agent-harness"));
        assert!(!allowed("agent-interp", "agent-llm"));
        assert!(!allowed("agent-op", "tokio"));
        assert!(!allowed("agent-unlisted", "serde"));
    }
}
