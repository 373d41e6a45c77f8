//! `belay resume`.

use std::process::ExitCode;

use agent_journal::State;
use clap::Args;

use crate::config::Layer;
use crate::flags::{CeilingFlags, Format, RunName, SandboxFlags};
use crate::home::Home;
use crate::result::RunResult;
use crate::session::Session;
use crate::{exit, output, terminal};

/// Go on with a run after a crash, Ctrl-C, a ceiling or a wait for approval
#[derive(Args)]
pub(crate) struct Resume {
    #[command(flatten)]
    run: RunName,
    /// The model's API root, if it has moved
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    ceilings: CeilingFlags,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Resume {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let run = home.store()?.claim(&self.run.find(home)?)?;
        // Whoever resumes after a crash can't know whether the run got to its end first.
        if run.found().state == State::Ended {
            output::progress(&format!("Run {} has already ended.\n", run.id()));
            let result = RunResult::of(run.found());
            terminal::summary::print(&result, self.format, "")?;
            return Ok(exit::code(result.status));
        }
        let flags = Layer { base_url: self.base_url, ..Layer::default() };
        let flags = self.sandbox.over(self.ceilings.over(flags));
        terminal::attend(Session::resume(home, run, flags).await?, self.format).await
    }
}
