//! Which repositories' files the user has trusted.
//!
//! Trust is given to one text at one path. The text itself is kept, so any edit ends it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::NamedTempFile;

use crate::home::Home;

pub(super) fn is_trusted(home: &Home, path: &Path, text: &str) -> anyhow::Result<bool> {
    Ok(load(home)?.get(path).is_some_and(|trusted| trusted == text))
}

/// Trusts the file at `path` while it holds `text`, or with `None`, no longer.
pub(crate) fn set(home: &Home, path: &Path, text: Option<&str>) -> anyhow::Result<()> {
    let mut all = load(home)?;
    match text {
        Some(text) => all.insert(path.to_owned(), text.to_owned()),
        None => all.remove(path),
    };
    home.create()?;
    let save = || {
        let mut file = NamedTempFile::new_in(home.folder())?;
        file.write_all(&serde_json::to_vec_pretty(&all)?)?;
        anyhow::Ok(file.persist(list(home))?.sync_all()?)
    };
    save().with_context(|| format!("can't write {}", list(home).display()))
}

fn load(home: &Home) -> anyhow::Result<BTreeMap<PathBuf, String>> {
    let all = match fs::read(list(home)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    };
    all.with_context(|| format!("can't read {}; remove it to start again", list(home).display()))
}

fn list(home: &Home) -> PathBuf {
    home.folder().join("trusted.json")
}
