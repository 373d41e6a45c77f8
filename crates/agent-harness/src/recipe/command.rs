//! Runs one of a recipe's commands: what it is told, and what it may touch.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use agent_tools::{Command, Output, Place};

use super::{Program, Recipe, RecipeContext, Step};
use crate::{Assignment, removal};

/// Linux refuses a variable of more than 128 KiB.
pub(super) const LONGEST_VARIABLE: usize = 100_000;

/// Otherwise only the last command of the last line could fail a check.
const STRICT: &str = "set -euo pipefail; ";

/// A command that is about to run, with all that it is told.
pub(super) struct Call<'a> {
    pub(super) recipe: &'a Recipe,
    /// The bounds that the user gave the whole run.
    pub(super) bounds: &'a Place,
    pub(super) context: &'a RecipeContext,
    pub(super) assignment: &'a Assignment,
    /// What the command is given as the work.
    pub(super) work: PathBuf,
    pub(super) summary: &'a str,
}

impl Call<'_> {
    /// In the sandbox, `directory` can be read, and neither it nor the work can be changed.
    /// `adjust` adds what is particular to the phase.
    pub(super) async fn run(
        &self,
        step: &Step,
        directory: &Path,
        adjust: impl FnOnce(Command) -> Command,
    ) -> io::Result<Output> {
        let mut command = self.command(step)?.timeout(step.timeout());
        if step.sandbox.is_none() {
            command = command.trusted();
        } else if self.context.unconfined {
            command = command.approved();
        }
        self.place(step, directory).run(adjust(command)).await.map_err(io::Error::other)
    }

    fn command(&self, step: &Step) -> io::Result<Command> {
        let scratch = &self.context.scratch;
        let input = scratch.input();
        removal::remove(&input)?;
        fs::create_dir_all(&input)?;
        let mut command = match &step.program {
            Program::Run(lines) => Command::new([STRICT, lines].concat()),
            Program::Script(text) => {
                fs::write(input.join("script"), text)?;
                Command::new(launcher(text))
            }
        };
        let texts = [("TASK", &*self.assignment.task), ("SUMMARY", self.summary)];
        for (name, text) in texts {
            let file = input.join(name.to_lowercase());
            fs::write(&file, text)?;
            command = command
                .env(format!("BELAY_{name}"), as_variable(text, name))
                .env(format!("BELAY_{name}_FILE"), file.to_string_lossy());
        }
        Ok(command
            .env("BELAY_SCRIPT", input.join("script").to_string_lossy())
            .env("BELAY_CONTEXT", as_variable(&self.context.text, "CONTEXT"))
            .env("BELAY_WORK", self.work.to_string_lossy())
            .env("BELAY_STATE", scratch.state().to_string_lossy())
            .env("BELAY_DIR", self.recipe.directory.to_string_lossy())
            .env("BELAY_RUN", &*self.assignment.run)
            .env("BELAY_ATTEMPT", self.assignment.attempt.to_string()))
    }

    fn place(&self, step: &Step, directory: &Path) -> Place {
        let scratch = &self.context.scratch;
        // The agent can write to its cache and its `/tmp`, so no command shares them.
        let mut place =
            Place { root: directory.to_owned(), cache: None, temp: None, ..self.bounds.clone() };
        place.env.extend(self.recipe.env.clone());
        place.pass_env.extend_from_slice(&step.pass_env);
        if let Some(sandbox) = &step.sandbox {
            let from_directory = |path| self.recipe.directory.join(path);
            place.also_read.extend([self.work.clone(), scratch.state(), scratch.input()]);
            place.also_read.extend(sandbox.read.iter().map(from_directory));
            place.also_write.extend(sandbox.write.iter().map(from_directory));
            place.network |= sandbox.network;
        }
        place
    }
}

/// The line that runs a script as the kernel would. To execute the file itself would fail on a
/// `noexec` mount, or while another thread's new child still holds it open for writing.
fn launcher(script: &str) -> String {
    let first_line = script.lines().next().unwrap_or_default();
    match first_line.strip_prefix("#!").map(str::trim) {
        None => [STRICT, r#". "$BELAY_SCRIPT""#].concat(),
        Some(line) => {
            let words = line.splitn(2, [' ', '\t']);
            let quoted = words.map(|word| format!("'{}' ", word.trim().replace('\'', r"'\''")));
            format!(r#"exec {}"$BELAY_SCRIPT""#, quoted.collect::<String>())
        }
    }
}

fn as_variable(text: &str, name: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(LONGEST_VARIABLE));
    let kept = kept.replace('\0', " ");
    match rest {
        "" => kept,
        _ => format!("{kept}\n[cut here; the whole text is in $BELAY_{name}_FILE]"),
    }
}

/// How a command that didn't succeed ended, and what it printed.
pub(super) fn failure(step: &Step, output: &Output) -> String {
    let ending = match output.code {
        Some(code) => format!("exited with {code}"),
        None => format!("was killed at its timeout of {} s", step.timeout_secs),
    };
    match output.text.trim_end() {
        "" => format!("`{}` {ending}", step.name),
        text => format!("`{}` {ending}:\n{text}", step.name),
    }
}
