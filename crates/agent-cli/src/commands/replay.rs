//! `belay replay`.

use std::process::ExitCode;

use agent_interp::{History, replay};
use agent_op::{Toolbox, Trace};
use agent_report::printable;
use agent_tools::Secrets;
use clap::Args;

use crate::exit::Failed;
use crate::flags::{Format, RunName};
use crate::home::Home;
use crate::result::RunResult;
use crate::spec::{Spec, Wiring};
use crate::{output, terminal};

/// Derive a run again from its journal, with no network, tools or key, and report any divergence
#[derive(Args)]
pub(crate) struct Replay {
    #[command(flatten)]
    run: RunName,
    /// Print the trace that was derived, an event a line
    #[arg(long, conflicts_with = "json")]
    trace: bool,
    #[command(flatten)]
    format: Format,
}

impl Replay {
    pub(crate) fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let (store, run) = (home.store()?, &self.run.find(home)?);
        let (spec, records) = (Spec::load(store, run)?, store.records(run)?);
        let recorded = History(&records).trace();

        let place = spec.place(home, Secrets::default());
        let program = spec.build(Wiring { home, run, place, extra_tools: Toolbox::new() });
        let report = replay(program, (), records).map_err(Failed::from_error)?;
        compare(&recorded, &report.trace)?;

        if self.trace {
            output::print(&*printable(&report.trace.to_string()))?;
        }
        output::progress(&format!("Replayed {} events with no divergence.\n", recorded.len()));
        let result = RunResult::of_report(&store.info(run)?, report);
        terminal::summary::print(&result, self.format, "")?;
        Ok(ExitCode::SUCCESS)
    }
}

/// A program can make the same calls and still tell another story.
fn compare(recorded: &Trace, derived: &Trace) -> Result<(), Failed> {
    let (mut recorded, mut derived) = (recorded.events(), derived.events());
    for position in 0.. {
        match (recorded.next(), derived.next()) {
            (None, None) => break,
            (expected, got) if expected == got => {}
            (expected, got) => {
                let [expected, got] = [expected, got]
                    .map(|event| event.map_or("the end".into(), ToString::to_string));
                return Err(Failed(format!(
                    "the trace differs from the one that was recorded, at event {position}: \
                     expected {expected}, got {got}"
                )));
            }
        }
    }
    Ok(())
}
