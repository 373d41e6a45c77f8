//! `belay stop`.

use std::process::ExitCode;
use std::time::Duration;

use agent_interp::Handle;
use agent_journal::{Message, Run, RunId, State, Store, StoreError};
use clap::Args;

use crate::flags::{Format, RunName};
use crate::home::Home;
use crate::result::RunResult;
use crate::session::Session;
use crate::{exit, output, terminal};

const POLL: Duration = Duration::from_millis(50);

/// End a run for good and roll it back, whether it is going, paused or crashed
#[derive(Args)]
pub(crate) struct Stop {
    #[command(flatten)]
    run: RunName,
    #[command(flatten)]
    format: Format,
}

impl Stop {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let (store, id) = (home.store()?, &self.run.find(home)?);
        match store.send(id, &Message::Stop) {
            Err(StoreError::Ended(_)) => {
                output::progress(&format!("Run {id} has already ended.\n"))
            }
            sent => sent?,
        }
        // An owner acts on the message, unless it pauses or dies first. Then it falls to us.
        let run = claim_when_free(store, id).await?;
        let result = match run.found().state {
            State::Ended => RunResult::of(run.found()),
            _ => Session::offline(home, run)?.drive(Handle::new(), false, |_| {}).await?.0,
        };
        terminal::summary::print(&result, self.format, "")?;
        Ok(if result.status.is_resumable() { exit::code(result.status) } else { ExitCode::SUCCESS })
    }
}

async fn claim_when_free(store: &Store, id: &RunId) -> Result<Run, StoreError> {
    let mut has_waited = false;
    loop {
        match store.claim(id) {
            Err(StoreError::Owned(_)) => {}
            claimed => return claimed,
        }
        if !std::mem::replace(&mut has_waited, true) {
            output::progress(&format!("Waiting for run {id} to clean up.\n"));
        }
        tokio::time::sleep(POLL).await;
    }
}
