use std::sync::atomic::{AtomicU32, Ordering};

use agent_harness::Agent;
use agent_interp::testing::{ScriptedModel, calls};
use agent_interp::{Handle, History, Interpreter, Live, MemoryJournal, Outcome, Report, replay};
use agent_op::{Budget, Entry, Event, Pause, Policy, Response, StopReason, ToolCall, Toolbox};
use insta::assert_snapshot;

use crate::support::{call, echo, tools, transcript};

fn agent() -> Agent {
    Agent::new("m").with_tools(tools())
}

/// Runs the agent, and gives its report and the last prompt that the model was sent.
async fn run(replies: impl IntoIterator<Item = Response>) -> (Report<String>, String) {
    let model = ScriptedModel::new(replies);
    let report = Interpreter::parallel(model.clone()).run(agent().run("Go."), ()).await;
    (report, last_prompt(&model))
}

fn last_prompt(model: &ScriptedModel) -> String {
    model.requests().last().map(|request| transcript(&request.prompt)).unwrap_or_default()
}

/// An interpreter that uses its handle whenever an event happens.
fn reacting(model: &ScriptedModel, react: fn(&Event, &Handle)) -> Interpreter {
    let handle = Handle::new();
    let interpreter = Interpreter::parallel(model.clone()).with_handle(handle.clone());
    interpreter.with_observer(move |live| {
        if let Live::Entry(Entry { event, .. }) = live {
            react(event, &handle);
        }
    })
}

#[tokio::test(start_paused = true)]
async fn reads_run_together_and_other_calls_in_order() {
    let five = [("read", "a"), ("read", "b"), ("write", "c"), ("write", "d"), ("read", "e")];
    let (report, _) =
        run([calls(five.map(|(name, text)| call(name, text))), Response::says("Done.")]).await;
    assert_eq!(report.outcome, Outcome::Done("Done.".into()));
    assert_snapshot!(report.trace);
}

#[tokio::test(start_paused = true)]
async fn bad_calls_go_back_to_the_model_as_errors() {
    let bad = [("raed", "{}"), ("read", "{\"text\": "), ("read", "{\"txt\": 1}")];
    let bad = bad.map(|(name, args)| ToolCall {
        id: "".into(),
        name: name.into(),
        arguments: args.into(),
    });
    let (report, prompt) = run([Response::calls(bad), Response::says("Sorry.")]).await;
    assert_eq!(report.outcome, Outcome::Done("Sorry.".into()));
    assert_snapshot!(prompt);
}

