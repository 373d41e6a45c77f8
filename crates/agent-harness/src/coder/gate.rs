//! Verify: decides whether the work has honestly passed.
//!
//! The checks must pass on the agent's tree. If that tree changes a test, or what defines a check,
//! they must also pass with the originals put back, or a person has to look.

mod examples;
mod manifests;
mod originals;
mod roles;
mod rust;
mod tally;
mod targets;

use std::path::{Path, PathBuf};

use agent_op::CheckReport;
use serde::{Deserialize, Serialize};

pub(super) use self::tally::Tally;
use super::Coder;
use super::commands::{Commands, Outcome};
use super::context::Context;
use super::error::{Error, Result};
use super::git::Git;
use super::record::Record;
use super::tree::{Change, Id};
use super::workspace::Workspace;
use crate::{Assignment, Ruling, Verdict};

/// What a verdict hands to commit.
#[derive(Serialize, Deserialize)]
pub(super) struct Evidence {
    /// The tree that the checks ran on.
    pub(super) tree: Id,
    /// What the agent made that isn't in it, if anything, as a list for people.
    pub(super) left_out: Option<String>,
}

pub(super) async fn judge(
    coder: &Coder,
    context: &Context,
    assignment: &Assignment,
) -> Result<Verdict> {
    let mut workspace = Workspace::open(&context.site).await?;
    let work = workspace.capture(&context.litter).await?;
    Record::update(&context.record, |record| record.trees.push(work.clone()))?;
    let mut left_out = workspace.take_over(&work).await?;
    left_out.retain(|path| !context.litter.covers(path));

    let mut gate = Gate {
        commands: Commands::new(coder, &context.site, &context.plan, assignment),
        git: context.site.store.git(),
        tree: work,
        reports: Vec::new(),
        context,
        workspace,
    };
    let mut ruling = gate.rule().await?;
    let Gate { mut workspace, tree, reports, .. } = gate;
    workspace.hand_over(&tree).await?;

    let left_out = (!left_out.is_empty()).then(|| coder.secrets.redact(&listed(&left_out)));
    if let (Ruling::Fail(feedback), Some(paths)) = (&mut ruling, &left_out) {
        *feedback += &format!(
            "\n\nThe checks see only what would be committed. That leaves out what git ignores, and \
             changes to installed dependencies: {paths}"
        );
    }
    let evidence = serde_json::json!(Evidence { tree, left_out });
    Ok(Verdict { ruling, checks: reports, evidence })
}

struct Gate<'a> {
    context: &'a Context,
    commands: Commands<'a>,
    workspace: Workspace<'a>,
    git: Git,
    /// The candidate. Setup and the hook may amend it; the checks can't.
    tree: Id,
    reports: Vec<CheckReport>,
}

