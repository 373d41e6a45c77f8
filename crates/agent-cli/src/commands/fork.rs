//! `belay fork`.

use std::process::ExitCode;

use anyhow::ensure;
use clap::Args;

use crate::flags::{self, CeilingFlags, Format, ModelFlags, RunName, SandboxFlags};
use crate::home::Home;
use crate::session::Session;
use crate::terminal;

/// Branch off from a run's checkpoint, with another model or a further instruction
#[derive(Args)]
pub(crate) struct Fork {
    #[command(flatten)]
    run: RunName,
    /// What to tell the model first, or - to read it from stdin
    instruction: Option<String>,
    /// init, or verify-1, verify-2 and so on: the work as it stood before each verify
    #[arg(long, value_name = "CHECKPOINT")]
    at: String,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    ceilings: CeilingFlags,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Fork {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let ModelFlags { model, price, context_window, .. } = &self.model;
        ensure!(
            !model.is_empty() || (price.is_none() && context_window.is_none()),
            "--price and --context-window describe another model; name it with --model"
        );
        let instruction = self.instruction.map(flags::task).transpose()?;
        let flags = self.sandbox.over(self.ceilings.over(self.model.layer()));
        let session =
            Session::fork(home, &self.run.find(home)?, &self.at, instruction, flags).await?;
        terminal::attend(session, self.format).await
    }
}
