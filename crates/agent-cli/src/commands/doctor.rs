//! `belay doctor`.

use std::fmt::Write;
use std::process::ExitCode;

use agent_harness::coder::{Plan, preflight};
use agent_mcp::Servers;
use agent_op::Rates;
use agent_report::{count, printable};
use clap::Args;
use console::style;
use serde::Serialize;
use serde_json::json;

use crate::config::Config;
use crate::flags::{CodeFlags, Format};
use crate::home::Home;
use crate::output;
use crate::output::time;
use crate::spec::code::{self, CodeSpec};
use crate::spec::{ModelSpec, Sandbox};

/// Say which model, checks, setup and sandbox `belay code` would use here, and what is missing
#[derive(Args)]
pub(crate) struct Doctor {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: CodeFlags,
}

#[derive(Serialize)]
struct Finding {
    topic: &'static str,
    level: Level,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Ok,
    /// A run would start, but perhaps not as the user expects.
    Warning,
    /// A run would be refused.
    Problem,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Doctor {
    /// It calls no model and runs no check. It does start the MCP servers.
    pub(crate) async fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let mut findings = Findings::default();
        if let Some(config) = findings.require("config", self.flags.config(home)) {
            findings.files(home, &config);
            findings.models(&config);
            let plan = preflight(&CodeSpec::of(&config).config(home)).await;
            if let Some(plan) = findings.require("repository", plan.map_err(Into::into)) {
                findings.plan(&plan);
            }
            findings.sandbox(&config.sandbox());
            findings.servers(&config).await;
        }
        if findings.require("runs", home.store()).is_some() {
            findings.add("runs", Level::Ok, home.folder().display());
        }

        let is_ready = findings.0.iter().all(|finding| finding.level != Level::Problem);
        match self.format.json {
            true => output::print_json(&json!({"ready": is_ready, "findings": findings.0}))?,
            false => output::print(findings.table())?,
        }
        Ok(if is_ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl Findings {
    fn files(&mut self, home: &Home, config: &Config) {
        for file in &config.files {
            match file.warning() {
                Some(warning) => self.add("config", Level::Warning, warning),
                None => self.add("config", Level::Ok, file.path.display()),
            }
        }
        if let Some(path) = home.config_file().filter(|_| config.files.is_empty()) {
            self.add("config", Level::Ok, format!("none; yours would be {}", path.display()));
        }
    }

    fn models(&mut self, config: &Config) {
        for model in self.require("model", code::attempts(config)).unwrap_or_default() {
            self.add("model", Level::Ok, describe(&model));
        }
        let all = config.ceilings();
        let text = format!("{}, {} tokens, {}", all.cost, count(all.tokens), time(all.time));
        self.add("ceilings", Level::Ok, text);
    }

    fn plan(&mut self, plan: &Plan) {
        self.add("repository", Level::Ok, plan.root.display());
        let hook = plan.hook.as_ref().map(|_| "the pre-commit hook");
        for check in plan.checks.iter().map(String::as_str).chain(hook) {
            self.add("check", Level::Ok, check);
        }
        let none = plan.setup.is_empty().then_some("none");
        for setup in plan.setup.iter().map(String::as_str).chain(none) {
            self.add("setup", Level::Ok, setup);
        }
    }

    fn sandbox(&mut self, sandbox: &Sandbox) {
        if sandbox.disabled {
            return self.add("sandbox", Level::Warning, "off: commands have all your own access");
        }
        match agent_tools::probe() {
            Ok(mut text) => {
                text += if sandbox.network { "; network allowed" } else { "; no network" };
                for (verb, paths) in [("reads", &sandbox.read), ("writes", &sandbox.write)] {
                    text.extend(
                        paths.iter().map(|path| format!("\nalso {verb} {}", path.display())),
                    );
                }
                text.extend(sandbox.env.iter().map(|name| format!("\nalso passes ${name}")));
                self.add("sandbox", Level::Ok, text);
            }
            Err(why) => {
                let effect = "Each command will need your approval, unless you pass --no-sandbox";
                self.add("sandbox", Level::Warning, format!("{why}\n{effect}"));
            }
        }
    }

    async fn servers(&mut self, config: &Config) {
        for server in config.mcp() {
            let name = server.0.clone();
            let started = Servers::start(&[server].into()).await;
            if let Some(servers) = self.require("mcp", started.map_err(Into::into)) {
                let tools = servers.tools(str::to_owned, 0).iter().count();
                self.add("mcp", Level::Ok, format!("{name}, with {tools} tools"));
                servers.stop().await;
            }
        }
    }

    fn require<T>(&mut self, topic: &'static str, result: anyhow::Result<T>) -> Option<T> {
        result.map_err(|error| self.add(topic, Level::Problem, format!("{error:#}"))).ok()
    }

    fn add(&mut self, topic: &'static str, level: Level, text: impl ToString) {
        self.0.push(Finding { topic, level, text: text.to_string() });
    }

    fn table(&self) -> String {
        let mut table = String::new();
        for Finding { topic, level, text } in &self.0 {
            let mark = match level {
                Level::Ok => style('✓').green(),
                Level::Warning => style('!').yellow(),
                Level::Problem => style('✗').red(),
            };
            let text = printable(text).replace('\n', &format!("\n{:14}", ""));
            let _ = writeln!(table, "{mark} {:11} {text}", style(topic).bold());
        }
        table
    }
}

fn describe(model: &ModelSpec) -> String {
    let price = match model.price.as_ref().filter(|_| model.is_priced()).map(|price| price.base) {
        Some(Rates { input, output, .. }) => format!("{input} in, {output} out a million tokens"),
        None => "no price, so only the token ceiling holds (--price)".to_owned(),
    };
    let window = match model.context_window {
        Some(tokens) => format!("a window of {}", count(tokens)),
        None => "unknown window (--context-window)".to_owned(),
    };
    format!("{} at {}\n{price}; {window}", model.name, model.url.as_deref().unwrap_or_default())
}
