//! A workspace with a folder of private files beside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use agent_op::Sink;
use agent_tools::{Command, Output, Place, probe};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const PRIVATE: &str = "the user's own words";

pub(crate) struct Fixture {
    pub(crate) place: Place,
    /// Holds `work`, the root, and `outside/private.txt`.
    pub(crate) top: PathBuf,
    _folder: TempDir,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir(top.join("work")).unwrap();
        put(&top.join("outside/private.txt"), PRIVATE);
        Self {
            place: Place { writable: true, ..Place::new(top.join("work")) },
            top,
            _folder: folder,
        }
    }

    /// Gives nothing, so that the test is skipped, on a machine with no sandbox.
    pub(crate) fn sandboxed() -> Option<Self> {
        let Err(why) = probe() else { return Some(Self::new()) };
        assert!(std::env::var_os("BELAY_REQUIRE_PROGRAMS").is_none(), "{why}");
        println!("skipped: {} needs a sandbox", this_test());
        None
    }

    /// One with the sandbox on, and one with it off.
    pub(crate) fn both() -> [Self; 2] {
        let mut unconfined = Self::new();
        unconfined.place.sandbox = false;
        [Self::new(), unconfined]
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.place.root.join(name)
    }

    pub(crate) fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        put(&self.path(name), content);
    }

    pub(crate) fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub(crate) fn fifo(&self, name: &str) {
        assert!(
            std::process::Command::new("mkfifo").arg(self.path(name)).status().unwrap().success()
        );
    }

    pub(crate) async fn call(&self, tool: &str, args: Value) -> Result<String, String> {
        let tool = self.place.tools().get(tool).unwrap().clone();
        let result = tool.once_approved().unwrap_or(tool).call(&args, &Sink::default()).await;
        result.map(|text| text.as_str().unwrap().to_owned()).map_err(|error| error.message)
    }

    pub(crate) async fn run(&self, command: Command) -> Output {
        self.place.run(command.approved()).await.unwrap()
    }

    pub(crate) async fn sh(&self, line: &str) -> Output {
        self.run(Command::new(line)).await
    }

    pub(crate) fn assert_outside_untouched(&self) {
        assert_eq!(fs::read_dir(self.top.join("outside")).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(self.top.join("outside/private.txt")).unwrap(), PRIVATE);
    }
}

pub(crate) fn put(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub(crate) fn this_test() -> String {
    std::thread::current().name().unwrap().to_owned()
}

/// Runs the current test again in a process of its own, where [`is_rerun`] holds.
pub(crate) fn rerun() -> std::process::Command {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &this_test()]).env("RERUN", "1");
    command
}

pub(crate) fn is_rerun() -> bool {
    std::env::var_os("RERUN").is_some()
}

#[track_caller]
pub(crate) fn passes(tests: &mut std::process::Command) {
    let output = tests.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !report.contains(" 0 passed"), "{report}");
}

pub(crate) async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
