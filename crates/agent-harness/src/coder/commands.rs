//! Where the agent's tools, setup and the checks run, and the running of the last two.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::{Duration, Instant};

use agent_op::CheckReport;
use agent_tools::{Command, Place};
use anstream::adapter::strip_str;
use tokio::time::timeout;

use super::context::Site;
use super::error::Result;
use super::plan::{Hook, Plan};
use super::{Coder, gate, script};
use crate::Assignment;
use crate::agent::compaction::clip;

/// The name under which the pre-commit hook is reported.
pub(super) const HOOK: &str = "pre-commit hook";

/// How much of a command's output is searched for counts of tests.
const OUTPUT_READ: usize = 4 << 20;

/// After this long, a command may have hung, and the user is told what will end it.
const LONG_WAIT: Duration = Duration::from_secs(60);

/// Parts of the cache that hold the source of dependencies, which a build takes on trust.
const CACHED_SOURCES: [&str; 3] = ["cargo-registry", "cargo-git", "go-mod"];

/// The bounds of the agent's tools.
pub(super) fn agent_place(coder: &Coder, site: &Site) -> Place {
    let place = Place { temp: Some(site.lease.folder.join("temp")), ..place(coder, site) };
    // An edit to a dependency there would make checks pass, and be in no commit.
    match place.network {
        true => Place { cache: Some(site.store.agent_cache()), ..place },
        false => {
            let protected = CACHED_SOURCES.map(|part| site.store.cache().join(part)).into();
            Place { protected, ..place }
        }
    }
}

fn place(coder: &Coder, site: &Site) -> Place {
    let (access, root) = (&coder.config.access, site.root());
    let history = site.objects.iter().cloned().chain([site.lease.folder.join("objects")]);
    let python_path =
        site.python_sources.as_ref().map(|sources| ("PYTHONPATH", root.join(sources)));
    let env = python_path.into_iter().chain([("PATH", search_path(site))]);
    Place {
        workdir: site.checkout.prefix.clone(),
        writable: true,
        also_read: history.chain(access.read.iter().cloned()).collect(),
        also_write: access.write.clone(),
        hidden: [site.store.belay_home(), &site.checkout.root, &site.checkout.common_dir]
            .map(Path::to_owned)
            .into(),
        cache: Some(site.store.cache()),
        network: access.network,
        pass_env: access.env.clone(),
        env: env.map(|(name, value)| (name.into(), value.display().to_string())).collect(),
        secrets: coder.secrets.clone(),
        sandbox: access.sandbox,
        output_limit: coder.config.output_limit,
        ..Place::new(root)
    }
}

/// The workspace's virtual environments come first, and nothing leads into the user's checkout.
fn search_path(site: &Site) -> PathBuf {
    let root = site.root();
    let venvs = site.checkout.prefix.ancestors().map(|folder| root.join(folder).join(".venv/bin"));
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let moved = std::env::split_paths(&inherited).map(|folder| {
        folder.strip_prefix(&site.checkout.root).map_or(folder.clone(), |inside| root.join(inside))
    });
    std::env::join_paths(venvs.chain(moved)).unwrap_or(inherited).into()
}

/// Runs a plan's commands in a workspace.
pub(super) struct Commands<'a> {
    pub(super) plan: &'a Plan,
    place: Place,
    timeout: Duration,
    assignment: &'a Assignment,
}

/// How a command went.
pub(super) struct Outcome {
    pub(super) report: CheckReport,
    pub(super) code: Option<i32>,
    /// How many tests it says that it ran.
    pub(super) tally: Option<gate::Tally>,
}

impl<'a> Commands<'a> {
    pub(super) fn new(
        coder: &Coder,
        site: &Site,
        plan: &'a Plan,
        assignment: &'a Assignment,
    ) -> Self {
        let mut place = place(coder, site);
        if let Some(Hook::Outside(hook)) = &plan.hook {
            // Hooks often call on their neighbours.
            let folder = hook.parent().filter(|folder| {
                folder.starts_with(&site.checkout.common_dir) || folder.ends_with("hooks")
            });
            place.also_read.push(folder.unwrap_or(hook).to_owned());
        }
        let timeout = Duration::from_secs(coder.config.check_timeout_secs);
        Self { plan, place, timeout, assignment }
    }

    pub(super) fn say(&self, line: &str) {
        self.assignment.progress.write(&format!("{line}\n"));
    }

    pub(super) async fn setup(&self, line: &str) -> Result<Outcome> {
        self.run("setup", line, Command::new(line).network(true)).await
    }

    pub(super) async fn check(&self, line: &str) -> Result<Outcome> {
        self.run("check", line, Command::new(line)).await
    }

    /// `online` lets a hook install its tools. It is only for files that are all the user's own.
    pub(super) async fn hook(&self, hook: &Hook, online: bool) -> Result<Outcome> {
        let root = &self.place.root;
        let line = match hook {
            Hook::Outside(path) => script::quote(&path.to_string_lossy()),
            Hook::Tracked(path) => script::quote(&format!("./{}", path.display())),
            Hook::Husky => "PATH=node_modules/.bin:$PATH sh -e .husky/pre-commit".to_owned(),
        };
        let line = format!("cd {} && {line}", script::quote(&root.to_string_lossy()));
        self.run("check", HOOK, Command::new(line).network(online || self.place.network)).await
    }

    async fn run(&self, kind: &str, name: &str, command: Command) -> Result<Outcome> {
        let name = self.place.secrets.redact(name);
        let short = name.lines().next().unwrap_or_default();
        self.say(&format!("{kind}: {short}"));
        let began = Instant::now();
        let command = command.timeout(self.timeout).limit(OUTPUT_READ);
        let command = if self.assignment.approved { command.approved() } else { command };
        let mut running = pin!(self.place.run(command));
        let output = match timeout(LONG_WAIT, &mut running).await {
            Ok(output) => output?,
            Err(_) => {
                let most = self.timeout.as_secs();
                self.say(&format!("still running; `check_timeout` allows it {most} s"));
                running.await?
            }
        };
        let result = if output.success() { "passed" } else { "failed" };
        self.say(&format!("{result}: {short} ({:.1} s)", began.elapsed().as_secs_f32()));

        // A fork has another workspace, so the model is never told this one's path.
        let root = self.place.root.display().to_string();
        let up = "../".repeat(self.place.workdir.components().count());
        let plain = strip_str(&output.text).to_string();
        let text = plain.replace(&format!("{root}/"), &up).replace(&root, &format!("{up}."));
        let mut text = clip(text.trim_end(), self.place.output_limit / 2).into_owned();
        if self.place.root.parent().is_some_and(|above| text.contains(&*above.to_string_lossy())) {
            text +=
                "\n[a path leads out of the repository, and a workspace holds nothing beside it]";
        }
        match output.code {
            Some(0) => {}
            Some(code) => text += &format!("\n[exit code {code}]"),
            None => text += &format!("\n[killed after {} s]", self.timeout.as_secs()),
        }
        let output_text = text.trim_start_matches('\n').to_owned();
        Ok(Outcome {
            report: CheckReport { name, passed: output.success(), output: output_text },
            code: output.code,
            tally: gate::Tally::read(&plain),
        })
    }
}
