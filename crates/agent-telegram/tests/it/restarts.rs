//! A restart loses no task, and starts none twice.

use agent_journal::{NewRun, RunId};
use agent_telegram::Error;
use agent_telegram::testing::Fault;

use crate::fixture::{ANN, BOB, Fixture, run_of};

/// Starts the bot again, and checks that the one task ends once.
fn finish(f: &Fixture) {
    let bot = f.start();
    f.report(ANN, "Committed");
    f.telegram.wait_for_acknowledgement();
    bot.shut_down();
    assert_eq!(f.runs().len(), 1);
    let transcript = f.transcript(ANN);
    assert_eq!(transcript.matches("c0ffee").count(), 1, "{transcript}");
    assert!(!transcript.contains("Noted"), "{transcript}");
}

#[test]
fn a_crash_at_any_step_before_the_acknowledgement_makes_one_run() {
    for point in ["plan", "drive", "here", "look up"] {
        let f = Fixture::new();
        f.puppet.hold(point);
        f.telegram.say(ANN, "wait before\nwait here");
        // The first poll works, and the one that would acknowledge it never arrives.
        f.telegram.fail_after("getUpdates", 1, u32::MAX, Fault::Outage);
        let bot = f.start();
        f.puppet.wait_at(point);
        drop(bot);

        f.telegram.recover();
        f.puppet.release(point);
        finish(&f);
        assert_eq!(f.puppet.visits("before"), 1, "{point}");
    }
}

#[test]
fn a_crash_just_after_the_run_is_made_does_not_make_another() {
    let f = Fixture::new();
    f.puppet.hold("plan");
    let bot = f.start();
    f.telegram.say(ANN, "tie");
    let run = run_of(&f.telegram.wait_for(ANN, "starting"));
    drop(bot);

    let run: RunId = serde_json::from_value(run.into()).unwrap();
    f.store.create_as(&run, NewRun::new("rope", "tie")).unwrap();
    finish(&f);
}

#[test]
fn a_shutdown_keeps_the_run_its_status_message_and_the_queue() {
    let f = Fixture::new().one_run_at_a_time();
    f.puppet.hold("here");
    let bot = f.start();
    f.telegram.say(ANN, "wait here");
    f.telegram.say(BOB, "queued");
    f.puppet.wait_at("here");
    f.telegram.wait_for(BOB, "Queued");
    bot.shut_down();
    let status = f.telegram.wait_for(ANN, "Paused until the bot is back");

    f.puppet.release("here");
    let _bot = f.start();
    f.report(BOB, "Committed");
    f.report(ANN, "Committed");
    let chat = f.telegram.chat(ANN);
    assert_eq!((chat.len(), chat[0].id), (2, status.id));
    assert_eq!(f.runs(), ["wait here", "queued"]);
}

#[test]
fn a_button_from_before_a_crash_still_works() {
    let f = Fixture::new();
    let bot = f.start();
    f.telegram.say(ANN, "ask Cut?");
    let question = f.report(ANN, "Approval");
    drop(bot);

    let _bot = f.start();
    f.telegram.press(ANN, &question, "Approve");
    f.telegram.wait_for(ANN, "Cut? true.");
}

#[test]
fn updates_are_taken_when_their_ids_start_again_lower() {
    let f = Fixture::new();
    let _bot = f.start();
    f.telegram.say(ANN, "first");
    f.report(ANN, "Committed");
    f.telegram.restart_update_ids(1);
    f.telegram.say(BOB, "second");
    f.report(BOB, "Committed");
}

#[test]
fn a_second_bot_on_the_same_folder_is_refused() {
    let f = Fixture::new();
    let _bot = f.start();
    f.telegram.wait_for_calls("getUpdates", 1);
    assert!(matches!(f.start().error(), Error::AlreadyRunning(_)));
}
