//! `belay prune`.

use std::collections::{BTreeMap, HashSet};
use std::process::ExitCode;
use std::time::Duration;

use agent_harness::coder::Results;
use agent_journal::{RunId, RunInfo, State, StoreError};
use agent_report::one_line;
use clap::Args;

use crate::config::values::Timeout;
use crate::exit::Failed;
use crate::home::Home;
use crate::output;
use crate::spec::harness;

/// Remove old runs and idle workspaces
///
/// It spares runs that are going or paused, the parents of forks, results that haven't been
/// delivered, and backups that may still be needed.
#[derive(Args)]
pub(crate) struct Prune {
    /// Remove these runs, however new, and no others
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Remove runs that ended at least this long ago; 0 is all of them
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = age, conflicts_with = "runs")]
    older_than: Duration,
    /// Remove the named runs even if they are paused, undelivered or hold a backup, with no rollback
    #[arg(long, requires = "runs")]
    force: bool,
    /// List what would be removed, and remove nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
}

/// Why a run stays.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spared {
    Recent,
    Running,
    Paused,
    Parent,
    Undelivered,
    Backup,
    Stuck,
}

impl Prune {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let store = home.store()?;
        let named = self.runs.iter().map(|name| store.find(name)).collect::<Result<Vec<_>, _>>()?;
        let (mut removed, mut spared, mut parents) = (0, BTreeMap::new(), HashSet::new());
        // Newest first, so a fork's fate is settled before its parent's.
        for run in store.list()? {
            if named.is_empty() || named.contains(&run.id) {
                let outcome = self.consider(home, &run, &parents).await.unwrap_or_else(|error| {
                    output::warn(format_args!("can't remove run {}: {error:#}", run.id));
                    Some(Spared::Stuck)
                });
                let Some(reason) = outcome else {
                    removed += 1;
                    continue;
                };
                *spared.entry(reason).or_insert(0) += 1;
            }
            parents.extend(run.parent);
        }

        let workspaces = match (named.is_empty(), self.dry_run) {
            (false, _) => String::new(),
            (true, true) => ", and any idle workspaces".to_owned(),
            (true, false) => {
                let idle = Results::new(home.folder()).prune_workspaces().await;
                format!(" and {}", some(idle.map_err(Failed::from_error)?, "idle workspace"))
            }
        };
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        let mut report = format!("{verb} {}{workspaces}.\n", some(removed, "run"));
        for (reason, count) in &spared {
            report += &format!("Kept {}: {}.\n", some(*count, "run"), reason.explain());
        }
        output::print(report)?;
        let refused =
            !named.is_empty() && !spared.is_empty() || spared.contains_key(&Spared::Stuck);
        Ok(if refused { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// Removes the run, or says why not.
    async fn consider(
        &self,
        home: &Home,
        info: &RunInfo,
        parents: &HashSet<RunId>,
    ) -> anyhow::Result<Option<Spared>> {
        let is_recent = info.updated.elapsed().unwrap_or_default() < self.older_than;
        match info.state {
            State::Running => return Ok(Some(Spared::Running)),
            State::Paused | State::Crashed if !self.force => return Ok(Some(Spared::Paused)),
            _ if is_recent && self.runs.is_empty() => return Ok(Some(Spared::Recent)),
            _ if parents.contains(&info.id) => return Ok(Some(Spared::Parent)),
            _ => {}
        }
        let store = home.store()?;
        let run = match store.claim(&info.id) {
            Err(StoreError::Owned(_)) => return Ok(Some(Spared::Running)),
            claimed => claimed?,
        };
        let results = Results::new(home.folder());
        if !self.force && results.is_undelivered(run.id().as_str()).await? {
            return Ok(Some(Spared::Undelivered));
        }
        if !self.force && harness::holds_needed_backup(home, run.id())? {
            return Ok(Some(Spared::Backup));
        }
        if self.dry_run {
            output::print(format!("{}  {}\n", info.id, one_line(&info.task, 60)))?;
            return Ok(None);
        }
        // The files go first, so that whatever is left after a failure still has a name.
        results.remove(run.id().as_str()).await?;
        harness::remove(home, run.id())?;
        home.clear_scratch(run.id())?;
        run.delete()?;
        Ok(None)
    }
}

impl Spared {
    fn explain(self) -> &'static str {
        match self {
            Self::Recent => "too recent; see --older-than",
            Self::Running => "running",
            Self::Paused => "paused; `belay resume` or `belay stop` ends one",
            Self::Parent => "needed by a fork",
            Self::Undelivered => "not delivered; `belay apply` brings a result into your files",
            Self::Backup => "a commit was left unfinished, and its backup may be needed",
            Self::Stuck => "see the warnings above",
        }
    }
}

fn some(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A time with its unit, or zero. A bare `30` could be days or seconds.
fn age(text: &str) -> Result<Duration, String> {
    match text.trim() {
        zero if zero.trim_end_matches(char::is_alphabetic) == "0" => Ok(Duration::ZERO),
        bare if bare.parse::<f64>().is_ok() => Err(format!("give a unit, like {bare}d or {bare}h")),
        time => time.parse().map(|Timeout(time)| time),
    }
}
