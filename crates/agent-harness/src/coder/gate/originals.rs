//! Works out the tree that has the agent's code, and the tests and checks of the start.

use std::path::PathBuf;

use super::examples::Kept;
use super::roles::{Role, Roles};
use super::{manifests, rust};
use crate::coder::context::Context;
use crate::coder::error::Result;
use crate::coder::git::Git;
use crate::coder::tree::{Change, Entry};

/// In a new test file, each of these can keep the other tests from running or from failing.
const TAKEOVERS: [&str; 4] = ["TestMain(", "os._exit(", "process.exit(", ".only("];

#[derive(Default)]
pub(super) struct Originals {
    /// The tests and definitions that the work changes. With none, `edits` needn't be tried.
    pub(super) touched: Vec<PathBuf>,
    /// Files with changed tests that can't be put back.
    pub(super) lost: Vec<PathBuf>,
    /// What turns the agent's tree into the one with the originals.
    pub(super) edits: Vec<(PathBuf, Option<Entry>)>,
}

/// A change, with the text on both sides. A side that is missing or wasn't needed is empty.
struct Text<'a> {
    change: &'a Change,
    role: Role,
    old: String,
    new: String,
}

pub(super) async fn find(git: &Git, context: &Context, changes: &[Change]) -> Result<Originals> {
    let roles = Roles::of(git, context).await?;
    let texts = read(git, &roles, changes).await?;
    let is_rust = |text: &&Text| text.change.path.extension().is_some_and(|ending| ending == "rs");
    let moved =
        rust::Moved::among(texts.iter().filter(is_rust).map(|text| (&*text.old, &*text.new)));
    let kept = Kept::among(texts.iter().map(|text| (&*text.change.path, &*text.new)));

    let mut originals = Originals::default();
    for text in &texts {
        let Text { change: Change { path, old, new }, role, .. } = text;
        let (touches, entry) = match (role, old) {
            (Role::Definition, _) | (Role::Test, Some(_)) => (true, old.clone()),
            (Role::Test, None) => {
                // New tests go too, as they may need what is put back, unless something needs them.
                let is_module = is_rust(&text)
                    && !path.parent().is_some_and(|folder| folder.ends_with("tests"));
                if roles.names(path) || is_module {
                    continue;
                }
                (TAKEOVERS.iter().any(|call| text.new.contains(call)), None)
            }
            (Role::Subject, _) => {
                let restored = match is_rust(&text) {
                    true => rust::restore(&text.old, &text.new, &moved),
                    false => manifests::restore(path, &text.old, &text.new)
                        .or_else(|| kept.restore(path, &text.old, &text.new)),
                };
                let Some(restored) = restored else { continue };
                let Some(Entry { mode, .. }) = new.clone() else {
                    originals.lost.push(path.clone());
                    continue;
                };
                let is_test_in_old = !is_rust(&text) || rust::has_tests(&text.old);
                (is_test_in_old, Some(Entry { mode, id: git.write_blob(restored).await? }))
            }
        };
        originals.touched.extend(touches.then(|| path.clone()));
        originals.edits.push((path.clone(), entry));
    }
    Ok(originals)
}

async fn read<'a>(git: &Git, roles: &Roles, changes: &'a [Change]) -> Result<Vec<Text<'a>>> {
    let mut texts = Vec::new();
    let mut wanted = Vec::new();
    for change in changes {
        let role = roles.of_file(&change.path, change.old.is_none());
        let is_needed = change.path.extension().is_some_and(|ending| {
            ["rs", "toml", "json", "go", "py", "js", "mjs", "cjs", "ts", "md", "rst", "txt"]
                .iter()
                .any(|known| ending == *known)
        });
        let name = |entry: &Option<Entry>| {
            entry.as_ref().filter(|_| is_needed).map_or("none".into(), |entry| entry.id.0.clone())
        };
        wanted.extend([name(&change.old), name(&change.new)]);
        texts.push(Text { change, role, old: String::new(), new: String::new() });
    }
    let mut contents = git.read(&wanted).await?.into_iter();
    for side in texts.iter_mut().flat_map(|text| [&mut text.old, &mut text.new]) {
        *side = encoding_rs::UTF_8.decode(&contents.next().unwrap_or_default()).0.into_owned();
    }
    Ok(texts)
}
