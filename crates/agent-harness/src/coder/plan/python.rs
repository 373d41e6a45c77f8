//! Detection for Python. A project gets a virtual environment in the workspace, since the user's
//! own would import their checkout in place of the agent's code.

use std::process::Stdio;

use serde_json::Value;

use super::detect::Folder;
use crate::coder::{disk, git, script};

const REQUIREMENTS: &str = "requirements.txt requirements-dev.txt requirements-test.txt \
    requirements_dev.txt requirements_test.txt dev-requirements.txt test-requirements.txt";

/// The same in a `requirements` folder, the narrowest first. Each includes what it builds on.
const KEPT_APART: [&str; 5] = ["test.txt", "tests.txt", "testing.txt", "dev.txt", "base.txt"];

/// The usual names for a project's test dependencies, the narrowest first.
const GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];
const EXTRAS: &str = "/project/optional-dependencies";

pub(super) fn has_tests(folder: &Folder) -> bool {
    let is_test = |name: &str| {
        name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
    };
    let inside = ["tests", "test"].into_iter().filter(|name| folder.has(name));
    let inside = inside.flat_map(|name| disk::children(&folder.path.join(name)));
    let mut inside = inside.flat_map(|path| disk::children(&path).into_iter().chain([path]));
    folder.has("pytest.ini")
        || folder.names.iter().any(|name| name == "conftest.py" || is_test(name))
        || folder.text("pyproject.toml").contains("[tool.pytest")
        || folder.text("setup.cfg").contains("[tool:pytest]")
        || inside.any(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_test))
}

pub(super) async fn setup(folders: &[Folder], checks: &[String]) -> Option<String> {
    let needs_pytest = checks.iter().any(|check| script::words(check).any(|word| word == "pytest"));
    if let Some(folder) = folders.iter().find(|folder| folder.has("uv.lock"))
        && runs("uv", &["--version"]).await
    {
        let (pyproject, mut line) = (pyproject(folder), "uv sync".to_owned());
        for (flag, groups) in [("extra", EXTRAS), ("group", "/dependency-groups")] {
            line.extend(
                test_group(&pyproject, groups).map(|(name, _)| format!(" --{flag} {name}")),
            );
        }
        if needs_pytest && !folder.text("uv.lock").contains("name = \"pytest\"") {
            line += " && uv pip install pytest";
        }
        return Some(folder.running(&line));
    }
    let found = folders
        .iter()
        .map(|folder| (folder, wanted(folder)))
        .find(|(_, wanted)| !wanted.is_empty());
    let (folder, mut wanted) = match found {
        Some(found) => found,
        None if needs_pytest && !runs("python3", &["-c", "import pytest"]).await => {
            (folders.first()?, Vec::new())
        }
        None => return None,
    };
    wanted.extend(needs_pytest.then(|| "pytest".to_owned()));
    let install =
        format!("python3 -m venv .venv && .venv/bin/python -m pip install -q {}", wanted.join(" "));
    Some(folder.running(&install))
}

/// Arguments for `pip install`.
fn wanted(folder: &Folder) -> Vec<String> {
    let pyproject = pyproject(folder);
    let apart = KEPT_APART.map(|name| format!("requirements/{name}")).into_iter();
    let apart = apart.filter(|path| folder.has("requirements") && folder.path.join(path).is_file());
    let files = REQUIREMENTS.split(' ').filter(|name| folder.has(name)).map(str::to_owned);
    let mut wanted: Vec<_> = files.chain(apart.take(1)).map(|file| format!("-r {file}")).collect();

    let extra = test_group(&pyproject, EXTRAS);
    let mut lists = Vec::from_iter(test_group(&pyproject, "/dependency-groups").map(|it| it.1));
    if is_package(folder, &pyproject) {
        wanted.push(match extra {
            Some((name, _)) => format!("-e '.[{name}]'"),
            // Only running it would tell which it has, and pip passes over the others.
            None if folder.has("setup.py") || folder.has("setup.cfg") => {
                "-e '.[test,tests,testing]'".to_owned()
            }
            None => "-e .".to_owned(),
        });
    } else {
        // An application is imported from where it lies, and may not be installable.
        lists.extend(
            pyproject.pointer("/project/dependencies").into_iter().chain(extra.map(|it| it.1)),
        );
    }
    let listed = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    let packages = listed.chain(poetry_packages(&pyproject));
    wanted.extend(packages.filter(|package| !package.starts_with('-')).map(script::quote));
    wanted
}

fn is_package(folder: &Folder, pyproject: &Value) -> bool {
    let has = |pointer| pyproject.pointer(pointer).is_some();
    folder.has("setup.py")
        || ["/build-system", "/project/scripts", "/tool/setuptools"].into_iter().any(has)
        || (has("/project") && folder.has("src"))
}

/// The names of Poetry's test dependencies. Their versions are in a syntax that pip doesn't read.
fn poetry_packages(pyproject: &Value) -> impl Iterator<Item = &str> {
    let group =
        test_group(pyproject, "/tool/poetry/group").map(|(_, group)| &group["dependencies"]);
    let group = group.or(pyproject.pointer("/tool/poetry/dev-dependencies"));
    let packages = group.and_then(Value::as_object).into_iter().flatten();
    // One with a path or an address is not the registry's package of that name.
    let is_registrys = |spec: &Value| spec.is_string() || spec.get("version").is_some();
    packages.filter(move |(_, spec)| is_registrys(spec)).map(|(name, _)| name.as_str())
}

fn pyproject(folder: &Folder) -> Value {
    toml::from_str(&folder.text("pyproject.toml")).unwrap_or_default()
}

fn test_group<'a>(pyproject: &'a Value, pointer: &str) -> Option<(&'static str, &'a Value)> {
    let groups = pyproject.pointer(pointer)?;
    GROUPS.into_iter().find_map(|name| Some((name, groups.get(name)?)))
}

/// It runs away from the repository, and with no user folder of packages, as the checks will.
async fn runs(program: &str, args: &[&str]) -> bool {
    let mut command = git::program(program);
    command.args(args).current_dir("/").env("PYTHONNOUSERSITE", "1").env_remove("PYTHONPATH");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().await.is_ok_and(|status| status.success())
}
