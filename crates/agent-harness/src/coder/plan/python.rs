//! Detection for Python. A project gets a virtual environment in the workspace, since the user's
//! own would import their checkout in place of the agent's code.

use std::process::Stdio;

use toml::{Table, Value};

use super::detect::Folder;
use crate::coder::{disk, git, script};

const REQUIREMENTS: &str = "requirements.txt requirements-dev.txt requirements-test.txt \
    requirements_dev.txt requirements_test.txt dev-requirements.txt test-requirements.txt";

/// The usual names for a project's test dependencies, the narrowest first.
const GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];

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
        let extra = test_group(pyproject(folder).get("project"), "optional-dependencies")
            .map(|(name, _)| name);
        let mut line =
            extra.map_or("uv sync".to_owned(), |extra| format!("uv sync --extra {extra}"));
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
    let pyproject = Value::Table(pyproject(folder));
    let files = REQUIREMENTS.split(' ').filter(|name| folder.has(name));
    let mut wanted: Vec<_> = files.map(|name| format!("-r {name}")).collect();
    if folder.has("setup.py")
        || ["project", "build-system"].iter().any(|key| pyproject.get(key).is_some())
    {
        let extra = test_group(pyproject.get("project"), "optional-dependencies");
        wanted.push(extra.map_or("-e .".to_owned(), |(name, _)| format!("-e '.[{name}]'")));
    }
    let group =
        test_group(Some(&pyproject), "dependency-groups").and_then(|(_, group)| group.as_array());
    let packages = group.into_iter().flatten().filter_map(Value::as_str);
    wanted.extend(packages.filter(|package| !package.starts_with('-')).map(script::quote));
    wanted
}

fn pyproject(folder: &Folder) -> Table {
    folder.text("pyproject.toml").parse().unwrap_or_default()
}

fn test_group<'a>(table: Option<&'a Value>, key: &str) -> Option<(&'static str, &'a Value)> {
    let groups = table?.get(key)?;
    GROUPS.into_iter().find_map(|name| Some((name, groups.get(name)?)))
}

/// It runs away from the repository, and with no user folder of packages, as the checks will.
async fn runs(program: &str, args: &[&str]) -> bool {
    let mut command = git::program(program);
    command.args(args).current_dir("/").env("PYTHONNOUSERSITE", "1").env_remove("PYTHONPATH");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().await.is_ok_and(|status| status.success())
}
