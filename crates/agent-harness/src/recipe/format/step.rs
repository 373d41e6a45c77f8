//! A phase's command as people write it: a string, a table, or for verify a list of either.

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::{Reader, placeholders};
use crate::recipe::{Program, Sandbox, Step};
use crate::toml_file::{Mistake, expand_home, read_text};

const USUAL_SECONDS: u32 = 600;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Init,
    Verify,
    Commit,
    Rollback,
}

pub(super) enum Steps {
    One(Box<Table>),
    Many(Vec<Spanned<Steps>>),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Table {
    run: Option<String>,
    script: Option<Spanned<PathBuf>>,
    name: Option<String>,
    timeout_secs: Option<NonZeroU32>,
    pass_env: Vec<String>,
    sandbox: Option<Spanned<bool>>,
    read: Option<Spanned<Vec<PathBuf>>>,
    write: Option<Spanned<Vec<PathBuf>>>,
    network: Option<Spanned<bool>>,
    approval: Option<Spanned<bool>>,
    skip_unchanged: Option<Spanned<bool>>,
}

impl Table {
    pub(super) fn wants_approval(&self) -> bool {
        given(&self.approval)
    }

    pub(super) fn skips_unchanged(&self) -> bool {
        given(&self.skip_unchanged)
    }
}

impl Reader<'_> {
    pub(super) fn only<'a>(
        &self,
        steps: &'a Spanned<Steps>,
    ) -> Result<Spanned<&'a Table>, Mistake> {
        match steps.get_ref() {
            Steps::One(table) => Ok(Spanned::new(steps.span(), table)),
            Steps::Many(_) => {
                let message = "only verify takes a list; put several lines in one `run`";
                Err(self.file.mistake(steps.span(), message))
            }
        }
    }

    pub(super) fn checks(&self, steps: &Spanned<Steps>) -> Result<Vec<Step>, Mistake> {
        let check = |steps| self.step(&self.only(steps)?, Phase::Verify);
        match steps.get_ref() {
            Steps::One(_) => Ok(vec![check(steps)?]),
            Steps::Many(list) if list.is_empty() => {
                Err(self.file.mistake(steps.span(), "nothing would be verified; add a command"))
            }
            Steps::Many(list) => list.iter().map(check).collect(),
        }
    }

    pub(super) fn step(&self, written: &Spanned<&Table>, phase: Phase) -> Result<Step, Mistake> {
        let table = *written.get_ref();
        let for_commit = span(&table.approval).or(span(&table.skip_unchanged));
        if let Some(span) = for_commit.filter(|_| phase != Phase::Commit) {
            return Err(self.file.mistake(span, "this has no effect here; move it to `[commit]`"));
        }
        let (name, program) = self.program(written)?;
        // The model could write a file of that name, and so be its own judge.
        let lines = table.run.as_deref().filter(|_| phase == Phase::Verify).unwrap_or_default();
        if let Some(file) = executed(lines).find(|file| self.directory.join(file).is_file()) {
            let message = format!(
                "verify starts in the work, so this would run the model's `{file}`, not yours. \
                 Use `script = \"{file}\"`, or write \"$BELAY_WORK/{file}\" if you mean that"
            );
            return Err(self.file.mistake_at(written.span().start, file, message));
        }
        Ok(Step {
            name: table.name.clone().unwrap_or(name),
            program,
            timeout_secs: table.timeout_secs.map_or(USUAL_SECONDS, NonZeroU32::get),
            pass_env: table.pass_env.clone(),
            sandbox: self.sandbox(table, phase)?,
        })
    }

    /// The program, and what to call it.
    fn program(&self, written: &Spanned<&Table>) -> Result<(String, Program), Mistake> {
        match (&written.get_ref().run, &written.get_ref().script) {
            (Some(run), None) if !run.trim().is_empty() => {
                let is_ours = |word| ["task", "summary", "context"].contains(&word);
                let mut spliced = placeholders(run).filter(|(found, _)| found.starts_with("{{"));
                if let Some((found, word)) = spliced.find(|(_, word)| is_ours(word)) {
                    let variable = word.to_uppercase();
                    let message = format!(
                        "nothing is spliced into a command; write \"$BELAY_{variable}\" for `{found}`"
                    );
                    return Err(self.file.mistake_at(written.span().start, found, message));
                }
                let name = match run.trim().split_once('\n') {
                    Some((first, _)) => format!("{first} ..."),
                    None => run.trim().to_owned(),
                };
                Ok((name, Program::Run(run.clone())))
            }
            (None, Some(script)) => {
                let path = self.directory.join(script.get_ref());
                let problem = match read_text(&path) {
                    Ok(text) if text.trim().is_empty() => "it is empty".to_owned(),
                    Ok(text) => {
                        return Ok((script.get_ref().display().to_string(), Program::Script(text)));
                    }
                    Err(error) => error.to_string(),
                };
                let message = format!(
                    "can't use {}: {problem}. `script` names a file, and `run` takes commands",
                    path.display()
                );
                Err(self.file.mistake(script.span(), message))
            }
            (Some(_), Some(script)) => {
                Err(self.file.mistake(script.span(), "give `run` or `script`, not both"))
            }
            _ => {
                let message = "there is no command; add `run = \"COMMAND\"` or `script = \"FILE\"`";
                Err(self.file.mistake(written.span(), message))
            }
        }
    }

    /// A bound that wouldn't be kept is refused, since its author would rely on it.
    fn sandbox(&self, table: &Table, phase: Phase) -> Result<Option<Sandbox>, Mistake> {
        let bound = span(&table.read).or(span(&table.write)).or(span(&table.network));
        let sandboxed = table.sandbox.as_ref().map_or(phase == Phase::Verify, |on| *on.get_ref());
        let refused = match phase {
            Phase::Init | Phase::Rollback => (span(&table.sandbox).or(bound))
                .map(|span| (span, "only verify and commit can run in the sandbox; remove this")),
            _ if sandboxed => None,
            _ => bound.map(|span| (span, "this has no effect without `sandbox = true`")),
        };
        if let Some((span, message)) = refused {
            return Err(self.file.mistake(span, message));
        }
        Ok(sandboxed.then(|| Sandbox {
            read: given(&table.read).iter().map(|path| expand_home(path)).collect(),
            write: given(&table.write).iter().map(|path| expand_home(path)).collect(),
            network: given(&table.network),
        }))
    }
}

