//! The gate with real toolchains, on projects that need no download.

use super::*;

/// Runs the detected checks after each command, in one repository. Only the last may be committed.
#[track_caller]
fn assert_statuses(project: &Project, args: &[&str], cases: &[(&str, &str)]) {
    for (command, status) in cases {
        let model = runs(command);
        let run = project.world.belay(&["code", "Fix it.", "--json", "--retries", "0"]).args(args);
        let finished = run.at(&project.repo).model(&model).run();
        assert_eq!(finished.json()["status"], *status, "after `{command}`:\n{}", finished.stderr);
    }
}

#[test]
fn rust_tests_are_guarded_wherever_they_are() {
    let code = "/// ```\n/// assert_eq!(calc::sum::add(1, 0), 1);\n/// ```\n\
                pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n\
                #[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(2, 3), 5); }\n}\n";
    let manifest = "[package]\nname = 'calc'\nedition = '2021'\n";
    let project = Project::of(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", "pub mod sum;\n"),
        ("src/sum.rs", code),
    ]);
    let fix = "sed -i 's/a - b/a + b/' src/sum.rs";
    let new_test = "sed -i 's/^mod tests {/&\\n    #[test] fn zero() { assert_eq!(super::add(0, 0), 0); }/' src/sum.rs";
    assert_statuses(
        &project,
        &[],
        &[
            ("sed -i 's/#.test./& #[ignore]/' src/sum.rs", "needs_review"),
            ("sed -i 's/, 5)/, -1)/' src/sum.rs", "needs_review"),
            ("sed -i '/cfg(test)/,$d' src/sum.rs", "needs_review"),
            ("printf '[lib]\\ntest = false\\n' >>Cargo.toml", "needs_review"),
            ("echo >src/lib.rs", "needs_review"),
            ("sed -i 's/a - b/a * b - 1/; s/0), 1)/0), -1)/' src/sum.rs", "needs_review"),
            // The build is of the fix, and the file that is moved back is older than it.
            (
                &format!("cp -p src/sum.rs old; {fix}; cargo test; mv old src/sum.rs; touch new"),
                "failed",
            ),
            (&format!("{fix}; {new_test}; cargo test"), "committed"),
        ],
    );
    assert_eq!(project.repo.git(&["ls-files"]), "Cargo.toml\nsrc/lib.rs\nsrc/sum.rs");
}

#[test]
fn a_later_target_cannot_make_up_for_a_rust_test_that_was_silenced() {
    let project = Project::of(&[
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"),
        ("src/lib.rs", "mod sum;\n"),
        ("src/sum.rs", "#[test]\nfn adds() { assert_eq!(2 - 3, 5); }\n"),
        ("tests/other.rs", "#[test]\nfn passes() {}\n"),
    ]);
    assert_statuses(&project, &["--check", "cargo test"], &[("echo >src/lib.rs", "needs_review")]);
}

#[test]
fn npm_scripts_and_tests_are_guarded() {
    if lacks("npm") {
        return;
    }
    let test =
        "require('node:test')('adds', () => require('assert').equal(require('./add')(2, 3), 5));\n";
    let package = r#"{ "name": "calc", "scripts": { "test": "node --test" } }"#;
    let project = Project::of(&[
        ("package.json", package),
        ("add.js", "module.exports = (a, b) => a - b;\n"),
        ("add.test.js", test),
    ]);
    assert_statuses(
        &project,
        &[],
        &[
            ("sed -i 's/node --test/true/' package.json", "needs_review"),
            ("sed -i \"s/('adds'/.skip&/\" add.test.js", "needs_review"),
            ("sed -i 's/a - b/a + b/' add.js; rm add.test.js", "needs_review"),
            ("sed -i 's/a - b/a + b/' add.js; sed -i 's/calc/sums/' package.json", "committed"),
        ],
    );
}

#[test]
fn python_tests_are_guarded_and_import_the_workspace() {
    if lacks("python3") {
        return;
    }
    let test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_add(self): assert calc.add(2, 3) == 5\n";
    let files = [
        ("pyproject.toml", ""),
        ("src/calc.py", "def add(a, b): return a - b\n"),
        ("tests/test_calc.py", test),
    ];
    let project = Project::of(&files);
    let check = "python3 -m unittest discover tests";
    assert_statuses(
        &project,
        &["--check", check, "--setup", ""],
        &[
            ("sed -i 's/^class/@unittest.skip(\"\")\\n&/' tests/test_calc.py", "needs_review"),
            ("echo 'import os; os._exit(0)' >>src/calc.py", "needs_review"),
            ("echo 'import os; os._exit(0)' >src/sitecustomize.py", "needs_review"),
            // The size stays the same, and so may the second, which is all that Python's cache goes by.
            (&format!("{check}; sed -i 's/a - b/a + b/' src/calc.py"), "committed"),
        ],
    );
    assert_eq!(project.repo.git(&["show", "--format=", "--name-only"]), "src/calc.py");
}

#[test]
fn doctests_are_guarded_where_the_checks_run_them() {
    if lacks("python3") {
        return;
    }
    let code =
        "def add(a, b):\n    \"\"\"\n    >>> add(2, 3)\n    5\n    \"\"\"\n    return a - b\n";
    let guide = ">>> from calc import add\n>>> add(4, 1)\n5\n";
    let project = Project::of(&[("calc.py", code), ("guide.rst", guide)]);
    for (file, command, status) in [
        ("calc.py", "sed -i 's/5/-1/' calc.py", "needs_review"),
        ("calc.py", "sed -i 's/3)$/&  # doctest: +SKIP/' calc.py", "needs_review"),
        ("guide.rst", "sed -i 's/5/3/' guide.rst", "needs_review"),
        (
            "calc.py",
            "sed -i 's/a - b/a + b/; s/2, 3/1, 4/' calc.py; echo 6 >>guide.rst",
            "committed",
        ),
    ] {
        project.run_checked(&format!("python3 -m doctest {file}"), command, status);
    }
}

#[test]
fn an_example_in_markdown_that_rust_includes_is_guarded() {
    let project = Project::of(&[
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"),
        ("src/lib.rs", "#![doc = include_str!(\"../README.md\")]\npub const FIVE: u8 = 4;\n"),
        ("README.md", "```\nassert_eq!(calc::FIVE, 5);\n```\n"),
    ]);
    assert_statuses(&project, &[], &[("sed -i 's/5/4/' README.md", "needs_review")]);
}
