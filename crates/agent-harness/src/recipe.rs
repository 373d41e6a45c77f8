//! A harness that a TOML file defines: a prompt, and a command for each phase.
//!
//! [`Recipe::load`] reads the file, and a [`RecipeHarness`] runs it. `docs/harnesses.md` describes
//! the format.
//!
//! The commands are the user's own, but what the model writes is not to be trusted:
//!
//! - The agent's tools see the work folder alone, never init's state or the target.
//! - Verify runs in the sandbox, on a read-only copy of the work that holds only plain files.
//! - Commit is given that same copy, once its digest has been checked again.
//! - The task, the context and the summary are variables, never part of a command line.

mod approval;
mod changes;
mod command;
mod format;
mod harness;
mod phases;
mod scratch;
mod tree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::harness::{RecipeContext, RecipeHarness};
use crate::toml_file::Mistake;

/// Where init's output goes in the system prompt.
const CONTEXT: &str = "{{context}}";

/// All that a harness file says, with the text of its scripts.
///
/// Store it with a run, and the run can go on whatever becomes of the files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// A short name, for people.
    pub name: String,
    /// Where init, commit and rollback run, and relative paths start. It is absolute, and at first
    /// the folder of the file.
    pub directory: PathBuf,
    /// How many times failed work goes back to the model.
    pub retries: u32,
    system_prompt: String,
    tools: Vec<String>,
    env: BTreeMap<String, String>,
    init: Option<Step>,
    verify: Vec<Step>,
    commit: Step,
    rollback: Option<Step>,
    approval: bool,
    skip_unchanged: bool,
}

/// One command, and its bounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Step {
    name: String,
    program: Program,
    timeout_secs: u32,
    pass_env: Vec<String>,
    sandbox: Option<Sandbox>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Program {
    /// Shell commands.
    Run(String),
    /// The text of a file to execute.
    Script(String),
}

/// What a sandboxed command may reach, beyond the run's own folders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Sandbox {
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    network: bool,
}

impl Recipe {
    /// Reads a harness file, and the scripts that it names. It runs nothing.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Mistake> {
        format::load(path.as_ref())
    }

    /// What to give [`Interpreter::with_cleanup_deadline`], so that rollback has all its time.
    ///
    /// [`Interpreter::with_cleanup_deadline`]: agent_interp::Interpreter::with_cleanup_deadline
    pub fn cleanup_deadline(&self) -> Duration {
        let for_removing_files = Duration::from_secs(120);
        self.rollback.as_ref().map_or(Duration::ZERO, Step::timeout) + for_removing_files
    }
}

impl Step {
    fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_secs.into())
    }
}
