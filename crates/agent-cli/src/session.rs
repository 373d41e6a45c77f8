//! One sitting of a stored run: from its start, its resumption or its fork, until it ends or pauses.
//!
//! Nothing here knows of terminals or signals. Whatever can be checked is checked before the store
//! is changed, so a session that can't be made leaves no run behind, and an existing one as it was.

use agent_interp::{Halt, Handle, Live, Outcome};
use agent_journal::{Message, Question, Run, RunId};
use agent_mcp::Servers;
use agent_op::{Spend, Toolbox};
use agent_report::printable;
use agent_tools::{Place, Secrets};
use anyhow::{Context, anyhow, bail, ensure};
use tracing::Instrument;

use crate::config::{Config, Layer};
use crate::exit::Failed;
use crate::home::Home;
use crate::output;
use crate::result::RunResult;
use crate::spec::{ModelSpec, Spec, Wiring};

/// A run that this process owns, with all that it needs to go on.
pub(crate) struct Session {
    home: Home,
    run: Run,
    spec: Spec,
    outfit: Outfit,
}

/// The parts of a session that are never stored.
struct Outfit {
    place: Place,
    servers: Option<Servers>,
}

impl Session {
    /// Makes a new run.
    pub(crate) async fn start(home: &Home, spec: Spec, config: &Config) -> anyhow::Result<Self> {
        let outfit = Outfit::start(home, &spec, config).await?;
        let run = home.store()?.create(spec.to_new_run()?)?;
        Ok(Self { home: home.clone(), run, spec, outfit })
    }

    /// Goes on with `run`, which may be new. The ceilings, permissions and base URL in `flags`
    /// hold from now on; the rest stay as they were.
    pub(crate) async fn resume(home: &Home, mut run: Run, flags: Layer) -> anyhow::Result<Self> {
        let mut spec = Spec::load(home.store()?, run.id())?;
        let config = revive(home, &mut spec, flags)?;
        let outfit = Outfit::start(home, &spec, &config).await?;
        run.set_setup(&spec.to_new_run()?.setup)?;
        Ok(Self { home: home.clone(), run, spec, outfit })
    }

    /// Makes a new run that goes on from `parent`'s checkpoint, with the model in `flags` if there
    /// is one, and hears `instruction` first.
    pub(crate) async fn fork(
        home: &Home,
        parent: &RunId,
        checkpoint: &str,
        instruction: Option<String>,
        flags: Layer,
    ) -> anyhow::Result<Self> {
        let store = home.store()?;
        let mut spec = Spec::load(store, parent)?;
        let config = revive(home, &mut spec, flags)?;
        let outfit = Outfit::start(home, &spec, &config).await?;
        let run = store.fork(parent, checkpoint, spec.to_new_run()?)?;
        if let Some(text) = instruction {
            store.send(run.id(), &Message::Steer(text))?;
        }
        Ok(Self { home: home.clone(), run, spec, outfit })
    }

    /// A session for a run that will call no model and no MCP server, as one that has been told to
    /// stop. It needs no key and no config.
    pub(crate) fn offline(home: &Home, run: Run) -> anyhow::Result<Self> {
        let spec = Spec::load(home.store()?, run.id())?;
        let outfit = Outfit { place: spec.place(home, secrets(&spec)), servers: None };
        Ok(Self { home: home.clone(), run, spec, outfit })
    }

    pub(crate) fn id(&self) -> &RunId {
        self.run.id()
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.spec
    }

    /// What earlier sittings spent.
    pub(crate) fn spent(&self) -> Spend {
        self.run.found().spend
    }

    /// The questions that earlier sittings left open. An observer isn't shown them again.
    pub(crate) fn questions(&self) -> anyhow::Result<Vec<Question>> {
        Ok(self.home.store()?.questions(self.id())?)
    }

