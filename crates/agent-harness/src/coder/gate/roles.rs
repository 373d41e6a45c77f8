//! Tells which files judge the work, as opposed to being judged.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::targets::{self, Targets};
use crate::coder::context::Context;
use crate::coder::error::Result;
use crate::coder::git::Git;
use crate::coder::plan::Hook;
use crate::coder::script;

const TEST_FOLDERS: &str =
    "test tests testdata test_data test-data __tests__ __mocks__ __snapshots__ __fixtures__";

/// These mean tests too, but not among the sources, where `spec` or `testing` may be the product.
const LIKELY_TEST_FOLDERS: &str = "t spec specs testing e2e snapshots fixtures golden benches";

/// Words in a file's name, between dots, dashes, underscores or changes of case.
const TEST_WORDS: &str = "test tests";
const LIKELY_TEST_WORDS: &str = "spec snap golden expected bats";

/// Words that make a script part of a check, when a check leads to it.
const CHECK_WORDS: &str =
    "check checks verify validate lint ci assert runtests selftest smoke gate grade";

/// Files that test runners, linters and builds obey without being told to.
const SETTINGS: &str = "belay.toml Makefile makefile GNUmakefile justfile Justfile Rakefile \
    Taskfile.yml conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py setup.cfg \
    .coveragerc mypy.ini ruff.toml .ruff.toml .flake8 .pylintrc sitecustomize.py usercustomize.py \
    pytest.py pytest/__main__.py unittest.py .cargo/config .cargo/config.toml .config/nextest.toml \
    rust-toolchain rust-toolchain.toml clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml .npmrc \
    .yarnrc .yarnrc.yml .taprc .rspec phpunit.xml go.work .pre-commit-config.yaml lefthook.yml";
const SETTINGS_PREFIXES: &str = "jest.config. jest.setup. vitest.config. vitest.setup. \
    vitest.workspace. vite.config. ava.config. karma.conf. playwright.config. .mocharc .nycrc .c8rc \
    eslint.config. .eslintrc .eslintignore .prettierrc .prettierignore tsconfig. .golangci.";

/// What a file is to the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A test, or its data. Adding one takes nothing away.
    Test,
    /// It says what the checks do, so even adding one can change that.
    Definition,
    /// The code under test, and all else.
    Subject,
}

pub(super) struct Roles {
    /// Scripts whose exit status is a check's own.
    deciders: BTreeSet<PathBuf>,
    /// All that the checks' commands and scripts name.
    named: BTreeSet<PathBuf>,
}

impl Roles {
    /// Follows the checks through the scripts, recipes and packages that they had at the start.
    pub(super) async fn of(git: &Git, context: &Context) -> Result<Self> {
        let (site, plan) = (&context.site, &context.plan);
        let mut folders: Vec<_> = site.checkout.prefix.ancestors().map(Path::to_owned).collect();
        for line in &plan.checks {
            let words: Vec<_> = script::words(line).collect();
            let entered =
                words.windows(2).filter(|pair| ["cd", "-C", "--prefix"].contains(&pair[0]));
            folders.extend(entered.map(|pair| site.checkout.prefix.join(pair[1])));
        }
        let resolve = |word: &str| -> Vec<_> {
            folders.iter().filter_map(|folder| normal(&folder.join(word))).collect()
        };

        let at_start = |paths: &[PathBuf]| -> Vec<_> {
            paths.iter().map(|path| format!("{}:{}", site.start, path.display())).collect()
        };
        let recipes: Vec<_> = targets::files().flat_map(resolve).collect();
        let mut targets = Targets::default();
        for text in git.read(&at_start(&recipes)).await? {
            targets.read(&String::from_utf8_lossy(&text), |name| is_for_checking(name.as_ref()));
        }
        let deciders = targets.deciders(&plan.checks).into_iter();
        let mut deciders: BTreeSet<_> = deciders.flat_map(|word| resolve(&word)).collect();
        match &plan.hook {
            Some(Hook::Tracked(path)) => _ = deciders.insert(path.clone()),
            Some(Hook::Husky) => _ = deciders.insert(".husky/pre-commit".into()),
            Some(Hook::Outside(_)) | None => {}
        }
        let words = plan.checks.iter().flat_map(|line| script::words(line));
        let mut named: BTreeSet<_> = words.flat_map(resolve).collect();

        let mut unread: Vec<_> = deciders.iter().cloned().chain(recipes).collect();
        while !unread.is_empty() {
            let names = at_start(&unread);
            let scripts = std::mem::take(&mut unread).into_iter().zip(git.read(&names).await?);
            for (path, content) in scripts {
                let text = String::from_utf8_lossy(&content);
                let words = script::words(&text).map(|word| word.trim_start_matches(['/', '@']));
                for word in words.filter(|word| is_for_checking(word.as_ref())) {
                    let found = resolve(word).into_iter().chain(normal(&path.with_file_name(word)));
                    unread.extend(found.filter(|path| named.insert(path.clone())));
                }
            }
        }
        Ok(Self { deciders, named })
    }

