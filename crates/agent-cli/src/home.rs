//! Where Belay keeps its files.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, io};

use agent_journal::{RunId, Store};
use anyhow::{Context, ensure};
use etcetera::BaseStrategy;

const SCRATCH: &str = "scratch";

/// The data folder and the user's config file. Finding them makes nothing. Clones share a store.
#[derive(Clone, Debug)]
pub(crate) struct Home {
    folder: PathBuf,
    config_file: Option<PathBuf>,
    store: Arc<OnceLock<Store>>,
}

impl Home {
    /// `BELAY_HOME` and `BELAY_CONFIG`, or else the platform's places.
    pub(crate) fn locate() -> anyhow::Result<Self> {
        let given = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let platform = etcetera::choose_base_strategy().ok();
        let folder = given("BELAY_HOME")
            .or_else(|| Some(platform.as_ref()?.data_dir().join("belay")))
            .context("there is no home folder to keep runs in; set BELAY_HOME")?;
        if let Some(path) = given("BELAY_CONFIG") {
            ensure!(path.exists(), "BELAY_CONFIG names {}, which doesn't exist", path.display());
        }
        let config_file = given("BELAY_CONFIG")
            .or_else(|| Some(platform?.config_dir().join("belay/config.toml")));
        Ok(Self { folder: path::absolute(folder)?, config_file, store: Arc::default() })
    }

    /// The data folder, which may not exist yet.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The user's config file, which may not exist.
    pub(crate) fn config_file(&self) -> Option<&Path> {
        self.config_file.as_deref()
    }

    /// Makes the data folder, for its owner alone. One that exists keeps its mode, so each thing
    /// in it is private too.
    pub(crate) fn create(&self) -> anyhow::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.folder.join(SCRATCH))
            .with_context(|| {
                format!("can't make {}; set BELAY_HOME to a folder of yours", self.folder.display())
            })
    }

    /// The store of runs, which is opened or made at the first call.
    pub(crate) fn store(&self) -> anyhow::Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        self.create()?;
        let store = Store::open(self.folder.join("runs"))?;
        Ok(self.store.get_or_init(|| store))
    }

    /// A folder for a run's temporary files, which lasts until the run ends.
    pub(crate) fn scratch(&self, run: &RunId) -> PathBuf {
        self.folder.join(SCRATCH).join(run.as_str())
    }

    /// Removes the run's [`scratch`](Self::scratch) folder, if it has one.
    pub(crate) fn clear_scratch(&self, run: &RunId) -> io::Result<()> {
        match std::fs::remove_dir_all(self.scratch(run)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}
