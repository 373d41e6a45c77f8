//! One run in a repository of its own: its sittings, and what must hold at its end.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use agent_op::{Entry, Event};
use anyhow::{Context, ensure};
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::Value;
use xshell::{Cmd, Shell, TempDir};

use super::ledger;
use super::model::{COMMANDS, Model, TURNS};

pub(super) struct Trial<'a> {
    sh: Shell,
    belay: &'a Path,
    sandbox: bool,
    folder: TempDir,
    model: Model,
}

impl<'a> Trial<'a> {
    pub(super) fn new(belay: &'a Path, sandbox: bool) -> anyhow::Result<Self> {
        let sh = Shell::new()?;
        let folder = sh.create_temp_dir()?;
        let root = folder.path();
        sh.write_file(
            root.join("home/.gitconfig"),
            "[user]\nname = Test\nemail = test@example.com",
        )?;
        sh.write_file(root.join("repo/answer.txt"), "0\n")?;
        sh.change_dir(root.join("repo"));
        let model = Model::start(sh.create_dir(root.join("outside"))?.join("ledger"))?;
        let trial = Self { sh, belay, sandbox, folder, model };
        for args in ["init --initial-branch=main", "add .", "commit --message Begin"] {
            trial.git(args)?;
        }
        Ok(trial)
    }

    /// Starts or resumes the run, and says whether it was still going at `kill_after`.
    pub(super) fn sit(&self, kill_after: Option<Duration>) -> anyhow::Result<bool> {
        let log = File::options().create(true).append(true).open(self.path("log"))?;
        let mut command = Command::from(self.next_command()?);
        let mut child =
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
        if let Some(delay) = kill_after {
            let began = Instant::now();
            while began.elapsed() < delay && child.try_wait()?.is_none() {
                std::thread::sleep(Duration::from_millis(1));
            }
            child.kill()?;
        }
        Ok(child.wait()?.code().is_none() && kill_after.is_some())
    }

    fn next_command(&self) -> anyhow::Result<Cmd<'_>> {
        // A kill may come before there is a run to resume.
        if self.path("data").exists() && !self.json("runs --json")?[0].is_null() {
            return Ok(self.command(self.belay).args(["resume", "last"]));
        }
        let mark = ledger::command(
            &self.path("outside/ledger"),
            "check-$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')",
        );
        let code = self.command(self.belay).args(["code", "Set the answer to 42."]);
        Ok(code
            .args(["--model", "chat:scripted", "--base-url", &self.model.url])
            .args(["--check", &format!("{mark}; grep -qx 42 answer.txt")])
            .args((!self.sandbox).then_some("--no-sandbox"))
            .arg("--allow-write")
            .arg(self.path("outside")))
    }

    /// Checks the ended run, and gives how many of its calls were left in doubt.
    pub(super) fn judge(self, kills: usize) -> anyhow::Result<usize> {
        let verdict = self.check(kills);
        let log = fs::read_to_string(self.path("log"))?;
        let context = format!("after {kills} kills in {}:\n{log}", self.folder.path().display());
        if verdict.is_err() {
            // The evidence stays.
            std::mem::forget(self.folder);
        }
        verdict.context(context)
    }

    fn check(&self, kills: usize) -> anyhow::Result<usize> {
        let run = self.json("show last --json")?;
        ensure!(run["status"] == "committed", "it ended as {}", run["status"]);
        ensure!(self.json("runs --json")?[1].is_null(), "there is a second run");
        ensure!(run["commit"] == self.git("rev-parse main")?, "main isn't at the run's commit");
        ensure!(self.git("rev-list --all --count")? == "2", "there isn't exactly one new commit");
        ensure!(self.git("branch --format=%(refname:short)")? == "main", "there is another branch");
        ensure!(self.git("show main:answer.txt")? == "42", "the commit has the wrong answer");
        ensure!(self.git("status --porcelain")?.is_empty(), "the checkout is dirty");
        self.git("fsck --strict")?;

        let ledger = fs::read_to_string(self.path("outside/ledger"))?;
        ledger::audit(&ledger)?;
        let in_doubt = commands_in_doubt(Vec::deserialize(&run["trace"])?);
        for name in COMMANDS {
            let is_in_doubt = in_doubt.iter().any(|args| args.contains(name));
            ensure!(is_in_doubt || ledger.contains(name), "{name} was skipped without a word");
        }
        ensure!(self.model.requests() <= TURNS + kills, "a finished model call was made again");

        let store = Connection::open(self.path("data/runs/runs.db"))?;
        let health: String = store.query_row("PRAGMA integrity_check", (), |row| row.get(0))?;
        ensure!(health == "ok", "the store is damaged: {health}");
        ensure!(self.json("replay last --json")?["commit"] == run["commit"], "the replay differs");
        Ok(in_doubt.len())
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// A program in the repository, which sees nothing of the user's settings.
    fn command(&self, program: impl AsRef<Path>) -> Cmd<'_> {
        (self.sh.cmd(program))
            .env_clear()
            .envs(self.sh.var_os("PATH").map(|path| ("PATH", path)))
            .envs([("HOME", self.path("home")), ("BELAY_HOME", self.path("data"))])
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }

    fn git(&self, args: &str) -> anyhow::Result<String> {
        Ok(self.command("git").args(args.split(' ')).read()?)
    }

    fn json(&self, args: &str) -> anyhow::Result<Value> {
        let output = self.command(self.belay).args(args.split(' ')).output()?;
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

/// The arguments of the shell calls that the trace shows to have started, and not to have finished.
fn commands_in_doubt(trace: Vec<Entry>) -> Vec<String> {
    let mut open = BTreeMap::new();
    for entry in trace {
        match entry.event {
            Event::ToolStarted { call, name, args, .. } if &*name == "shell" => {
                open.insert(call, args.to_string());
            }
            Event::ToolFinished { call, .. } => {
                open.remove(&call);
            }
            _ => {}
        }
    }
    open.into_values().collect()
}
