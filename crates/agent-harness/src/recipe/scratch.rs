//! The folder that one attempt has to itself.
//!
//! | Path | Holds | Seen by the agent |
//! |---|---|---|
//! | `work/`, `tmp/` | what the agent is working on | yes |
//! | `state/` | what init keeps for the later phases, such as a backup | no |
//! | `saved/DIGEST/` | the work as it stood after init, and at each verify | no |
//! | `input/` | the script and the long texts of the command that is running | no |
//! | `first`, `last`, `committing` | the digest of the first save, the last, and the one in commit | no |
//! | `commit-failed` | nothing; it tells a failed commit from one whose outcome is unknown | no |
//! | `settled` | nothing; commit or the rollback command has succeeded | no |

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::changes;
use super::tree::{self, Tree};
use crate::removal;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Scratch(PathBuf);

impl Scratch {
    pub(super) fn of(home: &Path, run: &str, attempt: u32) -> io::Result<Self> {
        Ok(Self(Self::of_run(home, run)?.join(attempt.to_string())))
    }

    /// The folder that holds those of all a run's attempts.
    pub(super) fn of_run(home: &Path, run: &str) -> io::Result<PathBuf> {
        // Init empties this folder, so an id must not lead out of `home`.
        if Path::new(run).file_name().is_none_or(|name| name != run) {
            return Err(io::Error::other(format!(
                "the run's id, {run:?}, must suit a folder's name"
            )));
        }
        std::path::absolute(home.join(run))
    }

    /// Those of all a run's attempts.
    pub(super) fn all_of(home: &Path, run: &str) -> io::Result<Vec<Self>> {
        match fs::read_dir(Self::of_run(home, run)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            attempts => attempts?.map(|attempt| Ok(Self(attempt?.path()))).collect(),
        }
    }

    /// Does file work off the async threads.
    pub(super) async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let scratch = self.clone();
        match tokio::task::spawn_blocking(move || work(&scratch)).await {
            Ok(result) => result,
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        }
    }

    pub(super) fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    pub(super) fn temp(&self) -> PathBuf {
        self.0.join("tmp")
    }

    pub(super) fn state(&self) -> PathBuf {
        self.0.join("state")
    }

    pub(super) fn input(&self) -> PathBuf {
        self.0.join("input")
    }

    pub(super) fn saved(&self, digest: &str) -> PathBuf {
        self.0.join("saved").join(digest)
    }

    /// Starts empty, whatever an interrupted init left.
    pub(super) fn create(&self) -> io::Result<()> {
        removal::remove(&self.0)?;
        let folders = [self.work(), self.state(), self.saved("")];
        folders
            .iter()
            .try_for_each(|path| DirBuilder::new().recursive(true).mode(0o700).create(path))
    }

    /// Copies the work to where the agent can't change it. Work that has faults is not saved, and
    /// they are the inner error.
    pub(super) fn save(&self) -> io::Result<Result<String, String>> {
        let work = Tree::read(&self.work())?;
        if let Some(complaint) = work.complaint() {
            return Ok(Err(complaint));
        }
        let (digest, partial) = (work.digest(), self.saved("partial"));
        // A copy may have been cut short by a power cut, or changed by a command with no sandbox.
        if self.intact(&digest).is_err() {
            [&partial, &self.saved(&digest)]
                .into_iter()
                .try_for_each(|path| removal::remove(path))?;
            work.copy_to(&partial)?;
            fs::rename(partial, self.saved(&digest))?;
        }
        if !self.0.join("first").exists() {
            fs::write(self.0.join("first"), &digest)?;
        }
        fs::write(self.0.join("last"), &digest)?;
        Ok(Ok(digest))
    }

    /// The saved work, if it is still what was saved.
    pub(super) fn intact(&self, digest: &str) -> io::Result<Tree> {
        let saved = Tree::read(&self.saved(digest))?;
        if saved.faults.is_empty() && saved.digest() == digest {
            return Ok(saved);
        }
        Err(io::Error::other(
            "the copy of the work changed after verify began, so it is not what was verified. \
             A verify command must leave $BELAY_WORK as it is",
        ))
    }

    /// The work as init left it.
    pub(super) fn first(&self) -> io::Result<Tree> {
        Tree::read(&self.saved(&fs::read_to_string(self.0.join("first"))?))
    }

    /// The work as it is now or, once that is tidied away, as it was last saved.
    pub(super) fn last(&self) -> io::Result<Tree> {
        match self.work().exists() {
            true => Tree::read(&self.work()),
            false => Tree::read(&self.saved(&fs::read_to_string(self.0.join("last"))?)),
        }
    }

    /// Notes that commit is about to start. From here on, rollback may need the state.
    pub(super) fn begin_commit(&self, digest: &str) -> io::Result<()> {
        let marker = self.0.join("committing");
        fs::write(&marker, digest)?;
        tree::sync(&self.state())?;
        [&marker, &self.0].into_iter().try_for_each(|path| fs::File::open(path)?.sync_all())
    }

    /// The digest of the work that commit was given, if it has started.
    pub(super) fn committing(&self) -> Option<String> {
        fs::read_to_string(self.0.join("committing")).ok()
    }

    /// Notes that commit ended by itself, without success. If the note can't be written, rollback
    /// is told that the outcome is unknown.
    pub(super) fn fail_commit(&self) {
        let _ = fs::write(self.0.join("commit-failed"), "");
    }

    pub(super) fn commit_failed(&self) -> bool {
        self.0.join("commit-failed").exists()
    }

    /// Notes that the target is in order. If the note can't be written, the state is kept longer.
    pub(super) fn settle(&self) {
        let _ = fs::write(self.0.join("settled"), "");
    }

    /// Whether commit may have left the target damaged, so that the state may be its only backup.
    pub(super) fn is_needed(&self) -> bool {
        self.committing().is_some() && !self.0.join("settled").exists() && !self.kept().is_empty()
    }

    /// Makes in this work the changes that `parent` had made when it saved `digest`.
    pub(super) fn carry_over(&self, parent: &Self, digest: &str) -> io::Result<()> {
        let (base, theirs, ours) = (parent.first()?, parent.intact(digest)?, self.first()?);
        let changed = changes::paths(&base, &theirs);
        let is_changed = |path: &&Path| changed.binary_search(path).is_ok();
        let moved = changes::paths(&base, &ours);
        if let Some(path) = moved.iter().find_map(|path| path.ancestors().find(is_changed)) {
            return Err(io::Error::other(format!(
                "the work changed {}, and init now gives a different one. Fork at `init` instead",
                path.display()
            )));
        }
        changed.iter().try_for_each(|path| {
            removal::remove(&self.work().join(path))?;
            theirs.copy_one(path, &self.work())
        })
    }

    /// A sentence that says where the state is, if init kept any.
    pub(super) fn kept(&self) -> String {
        match fs::read_dir(self.state()).is_ok_and(|mut entries| entries.next().is_some()) {
            true => format!("What init kept is in {}", self.state().display()),
            false => String::new(),
        }
    }

    /// Removes what only a run that is going on needs. The state and the saved work stay.
    pub(super) fn tidy(&self) {
        for path in [self.work(), self.temp(), self.input()] {
            // What is left over costs only space, and must not turn a commit into a failure.
            let _ = removal::remove(&path);
        }
    }
}