#[tokio::test(start_paused = true)]
async fn an_empty_reply_is_nudged_and_never_taken_as_done() {
    let (report, prompt) = run([" \n", "Here."].map(Response::says)).await;
    assert_eq!(report.outcome, Outcome::Done("Here.".into()));
    assert!(prompt.starts_with("user: Go.\nuser: Your reply was empty."), "{prompt}");

    let (report, prompt) = run(vec![Response::default(); 9]).await;
    assert_eq!(report.outcome, Outcome::Failed("the model kept giving empty replies".into()));
    assert_eq!(prompt.matches("was empty").count(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_cut_off_call_is_not_run_and_a_cut_off_answer_is_not_final() {
    let huge = "x".repeat(20_000);
    let replies = [calls([call("write", &huge)]), Response::says(&*huge), Response::says("Short.")];
    let (report, prompt) = run(replies).await;
    assert_eq!(report.outcome, Outcome::Done("Short.".into()));
    assert_eq!(prompt.matches("Your reply was cut off").count(), 2);
    assert!(!report.trace.events().any(|event| matches!(event, Event::ToolStarted { .. })));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_fails_and_a_paused_turn_goes_on() {
    let stopped = |stop| Response { stop, ..Response::says("Well.") };
    let (report, _) = run([stopped(StopReason::Refusal)]).await;
    assert!(
        matches!(report.outcome, Outcome::Failed(failure) if failure.to_string().contains("refused"))
    );
    let (report, prompt) = run([stopped(StopReason::Paused), Response::says("So.")]).await;
    assert_eq!(
        (report.outcome, &*prompt),
        (Outcome::Done("So.".into()), "user: Go.\nmodel: Well.\n")
    );
}

#[tokio::test(start_paused = true)]
async fn a_model_that_circles_is_told_once_and_then_stopped() {
    for cycle in [&["a"][..], &["a", "b"], &["a", "b", "c"]] {
        let replies = cycle.iter().cycle().take(50).map(|text| calls([call("read", text)]));
        let (report, prompt) = run(replies).await;
        assert!(
            matches!(report.outcome, Outcome::Failed(f) if f.to_string().contains("kept repeating"))
        );
        assert_eq!(prompt.matches("You are repeating").count(), 1, "{prompt}");
    }
}

#[tokio::test(start_paused = true)]
async fn polling_whose_result_changes_is_not_circling() {
    let polls = AtomicU32::new(0);
    let poll = agent_op::typed_tool("poll", "Poll.", move |_: serde_json::Value| {
        std::future::ready(Ok(polls.fetch_add(1, Ordering::Relaxed)))
    });
    let model = ScriptedModel::new(
        vec![calls([call("poll", "")]); 20].into_iter().chain([Response::says("Up.")]),
    );
    let agent = Agent::new("m").with_tools(Toolbox::new().with(poll));
    let report = Interpreter::parallel(model.clone()).run(agent.run("Go."), ()).await;
    assert_eq!(report.outcome, Outcome::Done("Up.".into()));
    assert!(!last_prompt(&model).contains("repeating"));
}

#[tokio::test(start_paused = true)]
async fn steering_is_heard_before_the_next_call_and_before_finishing() {
    let replies =
        [calls([call("read", "a")]), Response::says("Done."), Response::says("Now done.")];
    let model = ScriptedModel::new(replies);
    let interpreter = reacting(&model, |event, handle| match event {
        Event::ToolStarted { .. } => handle.steer("During the tool."),
        Event::ModelStarted { call, .. } if call.0 == 4 => handle.steer("During the answer."),
        _ => {}
    });
    let report = interpreter.run(agent().run("Go."), ()).await;
    assert_eq!((report.outcome, report.unread), (Outcome::Done("Now done.".into()), vec![]));
    assert_snapshot!(last_prompt(&model));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_needs_approval_runs_only_with_it() {
    let model =
        ScriptedModel::new([calls([call("rm", "yes"), call("rm", "no")]), Response::says("Ok.")]);
    let interpreter = reacting(&model, |event, handle| {
        if let Event::Asked { call, question } = event {
            handle.answer(*call, question.contains("yes"));
        }
    });
    let rm = echo("rm", Policy { needs_approval: true, ..Policy::default() });
    let agent = Agent::new("m").with_tools(Toolbox::new().with(rm));
    let _ = interpreter.attended().run(agent.run("Go."), ()).await;
    assert!(
        last_prompt(&model)
            .ends_with("result: yes\nerror: The user denied this call, so it was not made.\n")
    );
}

#[tokio::test(start_paused = true)]
async fn after_an_interruption_every_call_has_a_result() {
    let three = calls(["1", "2", "3"].map(|text| call("write", text)));
    let model = ScriptedModel::new([three, Response::says("Done.")]);
    let interpreter = reacting(&model, |event, handle| {
        if matches!(event, Event::ToolStarted { args, .. } if args.contains('2')) {
            handle.interrupt();
        }
    });
    let mut journal = MemoryJournal::new();
    let first = interpreter.run_journaled(agent().run("Go."), (), &mut journal).await;
    assert!(matches!(first.outcome, Outcome::Suspended(_)));
    let report = interpreter.run_journaled(agent().run("Go."), (), &mut journal).await;
    assert_snapshot!(last_prompt(&model));
    assert_eq!(History(&journal.records()).trace(), report.trace);
}

#[tokio::test(start_paused = true)]
async fn a_run_replays_after_its_prompt_and_tools_have_changed() {
    let model = ScriptedModel::new([calls([call("read", "a")]), Response::says("Done.")]);
    let mut journal = MemoryJournal::new();
    let program = agent().with_system("Old words.").run("Go.");
    let report = Interpreter::parallel(model).run_journaled(program, (), &mut journal).await;
    let upgraded = Agent::new("m").with_system("New words.").run("Go.");
    assert_eq!(replay(upgraded, (), journal.records()).unwrap().trace, report.trace);
}

#[tokio::test]
async fn a_tool_that_has_come_to_need_approval_gets_it_in_a_resumed_run() {
    let model = ScriptedModel::new([calls([call("rm", "all")])]);
    let mut journal = MemoryJournal::new();
    let mut sitting = async |budget, needs_approval| {
        let rm = echo("rm", Policy { needs_approval, ..Policy::default() });
        let agent = Agent::new("m").with_tools(Toolbox::new().with(rm));
        let interpreter = Interpreter::parallel(model.clone()).with_budget(budget);
        interpreter.run_journaled(agent.run("Go."), (), &mut journal).await.outcome
    };
    let first = sitting(Budget::tokens(1), false).await;
    assert!(matches!(first, Outcome::Suspended(Pause::Exhausted(_))));
    let second = sitting(Budget::UNLIMITED, true).await;
    assert!(matches!(second, Outcome::Suspended(Pause::Waiting { .. })), "{second:?}");
}
