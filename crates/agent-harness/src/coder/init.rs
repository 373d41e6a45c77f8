//! Init and fork: from the user's checkout to a workspace that is ready for work.

use std::path::{Path, PathBuf};

use agent_tools::RunError;

use super::checkout::Checkout;
use super::commands::Commands;
use super::context::{Context, Site};
use super::error::{At, Error, Result};
use super::pool::{self, Provisional};
use super::record::Record;
use super::store::Store;
use super::tree::Id;
use super::workspace::Workspace;
use super::{Coder, baseline, disk, plan, prompt};
use crate::Assignment;

pub(super) async fn begin(coder: &Coder, assignment: &Assignment) -> Result<Context> {
    let checkout = Checkout::find(&coder.config.directory).await?;
    let plan = plan::make(&coder.config, &checkout).await?;
    let home = coder.config.home.join("coder");
    disk::private_folder(&home)?;
    let home = home.canonicalize().at(&home)?;
    let record = record_of(&home, assignment)?;

    let store = Store::of(&home, &checkout);
    let lock = store.lock().await?;
    let (standing, snapshot, ignore_rules) = tokio::try_join!(
        checkout.standing(store.belay_home()),
        store.snapshot(&checkout, &lock),
        checkout.ignore_rules(),
    )?;
    store.set_ignore_rules(&ignore_rules)?;
    let lease = pool::lease(&store, assignment, &lock)?;
    let provisional = Provisional(Some(lease.clone()));
    drop(lock);

    let site = Site {
        objects: object_folders(&checkout),
        python_sources: plan::python_sources(&checkout, &plan),
        keep: coder.config.keep.clone(),
        start: snapshot.tree,
        nested: snapshot.nested,
        checkout,
        standing,
        store,
        lease,
    };
    let commands = Commands::new(coder, &site, &plan, assignment);
    let mut workspace = Workspace::fill(&site, &site.start).await?;
    let instructions = coder.secrets.redact(&prompt::instructions(&site));
    workspace.install(&commands, &site.start).await?;
    let baseline = baseline::run(&commands, &mut workspace, &assignment.task).await?;
    let litter = workspace.litter(&assignment.task).await?;
    workspace.hand_over(&site.start).await?;

    let context = Context { site, record, plan, baseline, litter, instructions };
    Record::create(&context, &context.site.start)?;
    provisional.keep();
    Ok(context)
}

/// A workspace of the fork's own that holds `tree`. The start and the baseline are the parent's.
pub(super) async fn fork(
    coder: &Coder,
    parent: &Context,
    tree: &Id,
    assignment: &Assignment,
) -> Result<Context> {
    let mut context = parent.clone();
    let store = &parent.site.store;
    let lock = store.lock().await?;
    Record::load(&parent.record)?;
    context.record = record_of(store.home(), assignment)?;
    context.site.lease = pool::lease(store, assignment, &lock)?;
    let provisional = Provisional(Some(context.site.lease.clone()));
    drop(lock);

    let site = &context.site;
    let mut workspace = Workspace::fill(site, tree).await?;
    match workspace.install(&Commands::new(coder, site, &context.plan, assignment), tree).await {
        // The agent may have broken setup, or made it run code that nobody has approved. Either
        // is left to the next verify.
        Ok(_) | Err(Error::Setup { .. } | Error::Run(RunError::NeedsApproval(_))) => {
            workspace.hand_over(tree).await?
        }
        Err(error) => return Err(error),
    }
    Record::create(&context, tree)?;
    provisional.keep();
    Ok(context)
}

fn record_of(home: &Path, assignment: &Assignment) -> Result<PathBuf> {
    Ok(Record::folder(home, &assignment.run)?.join(format!("{}.json", assignment.attempt)))
}

/// The checkout's objects, and those that it borrows.
fn object_folders(checkout: &Checkout) -> Vec<PathBuf> {
    let objects = checkout.objects();
    let alternates = disk::text(&objects.join("info/alternates"));
    let borrowed = alternates.lines().map(|line| objects.join(line));
    let borrowed = borrowed.filter(|folder| folder.join("pack").is_dir());
    std::iter::once(objects.clone()).chain(borrowed).collect()
}
