//! The commands of `belay`, each on a usual input and on one far larger. The model is scripted, and
//! Telegram is the fake.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use agent_journal::{NewRun, Store};
use agent_telegram::testing::FakeTelegram;
use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;

use crate::measure::{Server, cost_of, medians};

/// How often a command that can be repeated is run.
const RUNS: usize = 5;
/// A new line each time, so that every run has something to commit.
const EDIT: &str = r#"{"command": "date +%N >>notes.txt"}"#;

pub(crate) fn measure(programs: &Path) -> Result<()> {
    println!("| Input | Command | CPU s | Wall s | Peak MiB |\n|---|---|--:|--:|--:|");
    let scene = |count, unit| Scene::new(programs, format!("{count} {unit}"));
    [50, 5000].into_iter().try_for_each(|turns| scene(turns, "turns")?.long_run(turns))?;
    [100, 10_000].into_iter().try_for_each(|runs| scene(runs, "runs")?.stored_runs(runs))?;
    [500, 50_000].into_iter().try_for_each(|files| scene(files, "files")?.repository(files))?;
    [5, 50].into_iter().try_for_each(|chats| scene(chats, "chats")?.chats(chats))
}

/// An empty home, with a folder to work in.
struct Scene<'a> {
    programs: &'a Path,
    input: String,
    home: TempDir,
}

impl<'a> Scene<'a> {
    fn new(programs: &'a Path, input: String) -> Result<Self> {
        let scene = Self { programs, input, home: tempfile::tempdir()? };
        fs::create_dir(scene.folder())?;
        Ok(scene)
    }

    /// Each turn reads another kilobyte.
    fn long_run(&self, turns: usize) -> Result<()> {
        let text = "a kilobyte, said ".repeat(60);
        (1..=turns).try_for_each(|turn| fs::write(self.folder().join(turn.to_string()), &text))?;
        let read = r##"{"path": "#"}"##;
        let server = Server::start(self.programs, &[&turns.to_string(), "1", "read_file", read])?;
        self.time("run", 1, &mut self.with_model("run go --max-tokens 100000M", &server))?;
        ["show last", "show last --html run.html", "replay last"]
            .into_iter()
            .try_for_each(|args| self.time(args, RUNS, &mut self.belay(args)))
    }

    fn stored_runs(&self, runs: usize) -> Result<()> {
        let store = Store::open(self.home.path().join("data/runs"))?;
        for number in 0..runs {
            let run = store.create(NewRun::new("run", format!("Answer question {number}.")))?;
            run.end("answered", &json!({ "summary": "It holds. ".repeat(30) }))?;
        }
        drop(store);
        let server = Server::start(self.programs, &["0", "1"])?;
        self.time("run", RUNS, &mut self.with_model("run go", &server))?;
        for (args, runs) in [("runs", RUNS), ("runs --json", RUNS), ("prune --older-than 0", 1)] {
            self.time(args, runs, &mut self.belay(args))?;
        }
        Ok(())
    }

    /// The check is `true`, so all the time is Belay's and git's.
    fn repository(&self, files: usize) -> Result<()> {
        self.commit_files(files)?;
        let search = r#"{"pattern": "fn knot_7\\d\\("}"#;
        let server = Server::start(self.programs, &["1", "1", "search", search])?;
        self.time("run, with one search", RUNS, &mut self.with_model("run go", &server))?;
        self.time("rg, for the same", RUNS, self.command("rg").args([r"fn knot_7\d\(", "."]))?;

        let server = Server::start(self.programs, &["1", "1", "shell", EDIT])?;
        let mut code = self.with_model("code go --check true", &server);
        self.time("code, the first time", 1, &mut code)?;
        self.time("code", RUNS, &mut code)?;
        self.expect_commits(1 + RUNS)?;
        self.time("doctor", RUNS, &mut self.with_model("doctor --check true", &server))?;
        self.time("apply", RUNS, &mut self.belay("apply last"))?;
        self.time("fork", 1, &mut self.belay("fork last --at verify-1"))
    }

    /// Each chat sends one task at once, and the time is until all have their commit.
    fn chats(&self, chats: usize) -> Result<()> {
        self.commit_files(500)?;
        let server = Server::start(self.programs, &["1", "1", "shell", EDIT])?;
        let (telegram, users) = (FakeTelegram::start()?, 1..=i64::try_from(chats)?);
        let mut bot = self.with_model("telegram --check true", &server);
        bot.args(["--api-url", &telegram.url()]).env("TELEGRAM_BOT_TOKEN", FakeTelegram::TOKEN);
        bot.args(users.clone().map(|user| format!("--allow={user}")));
        let cost = cost_of(&mut bot, |bot| {
            users.clone().for_each(|user| telegram.say(user, "Add a line."));
            users.for_each(|user| drop(telegram.wait_for(user, "\nCommit ")));
            Ok(kill_process(Pid::from_child(bot), Signal::TERM)?)
        })?;
        self.print("telegram", cost);
        self.expect_commits(chats)
    }

    /// Makes a repository of source files of about 2 KB, a hundred to a folder.
    fn commit_files(&self, files: usize) -> Result<()> {
        for number in 0..files {
            let folder = self.folder().join(format!("src/part_{}", number / 100));
            fs::create_dir_all(&folder)?;
            let body =
                String::from_iter((0..60).map(|n| format!("    let turn_{n} = {number} * {n};\n")));
            fs::write(
                folder.join(format!("{number}.rs")),
                format!("fn knot_{number}() {{\n{body}}}\n"),
            )?;
        }
        let settings = "[user]\nname = Bench\nemail = bench@localhost\n[gc]\nauto = 0\n";
        fs::write(self.home.path().join(".gitconfig"), settings)?;
        ["init", "add .", "commit -m Begin", "gc"]
            .into_iter()
            .try_for_each(|args| self.git(args).map(drop))
    }

    fn expect_commits(&self, new: usize) -> Result<()> {
        let count = self.git("rev-list --count --all")?;
        ensure!(count.trim() == (new + 1).to_string(), "{count} commits, after {new} runs");
        Ok(())
    }

    fn git(&self, args: &str) -> Result<String> {
        let output = self.command("git").args(args.split(' ')).stdout(Stdio::piped()).output()?;
        ensure!(output.status.success(), "git {args} failed");
        Ok(String::from_utf8(output.stdout)?)
    }

    fn time(&self, label: &str, runs: usize, command: &mut Command) -> Result<()> {
        let samples = (0..runs).map(|_| cost_of(command, |_| Ok(())));
        self.print(label, medians(&samples.collect::<Result<Vec<_>>>()?));
        Ok(())
    }

    fn print(&self, label: &str, [cpu, wall, memory]: [f64; 3]) {
        println!("| {} | {label} | {cpu:.3} | {wall:.3} | {memory:.0} |", self.input);
    }

    fn with_model(&self, args: &str, server: &Server) -> Command {
        let mut belay = self.belay(args);
        belay.args(["--model", "chat:scripted", "--base-url", &server.url]);
        belay
    }

    fn belay(&self, args: &str) -> Command {
        let mut belay = self.command(self.programs.join("belay"));
        belay.args(args.split(' ')).env("BELAY_HOME", self.home.path().join("data"));
        belay
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder()).env_clear().env("HOME", self.home.path());
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    fn folder(&self) -> PathBuf {
        self.home.path().join("project")
    }
}
