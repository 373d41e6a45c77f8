//! Tasks, steering and commands.

use agent_op::{Event, Steering};
use insta::assert_snapshot;
use serde_json::json;

use crate::fixture::{ANN, BOB, Fixture, GROUP, eventually, run_of};

#[test]
fn a_task_has_one_status_message_and_ends_in_a_report() {
    let f = Fixture::new();
    f.puppet.result.lock().1 = "-granny\n+reef\n".to_owned();
    f.puppet.hold("here");
    let _bot = f.start();
    f.telegram.say(ANN, "spend\nwait here\nverify no\nverify ok");
    let status = f.telegram.wait_for(ANN, "$1.00");
    assert!(status.text.starts_with("⏳ Running: work"), "{status:?}");
    f.puppet.release("here");
    f.report(ANN, "Committed");
    assert_eq!(f.telegram.chat(ANN)[0].id, status.id);
    assert_snapshot!(f.transcript(ANN));
    assert_eq!(f.telegram.refusals(), [""; 0]);
}

/// Waits until the run has recorded some steering.
fn wait_for_steering(f: &Fixture) {
    let run = f.store.find("last").expect("a run");
    let steered = |event: &Event| matches!(event, Event::Steered(Steering::Message(_)));
    let records = || f.store.records(&run).expect("records");
    eventually("steering", || records().iter().any(|record| record.events().any(steered)));
}

#[test]
fn words_during_a_run_steer_it_or_come_back_unread() {
    for (task, outcome) in [("wait here\nlisten", "Heard left."), ("wait here", "wasn't read")] {
        let f = Fixture::new();
        f.puppet.hold("here");
        let _bot = f.start();
        f.telegram.say(ANN, task);
        f.puppet.wait_at("here");
        f.telegram.say(ANN, "left");
        wait_for_steering(&f);
        f.puppet.release("here");
        assert!(f.telegram.wait_for(ANN, outcome).text.contains("left"));
        assert_eq!(f.runs(), [task]);
    }
}

#[test]
fn runs_over_the_cap_queue_in_order_and_can_be_steered_or_stopped() {
    let f = Fixture::new().one_run_at_a_time();
    f.puppet.hold("here");
    let _bot = f.start();
    f.telegram.say(ANN, "wait here");
    f.telegram.say_with(GROUP, ANN, json!({"text": "/task never"}));
    f.telegram.say(BOB, "listen");
    f.telegram.wait_for(GROUP, "Queued as number 1");
    f.telegram.wait_for(BOB, "Queued as number 2");
    f.telegram.say(BOB, "early");
    f.telegram.say_with(GROUP, BOB, json!({"text": "/stop"}));
    f.telegram.wait_for(GROUP, "Cancelled before it started");
    f.puppet.wait_at("here");
    assert_eq!(f.runs(), ["wait here"]);

    f.telegram.say(ANN, "/STOP");
    f.report(ANN, "Cancelled");
    f.telegram.wait_for(BOB, "Heard early.");
    assert_eq!(f.runs(), ["wait here", "listen"]);
}

#[test]
fn a_task_that_is_stopped_while_it_is_planned_gets_no_run() {
    let f = Fixture::new().one_run_at_a_time();
    f.puppet.hold("plan");
    let _bot = f.start();
    f.telegram.say(ANN, "never");
    f.puppet.wait_at("plan");
    f.telegram.say(ANN, "/stop");
    f.telegram.say(ANN, "next");
    f.telegram.wait_for_acknowledgement();
    f.puppet.release("plan");
    f.report(ANN, "Committed");
    assert_eq!(f.runs(), ["next"]);
}

#[test]
fn failures_are_reported_and_the_chat_goes_on() {
    let f = Fixture::new();
    let _bot = f.start();
    for (task, told) in [
        ("unplannable", "there are no checks"),
        ("panic", "the runner has a bug"),
        ("verify no\nfail frayed", "frayed\n\n✗ cargo test"),
        ("fine", "c0ffee"),
    ] {
        f.telegram.say(ANN, task);
        f.telegram.wait_for(ANN, told);
    }
}

#[test]
fn commands_report_on_their_own_chat() {
    let f = Fixture::new();
    f.puppet.hold("here");
    let _bot = f.start();
    f.telegram.say(BOB, "not Ann's");
    f.telegram.say(ANN, "first");
    let first = run_of(&f.report(ANN, "Committed"));
    for command in ["/repo", "/repo nowhere", "/repo@Fake_Bot anchor", "/stop", "/resume", "/nope"]
    {
        f.telegram.say(ANN, command);
    }
    f.telegram.say_with(ANN, ANN, json!({"caption": "fix this", "photo": []}));
    f.telegram.wait_for(ANN, "only text");
    f.telegram.say(ANN, "wait here");
    f.telegram.wait_for(ANN, "Running: work · ");
    for command in ["/status", "/runs", &format!("/resume {first}"), "/start"] {
        f.telegram.say(ANN, command);
    }
    f.telegram.wait_for(ANN, "/help: ");
    assert_snapshot!(f.transcript(ANN));
    assert_eq!(f.store.list().unwrap()[0].kind, "Anchor");
}

#[test]
fn a_task_reaches_the_run_as_it_was_typed() {
    let f = Fixture::new();
    let _bot = f.start();
    let entities = json!([
        {"type": "bot_command", "offset": 0, "length": 4},
        {"type": "italic", "offset": 14, "length": 4},
        {"type": "text_link", "offset": 22, "length": 4, "url": "https://example.com/7"},
        {"type": "code", "offset": 22, "length": 4},
        {"type": "not_invented_yet", "offset": 0, "length": 1},
    ]);
    f.telegram.say_with(
        ANN,
        ANN,
        json!({"text": "/etc/hosts 😀 init.py this", "entities": entities}),
    );
    f.report(ANN, "Committed");
    assert_eq!(f.runs(), ["/etc/hosts 😀 __init__.py [`this`](https://example.com/7)"]);
}
