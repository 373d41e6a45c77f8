//! The harness file as people write it, and its translation into a [`Recipe`].

mod step;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use self::step::{Phase, Steps};
use super::{CONTEXT, Recipe};
use crate::toml_file::{Mistake, TomlFile, closest};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    system_prompt: Spanned<String>,
    tools: Option<Vec<ToolName>>,
    retries: Option<u32>,
    #[serde(default)]
    env: BTreeMap<Spanned<String>, String>,
    init: Option<Spanned<Steps>>,
    verify: Spanned<Steps>,
    commit: Spanned<Steps>,
    rollback: Option<Spanned<Steps>>,
}

/// Reading the names as an enum is what gives a wrong one its position and a suggestion.
#[derive(Clone, Copy, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum ToolName {
    ReadFile,
    WriteFile,
    EditFile,
    Search,
    ListFiles,
    Shell,
}

impl std::fmt::Display for ToolName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

/// These stay in the work folder even where there is no sandbox.
const FILE_TOOLS: [ToolName; 5] = {
    use ToolName::*;
    [ReadFile, WriteFile, EditFile, Search, ListFiles]
};

struct Reader<'a> {
    file: &'a TomlFile,
    directory: &'a Path,
}

pub(super) fn load(path: &Path) -> Result<Recipe, Mistake> {
    let file = TomlFile::read(path)?;
    let written: Written = file.parse()?;
    let mut directory =
        path.canonicalize().map_err(|error| file.mistake(0..0, error.to_string()))?;
    directory.pop();
    let reader = Reader { file: &file, directory: &directory };

    let only = |steps: &Option<Spanned<Steps>>, phase| {
        steps.as_ref().map(|steps| reader.step(&reader.only(steps)?, phase)).transpose()
    };
    let commit = reader.only(&written.commit)?;
    Ok(Recipe {
        system_prompt: reader.prompt(&written.system_prompt, written.init.is_some())?,
        tools: written
            .tools
            .as_deref()
            .unwrap_or(&FILE_TOOLS)
            .iter()
            .map(ToolName::to_string)
            .collect(),
        retries: written.retries.unwrap_or(3),
        env: reader.env(written.env)?,
        init: only(&written.init, Phase::Init)?,
        verify: reader.checks(&written.verify)?,
        commit: reader.step(&commit, Phase::Commit)?,
        rollback: only(&written.rollback, Phase::Rollback)?,
        approval: commit.get_ref().wants_approval(),
        skip_unchanged: commit.get_ref().skips_unchanged(),
        name: written.name,
        directory: directory.clone(),
    })
}

impl Reader<'_> {
    /// Braces around any other word are left alone: a prompt may well quote a template.
    fn prompt(&self, written: &Spanned<String>, has_init: bool) -> Result<String, Mistake> {
        let mut prompt = written.get_ref().clone();
        for (found, word) in placeholders(written.get_ref()) {
            let problem = match closest(word, &["context", "task"]) {
                Some("context") if !has_init => "the context is what init prints; add `[init]`",
                Some("context") if word == "context" && found.starts_with("{{") => {
                    prompt = prompt.replace(found, CONTEXT);
                    continue;
                }
                Some("context") if word.len() <= "contexts".len() => "did you mean `{{context}}`?",
                Some("task") if word == "task" => {
                    "the model gets the task as a message; remove this"
                }
                _ => continue,
            };
            let message = format!("`{found}` can't be filled in: {problem}");
            return Err(self.file.mistake_at(written.span().start, found, message));
        }
        Ok(prompt)
    }

    fn env(
        &self,
        written: BTreeMap<Spanned<String>, String>,
    ) -> Result<BTreeMap<String, String>, Mistake> {
        let check = |(name, value): (Spanned<String>, String)| {
            let text = name.get_ref();
            let problem = if text.starts_with("BELAY_") {
                "names that start with `BELAY_` are Belay's own; choose another"
            } else if !is_word(text) || text.starts_with(|c: char| c.is_ascii_digit()) {
                "a shell can't read this name; use letters, digits and `_`"
            } else {
                return Ok((name.into_inner(), value));
            };
            Err(self.file.mistake(name.span(), problem))
        };
        written.into_iter().map(check).collect()
    }
}

/// Each word in braces, such as `{{ context }}` or `{task}`, with and without them.
fn placeholders(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.match_indices('{').filter_map(|(open, _)| {
        let inside = &text[open + 1..];
        let length = inside.find(['{', '}']).filter(|&end| inside[end..].starts_with('}'))?;
        let (word, end) = (inside[..length].trim(), open + length + 2);
        let doubled = usize::from(text[..open].ends_with('{') && text[end..].starts_with('}'));
        is_word(word).then(|| (&text[open - doubled..end + doubled], word))
    })
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