/// The relative paths that shell lines evidently execute. It errs toward finding none.
fn executed(lines: &str) -> impl Iterator<Item = &str> {
    const INTERPRETERS: &str = ". source bash sh zsh python python3 node ruby perl";
    let commands = lines.split(['\n', ';', '&', '|', '(', ')']);
    let until_it_moves = commands.take_while(|command| !command.trim_start().starts_with("cd "));
    until_it_moves.filter_map(|command| {
        let mut words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let file = match words.find(|word| !word.contains('=') && !["!", "exec"].contains(word))? {
            first if INTERPRETERS.split(' ').any(|name| name == first) => {
                words.find(|word| *word == "-n" || !word.starts_with('-'))?
            }
            first if first.contains('/') => first,
            _ => return None,
        };
        Some(file).filter(|file| !file.starts_with('/'))
    })
}

fn span<T>(value: &Option<Spanned<T>>) -> Option<std::ops::Range<usize>> {
    value.as_ref().map(Spanned::span)
}

fn given<T: Clone + Default>(value: &Option<Spanned<T>>) -> T {
    value.clone().map(Spanned::into_inner).unwrap_or_default()
}

/// `#[serde(untagged)]` would lose the position and the cause of a mistake inside a table.
impl<'de> Deserialize<'de> for Steps {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyForm)
    }
}

struct AnyForm;

impl<'de> Visitor<'de> for AnyForm {
    type Value = Steps;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a command in quotes, or a table with `run` or `script`")
    }

    fn visit_str<E: Error>(self, run: &str) -> Result<Steps, E> {
        Ok(Steps::One(Box::new(Table { run: Some(run.to_owned()), ..Table::default() })))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Steps, A::Error> {
        Deserialize::deserialize(MapAccessDeserializer::new(map)).map(Steps::One)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Steps, A::Error> {
        Deserialize::deserialize(SeqAccessDeserializer::new(list)).map(Steps::Many)
    }
}
