use agent_harness::{Agent, SubAgent};
use agent_interp::testing::{ScriptedModel, calls};
use agent_interp::{Handle, Interpreter, Live, Outcome};
use agent_op::{Budget, Entry, Event, Exhausted, Op, Pause, Response};
use serde_json::json;

use crate::support::transcript;

fn delegate(tasks: &[&str]) -> Response {
    calls(tasks.iter().map(|task| ("helper", json!({ "task": task }))))
}

#[tokio::test(start_paused = true)]
async fn each_call_has_its_own_limit_and_steering_stays_with_the_caller() {
    let model = ScriptedModel::from_fn(|request| {
        Ok(match (request.model.as_str(), transcript(&request.prompt).as_str()) {
            ("lead", "user: Go.\n") => delegate(&["Be brief.", "Ramble."]),
            ("lead", _) => Response::says("Done."),
            (_, "user: Be brief.\n") => Response::says("Yes."),
            _ => Response::says("word ".repeat(2000)),
        })
    });
    let handle = Handle::new();
    let interpreter = Interpreter::parallel(model.clone()).with_handle(handle.clone());
    let interpreter = interpreter.with_observer(move |live| {
        if matches!(live, Live::Entry(Entry { event: Event::Said(text), .. }) if &**text == "Ramble.") {
            handle.steer("Hurry.");
        }
    });
    let helper = SubAgent::new("helper", "Helps.", Budget::tokens(1000), Agent::new("small"));
    let report = interpreter.run(Agent::new("lead").with_subagent(helper).run("Go."), ()).await;

    assert_eq!(report.outcome, Outcome::Done("Done.".into()));
    let last = transcript(&model.requests().last().unwrap().prompt);
    let expected = "result: Yes.\nerror: the sub-agent was stopped: the token budget is used up\nuser: Hurry.\n";
    assert!(last.ends_with(expected), "{last}");
}

#[tokio::test(start_paused = true)]
async fn agents_that_keep_starting_agents_share_one_budget() {
    fn recursive(task: String) -> Op<(), String> {
        let helper = SubAgent::from_fn("helper", "Helps.", Budget::UNLIMITED, recursive);
        Agent::new("m").with_subagent(helper).run(task)
    }
    let model = ScriptedModel::from_fn(|_| Ok(delegate(&["left", "right"])));
    let interpreter = Interpreter::parallel(model).with_budget(Budget::tokens(50_000));
    let report = interpreter.run(recursive("Go.".into()), ()).await;
    assert_eq!(report.outcome, Outcome::Suspended(Pause::Exhausted(Exhausted::Tokens)));
    assert!((40_000..=50_000).contains(&report.spend.tokens()));
}
