//! `belay code`.

use std::process::ExitCode;

use clap::Args;

use crate::flags::{self, CodeFlags, Format};
use crate::home::Home;
use crate::session::Session;
use crate::spec::Spec;
use crate::terminal;

/// Change a git repository: work in a private copy, verify, and commit only what passes
#[derive(Args)]
pub(crate) struct Code {
    /// What to do, or - to read it from stdin
    task: String,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: CodeFlags,
}

impl Code {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let config = self.flags.config(home)?;
        let spec = Spec::code(home, flags::task(self.task)?, &config).await?;
        config.warn_of_untrusted();
        terminal::attend(Session::start(home, spec, &config).await?, self.format).await
    }
}
