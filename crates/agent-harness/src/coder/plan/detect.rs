//! Works out a project's checks and setup from its files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{MAKEFILES, python};
use crate::coder::checkout::Checkout;
use crate::coder::disk;
use crate::coder::error::{Error, Result};

/// By lock file: the package manager, and how it installs. Each follows its lock file, but may
/// update it, since an agent that adds a dependency has no network to do that with.
const NODE_MANAGERS: [(&str, &str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --no-frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install"),
    ("bun.lock", "bun", "bun install"),
    ("package-lock.json", "npm", NPM_FROM_LOCK),
    ("npm-shrinkwrap.json", "npm", NPM_FROM_LOCK),
];

const NPM_FROM_LOCK: &str = "npm install --no-audit --no-fund";

/// The working folder or one above it, as a workspace will have it.
pub(super) struct Folder {
    pub(super) path: PathBuf,
    /// How many levels it is above the working folder.
    height: usize,
    /// The names in it that git doesn't ignore.
    pub(super) names: Vec<String>,
}

impl Folder {
    /// From the working folder up to the root.
    pub(super) async fn read_upwards(checkout: &Checkout) -> Result<Vec<Self>> {
        let (root, prefix) = (&checkout.root, &checkout.prefix);
        let mut paths: Vec<_> =
            prefix.ancestors().flat_map(|folder| disk::children(&root.join(folder))).collect();
        paths = paths
            .iter()
            .filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()))
            .collect();
        // Asking whether a path is tracked too is slow, so only those that match a rule are.
        let git = checkout.git();
        let mut ignored = git.call("check-ignore --no-index -z --stdin").ignored(&paths).await?;
        if !ignored.is_empty() {
            ignored = git.call("check-ignore -z --stdin").ignored(&ignored).await?;
        }
        if ignored.contains(prefix) {
            return Err(Error::Ignored(root.join(prefix)));
        }
        let folder = |(height, folder): (usize, &Path)| {
            let inside = paths
                .iter()
                .filter(|path| path.parent() == Some(folder) && !ignored.contains(path));
            let names = inside.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
            Self { path: root.join(folder), height, names: names.collect() }
        };
        Ok(prefix.ancestors().enumerate().map(folder).collect())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names.iter().any(|found| found == name)
    }

    /// A file that isn't there is empty.
    pub(super) fn text(&self, name: &str) -> String {
        if self.has(name) { disk::text(&self.path.join(name)) } else { String::new() }
    }

    /// `command`, made to run here when it is started in the working folder.
    pub(super) fn running(&self, command: &str) -> String {
        match self.height {
            0 => command.to_owned(),
            height => format!("cd {} && {command}", vec![".."; height].join("/")),
        }
    }

    fn package(&self) -> Value {
        serde_json::from_str(&self.text("package.json")).unwrap_or_default()
    }

    fn make_target(&self) -> Option<&'static str> {
        let makefile = MAKEFILES.map(|name| self.text(name)).join("\n");
        let rules = makefile.lines().filter(|line| !line.starts_with('\t'));
        let rules = rules
            .filter_map(|line| line.split_once(':'))
            .filter(|(_, rest)| !rest.starts_with('='));
        let targets: Vec<_> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
        ["test", "check"].into_iter().find(|target| targets.contains(target))
    }
}

/// The tests of the nearest folder that has any.
pub(super) fn checks(folders: &[Folder]) -> Vec<String> {
    let in_folder = |folder: &Folder| {
        let cargo = match folder.text("Cargo.toml").contains("[workspace]") {
            true => "cargo test --workspace --no-fail-fast",
            false => "cargo test --no-fail-fast",
        };
        let script = folder.package()["scripts"]["test"].as_str().map(str::to_owned);
        let has_script = script.is_some_and(|script| !script.contains("no test specified"));
        let manager = node_manager(folders).map_or("npm", |(_, manager, _)| manager);
        let mut checks = Vec::new();
        checks.extend(folder.has("Cargo.toml").then(|| cargo.to_owned()));
        checks.extend(has_script.then(|| format!("{manager} run test").replace("npm run", "npm")));
        checks.extend(python::has_tests(folder).then(|| "python3 -m pytest".to_owned()));
        checks.extend(folder.has("go.mod").then(|| "go test ./...".to_owned()));
        if checks.is_empty() {
            checks.extend(folder.make_target().map(|target| format!("make {target}")));
        }
        checks.iter().map(|check| folder.running(check)).collect::<Vec<_>>()
    };
    folders.iter().map(in_folder).find(|checks| !checks.is_empty()).unwrap_or_default()
}

/// What installs the dependencies of the nearest project of each kind.
pub(super) async fn setup(folders: &[Folder], checks: &[String]) -> Vec<String> {
    let nearest = |name| folders.iter().find(|folder| folder.has(name));
    let cargo = nearest("Cargo.toml").map(|folder| folder.running("cargo fetch"));
    let go = nearest("go.mod").map(|folder| folder.running("go mod download"));
    let node =
        node_manager(folders).map(|(folder, _, install)| folder.running(install)).or_else(|| {
            let folder = nearest("package.json")?;
            let package = folder.package();
            let needs = ["dependencies", "devDependencies", "workspaces"]
                .iter()
                .any(|key| package.get(key).is_some());
            needs.then(|| folder.running("npm install --no-audit --no-fund --no-package-lock"))
        });
    [cargo, node, python::setup(folders, checks).await, go].into_iter().flatten().collect()
}

fn node_manager(folders: &[Folder]) -> Option<(&Folder, &'static str, &'static str)> {
    folders.iter().find_map(|folder| {
        let (_, manager, install) =
            NODE_MANAGERS.into_iter().find(|(lock, ..)| folder.has(lock))?;
        Some((folder, manager, install))
    })
}