    /// Runs until the run ends or pauses, and records its result. Also gives the steering messages
    /// that a run ended without reading.
    ///
    /// The run listens to `handle` and to its mailbox. If it is `attended` it waits for answers to
    /// its questions; otherwise it pauses at one.
    pub(crate) async fn drive(
        self,
        handle: Handle,
        attended: bool,
        observer: impl Fn(Live<'_>) + Send + Sync + 'static,
    ) -> anyhow::Result<(RunResult, Vec<String>)> {
        let Self { home, mut run, spec, outfit: Outfit { place, servers } } = self;
        run.listen(&handle)?;
        let mut interpreter = spec.interpreter()?.with_handle(handle).with_observer(observer);
        if attended {
            interpreter = interpreter.attended();
        }
        let extra_tools = servers.as_ref().map_or_else(Toolbox::new, |servers| {
            let secrets = place.secrets.clone();
            servers.tools(move |text| secrets.redact(text), place.output_limit)
        });
        let program = spec.build(Wiring { home: &home, run: run.id(), place, extra_tools });
        let span = tracing::info_span!("belay", gen_ai.conversation.id = run.id().as_str());
        let report = interpreter.run_journaled(program, (), &mut run).instrument(span).await;

        let is_halted = matches!(report.outcome, Outcome::Halted(_));
        if let Outcome::Halted(Halt::Diverged(divergence)) = &report.outcome {
            let id = run.id();
            bail!(Failed(format!(
                "run {id} can't go on: {divergence}. Resume it with the version that began it, or \
                 take its work with `belay apply {id}` and start a new run"
            )));
        }
        let mut unread = report.unread.clone();
        let result = RunResult::of_report(run.found(), report);
        let status = result.status.to_string();
        if is_halted {
            // The journal is the trouble, so the run is left as a crash would leave it.
            drop(run);
        } else if result.status.is_resumable() {
            run.pause(&status, &result.ending)?;
        } else {
            let late = run.end(&status, &result.ending)?;
            unread.retain(|message| !late.contains(message));
            unread.extend(late);
            // What can't be removed now is removed with the run.
            let _ = home.clear_scratch(&result.run);
        }
        if let Some(servers) = servers {
            servers.stop().await;
        }
        Ok((result, unread))
    }
}

impl Outfit {
    async fn start(home: &Home, spec: &Spec, config: &Config) -> anyhow::Result<Self> {
        let mut known = config.mcp();
        let secrets = secrets(spec).with(known.values().flat_map(|server| server.secrets()));
        let servers = if spec.mcp.is_empty() {
            None
        } else {
            // A first `npx` can take a minute.
            output::progress(&printable(&format!("starting MCP: {}\n", spec.mcp.join(", "))));
            let wanted = spec.mcp.iter().map(|name| {
                known.remove_entry(name).with_context(|| {
                    format!(
                        "this run uses the MCP server {name}, which no trusted config names any \
                         more; put it back, or run `belay trust`"
                    )
                })
            });
            Some(Servers::start(&wanted.collect::<anyhow::Result<_>>()?).await?)
        };
        Ok(Self { place: spec.place(home, secrets), servers })
    }
}

/// Makes a stored spec ready to run under `flags`, and gives the config that it needs for that.
fn revive(home: &Home, spec: &mut Spec, flags: Layer) -> anyhow::Result<Config> {
    let dir = spec.dir.display();
    ensure!(spec.dir.is_dir(), "this run works in {dir}, which is gone; put it back to go on");
    spec.amend(&flags);
    if spec.began_confined && !spec.sandbox.disabled {
        agent_tools::probe().map_err(|why| {
            anyhow!("this run began in a sandbox, and {why}. To go on without, pass --no-sandbox")
        })?;
    }
    let changes_model = !flags.model.is_empty();
    // A mistake in a file that the run has no more use for shouldn't keep it from going on.
    let needs_files =
        changes_model || !spec.mcp.is_empty() || spec.models.iter().any(|it| it.url_is_private);
    let mut config = match needs_files {
        true => Config::load(home, &spec.dir, flags)?,
        false => Config::of_flags(&spec.dir, flags),
    };
    if changes_model {
        config.inherit(&spec.models[0]);
        spec.models = config.one_model()?;
    } else if !spec.is_scripted() {
        config.check_one_provider(spec.models.iter().map(|model| model.name.as_str()))?;
        spec.models.iter_mut().try_for_each(|model| model.reconnect(&config))?;
    }
    Ok(config)
}

pub(crate) fn secrets(spec: &Spec) -> Secrets {
    let names = agent_llm::key_variables().chain([
        "TELEGRAM_BOT_TOKEN",
        "OTEL_EXPORTER_OTLP_HEADERS",
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    ]);
    let keys = names.filter_map(|name| std::env::var(name).ok());
    Secrets::from_env().with(keys.chain(spec.models.iter().flat_map(ModelSpec::secrets)))
}
