use std::sync::atomic::{AtomicUsize, Ordering};

use agent_harness::Agent;
use agent_interp::testing::{ScriptedModel, calls};
use agent_interp::{Handle, Interpreter, Outcome, Report};
use agent_op::{
    Effect, Event, Message, ModelError, ModelErrorKind, Prompt, Response, Toolbox, typed_tool,
};
use serde_json::{Value, json};

use crate::support::transcript;

const WINDOW: u64 = 8192;

struct Scenario {
    turns: usize,
    result_bytes: usize,
    window_is_known: bool,
    can_summarize: bool,
}

impl Scenario {
    /// Gives the report, and the prompts that fitted the window.
    async fn run(self) -> (Report<String>, Vec<Prompt>) {
        let fits = |prompt: &Prompt| prompt.token_bound() / 4 <= WINDOW;
        let turn = AtomicUsize::new(0);
        let model = ScriptedModel::from_fn(move |request| {
            let wants_notes = transcript(&request.prompt).ends_with("what is left.\n");
            if !fits(&request.prompt) {
                return Err(ModelError::new(ModelErrorKind::ContextOverflow, "too long"));
            } else if wants_notes && self.can_summarize {
                return Ok(Response::says("MY NOTES"));
            } else if wants_notes {
                return Err(ModelError::new(ModelErrorKind::InvalidRequest, "no"));
            }
            Ok(match turn.fetch_add(1, Ordering::Relaxed) {
                turn if turn < self.turns => {
                    calls([("dump", json!({ "n": turn })), ("dump", json!({}))])
                }
                _ => Response::says("Done."),
            })
        })
        .with_info(|info| info.context_window = self.window_is_known.then_some(WINDOW));
        let dump = typed_tool("dump", "Print a lot.", move |_: Value| {
            std::future::ready(Ok(format!("HEAD{}TAIL", "é".repeat(self.result_bytes / 2))))
        });
        let agent =
            Agent::new("m").with_tools(Toolbox::new().with(dump.with_policy(Effect::ReadOnly)));
        let handle = Handle::new();
        handle.steer("THE STEERING");
        let interpreter = Interpreter::parallel(model.clone()).with_handle(handle);
        let report = interpreter.run(agent.run("THE TASK"), ()).await;

        assert_eq!(report.outcome, Outcome::Done("Done.".into()));
        let prompts: Vec<_> = model.requests().into_iter().map(|r| r.prompt).filter(fits).collect();
        prompts.iter().for_each(assert_sound);
        (report, prompts)
    }
}

/// The user's words are there once, and every call is followed by its result.
fn assert_sound(prompt: &Prompt) {
    let text = transcript(prompt);
    assert!(text.starts_with("user: THE TASK\nuser: THE STEERING\n"), "{text}");
    assert_eq!(text.matches("THE TASK").count(), 1);
    let mut unanswered = Vec::new();
    for message in prompt.messages() {
        match message {
            Message::Tool(result) => assert_eq!(unanswered.pop(), Some(&result.call_id)),
            _ if !unanswered.is_empty() => panic!("a call has no result in {text}"),
            Message::Assistant(reply) => {
                unanswered.extend(reply.tool_calls.iter().rev().map(|c| &c.id))
            }
            Message::User { .. } => {}
        }
    }
    assert!(unanswered.is_empty());
}

fn count(report: &Report<String>, wanted: fn(&Event) -> bool) -> usize {
    report.trace.events().filter(|event| wanted(event)).count()
}

#[tokio::test]
async fn the_history_is_summarized_before_the_window_fills() {
    let scenario =
        Scenario { turns: 100, result_bytes: 500, window_is_known: true, can_summarize: true };
    let (report, prompts) = scenario.run().await;
    assert_eq!(count(&report, |event| matches!(event, Event::ModelFailed { .. })), 0);
    assert!((4..12).contains(&count(&report, |event| matches!(event, Event::Note(_)))));
    assert_eq!(transcript(prompts.last().unwrap()).matches("MY NOTES").count(), 1);
}

#[tokio::test]
async fn without_a_summary_the_notes_list_what_was_done() {
    let scenario =
        Scenario { turns: 40, result_bytes: 500, window_is_known: true, can_summarize: false };
    let last = transcript(scenario.run().await.1.last().unwrap());
    assert!(last.contains(r#"You called dump {"n":0}"#), "{last}");
}

#[tokio::test]
async fn an_overflow_teaches_the_size_of_an_unknown_window() {
    let scenario =
        Scenario { turns: 100, result_bytes: 500, window_is_known: false, can_summarize: true };
    let (report, _) = scenario.run().await;
    assert_eq!(count(&report, |event| matches!(event, Event::ModelFailed { .. })), 1);
}

#[tokio::test]
async fn a_huge_result_keeps_its_head_and_tail() {
    for window_is_known in [true, false] {
        let scenario =
            Scenario { turns: 2, result_bytes: 10_000_000, window_is_known, can_summarize: false };
        let last = transcript(scenario.run().await.1.last().unwrap());
        assert!(
            last.contains("result: HEAD")
                && last.contains("bytes removed]")
                && last.ends_with("TAIL\n")
        );
    }
}

#[tokio::test]
async fn a_task_that_cannot_fit_fails_with_the_providers_error() {
    let error = ModelError::new(ModelErrorKind::ContextOverflow, "too long");
    let expected = Outcome::Failed(error.clone().into());
    let model = ScriptedModel::from_fn(move |_| Err(error.clone()));
    let report = Interpreter::parallel(model.clone()).run(Agent::new("m").run("Go."), ()).await;
    assert_eq!((report.outcome, model.requests().len()), (expected, 1));
}