impl Gate<'_> {
    async fn rule(&mut self) -> Result<Ruling> {
        match self.workspace.install(&self.commands, &self.tree).await {
            Ok(tree) => self.tree = tree,
            Err(Error::Setup { command, output }) => {
                self.reports.push(CheckReport { name: command, passed: false, output });
                return Ok(self.failure());
            }
            Err(error) => return Err(error),
        }
        self.run_hook().await?;
        let added = self.changes().await?.into_iter().filter(|change| change.old.is_none());
        let added: Vec<_> =
            added.map(|new| (self.workspace.written(&new.path), new.path)).collect();
        let outcomes = self.workspace.run_checks(&self.commands, &self.tree).await?;
        self.reports.extend(outcomes.iter().map(|outcome| outcome.report.clone()));
        if self.reports.iter().any(|report| !report.passed) {
            return Ok(self.failure());
        }
        if self.tree == self.context.site.start {
            return Ok(Ruling::Pass);
        }
        let rewritten =
            added.into_iter().filter(|(time, path)| self.workspace.written(path) != *time);
        self.drop_products(rewritten.map(|(_, path)| path).collect()).await?;
        Ok(self.doubt(outcomes).await?.map_or(Ruling::Pass, Ruling::Review))
    }

    fn failure(&self) -> Ruling {
        let failed = self.reports.iter().filter(|report| !report.passed);
        let failed = failed.map(|report| format!("`{}` failed:\n{}", report.name, report.output));
        Ruling::Fail(failed.collect::<Vec<_>>().join("\n\n"))
    }

    /// A hook may reformat the change, and then commonly fails so that it is run again.
    async fn run_hook(&mut self) -> Result<()> {
        let hook = self.context.plan.hook.as_ref();
        let Some(hook) = hook.filter(|_| self.tree != self.context.site.start) else {
            return Ok(());
        };
        for last_try in [false, true] {
            let (Outcome { report, .. }, amended) =
                self.workspace.run_hook(&self.commands, hook, false).await?;
            let is_settled = report.passed || amended == self.tree || last_try;
            self.tree = amended;
            self.workspace.keep_caches().await?;
            self.workspace.reset(&self.tree).await?;
            if is_settled {
                self.reports.push(report);
                break;
            }
        }
        Ok(())
    }

    /// Takes out new files that the checks write, and that they pass without and make again. They
    /// are there because the agent ran a check itself.
    async fn drop_products(&mut self, rewritten: Vec<PathBuf>) -> Result<()> {
        if rewritten.is_empty() {
            return Ok(());
        }
        let removals: Vec<_> = rewritten.iter().map(|path| (path.clone(), None)).collect();
        let lean = self.git.edit(&self.tree, &removals).await?;
        let passes = self.run_on(&lean).await?.iter().all(|outcome| outcome.report.passed);
        if passes && rewritten.iter().all(|path| self.workspace.written(path).is_some()) {
            self.tree = lean;
        }
        Ok(())
    }

    /// Why a tree that passes its checks still can't be trusted.
    async fn doubt(&mut self, mut outcomes: Vec<Outcome>) -> Result<Option<String>> {
        let changes = self.changes().await?;
        if let Some(link) = self.escaping_link(&changes).await? {
            return Ok(Some(format!(
                "{} is a link to somewhere outside the repository",
                link.display()
            )));
        }
        let originals = originals::find(&self.git, self.context, &changes).await?;
        if !originals.lost.is_empty() {
            return Ok(Some(format!("it removes or changes tests in {}", listed(&originals.lost))));
        }

        // The tree that would be committed must still have its tests, whatever the originals say.
        let thinned = self.compare(&outcomes, Tally::shortfall);
        if !originals.touched.is_empty() {
            let touched = listed(&originals.touched);
            self.commands.say(&format!("checking again with the original {touched}"));
            outcomes = self.run_on(&self.git.edit(&self.tree, &originals.edits).await?).await?;
            if let Some(hook) = &self.context.plan.hook {
                outcomes.push(self.workspace.run_hook(&self.commands, hook, false).await?.0);
            }
            self.reports.extend(outcomes.iter().map(|Outcome { report, .. }| CheckReport {
                name: format!("{} (with the original tests and checks)", report.name),
                ..report.clone()
            }));
            if outcomes.iter().any(|outcome| !outcome.report.passed) {
                return Ok(Some(format!("the checks pass only with its own changes to {touched}")));
            }
        }
        let silenced = self.compare(&outcomes, |before, now| {
            before.shortfall(now).or_else(|| before.vanished(now?))
        });
        Ok(thinned.or(silenced))
    }

    /// The first `fault` that a check's outcome has beside its baseline.
    fn compare(
        &self,
        outcomes: &[Outcome],
        fault: impl Fn(&Tally, Option<&Tally>) -> Option<String>,
    ) -> Option<String> {
        let pairs = self.context.baseline.iter().zip(outcomes);
        pairs.take(self.context.plan.checks.len()).find_map(|(before, now)| {
            let fault = fault(before.tally.as_ref()?, now.tally.as_ref())?;
            Some(format!("`{}` {fault}", now.report.name))
        })
    }

    async fn run_on(&mut self, tree: &Id) -> Result<Vec<Outcome>> {
        self.workspace.keep_caches().await?;
        self.workspace.reset(tree).await?;
        self.workspace.run_checks(&self.commands, tree).await
    }

    async fn changes(&self) -> Result<Vec<Change>> {
        self.git.changes(&self.context.site.start, &self.tree).await
    }

    /// A new link through which the checks could have read what no commit holds.
    async fn escaping_link<'c>(&self, changes: &'c [Change]) -> Result<Option<&'c Path>> {
        let links = changes.iter().filter_map(|change| {
            Some((&*change.path, change.new.as_ref().filter(|new| new.is_link())?))
        });
        let (paths, ids): (Vec<_>, Vec<_>) =
            links.map(|(path, link)| (path, link.id.0.clone())).unzip();
        let escapes = |(path, target): &(&Path, Vec<u8>)| {
            let target = roles::normal(&path.with_file_name(super::git::path(target)));
            target.is_none_or(|target| target.starts_with(".git"))
        };
        Ok(paths.into_iter().zip(self.git.read(&ids).await?).find(escapes).map(|(path, _)| path))
    }
}

/// The first few of `paths`, for a message.
pub(super) fn listed(paths: &[PathBuf]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<_> = paths.iter().take(SHOWN).map(|path| path.to_string_lossy()).collect();
    match paths.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
