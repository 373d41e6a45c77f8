//! `belay runs`.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use agent_report::{cost, count, one_line};
use clap::Args;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::home::Home;
use crate::output;
use crate::result::RunResult;

const TASK_CHARACTERS: usize = 60;

/// List runs, newest first
#[derive(Args)]
pub(crate) struct Runs {
    /// List only this many [default: all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Print a JSON array of results
    #[arg(long)]
    json: bool,
}

impl Runs {
    pub(crate) fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let runs = home.store()?.newest(self.limit.map_or(usize::MAX, NonZeroUsize::get))?;
        let results: Vec<_> = runs.iter().map(RunResult::of).collect();
        if self.json {
            output::print_json(&results)?;
        } else if results.is_empty() {
            output::progress("There are no runs yet. To see one: belay demo\n");
        } else {
            let heading = line(["RUN", "STARTED", "KIND", "STATUS", "COST", "TOKENS", "TASK"]);
            let zone = TimeZone::system();
            output::print(heading + &results.iter().map(|it| row(it, &zone)).collect::<String>())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(result: &RunResult, zone: &TimeZone) -> String {
    line([
        result.run.as_str(),
        &local_time(result.created, zone),
        &one_line(&result.kind, 7),
        &result.status.to_string(),
        &cost(&result.spend),
        &count(result.spend.tokens()),
        &one_line(&result.task, TASK_CHARACTERS),
    ])
}

fn line([run, started, kind, status, cost, tokens, task]: [&str; 7]) -> String {
    format!("{run:12}  {started:16}  {kind:7}  {status:12}  {cost:>11}  {tokens:>6}  {task}\n")
}

pub(super) fn local_time(time: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(time).strftime("%F %R").to_string()
}
