//! Settings, from four layers: the flags, the environment, the repository's `belay.toml` and the
//! user's config file. The first that gives a value wins.

mod layer;
mod models;
pub(crate) mod trust;
pub(crate) mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use agent_harness::toml_file::TomlFile;
use agent_mcp::ServerConfig;
use agent_op::Usd;

pub(crate) use self::layer::{Layer, SandboxTable, variable};
use crate::home::Home;
use crate::output;
use crate::spec::{Ceilings, Sandbox};

const USUAL_CEILINGS: Ceilings =
    Ceilings { cost: Usd::dollars(5), tokens: 20_000_000, time: Duration::from_secs(3600) };

/// All the settings that hold in one folder.
#[derive(Clone)]
pub(crate) struct Config {
    /// The folder that a run works in, as an absolute path.
    pub(crate) dir: PathBuf,
    /// The files that were read, most specific first.
    pub(crate) files: Vec<ConfigFile>,
    /// The flags, the environment, one for each of `files`, and last any that a fork inherits.
    layers: Vec<Layer>,
}

#[derive(Clone)]
pub(crate) struct ConfigFile {
    pub(crate) path: PathBuf,
    /// The keys that don't count until the user trusts the file.
    untrusted: Vec<String>,
    in_repository: bool,
}

impl Config {
    /// Reads the environment and the files for `dir`, which must be canonical. It writes nothing.
    pub(crate) fn load(home: &Home, dir: &Path, flags: Layer) -> anyhow::Result<Self> {
        let mut config = Self::of_flags(dir, flags);
        config.layers.push(Layer::from_environment()?);
        let own = users_file(home)?;
        if let Some(path) = repository_file(dir) {
            let (text, mut layer) = read(&path)?;
            let ceilings = ceilings_of(own.as_ref());
            let mut untrusted = layer.needing_trust(ceilings);
            if untrusted.is_empty() || trust::is_trusted(home, &path, &text)? {
                untrusted.clear();
            } else {
                layer.disarm(ceilings);
            }
            config.layers.push(layer);
            config.files.push(ConfigFile { path, untrusted, in_repository: true });
        }
        if let Some((path, layer)) = own {
            config.layers.push(layer);
            config.files.push(ConfigFile { path, untrusted: Vec::new(), in_repository: false });
        }
        Ok(config)
    }

    /// The flags alone.
    pub(crate) fn of_flags(dir: &Path, flags: Layer) -> Self {
        Self { dir: dir.to_owned(), files: Vec::new(), layers: vec![flags] }
    }

    /// What the flags say.
    pub(crate) fn flags(&self) -> &Layer {
        &self.layers[0]
    }

    /// The value from the first layer that has one.
    pub(crate) fn first<'a, T>(&'a self, get: impl Fn(&'a Layer) -> Option<T>) -> Option<T> {
        self.layers.iter().find_map(get)
    }

    pub(crate) fn ceilings(&self) -> Ceilings {
        self.layers.iter().rev().fold(USUAL_CEILINGS, Ceilings::with)
    }

    /// What the layers allow adds up.
    pub(crate) fn sandbox(&self) -> Sandbox {
        self.layers.iter().rev().fold(Sandbox::default(), |all, layer| all.with(&layer.sandbox))
    }

    /// The MCP servers of both files.
    pub(crate) fn mcp(&self) -> BTreeMap<String, ServerConfig> {
        self.layers.iter().rev().flat_map(|layer| layer.mcp.clone()).collect()
    }

    /// Tells the user which settings are being passed over for want of trust.
    pub(crate) fn warn_of_untrusted(&self) {
        self.files.iter().filter_map(ConfigFile::warning).for_each(output::warn);
    }

    /// The folder that the checks were written for: that of `belay.toml`, if they come from there.
    pub(crate) fn folder_of_checks(&self) -> &Path {
        let source = self.sources().find(|(_, layer)| !layer.checks.is_empty());
        let file = source.and_then(|(file, _)| file).filter(|file| file.in_repository);
        file.and_then(|file| file.path.parent()).unwrap_or(&self.dir)
    }

    /// Each layer, with its file if it has one.
    fn sources(&self) -> impl Iterator<Item = (Option<&ConfigFile>, &Layer)> {
        [None, None].into_iter().chain(self.files.iter().map(Some)).chain([None]).zip(&self.layers)
    }
}

impl ConfigFile {
    pub(crate) fn warning(&self) -> Option<String> {
        let (keys, path) = (self.untrusted.join(", "), self.path.display());
        (!keys.is_empty()).then(|| {
            format!(
                "ignoring {keys} in {path}, which you haven't trusted as it is now; read it, then \
                 run `belay trust` there"
            )
        })
    }
}

/// The nearest `belay.toml` from `dir` up to its repository's root. Outside a repository, only
/// `dir`'s own counts.
pub(crate) fn repository_file(dir: &Path) -> Option<PathBuf> {
    let root = dir.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    dir.ancestors().take(root + 1).map(|folder| folder.join("belay.toml")).find(|it| it.is_file())
}

/// A repository file's text, and those of its keys that count only once it is trusted.
pub(crate) fn needing_trust(home: &Home, path: &Path) -> anyhow::Result<(String, Vec<String>)> {
    let (text, layer) = read(path)?;
    Ok((text, layer.needing_trust(ceilings_of(users_file(home)?.as_ref()))))
}

fn users_file(home: &Home) -> anyhow::Result<Option<(PathBuf, Layer)>> {
    let Some(path) = home.config_file().filter(|path| path.exists()) else { return Ok(None) };
    let path = std::path::absolute(path)?;
    let (_, layer) = read(&path)?;
    Ok(Some((path, layer)))
}

/// The ceilings that hold where no repository has a say.
fn ceilings_of(users_file: Option<&(PathBuf, Layer)>) -> Ceilings {
    users_file.map_or(USUAL_CEILINGS, |(_, layer)| USUAL_CEILINGS.with(layer))
}

/// A config file's text, and what it says.
fn read(path: &Path) -> anyhow::Result<(String, Layer)> {
    let file = TomlFile::read(path)?;
    Ok((file.text().to_owned(), Layer::from_file(path, &file)?))
}
