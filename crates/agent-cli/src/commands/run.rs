//! `belay run`.

use std::process::ExitCode;

use clap::Args;

use crate::flags::{self, Format, RunFlags};
use crate::home::Home;
use crate::session::Session;
use crate::spec::{Program, Spec};
use crate::terminal;

/// Ask an agent that can read, search and run commands in a folder, and print its answer
#[derive(Args)]
pub(crate) struct Run {
    /// What to ask, or - to read it from stdin
    prompt: String,
    /// Let it change files in the folder. Nothing is verified, and nothing can be rolled back
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: RunFlags,
}

impl Run {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let config = self.flags.config(home)?;
        let program = Program::Run { write: self.write };
        let spec = Spec::new(program, flags::task(self.prompt)?, config.one_model()?, &config);
        config.warn_of_untrusted();
        terminal::attend(Session::start(home, spec, &config).await?, self.format).await
    }
}
