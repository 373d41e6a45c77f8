//! What verify hands to commit, and what a person is asked in between.

use std::io;

use serde::{Deserialize, Serialize};

use super::scratch::Scratch;
use super::{Recipe, RecipeContext, changes};
use crate::Before;

/// How much of the diff an approval shows. The whole question then fits in a chat message.
const PREVIEW: usize = 2_500;
const UNCONFINED: &str = "This machine has no sandbox, so nothing would confine it.";

/// What verify looked at.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub(super) digest: String,
    pub(super) changes: String,
    unchanged: bool,
    preview: String,
}

pub(super) fn question(recipe: &Recipe, before: Before<'_, RecipeContext>) -> Option<String> {
    match before {
        Before::Init => None,
        Before::Verify(context) => {
            let exposed = context.unconfined && recipe.verify.iter().any(|it| it.sandbox.is_some());
            let work = context.scratch.work();
            exposed.then(|| {
                format!("Run verify on what the model wrote in {}? {UNCONFINED}", work.display())
            })
        }
        Before::Commit(context, work) => {
            let evidence = Evidence::deserialize(&work.evidence).unwrap_or_default();
            let exposed = context.unconfined && recipe.commit.sandbox.is_some();
            let warning = if exposed { format!(" {UNCONFINED}") } else { String::new() };
            ((recipe.approval || exposed) && !evidence.is_skipped_by(recipe)).then(|| {
                let (name, command) = (&recipe.name, &recipe.commit.name);
                format!("{name}: commit this with `{command}`?{warning}\n{}", evidence.preview)
            })
        }
    }
}

impl Evidence {
    /// Fails if the saved work has changed. A diff is made only if it `is_shown` to a person.
    pub(super) fn of(scratch: &Scratch, digest: String, is_shown: bool) -> io::Result<Self> {
        let (first, saved) = (scratch.first()?, scratch.intact(&digest)?);
        let changes = changes::list(&first, &saved);
        let preview = match is_shown.then(|| changes::diff(&first, &saved, PREVIEW)).transpose()? {
            None => String::new(),
            Some(diff) if diff.is_empty() => "No file has changed.".to_owned(),
            Some(diff) if diff.len() <= PREVIEW => diff,
            Some(diff) => format!(
                "{}\n[The diff is cut here. All the files are in {}]\n{changes}",
                &diff[..diff.floor_char_boundary(PREVIEW)],
                saved.root.display()
            ),
        };
        Ok(Self { digest, changes, unchanged: first.nodes == saved.nodes, preview })
    }

    pub(super) fn is_skipped_by(&self, recipe: &Recipe) -> bool {
        recipe.skip_unchanged && self.unchanged
    }
}
