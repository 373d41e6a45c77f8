//! Turns a change to files on disk into a change to the user's HEAD.
//!
//! The two differ by the user's uncommitted work, and by what git does to a file on its way into
//! a commit: line endings, filters such as LFS, and modes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::coder::context::Site;
use crate::coder::error::{Error, Result};
use crate::coder::git::{self, Git};
use crate::coder::tree::{Change, Entry, Id};

/// Git as the user has set it up, but writing objects only to the private store.
pub(super) fn as_user(site: &Site) -> Git {
    let git =
        site.checkout.git().with("GIT_OBJECT_DIRECTORY", site.store.git_dir().join("objects"));
    git.borrowing(&site.checkout.objects())
}

/// HEAD's tree with the agent's `changes` alone, or `None` if git sees no change in them.
/// [`Error::Conflict`] says why there is no such tree.
pub(super) async fn onto_head(site: &Site, tree: &Id, changes: &[Change]) -> Result<Option<Id>> {
    let is_changed =
        |nested: &&PathBuf| changes.iter().any(|change| change.path.starts_with(nested));
    if let Some(nested) = site.nested.iter().find(is_changed) {
        return Err(Error::Conflict(format!("{} is a repository of its own", nested.display())));
    }
    let git = site.store.git().borrowing(&site.checkout.objects());
    let head = match &site.standing.head {
        Some(head) => git.call("rev-parse").arg(format!("{head}^{{tree}}")).text().await?,
        None => git.call("mktree").text().await?,
    };
    let head = Id(head);
    let differing = git.changes(&head, &site.start).await?.into_iter();
    let differing: BTreeMap<_, _> = differing.map(|change| (change.path, change.old)).collect();
    let olds =
        convert(site, &site.start, changes.iter().map(|change| (&*change.path, &change.old)))
            .await?;
    let news =
        convert(site, tree, changes.iter().map(|change| (&*change.path, &change.new))).await?;

    let (mut before, mut after, mut overlaps) = (Vec::new(), Vec::new(), false);
    for ((change, mut old), mut new) in changes.iter().zip(olds).zip(news) {
        let committed = differing.get(&change.path).unwrap_or(&change.old);
        if let (Some(committed), Some(on_disk), Some(converted)) = (committed, &change.old, &old)
            && committed.id == on_disk.id
            && committed.id != converted.id
        {
            // Git leaves the line endings of a file that was committed with them.
            (old, new) = (change.old.clone(), change.new.clone());
        }
        // Modes on disk mean nothing on some file systems, so only a change of mode counts.
        if let (Some(committed), Some(old)) = (committed, &mut old)
            && committed.is_link() == old.is_link()
        {
            if let Some(new) = new.as_mut().filter(|new| new.mode == old.mode) {
                new.mode.clone_from(&committed.mode);
            }
            old.mode.clone_from(&committed.mode);
        }
        overlaps |= old != *committed;
        before.push((change.path.clone(), old));
        after.push((change.path.clone(), new));
    }
    if before == after {
        return Ok(None);
    }
    let changed = git.edit(&head, &after).await?;
    if !overlaps {
        return Ok(Some(changed));
    }
    match git.merge(&head, &git.edit(&head, &before).await?, &changed).await {
        Ok(merged) if merged != head => Ok(Some(merged)),
        Ok(_) | Err(Error::Conflict(_)) => {
            Err(Error::Conflict("it builds on your uncommitted work".into()))
        }
        Err(error) => Err(error),
    }
}

/// Each entry as git would commit it, under the attributes of `tree`. The user's filters run in
/// their own checkout, and get the agent's files only as input.
async fn convert<'a>(
    site: &Site,
    tree: &Id,
    entries: impl Iterator<Item = (&'a Path, &'a Option<Entry>)>,
) -> Result<Vec<Option<Entry>>> {
    let git = as_user(site).with("GIT_ATTR_SOURCE", tree);
    let (paths, mut entries): (Vec<_>, Vec<_>) =
        entries.map(|(path, entry)| (path, entry.clone())).unzip();
    let files = paths.into_iter().zip(&mut entries);
    let files = files
        .filter_map(|(path, entry)| Some((path, entry.as_mut().filter(|entry| !entry.is_link())?)));
    let files: Vec<_> = files.collect();

    let paths: Vec<_> = files.iter().map(|(path, _)| *path).collect();
    let (filtered, marked_as_text, autocrlf) = tokio::try_join!(
        with_any(&git, "check-attr -z --stdin filter ident working-tree-encoding", &paths),
        with_any(&git, "check-attr -z --stdin text eol crlf", &paths),
        git.call("config core.autocrlf").answer(),
    )?;
    let all_are_text = autocrlf.is_some_and(|value| value != "false");

    let ids: Vec<_> = files.iter().map(|(_, entry)| entry.id.0.clone()).collect();
    for ((path, entry), content) in files.into_iter().zip(site.store.git().read(&ids).await?) {
        let is_text = all_are_text || marked_as_text.contains(path);
        if filtered.contains(path) || (is_text && content.contains(&b'\r')) {
            let call = git.call("-c core.safecrlf=false hash-object -w --stdin --path").arg(path);
            entry.id = Id(call.input(content).text().await?);
        }
    }
    Ok(entries)
}

/// Those of `paths` that have any of the attributes that `command` asks about.
async fn with_any(git: &Git, command: &'static str, paths: &[&Path]) -> Result<BTreeSet<PathBuf>> {
    let found = git.call(command).input_paths(paths).bytes().await?;
    let found: Vec<_> = found.split(|&byte| byte == 0).collect();
    let given = found.chunks_exact(3).filter(|found| found[2] != b"unspecified");
    Ok(given.map(|found| git::path(found[0])).collect())
}
