//! `belay harness`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use agent_harness::recipe::Recipe;
use agent_harness::{Assignment, Harness as _, Ruling};
use agent_journal::RunId;
use agent_op::Sink;
use agent_report::printable;
use anyhow::ensure;
use clap::Args;

use crate::config::{Config, Layer};
use crate::exit::Failed;
use crate::flags::{self, Dir, Format, Terms};
use crate::home::Home;
use crate::session::{self, Session};
use crate::spec::{self, Program, Spec};
use crate::{output, signals, terminal};

/// Run a harness that a TOML file defines: a prompt, and commands for init, verify, commit and rollback
#[derive(Args)]
pub(crate) struct Harness {
    /// The harness file. Its commands run with all your own access, as a script of yours would
    file: PathBuf,
    /// What to do, or - to read it from stdin
    #[arg(required_unless_present = "trial")]
    task: Option<String>,
    /// Use no model: verify the files in FOLDER as if they were its work, and don't commit
    #[arg(long = "try", value_name = "FOLDER", conflicts_with = "json")]
    trial: Option<PathBuf>,
    /// Where init, commit and rollback run, and relative paths start [default: the folder of FILE]
    #[arg(short = 'C', long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Further tries after a failed verify [default: from FILE, else 3]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    terms: Terms,
}

impl Harness {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let mut recipe = Recipe::load(&self.file)?;
        if let Some(dir) = self.dir {
            recipe.directory = Dir { dir }.resolve()?;
        }
        let flags = Layer { retries: self.retries, ..self.terms.layer() };
        let config = Config::load(home, &recipe.directory, flags)?;
        config.warn_of_untrusted();
        let task = self.task.map(flags::task).transpose()?.unwrap_or_default();
        if let Some(work) = &self.trial {
            return rehearse(home, recipe, work, task, &config).await;
        }
        let spec = Spec::harness(recipe, task, &config)?;
        terminal::attend(Session::start(home, spec, &config).await?, self.format).await
    }
}

/// Nothing is stored, so this is no run.
async fn rehearse(
    home: &Home,
    recipe: Recipe,
    work: &Path,
    task: String,
    config: &Config,
) -> anyhow::Result<ExitCode> {
    ensure!(work.is_dir(), "--try takes a folder, and {} is not one", work.display());
    let spec = Spec::new(Program::Harness(Box::new(recipe.clone())), task, Vec::new(), config);
    let harness = spec::harness::build(&recipe, home, spec.place(home, session::secrets(&spec)));
    let assignment = Assignment {
        run: RunId::random().as_str().into(),
        task: spec.task.into(),
        progress: Sink::new(|text| output::progress(&printable(text))),
        ..Assignment::default()
    };
    home.create()?;
    let (context, verdict) =
        harness.rehearse(work, &assignment, signals::first()?).await.map_err(Failed::from_error)?;

    let mut report =
        format!("The system prompt:\n\n{}\n\n", harness.system_prompt(&context).trim());
    for check in verdict.checks.iter().filter(|check| check.passed) {
        report += format!("passed: {}\n{}", check.name, check.output).trim_end();
        report.push('\n');
    }
    let (ending, code) = match verdict.ruling {
        Ruling::Fail(feedback) => {
            (format!("The model would be told:\n\n{feedback}"), ExitCode::FAILURE)
        }
        _ => ("Verify passed. Nothing was committed.".to_owned(), ExitCode::SUCCESS),
    };
    output::print(&*printable(&format!("{report}{ending}\n")))?;
    Ok(code)
}