    pub(super) fn of_file(&self, path: &Path, is_new: bool) -> Role {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_setting = SETTINGS.split(' ').any(|setting| path.ends_with(setting))
            || SETTINGS_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
            || name.ends_with(".mk");
        // A program that a check runs and the task is to write is no check, unless named like one.
        let decides = self.deciders.contains(path) && (!is_new || is_for_checking(path));
        if is_setting || decides || (!is_new && self.named.contains(path) && is_for_checking(path))
        {
            Role::Definition
        } else if is_test(path) {
            Role::Test
        } else {
            Role::Subject
        }
    }

    pub(super) fn names(&self, path: &Path) -> bool {
        self.named.contains(path)
    }
}

fn is_test(path: &Path) -> bool {
    let words = words_of(path);
    let telling = match path.extension().and_then(|ending| ending.to_str()) {
        // Their runners know a test by `test` alone.
        Some("go" | "py" | "rs") => &[][..],
        // `sum.spec.js` is a test anywhere, and `src/spec.js` is not.
        _ if is_in(path, "src lib") && has_any(&words[..1], "spec snap") => &words[1..],
        _ => &words,
    };
    is_in(path, TEST_FOLDERS)
        || has_any(&words, TEST_WORDS)
        || has_any(telling, LIKELY_TEST_WORDS)
        || (is_in(path, LIKELY_TEST_FOLDERS) && !is_in(path, "src lib"))
}

fn is_for_checking(path: &Path) -> bool {
    let is_script = is_in(path, "ci .ci scripts tools")
        || path.extension().is_none_or(|ending| ending == "sh" || ending == "bash");
    // `validate.js` is more likely what the checks are for.
    let telling = if is_script { CHECK_WORDS } else { "check checks" };
    is_test(path) || (!is_in(path, "src lib") && has_any(&words_of(path), telling))
}

fn is_in(path: &Path, folders: &str) -> bool {
    let mut above = path.parent().into_iter().flatten();
    above.any(|folder| folders.split(' ').any(|name| folder.eq_ignore_ascii_case(name)))
}

fn has_any(words: &[String], wanted: &str) -> bool {
    wanted.split(' ').any(|wanted| words.iter().any(|word| word.eq_ignore_ascii_case(wanted)))
}

fn words_of(path: &Path) -> Vec<String> {
    let mut name = String::new();
    for c in path.file_name().unwrap_or_default().to_string_lossy().chars() {
        if c.is_uppercase() && name.ends_with(char::is_lowercase) {
            name.push('_');
        }
        name.push(c);
    }
    name.split(['.', '-', '_', ' ']).map(Into::into).collect()
}

/// `path` without dots, if it stays in the repository.
pub(super) fn normal(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |mut normal, part| match part {
        Component::Normal(name) => Some(normal.join(name)),
        Component::CurDir => Some(normal),
        Component::ParentDir => normal.pop().then_some(normal),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_known_by_name_and_place() {
        let tests = "tests/a.rs test_a.py pkg/a_test.go src/a.spec.ts src/SumTest.java spec/a.rb \
                     src/snapshots/a.snap src/tests.rs expected.txt src/fixtures/expected.json";
        let others =
            "src/spec.js spec.go src/testing/world.rs src/contest.py latest.txt src/attest/a.go";
        assert_eq!(tests.split(' ').find(|path| !is_test(path.as_ref())), None);
        assert_eq!(others.split(' ').find(|path| is_test(path.as_ref())), None);
    }
}
