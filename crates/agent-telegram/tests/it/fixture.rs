//! A bot whose runs do what their task says, one line at a time.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_harness::{Delivery, Status};
use agent_interp::testing::ScriptedModel;
use agent_interp::{Interpreter, Outcome};
use agent_journal::{NewRun, Run, RunInfo, Store};
use agent_op::{
    Budget, CheckReport, Effect, Event, Op, Response, Steering, Toolbox, Usage, Usd, ask, check,
    emit, fail, infer, program, tool, typed_tool,
};
use agent_telegram::testing::{FakeTelegram, Sent};
use agent_telegram::{Config, Error, Limits, Runner, RunnerError, Sitting, Standing, serve};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;

pub(crate) const ANN: i64 = 1;
pub(crate) const BOB: i64 = 2;
pub(crate) const STRANGER: i64 = 666;
pub(crate) const GROUP: i64 = -100;

pub(crate) struct Fixture {
    pub(crate) telegram: FakeTelegram,
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) puppet: Puppet,
    _folder: TempDir,
}

/// Dropping it is a crash.
pub(crate) struct Bot {
    runtime: Runtime,
    serving: JoinHandle<Result<(), Error>>,
    shutdown: oneshot::Sender<()>,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let (telegram, folder) =
            (FakeTelegram::start().expect("a port"), TempDir::new().expect("a folder"));
        let token = FakeTelegram::TOKEN.parse().expect("a token");
        let mut config = Config::new(token, [ANN, BOB], folder.path().join("telegram"));
        (config.api_url, config.pace) = (telegram.url(), Duration::from_millis(5));
        telegram.limit_pace(config.pace);
        let store = Store::open(&folder).expect("a store");
        Self { telegram, config, store, puppet: Puppet::default(), _folder: folder }
    }

    pub(crate) fn one_run_at_a_time(mut self) -> Self {
        self.config.max_runs = NonZeroUsize::MIN;
        self
    }

    pub(crate) fn start(&self) -> Bot {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.expect("a runtime");
        let (shutdown, told) = oneshot::channel();
        let (config, store, puppet) =
            (self.config.clone(), self.store.clone(), self.puppet.clone());
        let serving = runtime.spawn(serve(config, store, puppet, async { drop(told.await) }));
        Bot { runtime, serving, shutdown }
    }

    /// Waits for a report or a question, as opposed to a status message with the same heading.
    pub(crate) fn report(&self, chat: i64, heading: &str) -> Sent {
        self.telegram.wait_for_message(chat, heading, |sent| {
            let first = sent.text.lines().next().unwrap_or_default();
            first.contains(heading) && (sent.text.contains("\n\n") || !sent.buttons.is_empty())
        })
    }

    /// The tasks of the stored runs, oldest first.
    pub(crate) fn runs(&self) -> Vec<String> {
        self.store.list().expect("a list").into_iter().rev().map(|run| run.task).collect()
    }

    /// The chat as it reads now, with `RUN` for each run's id.
    pub(crate) fn transcript(&self, chat: i64) -> String {
        let messages = self.telegram.chat(chat).into_iter().map(|sent| {
            let buttons: String =
                sent.buttons.iter().map(|(label, _)| format!("\n[{label}]")).collect();
            sent.text + &buttons
        });
        let text = messages.collect::<Vec<_>>().join("\n----\n");
        let runs = self.store.list().expect("a list");
        runs.iter().fold(text, |text, run| text.replace(run.id.as_str(), "RUN"))
    }
}

pub(crate) fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed().as_secs() < 120, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The id of the run that a message is about.
pub(crate) fn run_of(message: &Sent) -> String {
    message.styles.iter().find(|(style, _)| style == "code").expect("an id").1.clone()
}

impl Bot {
    pub(crate) fn shut_down(self) {
        self.shutdown.send(()).expect("a live bot");
        self.runtime.block_on(self.serving).expect("no panic").expect("no error");
    }

    pub(crate) fn error(self) -> Error {
        self.runtime.block_on(self.serving).expect("no panic").expect_err("an error")
    }
}

/// A runner that can be held at named points: `plan`, `drive`, `look up`, and each `wait NAME`.
#[derive(Clone, Default)]
pub(crate) struct Puppet {
    held: watch::Sender<Vec<String>>,
    reached: Arc<Mutex<Vec<String>>>,
    /// What each run's summary is, if not what it heard, and its diff.
    pub(crate) result: Arc<Mutex<(String, String)>>,
}

impl Puppet {
    pub(crate) fn hold(&self, point: &str) {
        self.held.send_modify(|held| held.push(point.to_owned()));
    }

