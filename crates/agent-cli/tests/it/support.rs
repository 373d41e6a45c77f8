//! The real binary in a temporary home, real git repositories, and a scripted model over real HTTP.
//!
//! Nothing here waits on a sleep to be right: a test holds a reply, or waits for a line of output.

mod model;
mod process;
mod repo;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) use self::model::{Gate, Model, Reply, Request, call, says, shell, write};
pub(crate) use self::process::{Belay, Finished, Running, Tap};
pub(crate) use self::repo::Repo;

/// A user's machine: a home folder with no keys and no config, and room for repositories.
pub(crate) struct World {
    _folder: TempDir,
    root: PathBuf,
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("tmp")).unwrap();
        let world = Self { _folder: folder, root };
        let identity = "[user]\nname = Test\nemail = test@example.com\n";
        world.write("home/.gitconfig", identity);
        world
    }

    /// A path inside the world. `home` is `HOME`, and `data` is `BELAY_HOME`.
    pub(crate) fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// Writes a file, and the folders above it.
    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        write_file(self.path(relative), content)
    }

    /// Writes the user's config file.
    pub(crate) fn configure(&self, toml: &str) {
        self.write("home/.config/belay/config.toml", toml);
    }

    /// A repository at `repo` with these files in its one commit, on `main`.
    pub(crate) fn repo(&self, files: &[(&str, &str)]) -> Repo {
        self.repo_at("repo", files)
    }

    pub(crate) fn repo_at(&self, relative: &str, files: &[(&str, &str)]) -> Repo {
        Repo::create(&self.root, relative, files)
    }

    /// `belay` with these arguments, in the world's root.
    pub(crate) fn belay(&self, args: &[&str]) -> Belay {
        // A test that runs as another user has a copy that the user can reach.
        let copy = env::var("BELAY_UNDER_TEST").ok();
        let mut command =
            isolated(&self.root, copy.as_deref().unwrap_or(env!("CARGO_BIN_EXE_belay")));
        command.args(args).current_dir(&self.root);
        Belay(command)
    }

    /// `belay code --json` in `repo`, with `model` and one check.
    pub(crate) fn code(&self, repo: &Repo, model: &Model, check: &str) -> Belay {
        self.belay(&["code", "Do the task.", "--json", "--check", check]).at(repo).model(model)
    }

    /// The ids of the stored runs, newest first.
    pub(crate) fn runs(&self) -> Vec<String> {
        let runs = agent_journal::Store::open(self.path("data/runs")).unwrap().list().unwrap();
        runs.iter().map(|run| run.id.to_string()).collect()
    }
}

/// A program that sees only the world's environment, and the toolchains.
///
/// On a machine with no sandbox, `belay` is told to do without, or each command would wait for an
/// approval. A test of the sandbox itself must check [`agent_tools::probe`].
fn isolated(root: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    let kept = ["PATH", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "LLVM_PROFILE_FILE"];
    command.env_clear().envs(kept.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command.env("HOME", root.join("home")).env("TMPDIR", root.join("tmp"));
    command.env("BELAY_HOME", root.join("data")).env("GIT_CONFIG_NOSYSTEM", "1");
    if agent_tools::probe().is_err() {
        command.env("BELAY_NO_SANDBOX", "true");
    }
    command
}

fn write_file(path: PathBuf, content: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

/// Whether the `trial` command succeeds here. If not, `test` is reported as skipped.
pub(crate) fn can_run(test: &str, trial: &[&str]) -> bool {
    let output = Command::new(trial[0]).args(&trial[1..]).output();
    let works = output.is_ok_and(|output| output.status.success());
    if !works {
        let need = format!("{test} needs {}", trial[0]);
        assert!(env::var_os("BELAY_REQUIRE_PROGRAMS").is_none(), "{need}");
        println!("skipped: {need}");
    }
    works
}

/// A JSON string's text.
#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}
