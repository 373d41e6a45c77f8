//! Reads how many tests a check ran from its summary lines.
//!
//! Putting files back can't catch every way to silence a test: dropping a `mod` line will do, or
//! exiting early from the code under test. But each of them lowers the count. Cargo stops at its
//! first failing target, which makes the baseline's count too low, so its failures are kept by name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// What a check says of its tests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::coder) struct Tally {
    count: Count,
    failing: BTreeSet<String>,
    /// A baseline has no use for these.
    #[serde(skip)]
    run: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Count {
    passed: u64,
    failed: u64,
}

impl Tally {
    pub(in crate::coder) fn read(output: &str) -> Option<Self> {
        let (mut failing, mut run) = (BTreeSet::new(), BTreeSet::new());
        let lines = output.lines().filter_map(|line| line.strip_prefix("test "));
        for (path, result) in lines.filter_map(|line| line.split_once(" ... ")) {
            // A test may move to another module. A doc example is known only by its line.
            let name = path.rsplit("::").next().filter(|_| !path.contains("(line "));
            failing.extend(name.filter(|_| result.starts_with("FAILED")).map(str::to_owned));
            run.extend(name.filter(|_| !result.starts_with("ignored")).map(str::to_owned));
        }
        Some(Self { count: Count::read(output)?, failing, run })
    }

    /// How a `later` run that passed falls short of this one's count, if it does. One broken test
    /// can be reported as many failures.
    pub(super) fn shortfall(&self, later: Option<&Self>) -> Option<String> {
        let owed = self.count.passed.saturating_add(self.count.failed.min(1));
        let ran = later.map_or(0, |later| later.count.passed);
        (ran < owed).then(|| format!("passes {ran} of at least {owed} tests that it had"))
    }

    /// Which test that failed here is missing from a `later` run that passed, if one is.
    pub(super) fn vanished(&self, later: &Self) -> Option<String> {
        let name = self.failing.difference(&later.run).next()?;
        Some(format!("no longer runs the test {name}, which failed"))
    }
}

impl Count {
    /// Understands cargo, pytest, unittest, jest, vitest, mocha, ava, tape and node's own runner.
    fn read(output: &str) -> Option<Self> {
        let tallies =
            output.lines().filter_map(|line| Self::of_line(line.trim_matches([' ', '=', '\r'])));
        let sum = tallies.reduce(|a, b| Self {
            passed: a.passed.saturating_add(b.passed),
            failed: a.failed.saturating_add(b.failed),
        })?;
        // unittest counts all that it ran, and then says how many of those it skipped.
        let verdicts =
            output.lines().filter(|line| line.starts_with("OK (") || line.starts_with("FAILED ("));
        let skipped = verdicts.filter_map(|line| {
            line.split_once("skipped=")?.1.split([',', ')']).next()?.parse::<u64>().ok()
        });
        Some(Self { passed: skipped.fold(sum.passed, u64::saturating_sub), ..sum })
    }

    fn of_line(line: &str) -> Option<Self> {
        let words: Vec<_> =
            line.split([' ', ',', ';']).filter(|word| !word.is_empty()).take(24).collect();
        let passed = |count: &str| Some(Self { passed: count.parse().ok()?, failed: 0 });
        let failed = |count: &str| Some(Self { passed: 0, failed: count.parse().ok()? });
        let counted = || {
            let before = |label| words.windows(2).find(|pair| pair[1] == label)?[0].parse().ok();
            let (passed, failed) = (before("passed"), before("failed"));
            passed
                .or(failed)
                .map(|_| Self { passed: passed.unwrap_or(0), failed: failed.unwrap_or(0) })
        };
        match words[..] {
            ["test", "result:", ..] | ["Tests:" | "Tests", ..] => counted(),
            [_, "passed" | "failed", .., "in", _] | [_, "passed" | "failed", .., "in", _, _] => {
                counted()
            }
            ["#" | "ℹ", "pass", count]
            | [count, "passing", ..]
            | [count, "test" | "tests", "passed"]
            | ["Ran", count, "test" | "tests", "in", _] => passed(count),
            // Tape, known by its spacing, counts assertions, and a failure can be one too many.
            _ if line.starts_with("# fail  ") => None,
            ["#" | "ℹ", "fail", count] | [count, "failing"] => failed(count),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_summaries_of_common_runners() {
        for (output, expected) in [
            (
                "test result: FAILED. 2 passed; 1 failed; 0 ignored\ntest result: ok. 3 passed; 0 failed",
                Some((5, 1)),
            ),
            ("====== 1 failed, 7 passed, 2 skipped in 0.12s ======", Some((7, 1))),
            ("9 passed in 61.20s (0:01:01)", Some((9, 0))),
            ("Ran 4 tests in 0.001s\n\nOK (skipped=1)", Some((3, 0))),
            (
                "Test Suites: 1 passed, 1 total\nTests:       1 failed, 4 passed, 5 total",
                Some((4, 1)),
            ),
            ("  12 passing (30ms)\n  2 failing", Some((12, 2))),
            ("# tests 3\n# pass 2\n# fail 1", Some((2, 1))),
            ("# tests 22\n# pass  20\n# fail  2", Some((20, 0))),
            ("case 1 failed\nstep 2 passed", None),
        ] {
            let expected = expected.map(|(passed, failed)| Count { passed, failed });
            assert_eq!(Count::read(output), expected, "{output}");
        }
    }
}
