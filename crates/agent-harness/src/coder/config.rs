//! What a user can set.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Coder's settings. They hold no secret, so they can be stored with a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Config {
    /// A folder in the user's checkout. Commands start in the workspace's copy of it.
    pub directory: PathBuf,
    /// Coder keeps its workspaces and results in `coder` under this folder.
    pub home: PathBuf,
    /// The commands that must pass. If there are none, they are detected.
    pub checks: Vec<String>,
    /// The commands that install dependencies. `None` detects them.
    pub setup: Option<Vec<String>>,
    /// Whether the repository's pre-commit hook runs as a check.
    pub hook: bool,
    /// Untracked folders to keep as build caches, relative to the repository's root. The user
    /// vouches that nothing stale in them can make a check pass.
    pub keep: Vec<PathBuf>,
    /// How many times failed work goes back to the model.
    pub retries: u32,
    /// How long one check or setup command may take.
    pub check_timeout_secs: u64,
    /// About how many bytes of a command's output the model is shown.
    pub output_limit: usize,
    /// What commands may reach.
    pub access: Access,
}

/// What commands may reach beyond the workspace, the system and the toolchains.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// Whether commands are confined at all.
    pub sandbox: bool,
    /// Whether the agent and the checks have the network. Setup always does.
    pub network: bool,
    /// Further paths to read.
    pub read: Vec<PathBuf>,
    /// Further paths to read and write.
    pub write: Vec<PathBuf>,
    /// Names of further variables to inherit.
    pub env: Vec<String>,
}

impl Config {
    /// The defaults: detected checks and setup, three retries, and the sandbox.
    pub fn new(directory: impl Into<PathBuf>, home: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            home: home.into(),
            checks: Vec::new(),
            setup: None,
            hook: true,
            keep: Vec::new(),
            retries: 3,
            check_timeout_secs: 1800,
            output_limit: 24_000,
            access: Access::default(),
        }
    }
}

impl Default for Access {
    fn default() -> Self {
        Self { sandbox: true, network: false, read: Vec::new(), write: Vec::new(), env: Vec::new() }
    }
}
