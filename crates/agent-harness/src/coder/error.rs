//! What can go wrong, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

/// Why Coder couldn't go on. The text names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The `git` command can't be started.
    #[error("can't run git: {0}. Install git 2.32 or later, and put it on PATH")]
    NoGit(io::Error),
    /// The folder is in no git checkout.
    #[error(
        "{} is not in a git checkout ({reason}). Run `git init` there, or name another folder \
         with -C",
        .directory.display()
    )]
    NoRepository {
        /// The folder.
        directory: PathBuf,
        /// What git or the system said.
        reason: String,
    },
    /// Git ignores the folder, so no change in it could be committed.
    #[error(
        "git ignores {}, so nothing in it can be committed. Run `git init` there, or name another \
         folder with -C",
        .0.display()
    )]
    Ignored(PathBuf),
    /// No check was given or detected.
    #[error(
        "there is no check to verify the work with: no Cargo, npm, pytest, Go or Make tests were \
         found in {}. Pass --check CMD, or put `checks = [\"CMD\"]` in belay.toml",
        .0.display()
    )]
    NoChecks(PathBuf),
    /// A check is blank, and so would always pass.
    #[error("a check is empty, so it would verify nothing. Give it a command, or remove it")]
    BlankCheck,
    /// A setup command failed on the user's own files.
    #[error(
        "the setup command `{command}` failed. Give another with --setup CMD, or none with \
         --setup ''. It said:\n{output}"
    )]
    Setup {
        /// The command.
        command: String,
        /// What it printed.
        output: String,
    },
    /// A check can't run at all, so no work could make it pass.
    #[error(
        "the check `{command}` can't run. Correct it (--check), or install what it needs \
         (--setup). It said:\n{output}"
    )]
    Unrunnable {
        /// The check.
        command: String,
        /// What it printed.
        output: String,
    },
    /// The pre-commit hook can't run in the sandbox.
    #[error(
        "the repository's pre-commit hook can't run. Let it reach what it needs (--allow-read), \
         or leave it out with `hook = false` in belay.toml. It said:\n{0}"
    )]
    UnrunnableHook(String),
    /// The run's id can't name a folder and a branch.
    #[error("{0:?} can't be a run's id: use letters, digits, `-` and `_`")]
    BadRunId(String),
    /// The run's workspace or stored files were removed.
    #[error("the run's files are no longer in {}. Start a new run", .0.display())]
    Gone(PathBuf),
    /// The run has no change to apply.
    #[error("run {0} has no changes to apply")]
    NothingToApply(String),
    /// The run's diff doesn't fit the user's files, which are as they were.
    #[error(
        "the run's changes don't apply, so no file was changed: {0}. Move your own changes out of \
         the way, and try again"
    )]
    Conflict(String),
    /// A git command failed.
    #[error("`git {command}` failed: {message}")]
    Git {
        /// Its first arguments.
        command: String,
        /// What it said.
        message: String,
    },
    /// A command couldn't be started.
    #[error(transparent)]
    Run(#[from] agent_tools::RunError),
    /// A file couldn't be read or written.
    #[error("{}: {cause}", .path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the file in an error.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause: cause.into() })
    }
}
