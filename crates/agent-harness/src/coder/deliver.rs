//! Commit: turns the verified tree into one commit, and puts it where the user will find it.

mod message;
mod translate;

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::context::{Context, Site};
use super::disk::Lock;
use super::error::{At, Error, Result};
use super::gate::{Evidence, listed};
use super::git::Git;
use super::record::Record;
use super::tree::{Change, Id};
use crate::{Assignment, Delivered, Delivery, Verified};

/// A commit can't be interrupted, so it mustn't wait for ever on a passphrase.
const SIGNING_PATIENCE: Duration = Duration::from_secs(120);

/// However often this is called for an attempt, and wherever a call was cut short, there is one
/// commit and one delivery.
pub(super) async fn once(
    context: &Context,
    work: &Verified,
    assignment: &Assignment,
) -> Result<Delivery> {
    let lock = context.site.store.lock().await?;
    let record = Record::load(&context.record)?;
    if let Some(delivery) = record.delivery {
        return Ok(delivery);
    }
    let Evidence { tree, left_out } = Evidence::deserialize(&work.evidence).at(&context.record)?;
    Record::update(&context.record, |record| record.verified = Some(tree.clone()))?;

    let courier = Courier { site: &context.site, context, work, assignment, lock };
    let mut delivery = courier.deliver(&tree, record.commit).await?;
    let review = work.review.as_ref().map(|reason| format!("It needs review: {reason}."));
    let left_out = left_out.map(|paths| format!("Left out, as ignored or built: {paths}."));
    let notes = [review, Some(delivery.note).filter(|note| !note.is_empty()), left_out];
    delivery.note = notes.into_iter().flatten().collect::<Vec<_>>().join(" ");
    Record::update(&context.record, |record| record.delivery = Some(delivery.clone()))?;
    Ok(delivery)
}

struct Courier<'a> {
    site: &'a Site,
    context: &'a Context,
    work: &'a Verified,
    assignment: &'a Assignment,
    lock: Lock,
}