    pub(crate) fn release(&self, point: &str) {
        self.held.send_modify(|held| held.retain(|other| other != point));
    }

    pub(crate) fn wait_at(&self, point: &str) {
        eventually(point, || self.visits(point) > 0);
    }

    pub(crate) fn visits(&self, point: &str) -> usize {
        self.reached.lock().iter().filter(|at| *at == point).count()
    }

    async fn pass(&self, point: &str) {
        self.reached.lock().push(point.to_owned());
        drop(self.held.subscribe().wait_for(|held| !held.iter().any(|at| at == point)).await);
    }
}

#[async_trait]
impl Runner for Puppet {
    fn repositories(&self) -> Vec<String> {
        vec!["rope".to_owned(), "Anchor".to_owned()]
    }

    async fn plan(&self, repository: &str, task: &str) -> Result<NewRun, RunnerError> {
        self.pass("plan").await;
        assert_ne!(task, "panic", "the runner has a bug");
        if task == "unplannable" {
            return Err("there are no checks".into());
        }
        Ok(NewRun::new(repository, task))
    }

    async fn drive(&self, mut run: Run, sitting: Sitting) -> Result<Vec<String>, RunnerError> {
        self.pass("drive").await;
        let Sitting { handle, observer, limits, .. } = sitting;
        let limits = limits.unwrap_or(Limits { budget: Budget::cost(Usd::dollars(1)), time: None });
        let puppet = self.clone();
        let wait = typed_tool("wait", "", move |point: String| {
            let puppet = puppet.clone();
            async move {
                puppet.pass(&point).await;
                Ok(())
            }
        });
        let usage = Usage { input_tokens: 1, cost: Some(Usd::dollars(1)), ..Usage::default() };
        let model = ScriptedModel::from_fn(move |_| {
            Ok(Response { usage: Some(usage), ..Response::says("") })
        });
        run.listen(&handle)?;
        let interpreter = Interpreter::parallel(model)
            .with_tools(Toolbox::new().with(wait.with_policy(Effect::Repeatable)))
            .with_budget(limits.budget)
            .with_observer(move |live| observer(live))
            .with_handle(handle)
            .attended();
        let report = interpreter.run_journaled(obey(run.found().task.clone()), (), &mut run).await;
        let status = Status::of(&report.outcome, |_| Status::Committed);
        let summary = match report.outcome {
            Outcome::Done(summary) => summary,
            other => other.into_result().expect_err("not done").to_string(),
        };
        let result = json!([status, summary, limits]);
        if status.is_resumable() {
            run.pause(&status.to_string(), &result)?;
        } else {
            run.end(&status.to_string(), &result)?;
        }
        Ok(report.unread)
    }

    async fn look_up(&self, run: &RunInfo) -> Result<Standing, RunnerError> {
        self.pass("look up").await;
        let (status, heard, limits) = serde_json::from_value(run.result.clone())?;
        let (summary, diff) = self.result.lock().clone();
        let mut delivery = Delivery::default();
        if status == Status::Committed {
            delivery.commit = Some("c0ffee".to_owned());
            delivery.branch = Some("main".to_owned());
            delivery.changes = " knot.rs | 2 +-\n".to_owned();
        }
        let summary = if summary.is_empty() { heard } else { summary };
        Ok(Standing { status, summary, delivery, diff, limits })
    }
}

fn obey(task: String) -> Op<(), String> {
    program(|mut cx| async move {
        let mut summary = "Done.".to_owned();
        cx.run(emit(Event::Phase("work".to_owned()))).await;
        for line in task.lines() {
            match line.split_once(' ').unwrap_or((line, "")) {
                ("wait", point) => drop(cx.run(tool("wait", Value::from(point))).await),
                ("ask", question) => {
                    summary += &format!(" {question} {}.", cx.run(ask(question)).await)
                }
                ("spend", _) => drop(cx.run(infer("scripted", "Spend a dollar.")).await),
                ("fail", why) => cx.run(fail(why)).await,
                ("listen", _) => {
                    while let Some(Steering::Message(words)) = cx.run(check()).await {
                        summary += &format!(" Heard {words}.");
                    }
                }
                ("verify", verdict) => {
                    cx.run(emit(Event::Phase("verify".to_owned()))).await;
                    let (name, output) = ("cargo test".to_owned(), String::new());
                    cx.run(emit(Event::Check(CheckReport {
                        name,
                        passed: verdict == "ok",
                        output,
                    })))
                    .await;
                }
                _ => {}
            }
        }
        summary
    })
}
