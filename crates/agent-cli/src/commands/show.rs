//! `belay show`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use agent_interp::{History, Record};
use agent_op::{Budget, Trace};
use agent_report::{Account, Detail};
use anyhow::Context;
use clap::Args;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::runs::local_time;
use crate::flags::RunName;
use crate::home::Home;
use crate::output;
use crate::result::RunResult;
use crate::spec::Spec;

/// Show a run's transcript, diff, checks and cost
#[derive(Args)]
pub(crate) struct Show {
    #[command(flatten)]
    run: RunName,
    /// Write one self-contained page, with a timeline and the cost over time
    #[arg(long, value_name = "FILE", group = "form")]
    html: Option<PathBuf>,
    /// Print every tool call's arguments and result in full
    #[arg(long, group = "form")]
    full: bool,
    /// Print the result as one JSON object, with its `diff` and its `trace`
    #[arg(long, group = "form")]
    json: bool,
}

#[derive(Serialize)]
struct Everything<'a> {
    #[serde(flatten)]
    result: &'a RunResult,
    diff: &'a str,
    trace: &'a Trace,
}

impl Show {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let (store, run) = (home.store()?, &self.run.find(home)?);
        let (result, records) = (RunResult::of(&store.info(run)?), store.records(run)?);
        let (history, trace) = (History(&records), History(&records).trace());
        // The transcript is worth showing whatever has become of the settings and the files.
        let spec = Spec::load(store, run).inspect_err(|e| output::warn(format_args!("{e:#}"))).ok();
        let diff = match &spec {
            Some(spec) => spec.diff(home, run).await,
            None => Ok(None),
        };
        let diff = diff.inspect_err(|error| output::warn(format_args!("no diff: {error:#}")));
        let diff = &diff.ok().flatten().unwrap_or_default();
        if self.json {
            output::print_json(&Everything { result: &result, diff, trace: &trace })?;
            return Ok(ExitCode::SUCCESS);
        }

        let account = Account {
            trace: &trace,
            title: &result.task,
            status: &result.status.to_string(),
            summary: &[&*result.ending.summary, &result.ending.note].join("\n\n"),
            facts: &facts(&result, spec.as_ref(), history),
            duration: records.last().map(Record::at).unwrap_or_default(),
            budget: spec.as_ref().map_or(Budget::UNLIMITED, |spec| match spec.is_priced() {
                true => spec.ceilings.budget(),
                false => Budget::tokens(spec.ceilings.tokens),
            }),
            diff,
        };
        match self.html {
            Some(path) => fs::write(&path, account.page())
                .with_context(|| format!("can't write {}", path.display()))?,
            None if self.full => output::print(account.transcript(Detail::Full))?,
            None => output::print(account.transcript(Detail::Brief))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn facts(
    result: &RunResult,
    spec: Option<&Spec>,
    history: History<'_>,
) -> Vec<(&'static str, String)> {
    let checkpoints: Vec<_> = history.checkpoints().map(|(name, _)| name).collect();
    let facts = [
        ("run", Some(result.run.to_string())),
        ("started", Some(local_time(result.created, &TimeZone::system()))),
        ("model", spec.map(Spec::model_names)),
        ("folder", spec.map(|spec| spec.dir.display().to_string())),
        ("parent", result.parent.as_ref().map(ToString::to_string)),
        ("checkpoints", Some(checkpoints.join(", "))),
        ("commit", result.ending.commit.as_ref().map(|commit| format!("{commit:.10}"))),
        ("branch", result.ending.branch.clone()),
    ];
    let known =
        |(label, value): (_, Option<String>)| Some((label, value.filter(|v| !v.is_empty())?));
    facts.into_iter().filter_map(known).collect()
}
