//! Coder through its public API, with real git. The tests of whole runs are the command's.

mod phases;
mod preflight;
mod results;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use agent_harness::coder::{Coder, Config, Context, Results};
use agent_harness::{Assignment, Delivery, Harness, Ruling, Verified};
use agent_op::Sink;
use serde_json::json;
use tempfile::TempDir;

/// A repository with these files in one commit, and a home for Coder.
struct Project {
    folder: TempDir,
    config: Config,
}

/// An attempt whose init is done.
struct Attempt {
    coder: Coder,
    context: Context,
    assignment: Assignment,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let mut config = Config::new(folder.path().join("repo"), folder.path().join("home"));
        config.access.sandbox = agent_tools::probe().is_ok();
        let project = Self { folder, config };
        project.write(".keep", "");
        files.iter().for_each(|(name, content)| project.write(name, content));
        project.git("init --quiet --initial-branch=main");
        for setting in ["user.name Test", "user.email test@example.com", "commit.gpgsign false"] {
            project.git(&format!("config {setting}"));
        }
        project.git("add --all");
        project.git("commit --quiet --message Begin");
        project
    }

    /// One whose check always passes.
    fn passing() -> Self {
        let mut project = Self::new(&[("file", "old\n")]);
        project.config.checks = vec!["true".into()];
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("repo").join(name)
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.path(name);
        path.parent().map(fs::create_dir_all);
        fs::write(path, content).expect("a writable folder");
    }

    #[track_caller]
    fn git(&self, words: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let output = git.current_dir(self.path("")).args(words.split(' ')).output().expect("git");
        assert!(output.status.success(), "git {words}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    fn results(&self) -> Results {
        Results::new(&self.config.home)
    }

    /// Begins a run, and has its agent give one command.
    async fn attempt(&self, run: &str, command: &str) -> Attempt {
        let coder = Coder::new(self.config.clone());
        let assignment =
            Assignment { run: run.into(), task: "Change it.".into(), ..Assignment::default() };
        let context = coder.init(&assignment).await.expect("init");
        let tools = coder.tools(&context);
        let shell = tools.get("shell").expect("a shell");
        shell.call(&json!({ "command": command }), &Sink::default()).await.expect("the command");
        Attempt { coder, context, assignment }
    }
}

impl Attempt {
    async fn verify(&self) -> Verified {
        let verdict = self.coder.verify(&self.context, &self.assignment).await.expect("verify");
        assert_eq!(verdict.ruling, Ruling::Pass);
        Verified { evidence: verdict.evidence, ..Verified::default() }
    }

    async fn commit(&self, work: &Verified) -> Delivery {
        self.coder.commit(&self.context, work, &self.assignment).await.expect("commit")
    }

    async fn roll_back(&self) {
        self.coder.rollback(&self.context, &self.assignment).await.expect("rollback");
    }
}
