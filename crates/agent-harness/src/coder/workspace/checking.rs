//! The workspace while setup and the checks have it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Known, Workspace, kept, strays};
use crate::coder::commands::{Commands, Outcome};
use crate::coder::disk;
use crate::coder::error::{Error, Result};
use crate::coder::plan::Hook;
use crate::coder::tree::Id;
use crate::coder::{plan, script};

impl Workspace<'_> {
    /// Takes the workspace from the agent, whose work is `tree`. Gives the paths that the agent
    /// made and the checks won't see, less plain litter.
    pub(in crate::coder) async fn take_over(&mut self, tree: &Id) -> Result<Vec<PathBuf>> {
        let installed: Vec<_> = self.state.kept.installed_paths().collect();
        if self.state.checking.is_none() {
            self.discard(&["aside"]).await?;
            self.check_seals().await;
            let strays = self.strays().await?;
            let names = strays.iter().filter_map(|path| path.to_str());
            self.state.aside = names.chain([".git"]).map(Into::into).collect();
            self.state.checking = Some(tree.clone());
            self.save()?;
            disk::private_folder(&self.aside_folder())?;
            for (path, aside) in self.aside() {
                // What can't be moved is removed by the reset.
                let _ = fs::rename(self.root.join(path), aside);
            }
        }
        self.reset(tree).await?;
        let is_notable = |(path, aside): &(PathBuf, PathBuf)| {
            let is_empty = disk::is_empty_folder(aside);
            let is_edited_dependency = installed.contains(path) && aside.is_dir();
            is_edited_dependency
                || !(is_empty || installed.contains(path) || strays::is_litter(path, aside))
        };
        Ok(self.aside().filter(is_notable).map(|(path, _)| path).collect())
    }

    /// Gives the workspace to the agent, with `tree` and whatever of its own was moved aside.
    pub(in crate::coder) async fn hand_over(&mut self, tree: &Id) -> Result<()> {
        self.keep_caches().await?;
        let has_own_git =
            self.aside().any(|(path, aside)| path == Path::new(".git") && aside.is_dir());
        if has_own_git {
            self.sweep(tree).await?
        } else {
            self.reset(tree).await?
        }
        for (path, aside) in self.aside().filter(|(_, aside)| disk::exists(aside)) {
            let path = self.root.join(path);
            if path == self.root.join(".git") {
                disk::remove(&path)?;
            }
            if !disk::exists(&path) {
                let _ = fs::rename(aside, path);
            }
        }
        (self.state.checking, self.state.aside, self.known) = Default::default();
        self.save()
    }

    fn aside_folder(&self) -> PathBuf {
        self.site.lease.folder.join("aside")
    }

    /// Each path that was moved aside, and where it is now.
    fn aside(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let numbered = self.state.aside.iter().enumerate();
        numbered.map(|(number, path)| (path.into(), self.aside_folder().join(number.to_string())))
    }

    /// Runs setup on `tree`, which the workspace holds, unless what it installed before still
    /// stands. Gives `tree` with the lock files that setup updated.
    pub(in crate::coder) async fn install(
        &mut self,
        commands: &Commands<'_>,
        tree: &Id,
    ) -> Result<Id> {
        let key = self.setup_key(&commands.plan.setup).await?;
        if self.state.kept.is_installed(key, tree) {
            return Ok(tree.clone());
        }
        if self.state.kept.uninstall() {
            self.known.strays = None;
            self.reset(tree).await?;
        }
        for line in &commands.plan.setup {
            self.known = Known::default();
            let report = commands.setup(line).await?.report;
            if !report.passed {
                return Err(Error::Setup { command: report.name, output: report.output });
            }
        }
        let (mut tree, mut key, mut outputs) = (tree.clone(), key, Vec::new());
        if !commands.plan.setup.is_empty() {
            outputs = self.strays().await?;
            let mut locks = self.index.touched().await?;
            locks.retain(|path| plan::is_lock_file(path));
            if tree != self.site.start && !locks.is_empty() {
                tree = self.index.record(locks).await?;
                key = self.setup_key(&commands.plan.setup).await?;
            }
            self.check_out(&tree).await?;
        }
        // What else an installer makes, such as a compiled extension, it makes from the source.
        let from_source = commands.plan.setup_is_detected
            && outputs.iter().any(|path| !kept::is_dependency(path, &self.root.join(path)));
        let source = from_source.then(|| tree.clone());
        let kept = self.state.kept.clone();
        self.state.kept = kept.installed(key, source, outputs, self.site, &self.lock).await;
        self.save()?;
        Ok(tree)
    }

    /// A hash of the commands, the manifests and lock files, and the files that the commands name.
    async fn setup_key(&self, setup: &[String]) -> Result<u64> {
        let text = format!("{}\n{}", self.site.checkout.prefix.display(), setup.join("\n"));
        let mut key = text.clone().into_bytes();
        if !setup.is_empty() {
            let named =
                script::words(&text).filter_map(|word| Path::new(word).file_name()?.to_str());
            let patterns =
                plan::setup_inputs().chain(named).map(|name| format!(":(glob)**/{name}"));
            key.extend(self.index.git().call("ls-files --stage --").args(patterns).bytes().await?);
        }
        Ok(xxhash_rust::xxh3::xxh3_64(&key))
    }

    /// Runs the checks on `tree`, which the workspace holds. Each sees exactly that tree, since
    /// what one changes in it is put back before the next.
    pub(in crate::coder) async fn run_checks(
        &mut self,
        commands: &Commands<'_>,
        tree: &Id,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for line in &commands.plan.checks {
            self.known = Known::default();
            outcomes.push(commands.check(line).await?);
            let touched = self.index.touched().await?;
            self.known.tree = touched.is_empty().then(|| tree.clone());
            self.check_out(tree).await?;
        }
        Ok(outcomes)
    }

    /// Also gives the tree that the workspace holds afterwards, with the hook's changes.
    pub(in crate::coder) async fn run_hook(
        &mut self,
        commands: &Commands<'_>,
        hook: &Hook,
        online: bool,
    ) -> Result<(Outcome, Id)> {
        self.known = Known::default();
        let outcome = commands.hook(hook, online).await?;
        Ok((outcome, self.record(self.index.touched().await?).await?))
    }

    /// When a file was last written, if it exists.
    pub(in crate::coder) fn written(&self, path: &Path) -> Option<SystemTime> {
        self.root.join(path).symlink_metadata().and_then(|found| found.modified()).ok()
    }

    /// Keeps the build caches that the checks have made or updated.
    pub(in crate::coder) async fn keep_caches(&mut self) -> Result<()> {
        let strays = self.strays().await?;
        self.state.kept = self.state.kept.clone().with_caches(strays, self.site, &self.lock).await;
        Ok(())
    }
}
