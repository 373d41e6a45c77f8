//! Decides which commands a run uses.

mod detect;
mod python;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::detect::Folder;
use super::checkout::Checkout;
use super::config::Config;
use super::error::{Error, Result};

pub(super) const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

const LOCK_FILES: &str = "Cargo.lock package-lock.json npm-shrinkwrap.json pnpm-lock.yaml \
    yarn.lock bun.lock uv.lock poetry.lock Pipfile.lock go.sum Gemfile.lock composer.lock";
const MANIFESTS: &str = "Cargo.toml package.json pnpm-workspace.yaml pyproject.toml setup.py \
    setup.cfg *requirements*.txt requirements/*.txt go.mod Gemfile composer.json pom.xml";

/// The commands that a run uses. They are fixed at init.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The root of the user's checkout.
    pub root: PathBuf,
    /// What must pass.
    pub checks: Vec<String>,
    /// What installs the dependencies.
    pub setup: Vec<String>,
    /// Whether `setup` was detected, and not given.
    pub(super) setup_is_detected: bool,
    /// The pre-commit hook, which must pass too.
    pub hook: Option<Hook>,
}

/// Where a repository's pre-commit hook is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hook {
    /// Among the repository's files, at this path from their root.
    Tracked(PathBuf),
    /// At this absolute path, such as `.git/hooks/pre-commit`.
    Outside(PathBuf),
    /// In `.husky/pre-commit`.
    Husky,
}

/// Finds what would stop a run from starting, and else which commands it would use. It is quick,
/// runs none of them, and changes nothing.
pub async fn preflight(config: &Config) -> Result<Plan, Error> {
    make(config, &Checkout::find(&config.directory).await?).await
}

pub(super) async fn make(config: &Config, checkout: &Checkout) -> Result<Plan> {
    if config.checks.iter().any(|check| check.trim().is_empty()) {
        return Err(Error::BlankCheck);
    }
    let (folders, hook) = tokio::try_join!(Folder::read_upwards(checkout), find_hook(checkout))?;
    let mut checks = config.checks.clone();
    if checks.is_empty() {
        checks = detect::checks(&folders);
    }
    if checks.is_empty() {
        return Err(Error::NoChecks(config.directory.clone()));
    }
    let mut setup = match &config.setup {
        Some(setup) => setup.clone(),
        None => detect::setup(&folders, &checks).await,
    };
    setup.retain(|line| !line.trim().is_empty());
    Ok(Plan {
        root: checkout.root.clone(),
        checks,
        setup,
        setup_is_detected: config.setup.is_none(),
        hook: hook.filter(|_| config.hook),
    })
}

async fn find_hook(checkout: &Checkout) -> Result<Option<Hook>> {
    let (git, root) = (checkout.git(), &checkout.root);
    let named = git.call("config --type=path --get-all core.hooksPath").text().await?;
    // The last value is the one that turns hooks off for our own commands.
    let named = named.lines().rev().nth(1);
    let folder = named.map_or(checkout.common_dir.join("hooks"), |folder| root.join(folder));
    if folder == root.join(".husky/_") {
        return Ok(root.join(".husky/pre-commit").is_file().then_some(Hook::Husky));
    }
    let is_executable = |hook: &PathBuf| {
        hook.metadata()
            .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    let Some(hook) = folder.join("pre-commit").canonicalize().ok().filter(is_executable) else {
        return Ok(None);
    };
    if let Ok(inside) = hook.strip_prefix(root)
        && !git.call("--literal-pathspecs ls-files --").arg(inside).text().await?.is_empty()
    {
        return Ok(Some(Hook::Tracked(inside.to_owned())));
    }
    Ok(Some(Hook::Outside(hook)))
}

/// The `src` folder of a Python package that setup doesn't install. Unless it is put first on
/// Python's path, the checks would import whichever copy the user has installed.
pub(super) fn python_sources(checkout: &Checkout, plan: &Plan) -> Option<PathBuf> {
    let is_package = |folder: &&Path| {
        let has = |name| checkout.root.join(folder).join(name).exists();
        has("src") && (has("pyproject.toml") || has("setup.py"))
    };
    let folder = checkout.prefix.ancestors().find(is_package)?;
    (!plan.setup_is_detected).then(|| folder.join("src"))
}

pub(super) fn is_lock_file(path: &Path) -> bool {
    LOCK_FILES.split(' ').any(|name| path.ends_with(name))
}

/// Patterns for the files that say what setup installs.
pub(super) fn setup_inputs<'a>() -> impl Iterator<Item = &'a str> {
    LOCK_FILES.split(' ').chain(MANIFESTS.split(' '))
}
