//! `belay trust`.

use std::process::ExitCode;

use agent_report::printable;
use anyhow::Context;
use clap::Args;

use crate::config::{self, trust};
use crate::flags::Dir;
use crate::home::Home;
use crate::output;

/// Let a repository's belay.toml, as it is now, set servers and keys, raise the budget and loosen the sandbox
#[derive(Args)]
pub(crate) struct Trust {
    /// Stop trusting it
    #[arg(long)]
    revoke: bool,
    #[command(flatten)]
    dir: Dir,
}

impl Trust {
    pub(crate) fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let dir = self.dir.resolve()?;
        let path = config::repository_file(&dir)
            .with_context(|| format!("there is no belay.toml for {}", dir.display()))?;
        let shown = path.display();
        let message = if self.revoke {
            trust::set(home, &path, None)?;
            format!("{shown} is not trusted.\n")
        } else {
            let (text, keys) = config::needing_trust(home, &path)?;
            trust::set(home, &path, Some(&text))?;
            let keys = match keys.join(", ") {
                none if none.is_empty() => "nothing that needs trust".to_owned(),
                keys => keys,
            };
            format!("{shown} is trusted until it changes. It sets {keys}.\n")
        };
        output::print(&*printable(&message))?;
        Ok(ExitCode::SUCCESS)
    }
}
