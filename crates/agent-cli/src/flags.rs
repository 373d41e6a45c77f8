//! Flags and arguments that several commands share. Each group writes itself into a [`Layer`].

use std::io::{self, Read};
use std::path::PathBuf;

use agent_journal::RunId;
use agent_op::Usd;
use anyhow::{Context, ensure};
use clap::Args;

use crate::config::values::{Attempts, CommandLine, InOut, Timeout, Tokens};
use crate::config::{Config, Layer, SandboxTable};
use crate::home::Home;

/// Far more than any model's window holds.
const LONGEST_TASK: u64 = 16 << 20;

/// What every command that starts a run in a folder takes.
#[derive(Args, Clone)]
pub(crate) struct RunFlags {
    #[command(flatten)]
    pub(crate) dir: Dir,
    #[command(flatten)]
    terms: Terms,
}

/// What any new run takes: its model, its ceilings and its sandbox.
#[derive(Args, Clone)]
pub(crate) struct Terms {
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    ceilings: CeilingFlags,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

/// [`RunFlags`], and what only Coder takes.
#[derive(Args, Clone)]
pub(crate) struct CodeFlags {
    #[command(flatten)]
    pub(crate) run: RunFlags,
    /// A command that must pass; repeatable [default: from belay.toml, else detected]
    #[arg(long = "check", value_name = "CMD", help_heading = "Verifying")]
    checks: Vec<CommandLine>,
    /// A command that installs dependencies; "" for none [default: from belay.toml, else detected]
    #[arg(long, value_name = "CMD", help_heading = "Verifying")]
    setup: Option<Vec<String>>,
    /// Further tries after a failed verify [default: 3]
    #[arg(long, value_name = "N", help_heading = "Verifying")]
    retries: Option<u32>,
    /// Race N attempts under the one budget, and keep the first that passes [default: one a model]
    #[arg(long, value_name = "N", help_heading = "Verifying")]
    attempts: Option<Attempts>,
}

#[derive(Args, Clone)]
pub(crate) struct Dir {
    /// The folder to work in
    #[arg(short = 'C', long = "dir", value_name = "DIR", default_value = ".")]
    pub(crate) dir: PathBuf,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print one JSON object on stdout; progress stays on stderr
    #[arg(long, help_heading = None)]
    pub(crate) json: bool,
}

#[derive(Args, Clone)]
pub(crate) struct RunName {
    /// The run's id, the start of it, or `last`
    #[arg(value_name = "RUN")]
    run: String,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// anthropic:, openai:, openrouter:, ollama: and others, or chat: for any Chat Completions
    /// server [default: from config, else from whichever key is set]
    #[arg(long, short, value_name = "PROVIDER:NAME")]
    model: Vec<String>,
    /// The API root, such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL")]
    #[allow(rustdoc::bare_urls, reason = "this is help text")]
    base_url: Option<String>,
    /// Dollars for a million tokens, for a model that the price table lacks
    #[arg(long, value_name = "IN,OUT")]
    price: Option<InOut>,
    /// The model's window in tokens, for a model that the price table lacks
    #[arg(long, value_name = "N")]
    context_window: Option<Tokens>,
}

#[derive(Args, Clone)]
#[command(
    next_help_heading = "Ceilings (a run that reaches one can be resumed with a higher total)"
)]
pub(crate) struct CeilingFlags {
    /// The most that the run may cost [a new run's default: $5]
    #[arg(long, value_name = "USD", allow_negative_numbers = true)]
    budget: Option<Usd>,
    /// The most input plus output tokens [a new run's default: 20M]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_tokens: Option<Tokens>,
    /// The longest running time, such as 90s or 2h [a new run's default: 1h]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Timeout>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Sandbox")]
pub(crate) struct SandboxFlags {
    /// Let commands use the network
    #[arg(long)]
    allow_network: bool,
    /// Let tools and commands read this too; repeatable
    #[arg(long, value_name = "PATH", value_parser = existing)]
    allow_read: Vec<PathBuf>,
    /// Let tools and commands change this too; repeatable
    #[arg(long, value_name = "PATH", value_parser = existing)]
    allow_write: Vec<PathBuf>,
    /// Pass this environment variable to commands; repeatable
    #[arg(long, value_name = "NAME", value_parser = variable_name)]
    allow_env: Vec<String>,
    /// Run commands with all your own access
    #[arg(long)]
    no_sandbox: bool,
}

impl RunFlags {
    pub(crate) fn config(&self, home: &Home) -> anyhow::Result<Config> {
        Config::load(home, &self.dir.resolve()?, self.terms.layer())
    }
}

impl Terms {
    pub(crate) fn layer(&self) -> Layer {
        let ModelFlags { model, base_url, price, context_window } = self.model.clone();
        let layer = Layer { model, base_url, price, context_window, ..Layer::default() };
        self.sandbox.over(self.ceilings.over(layer))
    }
}

impl CodeFlags {
    pub(crate) fn config(&self, home: &Home) -> anyhow::Result<Config> {
        Config::load(home, &self.run.dir.resolve()?, self.layer())
    }

    /// The flags without `-C`, for [`Config::load`] in some other folder.
    pub(crate) fn layer(&self) -> Layer {
        let Self { run, checks, setup, retries, attempts } = self.clone();
        Layer { checks, setup, retries, attempts, ..run.terms.layer() }
    }
}

impl Dir {
    /// The folder's canonical path.
    pub(crate) fn resolve(&self) -> anyhow::Result<PathBuf> {
        let shown = self.dir.display();
        let dir = self.dir.canonicalize().with_context(|| format!("can't work in {shown}"))?;
        ensure!(dir.is_dir(), "can't work in {shown}: it is not a folder");
        Ok(dir)
    }
}

impl RunName {
    pub(crate) fn find(&self, home: &Home) -> anyhow::Result<RunId> {
        Ok(home.store()?.find(&self.run)?)
    }
}

impl CeilingFlags {
    pub(crate) fn over(&self, layer: Layer) -> Layer {
        let Self { budget, max_tokens, timeout } = *self;
        Layer { budget, max_tokens, timeout, ..layer }
    }
}

impl SandboxFlags {
    pub(crate) fn over(&self, layer: Layer) -> Layer {
        let Self { allow_network, allow_read, allow_write, allow_env, no_sandbox } = self.clone();
        let (enabled, allow_network) = (no_sandbox.then_some(false), allow_network.then_some(true));
        let sandbox = SandboxTable { enabled, allow_network, allow_read, allow_write, allow_env };
        Layer { sandbox, ..layer }
    }
}

/// The words of a TASK or PROMPT argument, which are read from stdin if it is `-`.
pub(crate) fn task(argument: String) -> anyhow::Result<String> {
    let mut task = argument;
    if task == "-" {
        task.clear();
        let read = io::stdin().take(LONGEST_TASK + 1).read_to_string(&mut task);
        read.context("can't read the task from stdin")?;
        ensure!(task.len() as u64 <= LONGEST_TASK, "the task is longer than 16 MiB");
    }
    ensure!(!task.trim().is_empty(), "the task is empty; say what you want done");
    Ok(task)
}

fn existing(path: &str) -> io::Result<PathBuf> {
    std::fs::metadata(path)?;
    std::path::absolute(path)
}

fn variable_name(name: &str) -> Result<String, &'static str> {
    match name.is_empty() || name.contains('=') {
        true => Err("give the variable's name alone, and export its value"),
        false => Ok(name.to_owned()),
    }
}