impl Courier<'_> {
    async fn deliver(&self, tree: &Id, made: Option<Id>) -> Result<Delivery> {
        let (site, run) = (self.site, &self.assignment.run);
        let changes = site.store.git().changes(&site.start, tree).await?;
        let nothing = Delivery { status: Delivered::NoChange, ..Delivery::default() };
        if changes.is_empty() {
            return Ok(nothing);
        }
        let stat = site.store.git().stat(&site.start, tree).await?;
        let commit = match made {
            Some(commit) => commit,
            None => match translate::onto_head(site, tree, &changes).await {
                Ok(Some(tree)) => self.make_commit(&tree, &changes).await?,
                Ok(None) => return Ok(nothing),
                Err(Error::Conflict(why)) => {
                    let note = format!(
                        "The change passed its checks, but can't be committed: {why}. \
                         `belay apply {run}` brings it into your files."
                    );
                    return Ok(Delivery {
                        status: Delivered::NeedsReview,
                        changes: stat,
                        note,
                        ..nothing
                    });
                }
                Err(error) => return Err(error),
            },
        };
        self.hand_in(&commit).await?;
        let (branch, note) = match self.fast_forward(&commit, &changes).await? {
            Ok(branch) => (branch, String::new()),
            Err(why) => {
                let branch = self.branch_off(&commit).await?;
                let note = format!(
                    "{why}The commit is on {branch}, and your checkout is untouched: merge that, or \
                     run `belay apply {run}`."
                );
                (branch, note)
            }
        };
        let status =
            if self.work.review.is_some() { Delivered::NeedsReview } else { Delivered::Committed };
        Ok(Delivery { status, commit: Some(commit.0), branch: Some(branch), changes: stat, note })
    }

    /// Makes the commit in the private store, as the user, and records it.
    async fn make_commit(&self, tree: &Id, changes: &[Change]) -> Result<Id> {
        let mut git = translate::as_user(self.site);
        for [identity, name, email] in [
            ["GIT_AUTHOR_IDENT", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"],
            ["GIT_COMMITTER_IDENT", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"],
        ] {
            if git.call("var").arg(identity).run().await.is_err() {
                git = git.with(name, "Belay").with(email, "belay@localhost");
            }
        }
        let paths: Vec<PathBuf> = changes.iter().map(|change| change.path.clone()).collect();
        let Assignment { task, run, .. } = self.assignment;
        let message = message::write(&self.work.summary, task, &listed(&paths), run);
        let parent = self.site.standing.head.iter().flat_map(|head| ["-p", &head.0]);
        let mut call = git.call("-c i18n.commitEncoding=UTF-8 commit-tree").args(parent);
        // Unlike `commit`, `commit-tree` doesn't read this setting.
        if git.call("config --type=bool commit.gpgsign").answer().await?.as_deref() == Some("true")
        {
            call = call.arg("-S").may_prompt();
        }
        let made = tokio::time::timeout(SIGNING_PATIENCE, call.arg(tree).input(message).text());
        let commit = Id(made.await.map_err(|_| Error::Git {
            command: "commit-tree".into(),
            message: "signing the commit took too long. Is the key unlocked?".into(),
        })??);
        Record::update(&self.context.record, |record| record.commit = Some(commit.clone()))?;
        Ok(commit)
    }

    /// Copies the commit's own objects, and no others, into the user's repository.
    async fn hand_in(&self, commit: &Id) -> Result<()> {
        let known = self.site.standing.head.iter().map(|head| format!("^{head}\n"));
        let revisions: String = known.chain([format!("{commit}\n")]).collect();
        let pack =
            translate::as_user(self.site).call("pack-objects --revs --stdout --window=0 --quiet");
        let pack = pack.input(revisions).bytes().await?;
        self.git().call("unpack-objects -q").input(pack).run().await
    }

    /// Gives the branch that moved, or else why none did.
    async fn fast_forward(
        &self,
        commit: &Id,
        changes: &[Change],
    ) -> Result<Result<String, String>> {
        let Site { checkout, standing, store, .. } = self.site;
        let refuse = |why: &str| Ok(Err(why.to_owned()));
        if self.work.review.is_some() {
            return refuse("");
        }
        if !standing.clean {
            return refuse(
                "You had uncommitted work. The checks ran with it, and the commit leaves it out. ",
            );
        }
        let Some(branch) = &standing.branch else { return refuse("HEAD is detached. ") };
        let reached = self.git().call("merge-base --is-ancestor").arg(commit);
        if matches!(reached.arg(format!("refs/heads/{branch}")).answer().await, Ok(Some(_))) {
            return Ok(Ok(branch.clone()));
        }
        if checkout.standing(store.belay_home()).await? != *standing {
            return refuse("Your checkout changed during the run. ");
        }
        if let Some(obstacle) = checkout.obstacle(changes) {
            return refuse(&format!("{branch} can't be fast-forwarded: {obstacle}. "));
        }
        let merge = self.git().with("GIT_REFLOG_ACTION", format!("belay {}", self.assignment.run)).call(
            "-c submodule.recurse=false merge --quiet --ff-only --no-overwrite-ignore --no-autostash \
             --no-squash --commit --no-verify-signatures",
        );
        match merge.arg(commit).run().await {
            Ok(()) => Ok(Ok(branch.clone())),
            Err(Error::Git { message, .. }) => {
                let why = message.lines().next().unwrap_or_default().trim_end_matches(['.', ':']);
                refuse(&format!("{branch} can't be fast-forwarded: {why}. "))
            }
            Err(error) => Err(error),
        }
    }

    /// Never moves a branch that exists.
    async fn branch_off(&self, commit: &Id) -> Result<String> {
        let git = self.git();
        // A branch named `belay` leaves no room for a folder of that name.
        let is_blocked =
            git.call("show-ref --verify --quiet refs/heads/belay").answer().await?.is_some();
        let branch = format!("belay{}{}", if is_blocked { '-' } else { '/' }, self.assignment.run);
        let name = format!("refs/heads/{branch}");
        let reached = git.call("merge-base --is-ancestor").arg(commit).arg(&name).answer().await;
        if !matches!(reached, Ok(Some(_))) {
            git.call("update-ref").args([&name, &commit.0, ""]).run().await?;
        }
        Ok(branch)
    }

    fn git(&self) -> Git {
        self.site.checkout.git().holding(&self.lock)
    }
}
