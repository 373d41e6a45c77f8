//! The description of what tools and commands may touch.

use std::path::PathBuf;

use agent_op::Toolbox;

use crate::{Command, Output, RunError, Secrets, probe, runner, tools};

/// A folder to work in, and the bounds around it. Building one touches no file.
///
/// Start from [`Place::new`], which allows the least, and name what differs.
#[derive(Clone, Debug)]
pub struct Place {
    /// The workspace. It must exist by the time that it is used.
    pub root: PathBuf,
    /// Where commands and relative paths start, relative to the root.
    pub workdir: PathBuf,
    /// Whether files under the root may change.
    pub writable: bool,
    /// Further files and folders that may be read.
    pub also_read: Vec<PathBuf>,
    /// Further files and folders that may be read and changed.
    pub also_write: Vec<PathBuf>,
    /// Paths that stay read-only, relative to the root. The sandbox can guard only those that
    /// exist; the file tools also refuse to create them.
    pub protected: Vec<PathBuf>,
    /// Paths to keep out of sight even if the root, a system folder or a toolchain holds them.
    /// What the other fields name inside them still shows.
    pub hidden: Vec<PathBuf>,
    /// Where package managers keep their downloads in the sandbox. Commands can write to it, so
    /// share it only between places that trust each other. It is created when needed.
    pub cache: Option<PathBuf>,
    /// A folder that the sandbox shows as `/tmp`, created when needed. Without one, each command
    /// gets an empty `/tmp`.
    pub temp: Option<PathBuf>,
    /// Whether sandboxed commands share this machine's network. They always have a loopback.
    pub network: bool,
    /// Names of variables that commands inherit, beyond the built-in list.
    pub pass_env: Vec<String>,
    /// Variables set for every command.
    pub env: Vec<(String, String)>,
    /// What is redacted from all output.
    pub secrets: Secrets,
    /// Whether commands run in the sandbox. The file tools keep their bounds either way.
    pub sandbox: bool,
    /// About how many bytes of text one call may return.
    pub output_limit: usize,
}

impl Place {
    /// A read-only, sandboxed place with no network, which redacts [`Secrets::from_env`].
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            workdir: PathBuf::new(),
            writable: false,
            also_read: Vec::new(),
            also_write: Vec::new(),
            protected: Vec::new(),
            hidden: Vec::new(),
            cache: None,
            temp: None,
            network: false,
            pass_env: Vec::new(),
            env: Vec::new(),
            secrets: Secrets::from_env(),
            sandbox: true,
            output_limit: 24_000,
        }
    }

    /// `read_file`, `write_file`, `edit_file`, `search`, `list_files` and `shell`, less the two
    /// that write if nothing may be written. Each result is a JSON string.
    ///
    /// On a machine with no sandbox, `shell` refuses until it is
    /// [approved](agent_op::Tool::once_approved). In a read-only place whose sandbox is turned off,
    /// its [`Policy`](agent_op::Policy) asks for approval, since nothing else would stop a write.
    pub fn tools(&self) -> Toolbox {
        tools::toolbox(self)
    }

    /// Runs a command to its end, or to its timeout. A command that fails is an `Ok`.
    ///
    /// Whatever the command started is killed when it ends, when this future is dropped, and when
    /// this process dies. Dropping waits for that, which takes a few milliseconds.
    pub async fn run(&self, command: Command) -> Result<Output, RunError> {
        runner::run(self, command).await
    }

    /// Whether the place wants a sandbox and this machine has none, so that a person must allow
    /// each command: see [`Command::approved`].
    pub fn needs_approval(&self) -> bool {
        self.sandbox && probe().is_err()
    }
}
