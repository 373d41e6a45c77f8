//! A real git repository.

use std::fs;
use std::path::{Path, PathBuf};

use super::{isolated, write_file};

pub(crate) struct Repo {
    pub(crate) path: PathBuf,
    world: PathBuf,
}

impl Repo {
    pub(super) fn create(world: &Path, relative: &str, files: &[(&str, &str)]) -> Self {
        let repo = Self { path: world.join(relative), world: world.to_owned() };
        fs::create_dir_all(&repo.path).unwrap();
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        files.iter().for_each(|(name, content)| repo.write(name, content));
        repo.commit("Begin");
        repo
    }

    /// Runs git, which must succeed, and gives its output without the last newline.
    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let output =
            isolated(&self.world, "git").current_dir(&self.path).args(args).output().unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    /// Commits all the files.
    pub(crate) fn commit(&self, message: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }

    pub(crate) fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    /// The refs, the index and the changes to the working files, to compare before and after.
    pub(crate) fn state(&self) -> [String; 4] {
        [
            self.git(&["show-ref", "--head"]),
            self.git(&["ls-files", "--stage"]),
            self.git(&["status", "--porcelain", "--ignored", "--untracked-files=all"]),
            self.git(&["diff"]),
        ]
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        write_file(self.path.join(name), content);
    }

    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }
}
