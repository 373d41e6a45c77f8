//! `belay telegram`, against the fake Bot API.

mod safety;
mod tasks;

use std::time::Duration;

use agent_telegram::testing::{FakeTelegram, Sent};

use crate::support::{Belay, Model, Repo, World};

const OWNER: i64 = 7;
const CHECK: &str = "grep -q reef knot.txt";

/// A repository whose check fails, and a Telegram that holds bots to a quick pace.
struct Scene {
    world: World,
    repo: Repo,
    telegram: FakeTelegram,
}

impl Scene {
    fn new() -> Self {
        let (world, telegram) = (World::new(), FakeTelegram::start().unwrap());
        telegram.limit_pace(Duration::from_millis(10));
        Self { repo: world.repo(&[("knot.txt", "granny\n")]), world, telegram }
    }

    /// The bot, with no allowlist and no check.
    fn bare(&self, model: &Model) -> Belay {
        let url = self.telegram.url();
        let belay = self.world.belay(&["telegram", "--api-url", &url, "--pace", "10ms"]);
        belay.at(&self.repo).model(model).env("TELEGRAM_BOT_TOKEN", FakeTelegram::TOKEN)
    }

    fn bot(&self, model: &Model) -> Belay {
        self.bare(model).args(&["--allow", "7", "--check", CHECK])
    }

    fn say(&self, text: &str) {
        self.telegram.say(OWNER, text);
    }

    #[track_caller]
    fn hears(&self, words: &str) -> Sent {
        self.telegram.wait_for(OWNER, words)
    }

    /// Waits for the report of a commit, which must be `repo`'s head.
    #[track_caller]
    fn commit_in(&self, repo: &Repo) -> Sent {
        let report = self.hears("\nCommit ");
        assert!(report.text.contains(&repo.head()), "{report:?}");
        report
    }
}
