//! Programs that a model can call as tools.

use std::sync::Arc;

use agent_op::{Budget, Effect, Op, ToolError, ToolSpec, attempt, limit, par};
use serde_json::{Value, json};

use super::Agent;
use super::calls::Answer;

/// A program that a model can hand a task to. Each call runs under its own [`limit`], and within
/// all those around its caller. Its failure or exhaustion goes back to the model as an error.
pub struct SubAgent<S: 'static = ()> {
    pub(super) spec: ToolSpec,
    pub(super) effect: Effect,
    budget: Budget,
    program: Arc<dyn Fn(String) -> Op<S, String> + Send + Sync>,
}

impl<S: Send + 'static> SubAgent<S> {
    /// Offers `agent` under `name`. It leaves steering to its caller. If all its tools are
    /// read-only, so is it, and several calls in one reply run in parallel.
    pub fn new(name: &str, description: &str, budget: Budget, agent: Agent<S>) -> Self {
        let tools = agent.tools.iter().map(|tool| tool.policy().effect);
        let mut effects = tools.chain(agent.subagents.iter().map(|sub| sub.effect));
        let only_reads = effects.all(|effect| effect == Effect::ReadOnly);
        drop(effects);
        let agent = Agent { steered: false, ..agent };
        let subagent = Self::from_fn(name, description, budget, move |task| agent.run(task));
        if only_reads { Self { effect: Effect::ReadOnly, ..subagent } } else { subagent }
    }

    /// Offers any program from a task to an answer. Its calls run in order.
    pub fn from_fn(
        name: &str,
        description: &str,
        budget: Budget,
        program: impl Fn(String) -> Op<S, String> + Send + Sync + 'static,
    ) -> Self {
        let task = json!({ "type": "string", "description": "The whole task, with its context." });
        let parameters =
            json!({ "type": "object", "properties": { "task": task }, "required": ["task"] });
        let spec = ToolSpec { name: name.into(), description: description.into(), parameters };
        Self { spec, effect: Effect::Unrepeatable, budget, program: Arc::new(program) }
    }

    pub(super) fn call(&self, args: &Value) -> Result<Op<S, Answer>, ToolError> {
        let task = args["task"].as_str();
        let task = task.ok_or_else(|| ToolError::invalid_arguments("`task` must be a string"))?;
        // A `par` of one gives the sub-agent a branch of its own in the trace.
        let run = par([(self.program)(task.to_owned())]).map(|answers| answers.concat());
        Ok(attempt(limit(self.budget, run)).map(|result| match result {
            Ok(Ok(answer)) => Ok(Arc::new(answer.into())),
            Ok(Err(exhausted)) => Err(format!("the sub-agent was stopped: {exhausted}")),
            Err(failure) => Err(format!("the sub-agent failed: {failure}")),
        }))
    }
}

impl<S> Clone for SubAgent<S> {
    fn clone(&self) -> Self {
        Self { spec: self.spec.clone(), program: Arc::clone(&self.program), ..*self }
    }
}
