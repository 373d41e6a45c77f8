//! All the words and tool descriptions that a conversation uses.
//!
//! A run pins its brief, so a later release can reword any of this without stranding the run.

use std::sync::Arc;

use agent_op::{Policy, Prompt, ToolSpec};
use serde::{Deserialize, Serialize};

use super::Agent;

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Brief {
    system: Arc<str>,
    tools: Vec<(ToolSpec, Policy)>,
    pub(super) wording: Wording,
}

/// What the loop itself says to the model.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Wording {
    pub(super) empty_reply: String,
    pub(super) cut_off: String,
    pub(super) repeating: String,
    pub(super) denied: String,
    pub(super) summarize: String,
    pub(super) earlier_work: String,
}

impl Brief {
    pub(super) fn of<S>(agent: &Agent<S>) -> Self {
        let is_subagent = |name: &str| agent.subagents.iter().any(|sub| &*sub.spec.name == name);
        let tools = agent.tools.iter().filter(|tool| !is_subagent(&tool.spec().name));
        let tools = tools.map(|tool| (tool.spec().clone(), tool.policy()));
        let subagents = agent.subagents.iter().map(|sub| (sub.spec.clone(), sub.effect.into()));
        let wording = Wording {
            empty_reply: "Your reply was empty. Call a tool, or give your final answer.".into(),
            cut_off: "Your reply was cut off at the output limit, and no unfinished call was run. \
                      Try again with less in one reply."
                .into(),
            repeating: "You are repeating the same calls and getting the same results. Do \
                        something different, or finish; otherwise the run will be ended."
                .into(),
            denied: "The user denied this call, so it was not made.".into(),
            summarize: "The conversation is about to be shortened. Call no tools. Write the notes \
                        that you need to go on: what you have learned, what you have changed, \
                        what failed and what is left."
                .into(),
            earlier_work: "Earlier turns were removed to save space. Notes on them:".into(),
        };
        Self { system: Arc::clone(&agent.system), tools: tools.chain(subagents).collect(), wording }
    }

    /// A prompt with no messages yet.
    pub(super) fn prompt(&self) -> Prompt {
        let specs = self.tools.iter().map(|(spec, _)| spec.clone());
        Prompt::new().with_system(Arc::clone(&self.system)).with_tools(specs)
    }

    /// The policy of a tool that the model was offered.
    pub(super) fn policy(&self, name: &str) -> Option<Policy> {
        self.tools.iter().find(|(spec, _)| &*spec.name == name).map(|(_, policy)| *policy)
    }

    pub(super) fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|(spec, _)| &*spec.name)
    }
}
