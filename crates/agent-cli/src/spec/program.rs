//! The kinds of run, and the program of each. A new kind is a variant here.

use std::sync::Arc;

use agent_harness::coder::Results;
use agent_harness::recipe::Recipe;
use agent_harness::{Agent, Harness, Job, Status, lifecycle};
use agent_interp::Interpreter;
use agent_journal::RunId;
use agent_op::{Op, Provider, Toolbox};
use agent_tools::Place;
use serde::{Deserialize, Serialize};

use super::code::CodeSpec;
use super::{Spec, harness};
use crate::commands::demo;
use crate::home::Home;
use crate::result::{Ending, Finished};

const ASSISTANT: &str = "You work in a folder on the user's machine, through the tools. Look \
    before you answer, and don't guess at what a file holds. Nobody can reply to a question. Your \
    last message, with no tool call, is shown to the user as the answer.";

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Program {
    /// Coder.
    Code(CodeSpec),
    /// The agent loop, with no lifecycle.
    Run { write: bool },
    /// Coder in the demo's repository.
    Demo(CodeSpec),
    /// A harness that a file defines.
    Harness(Box<Recipe>),
}

/// What a program needs that isn't stored.
pub(crate) struct Wiring<'a> {
    pub(crate) home: &'a Home,
    pub(crate) run: &'a RunId,
    /// See [`Spec::place`].
    pub(crate) place: Place,
    /// The tools of MCP servers.
    pub(crate) extra_tools: Toolbox,
}

impl Program {
    /// The name that listings show.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Code(_) => "code",
            Self::Run { .. } => "run",
            Self::Demo(_) => "demo",
            Self::Harness(_) => "harness",
        }
    }
}

impl Spec {
    /// Builds the run's program. This does no IO.
    pub(crate) fn build(&self, wiring: Wiring<'_>) -> Op<(), Finished> {
        match &self.program {
            Program::Code(code) | Program::Demo(code) => code.build(self, wiring),
            Program::Run { write } => self.agent(*write, wiring),
            Program::Harness(recipe) => {
                self.lifecycle(harness::build(recipe, wiring.home, wiring.place.clone()), wiring)
            }
        }
    }

    /// What the run has changed so far, as a patch.
    pub(crate) async fn diff(&self, home: &Home, run: &RunId) -> anyhow::Result<Option<String>> {
        Ok(match &self.program {
            Program::Code(_) | Program::Demo(_) => {
                Results::new(home.folder()).diff(run.as_str()).await?.map(|diff| diff.patch)
            }
            Program::Run { .. } => None,
            Program::Harness(_) => harness::diff(home, run)?,
        })
    }

    /// An interpreter for the run's models, under its ceilings. This connects to nothing.
    pub(crate) fn interpreter(&self) -> anyhow::Result<Interpreter> {
        let provider: Arc<dyn Provider> = match self.is_scripted() {
            true => Arc::new(demo::scripted_model(&self.models[0])),
            false => Arc::new(super::client(&self.models)?),
        };
        let mut interpreter = Interpreter::parallel(provider);
        if let Program::Harness(recipe) = &self.program {
            interpreter = interpreter.with_cleanup_deadline(recipe.cleanup_deadline());
        }
        Ok(interpreter.with_budget(self.ceilings.budget()).with_deadline(self.ceilings.time))
    }

    /// Whether the model is the demo's built-in one.
    pub(crate) fn is_scripted(&self) -> bool {
        self.models[0].name.as_str() == demo::SCRIPTED
    }

    /// The program that takes the task through `harness`.
    pub(crate) fn lifecycle(&self, harness: impl Harness, wiring: Wiring<'_>) -> Op<(), Finished> {
        let job = Job {
            run: wiring.run.as_str().into(),
            task: self.task.as_str().into(),
            models: self.models.iter().map(|model| model.name.clone()).collect(),
            extra_tools: wiring.extra_tools,
        };
        lifecycle(Arc::new(harness), job).map(Ending::of_harness)
    }

    fn agent(&self, write: bool, wiring: Wiring<'_>) -> Op<(), Finished> {
        let scratch = wiring.home.scratch(wiring.run);
        let place = Place {
            writable: write,
            // Git would run a hook or obey a setting that was written there, outside the sandbox.
            protected: vec![".git".into()],
            temp: Some(scratch.join("tmp")),
            cache: Some(scratch.join("cache")),
            ..wiring.place
        };
        let mut tools = wiring.extra_tools;
        tools.extend(place.tools().iter().cloned());
        let access =
            if write { "" } else { " The folder is read-only unless the user passes --write." };
        let agent = Agent::new(&self.models[0].name).with_system(format!("{ASSISTANT}{access}"));
        agent
            .with_tools(tools)
            .run(self.task.as_str())
            .map(|summary| (Status::Answered, Ending { summary, ..Ending::default() }))
    }
}
