//! What the checks leave lying about, as seen at the baseline. It is never committed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Workspace, strays};
use crate::coder::error::Result;
use crate::coder::{disk, script};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::coder) struct Litter {
    files: BTreeSet<String>,
    /// Each folder that the checks made, with the extensions of the files that they put in it.
    /// Their names may differ from run to run, and a file of another kind is the agent's work.
    folders: BTreeMap<String, BTreeSet<String>>,
}

impl Litter {
    pub(in crate::coder) fn covers(&self, file: &Path) -> bool {
        let mut kinds = file.ancestors().skip(1).filter_map(|it| self.folders.get(it.to_str()?));
        file.to_str().is_some_and(|file| self.files.contains(file))
            || kinds.any(|kinds| kinds.contains(&extension(file)))
    }
}

impl Workspace<'_> {
    /// What the checks have left that `task` doesn't ask for.
    pub(in crate::coder) async fn litter(&mut self, task: &str) -> Result<Litter> {
        let mut strays = self.strays().await?;
        strays.retain(|path| path.to_str().is_some_and(|path| !script::mentions(task, path)));
        let (folders, files): (Vec<PathBuf>, _) =
            strays.into_iter().partition(|path| disk::is_folder(&self.root.join(path)));

        let name = |path: &Path| path.to_string_lossy().into_owned();
        let mut litter = Litter {
            files: files.iter().map(|file| name(file)).collect(),
            folders: folders.iter().map(|folder| (name(folder), BTreeSet::new())).collect(),
        };
        for file in strays::worth_committing(&self.root, folders, self.index.git()).await? {
            for folder in file.ancestors() {
                litter
                    .folders
                    .entry(name(folder))
                    .and_modify(|kinds| _ = kinds.insert(extension(&file)));
            }
        }
        Ok(litter)
    }
}

fn extension(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().into_owned()
}
