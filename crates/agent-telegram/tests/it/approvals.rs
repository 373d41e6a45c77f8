//! Buttons: approving, denying, and raising a budget.

use std::time::Duration;

use agent_journal::Message;
use insta::assert_snapshot;

use crate::fixture::{ANN, BOB, Fixture, run_of};

#[test]
fn each_button_answers_its_own_question_once() {
    let f = Fixture::new();
    let _bot = f.start();
    f.telegram.say(ANN, "ask Cut?\nask Tie?");
    let first = f.report(ANN, "Approval");
    assert_eq!(f.telegram.press(ANN, &first, "Approve"), "✓ Approved");
    let second = f.telegram.wait_for_message(ANN, "another question", |sent| {
        sent.id > first.id && !sent.buttons.is_empty()
    });
    assert_eq!(f.telegram.press(ANN, &first, "Approve"), "That has been settled already.");
    let mut forged = second.clone();
    forged.chat = BOB;
    assert_eq!(f.telegram.press(BOB, &forged, "Approve"), "That has been settled already.");
    f.telegram.press(ANN, &second, "Deny");
    f.report(ANN, "Committed");
    assert_snapshot!(f.transcript(ANN));
    assert_eq!(f.puppet.visits("drive"), 1);
}

#[test]
fn words_are_no_answer_and_the_bot_says_so() {
    let f = Fixture::new();
    let _bot = f.start();
    f.telegram.say(ANN, "ask Cut?\nlisten");
    let question = f.report(ANN, "Approval");
    f.telegram.say(ANN, "yes");
    f.telegram.wait_for(ANN, "once you approve or deny");
    f.telegram.press(ANN, &question, "Deny");
    f.telegram.wait_for(ANN, "Cut? false. Heard yes.");
}

#[test]
fn a_run_that_gets_no_answer_gives_way_and_goes_on_later() {
    let mut f = Fixture::new().one_run_at_a_time();
    f.config.patience = Duration::ZERO;
    let _bot = f.start();
    f.telegram.say(ANN, "ask Cut?\nlisten");
    f.telegram.say(BOB, "meanwhile");
    f.report(BOB, "Committed");
    f.telegram.say(ANN, "gently");
    f.telegram.wait_for(ANN, "once you approve or deny");
    f.telegram.press(ANN, &f.report(ANN, "Approval"), "Approve");
    f.telegram.wait_for(ANN, "Cut? true. Heard gently.");
    assert_eq!(f.transcript(ANN).matches("Approval needed").count(), 1);
}

#[test]
fn a_waiting_run_can_be_stopped_while_there_is_no_room() {
    let mut f = Fixture::new().one_run_at_a_time();
    f.config.patience = Duration::ZERO;
    f.puppet.hold("here");
    let _bot = f.start();
    f.telegram.say(ANN, "ask Cut?");
    f.telegram.say(BOB, "wait here");
    f.puppet.wait_at("here");
    f.telegram.say(ANN, "/stop");
    f.report(ANN, "Cancelled");
    let question = f.report(ANN, "Approval");
    assert_eq!(f.telegram.press(ANN, &question, "Approve"), "That has been settled already.");
}

#[test]
fn a_question_that_is_answered_elsewhere_does_not_block_the_chat() {
    let mut f = Fixture::new();
    f.config.patience = Duration::ZERO;
    let _bot = f.start();
    f.telegram.say(ANN, "ask Cut?");
    let run = f.store.find(&run_of(&f.telegram.wait_for(ANN, "⏸ Waiting"))).unwrap();
    let call = f.store.questions(&run).unwrap()[0].call;
    f.store.send(&run, &Message::Answer { call, approved: true }).unwrap();
    f.telegram.press(ANN, &f.report(ANN, "Approval"), "Deny");
    f.telegram.wait_for(ANN, "Cut? true.");
}

#[test]
fn a_button_doubles_the_budget_once() {
    let f = Fixture::new();
    let _bot = f.start();
    f.telegram.say(ANN, "spend\nspend\nspend");
    let first = f.report(ANN, "Exhausted");
    assert_eq!(f.telegram.press(ANN, &first, "Raise the budget to $2.00"), "✓ Raised");
    let second = f.telegram.wait_for_message(ANN, "another offer", |sent| {
        sent.id > first.id && !sent.buttons.is_empty()
    });
    assert_eq!(f.telegram.press(ANN, &first, "Raise"), "That has been settled already.");
    f.telegram.press(ANN, &second, "Raise the budget to $4.00");
    assert!(f.report(ANN, "Committed").text.contains("$3.00"));
}

#[test]
fn a_paused_run_waits_for_its_chat_to_be_free_and_is_never_made_again() {
    let f = Fixture::new();
    f.puppet.hold("here");
    let _bot = f.start();
    f.telegram.say(ANN, "spend\nspend");
    let offer = f.report(ANN, "Exhausted");
    f.telegram.say(ANN, "wait here");
    assert!(f.telegram.press(ANN, &offer, "Raise").starts_with("Another run is going on"));
    f.telegram.say(ANN, &format!("/stop {}", run_of(&offer)));
    f.telegram.wait_for(ANN, "Another run is going on");
    f.puppet.release("here");
    f.report(ANN, "Committed");

    f.store.claim(&f.store.find(&run_of(&offer)).unwrap()).unwrap().delete().unwrap();
    f.telegram.say(ANN, "/resume");
    f.report(ANN, "Couldn't go on");
    assert_eq!(f.runs(), ["wait here"]);
}
