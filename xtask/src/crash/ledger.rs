//! A file outside the workspace, in which commands leave proof of when they ran.

use std::collections::HashSet;
use std::path::Path;

use anyhow::ensure;

/// A command that notes its start and then, for a short while, runs beside a child that keeps noting
/// that it is alive. The child lives for some seconds unless it is killed.
pub(super) fn command(ledger: &Path, name: &str) -> String {
    let ledger = ledger.display();
    format!(
        "me={name}; echo \"start $me\" >> '{ledger}'; \
         (for _ in $(seq 500); do echo \"alive $me\" >> '{ledger}'; sleep 0.01; done) & sleep 0.06"
    )
}

/// Checks that nothing started twice, and that nothing lived on once something else had started.
pub(super) fn audit(ledger: &str) -> anyhow::Result<()> {
    let (mut started, mut latest) = (HashSet::new(), "");
    for line in ledger.lines() {
        if let Some(name) = line.strip_prefix("start ") {
            ensure!(started.insert(name), "{name} ran twice");
            latest = name;
        } else {
            ensure!(line.strip_prefix("alive ") == Some(latest), "{line:?} after {latest} began");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::audit;

    #[test]
    fn a_repeat_and_a_survivor_are_both_caught() {
        assert!(audit("start a\nalive a\nstart b\nalive b\n").is_ok());
        assert!(audit("start a\nalive a\nstart a\n").is_err());
        assert!(audit("start a\nstart b\nalive a\n").is_err());
    }
}
