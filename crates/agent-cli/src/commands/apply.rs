//! `belay apply`.

use std::process::ExitCode;

use agent_harness::Status;
use agent_harness::coder::{Applied, Error, Results};
use agent_journal::State;
use agent_report::printable;
use anyhow::ensure;
use clap::Args;
use serde_json::json;

use crate::exit::Failed;
use crate::flags::{Format, RunName};
use crate::home::Home;
use crate::output;
use crate::result::RunResult;

/// Bring a run's changes into the files of its checkout, all of them or none. Nothing is committed
#[derive(Args)]
pub(crate) struct Apply {
    #[command(flatten)]
    run: RunName,
    #[command(flatten)]
    format: Format,
}

impl Apply {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let info = home.store()?.info(&self.run.find(home)?)?;
        let (run, status) = (&info.id, RunResult::of(&info).status);
        ensure!(
            info.state != State::Running,
            "run {run} is still running; wait for it, or stop it"
        );
        ensure!(
            matches!(info.kind.as_str(), "code" | "demo"),
            "run {run} is not Coder's, and only those can be applied; see it with `belay show {run}`"
        );
        let Applied { root, stat, already } =
            match Results::new(home.folder()).apply(run.as_str()).await {
                Err(nothing @ Error::NothingToApply(_)) => return Err(nothing.into()),
                applied => applied.map_err(Failed::from_error)?,
            };
        if status != Status::Committed {
            output::warn(format_args!("this run's status is {status}; review its changes"));
        }
        let root = root.display().to_string();
        if self.format.json {
            let applied = json!({"run": run, "root": root, "changes": stat, "already": already});
            output::print_json(&applied)?;
        } else if already {
            output::print(&*printable(&format!("{root} has these changes already.\n")))?;
        } else {
            output::print(&*printable(&format!("Applied to {root}:\n{}\n", stat.trim_end())))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
