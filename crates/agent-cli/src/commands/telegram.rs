//! `belay telegram`.

mod runs;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use agent_harness::recipe::Recipe;
use agent_telegram::{Config, serve};
use anyhow::{Context, ensure};
use clap::Args;

use self::runs::{Repository, Runs};
use crate::config::values::Timeout;
use crate::config::variable;
use crate::exit::Failed;
use crate::flags::CodeFlags;
use crate::home::Home;
use crate::signals;

/// Take tasks from Telegram, as the bot whose token is in TELEGRAM_BOT_TOKEN
#[derive(Args)]
pub(crate) struct Telegram {
    /// The numeric id of a user whom the bot obeys; repeatable, and required
    #[arg(long, value_name = "USER_ID", num_args = 1.., value_delimiter = ',')]
    #[arg(allow_negative_numbers = true, value_parser = user_id)]
    allow: Vec<i64>,
    /// A repository for /repo to pick, in place of -C; repeatable, and the first is the default
    #[arg(long = "repo", value_name = "[NAME=]DIR", conflicts_with = "dir")]
    repositories: Vec<PathBuf>,
    /// Give tasks to the harness in this file, not to Coder. It works in the file's folder, or in each --repo
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dir", "checks", "setup", "attempts"])]
    harness: Option<PathBuf>,
    /// How many runs go on at once; the rest queue
    #[arg(long, value_name = "N", default_value_t = Config::MAX_RUNS)]
    max_runs: NonZeroUsize,
    /// The root of the Bot API
    #[arg(long, value_name = "URL", default_value = Config::API_URL)]
    api_url: String,
    /// The least time between two messages to a chat [default: 1s, Telegram's limit]
    #[arg(long, value_name = "TIME")]
    pace: Option<Timeout>,
    #[command(flatten)]
    flags: CodeFlags,
}

impl Telegram {
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        ensure!(
            !self.allow.is_empty(),
            "the bot obeys only an allowlist; give --allow USER_ID. To learn your id, start with \
             --allow 1 and write to the bot: the log shows it"
        );
        let token = variable("TELEGRAM_BOT_TOKEN")?;
        let token =
            token.context("set TELEGRAM_BOT_TOKEN to the token that @BotFather gave you")?;
        let mut config = Config::new(token, self.allow, home.folder().join("telegram"));
        (config.api_url, config.max_runs) = (self.api_url, self.max_runs);
        config.pace = self.pace.map_or(config.pace, |Timeout(pace)| pace);

        let repositories = match (&self.repositories[..], &self.harness) {
            ([], None) => vec![Repository::at(self.flags.run.dir.resolve()?)],
            ([], Some(file)) => vec![Repository::at(Recipe::load(file)?.directory)],
            (given, _) => {
                given.iter().map(|given| Repository::read(given)).collect::<Result<_, _>>()?
            }
        };
        let runs = Runs::check(home, self.flags.layer(), repositories, self.harness).await?;
        match serve(config, home.store()?.clone(), runs, signals::first()?).await {
            Ok(()) => Ok(ExitCode::SUCCESS),
            Err(error) if error.is_misconfiguration() => Err(error.into()),
            Err(error) => Err(Failed::from_error(error).into()),
        }
    }
}

fn user_id(text: &str) -> Result<i64, &'static str> {
    text.trim().parse().map_err(|_| {
        "give the user's numeric id, since a name can change hands. The log shows the id of \
         anyone who writes to the bot"
    })
}
