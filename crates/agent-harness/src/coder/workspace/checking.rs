//! The workspace while setup and the checks have it.

use std::path::Path;
use std::time::SystemTime;

use super::{Known, Workspace, kept};
use crate::coder::commands::{Commands, Outcome};
use crate::coder::error::{Error, Result};
use crate::coder::plan::Hook;
use crate::coder::tree::Id;
use crate::coder::{plan, script};

impl Workspace<'_> {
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
            // Otherwise the lock file was out of date already, which is no part of this work.
            if !locks.is_empty() && self.changes_setup_inputs(&tree).await? {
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

    async fn changes_setup_inputs(&self, tree: &Id) -> Result<bool> {
        let call = self.index.git().call("diff-tree -r --name-only").args([&self.site.start, tree]);
        Ok(!call.arg("--").args(plan::setup_inputs().map(anywhere)).bytes().await?.is_empty())
    }

    /// A hash of the commands, the manifests and lock files, and the files that the commands name.
    async fn setup_key(&self, setup: &[String]) -> Result<u64> {
        let text = format!("{}\n{}", self.site.checkout.prefix.display(), setup.join("\n"));
        let mut key = text.clone().into_bytes();
        if !setup.is_empty() {
            let named =
                script::words(&text).filter_map(|word| Path::new(word).file_name()?.to_str());
            let patterns = plan::setup_inputs().chain(named).map(anywhere);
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

/// The pathspec of a name in any folder.
fn anywhere(name: &str) -> String {
    format!(":(glob)**/{name}")
}
