//! An agent: a model, a system prompt and tools.

mod brief;
mod calls;
pub(crate) mod compaction;
mod conversation;
mod repeats;
mod subagent;

use std::sync::{Arc, OnceLock};

use agent_op::{Cx, Model, Op, Prompt, Toolbox, pinned, program};

use self::brief::Brief;
pub use self::conversation::Conversation;
pub use self::subagent::SubAgent;

/// Asks a model, runs its tool calls and asks again, until it replies with text alone.
///
/// - A reply's read-only calls run in parallel, and its other calls in order.
/// - An unknown tool, malformed arguments and a tool's error go back to the model as results.
/// - Steering is read before each model call, and before finishing.
/// - The history is compacted before it fills the model's window, or when it overflows.
/// - A model that replies with nothing, is cut off or repeats itself is told so. If it goes on,
///   the program fails.
///
/// There is no cap on turns: run it under a budget. `S` is the state of the program around it.
pub struct Agent<S: 'static = ()> {
    model: Model,
    system: Arc<str>,
    tools: Toolbox,
    subagents: Vec<SubAgent<S>>,
    steered: bool,
    allows_repeats: bool,
    /// Made once, and shared by all this agent's runs, as is the prompt's encoding.
    opening: Arc<OnceLock<(Arc<Brief>, Prompt)>>,
}

impl<S: Send + 'static> Agent<S> {
    /// An agent with no system prompt and no tools.
    pub fn new(model: impl Into<Model>) -> Self {
        Self {
            model: model.into(),
            system: Arc::default(),
            tools: Toolbox::new(),
            subagents: Vec::new(),
            steered: true,
            allows_repeats: false,
            opening: Arc::default(),
        }
    }

    /// Sets the system prompt.
    pub fn with_system(self, system: impl Into<Arc<str>>) -> Self {
        Self { system: system.into(), opening: Arc::default(), ..self }
    }

    /// Sets the tools.
    pub fn with_tools(self, tools: Toolbox) -> Self {
        Self { tools, opening: Arc::default(), ..self }
    }

    /// Offers the model a sub-agent, as one more tool.
    pub fn with_subagent(mut self, subagent: SubAgent<S>) -> Self {
        self.subagents.push(subagent);
        Self { opening: Arc::default(), ..self }
    }

    /// Lets the model make the same calls, with the same results, as often as it likes.
    pub fn allowing_repeats(self) -> Self {
        Self { allows_repeats: true, ..self }
    }

    /// The program that works on `task` and gives the model's answer.
    pub fn run(&self, task: impl Into<Arc<str>>) -> Op<S, String> {
        let (agent, task) = (self.clone(), task.into());
        program(|mut cx| async move { agent.begin(&mut cx, task).await.work(&mut cx).await })
    }

    /// Starts a conversation about `task`, for a [`program`] that has more to say after the answer.
    pub async fn begin(self, cx: &mut Cx<S>, task: impl Into<Arc<str>>) -> Conversation<S> {
        let task = task.into();
        let (current, prompt) = self.opening.get_or_init(|| {
            let brief = Brief::of(&self);
            let prompt = brief.prompt();
            (Arc::new(brief), prompt)
        });
        let recorded = cx.run(pinned("agent.brief", Arc::clone(current))).await;
        let (brief, prompt) = match recorded == *current {
            true => (Arc::clone(current), prompt.clone()),
            false => (Arc::clone(&recorded), recorded.prompt()),
        };
        Conversation::open(cx, self, brief, prompt, task).await
    }
}

impl<S> Clone for Agent<S> {
    fn clone(&self) -> Self {
        Self {
            model: self.model.clone(),
            system: Arc::clone(&self.system),
            tools: self.tools.clone(),
            subagents: self.subagents.clone(),
            opening: Arc::clone(&self.opening),
            ..*self
        }
    }
}
