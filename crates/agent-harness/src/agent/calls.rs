//! Answering the tool calls of one reply. Every call gets a result, whatever goes wrong with it.

use std::sync::Arc;

use agent_op::{
    Cx, Effect, Event, Failure, Op, Policy, Sink, Tool, ToolCall, ToolError, ToolErrorKind,
    ToolRequest, ToolResult, ToolSpec, ask, attempt, call_tool, emit, par, pure,
};
use async_trait::async_trait;
use serde_json::Value;

use super::Agent;
use super::brief::Brief;

/// Runs neighbouring read-only calls together, and every other call alone, in order.
pub(super) async fn answer<S: Send + 'static>(
    cx: &mut Cx<S>,
    agent: &Agent<S>,
    brief: &Arc<Brief>,
    calls: &[ToolCall],
) -> Vec<ToolResult> {
    let only_reads = |call: &ToolCall| {
        let policy = brief.policy(&call.name);
        policy.is_some_and(|policy| policy.effect == Effect::ReadOnly && !policy.needs_approval)
    };
    let mut results = Vec::with_capacity(calls.len());
    for group in calls.chunk_by(|a, b| only_reads(a) && only_reads(b)) {
        match group {
            [call] => results.push(cx.run(answer_one(agent, brief, call)).await),
            _ => {
                let ops: Vec<_> = group.iter().map(|call| answer_one(agent, brief, call)).collect();
                results.extend(cx.run(par(ops)).await);
            }
        }
    }
    results
}

fn answer_one<S: Send + 'static>(
    agent: &Agent<S>,
    brief: &Arc<Brief>,
    call: &ToolCall,
) -> Op<S, ToolResult> {
    let outcome = prepare(agent, brief, call).unwrap_or_else(|error| {
        let note = format!("the model's call of {} was not made: {error}", call.name);
        emit(Event::Note(note)).map(|()| Err(error.message))
    });
    let call_id = Arc::clone(&call.id);
    outcome.map(|outcome| match outcome {
        Ok(content) => ToolResult { call_id, content, is_error: false },
        Err(message) => ToolResult { call_id, content: Arc::new(message.into()), is_error: true },
    })
}

/// What the model is told: a result, or an error's text.
pub(super) type Answer = Result<Arc<Value>, String>;

fn prepare<S: Send + 'static>(
    agent: &Agent<S>,
    brief: &Arc<Brief>,
    call: &ToolCall,
) -> Result<Op<S, Answer>, ToolError> {
    let policy = brief.policy(&call.name);
    let policy = policy.ok_or_else(|| ToolError::unknown_tool(&call.name, brief.tool_names()))?;
    let args: Value =
        serde_json::from_str(&call.arguments).map_err(ToolError::invalid_arguments)?;
    if let Some(subagent) = agent.subagents.iter().find(|sub| sub.spec.name == call.name) {
        return subagent.call(&args);
    }

    let request = ToolRequest {
        handler: agent.tools.get(&call.name).cloned(),
        asked_as: Some(call.clone()),
        ..ToolRequest::new(Arc::clone(&call.name), args)
    };
    let brief = Arc::clone(brief);
    if policy.needs_approval {
        return Ok(if_approved(request, &brief));
    }
    let handler = request.handler.clone().map(Unapproved::if_it_needs_approval);
    Ok(attempt(call_tool(ToolRequest { handler, ..request.clone() })).and_then(move |result| {
        match result {
            Err(Failure::Tool { error, .. }) if error.kind == ToolErrorKind::NeedsApproval => {
                if_approved(request, &brief)
            }
            result => pure(result.map_err(explain)),
        }
    }))
}

fn if_approved<S: Send + 'static>(request: ToolRequest, brief: &Brief) -> Op<S, Answer> {
    let arguments = request.asked_as.as_ref().map_or("", |call| &call.arguments);
    let question = format!("Run {} {arguments}?", request.name);
    let handler = request.handler.map(|tool| tool.once_approved().unwrap_or(tool));
    let run = attempt(call_tool(ToolRequest { handler, ..request }));
    let denied = brief.wording.denied.clone();
    ask(question).and_then(|approved| match approved {
        true => run.map(|result| result.map_err(explain)),
        false => pure(Err(denied)),
    })
}

/// A tool that has come to need approval since the run pinned its brief. Its refusal is journaled,
/// so the calls that it made before still replay.
struct Unapproved(Arc<dyn Tool>);

impl Unapproved {
    fn if_it_needs_approval(tool: Arc<dyn Tool>) -> Arc<dyn Tool> {
        if tool.policy().needs_approval { Arc::new(Self(tool)) } else { tool }
    }
}

#[async_trait]
impl Tool for Unapproved {
    fn spec(&self) -> &ToolSpec {
        self.0.spec()
    }

    fn policy(&self) -> Policy {
        self.0.policy()
    }

    async fn call(&self, _: &Value, _: &Sink) -> Result<Value, ToolError> {
        Err(ToolError::new(ToolErrorKind::NeedsApproval, "it needs approval"))
    }
}

fn explain(failure: Failure) -> String {
    match failure {
        Failure::Tool { error, .. } => error.message,
        other => other.to_string(),
    }
}
