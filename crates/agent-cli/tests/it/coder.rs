//! `belay code` on real repositories, in the sandbox.

mod checks;
mod delivery;
mod gate;
mod languages;
mod lifecycle;
mod repositories;
mod results;
mod tools;
mod workspace;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Belay, Gate, Model, Repo, World, says, shell, text};

const BROKEN: &str = "add() { echo $(($1 - $2)); }\n";
const FIXED: &str = "add() { echo $(($1 + $2)); }\n";
const TEST: &str = ". ./calc.sh\ntest \"$(add 2 3)\" = 5 || { echo '2 + 3 is not 5'; exit 1; }\n";
const CHECK: &str = "sh test.sh";
const FIX: &str = "sed -i 's/ - / + /' calc.sh";
const SUMMARY: &str = "Fix the sum\n\nIt subtracted.";

/// A repository whose one test fails until [`FIX`] is run.
struct Project {
    world: World,
    repo: Repo,
}

impl Project {
    fn new() -> Self {
        Self::with(&[])
    }

    fn with(more: &[(&str, &str)]) -> Self {
        Self::of(&[&[("calc.sh", BROKEN), ("test.sh", TEST)], more].concat())
    }

    /// A repository of these files alone.
    fn of(files: &[(&str, &str)]) -> Self {
        let world = World::new();
        Self { repo: world.repo(files), world }
    }

    /// A run with no retries.
    fn code(&self, model: &Model, check: &str) -> Belay {
        self.world.code(&self.repo, model, check).args(&["--retries", "0"])
    }

    /// Runs a model that gives one command, and asserts the status.
    #[track_caller]
    fn run(&self, command: &str, status: &str) -> Value {
        self.run_checked(CHECK, command, status)
    }

    #[track_caller]
    fn run_checked(&self, check: &str, command: &str, status: &str) -> Value {
        self.code(&runs(command), check).run().ends(status)
    }

    /// Like [`Self::run`], and does something after the command and before the verify.
    #[track_caller]
    fn run_while(&self, command: &str, status: &str, meanwhile: impl FnOnce()) -> Value {
        let gate = Gate::new();
        let model = Model::script([shell(command), says(SUMMARY).held(&gate)]);
        let running = self.code(&model, CHECK).spawn();
        gate.wait();
        meanwhile();
        gate.release();
        running.finish().ends(status)
    }

    /// `belay COMMAND RUN`.
    fn on(&self, command: &str, result: &Value) -> Belay {
        self.world.belay(&[command, text(&result["run"])])
    }

    /// What the result's commit does to each file, as in `M calc.sh`.
    fn changes(&self, result: &Value) -> Vec<String> {
        let args =
            ["-c", "core.quotePath=off", "show", "--format=", "--name-status", "--no-renames"];
        let output = self.repo.git(&[&args[..], &[text(&result["commit"])]].concat());
        output.lines().map(|line| line.replace('\t', " ")).collect()
    }

    fn commits(&self) -> usize {
        self.repo.git(&["rev-list", "--all"]).lines().count()
    }

    fn executable(&self, name: &str, script: &str) {
        self.repo.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.repo.path.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Every byte of the checkout and its `.git`, less the objects and Belay's branches.
    fn bytes(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let is_added_to = |path: &Path| {
            let path = path.to_string_lossy();
            path.contains("/.git/objects/") || path.contains("/refs/heads/belay/")
        };
        let files = files_under(&self.repo.path).into_iter().filter(|path| !is_added_to(path));
        files.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    fn workspaces(&self) -> Vec<PathBuf> {
        let stores = children(&self.world.path("data/coder/stores"));
        stores.iter().flat_map(|store| children(&store.join("workspaces"))).collect()
    }
}

/// A model that gives one command and then its summary.
fn runs(command: &str) -> Model {
    Model::script([shell(command), says(SUMMARY)])
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match path.is_dir() {
        true => children(path).iter().flat_map(|child| files_under(child)).collect(),
        false => vec![path.to_owned()],
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// Whether the test must be skipped for want of a program, or of the `sandbox`.
fn lacks(needed: &str) -> bool {
    let is_there = match needed {
        "sandbox" => agent_tools::probe().is_ok(),
        _ => std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .any(|folder| folder.join(needed).exists()),
    };
    if !is_there {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        assert!(std::env::var_os("BELAY_REQUIRE_PROGRAMS").is_none(), "{test} needs {needed}");
        println!("skipped: {test} needs {needed}");
    }
    !is_there
}

/// Root passes checks of permission that others fail, so CI must be both.
#[test]
fn it_holds_for_an_ordinary_user_too() {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    const ORDINARY: u32 = 54321;
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let programs = [std::env::current_exe().unwrap(), env!("CARGO_BIN_EXE_belay").into()];
    // The build folder may be closed to others.
    assert!(Command::new("cp").args(&programs).arg(home.path()).status().unwrap().success());
    let [tests, belay] = programs.map(|program| home.path().join(program.file_name().unwrap()));
    fs::set_permissions(&home, fs::Permissions::from_mode(0o755)).unwrap();

    let mut run = Command::new(tests);
    run.uid(ORDINARY).gid(ORDINARY).current_dir(&home).env("BELAY_UNDER_TEST", belay);
    // The toolchains of the other languages may be in root's home.
    run.args(["coder::", "--skip", "coder::languages"]).env("PATH", "/usr/local/bin:/usr/bin:/bin");
    let output = run.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("coder::gate::"), "{said}");
}
