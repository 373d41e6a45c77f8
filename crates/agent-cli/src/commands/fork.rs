//! `belay fork`.

use std::process::ExitCode;

use anyhow::ensure;
use clap::Args;

use crate::flags::{self, Format, RunName, Terms};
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
    /// init; verify-1, verify-2 and so on, before each verify; or model-error, where a call failed
    #[arg(long, value_name = "CHECKPOINT")]
    at: String,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    terms: Terms,
}

impl Fork {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let flags = self.terms.layer();
        ensure!(
            !flags.model.is_empty() || (flags.price.is_none() && flags.context_window.is_none()),
            "--price and --context-window describe another model; name it with --model"
        );
        let instruction = self.instruction.map(flags::task).transpose()?;
        let session =
            Session::fork(home, &self.run.find(home)?, &self.at, instruction, flags).await?;
        terminal::attend(session, self.format).await
    }
}
