//! `belay demo`.

mod script;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use agent_report::printable;
use anyhow::{Context, ensure};
use clap::Args;

pub(crate) use self::script::{SCRIPTED, scripted_model};
use crate::config::values::{CommandLine, InOut};
use crate::config::{Config, Layer};
use crate::flags::{Format, Terms};
use crate::home::Home;
use crate::session::Session;
use crate::spec::code::CodeSpec;
use crate::spec::{ModelSpec, Program, Spec};
use crate::{output, terminal};

/// Watch Coder mend a small repository. With no --model, a scripted one plays, and needs no key
#[derive(Args)]
pub(crate) struct Demo {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    terms: Terms,
}

impl Demo {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let folder = tempfile::Builder::new().prefix("belay-demo-").tempdir();
        let folder = folder.context("can't make a temporary folder; set TMPDIR to one of yours")?;
        let dir = folder.path().canonicalize()?;
        make_repository(&dir)?;

        let (spec, config) = self.spec(home, &dir)?;
        let session = Session::start(home, spec, &config).await?;
        // The run can be resumed and its commit looked at, so the repository stays.
        let _ = folder.keep();
        let model = match session.spec().is_scripted() {
            true => "The model is scripted; the tools, the check and git are real.",
            false => "The model is real, and so are the tools, the check and git.",
        };
        let introduction =
            format!("A demo in {}\n{model}\nTask: {}\n\n", dir.display(), script::TASK);
        output::progress(&printable(&introduction));
        terminal::attend(session, self.format).await
    }

    fn spec(&self, home: &Home, dir: &Path) -> anyhow::Result<(Spec, Config)> {
        let mut flags = Layer {
            checks: vec![CommandLine(script::CHECK.to_owned())],
            setup: Some(Vec::new()),
            ..self.terms.layer()
        };
        let (models, config) = if flags.model.is_empty() {
            ensure!(flags.base_url.is_none(), "--base-url needs a --model, such as chat:NAME");
            // The script's commands are this program's own, so they need nobody's approval.
            if agent_tools::probe().is_err() {
                flags.sandbox.enabled = Some(false);
            }
            let price = flags.price.clone().map(|InOut(price)| price);
            (vec![ModelSpec { price, ..ModelSpec::named(SCRIPTED) }], Config::of_flags(dir, flags))
        } else {
            let config = Config::load(home, dir, flags)?;
            (config.one_model()?, config)
        };
        let program = Program::Demo(CodeSpec::of(&config));
        let spec = Spec::new(program, script::TASK.to_owned(), models, &config);
        Ok((Spec { mcp: Vec::new(), ..spec }, config))
    }
}

/// The repository has an identity of its own, and none of the user's hooks or signing.
fn make_repository(dir: &Path) -> anyhow::Result<()> {
    for (name, content) in script::FILES {
        fs::write(dir.join(name), content)?;
    }
    let steps: [&[&str]; 8] = [
        &["init", "--quiet", "--template="],
        &["symbolic-ref", "HEAD", "refs/heads/main"],
        &["config", "user.name", "Belay demo"],
        &["config", "user.email", "demo@belay.invalid"],
        &["config", "commit.gpgsign", "false"],
        &["config", "core.hooksPath", ".git/hooks"],
        &["add", "--all", "--force"],
        &["commit", "--quiet", "--message", "Add is_leap and its test"],
    ];
    for args in steps {
        let mut git = Command::new("git");
        // Inside a hook or a rebase, GIT_DIR and its kin would point git at another repository.
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let output = git.current_dir(dir).args(args).output();
        let output = output.context("the demo needs git, which couldn't be run; install it")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git {} failed: {complaint}", args[0]);
    }
    Ok(())
}
