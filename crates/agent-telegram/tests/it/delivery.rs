//! What is said arrives, whatever it holds and whatever Telegram does.

use agent_telegram::Error;
use agent_telegram::testing::{Fault, Sent};
use serde_json::json;

use crate::fixture::{ANN, BOB, Fixture, GROUP};

/// All that follows the status message, for a run with this summary and diff.
fn report_of(summary: &str, diff: &str) -> Vec<Sent> {
    let f = Fixture::new();
    *f.puppet.result.lock() = (summary.to_owned(), diff.to_owned());
    let bot = f.start();
    f.telegram.say(ANN, "tie");
    f.report(ANN, "Committed");
    f.telegram.say(ANN, "/nope");
    f.telegram.wait_for(ANN, "I don't know");
    bot.shut_down();
    assert_eq!(f.telegram.refusals(), [""; 0]);
    let chat = f.telegram.chat(ANN);
    chat[1..chat.len() - 1].to_vec()
}

#[test]
fn markup_stays_text_and_styles_land_after_emoji() {
    let summary = "😀 <b>a & b</i> *c* _d [e](f) `g ```h \\ &amp;";
    let [report] = &report_of(summary, "+😀 <x>")[..] else { panic!("not one message") };
    assert!(report.text.contains(summary));
    assert_eq!(report.styles.last().unwrap(), &("pre".to_owned(), "+😀 <x>".to_owned()));
}

#[test]
fn what_messages_would_change_also_comes_as_a_file() {
    let indented = "    indented\n".repeat(500) + "end";
    for summary in ["a\tb", "a\r\nb", "a\u{202e}b", "\x1b[31mred", &indented, &"😀".repeat(100_000)]
    {
        let sent = report_of(summary, "");
        let file = sent.last().unwrap();
        assert_eq!(file.file.as_deref(), Some("message.txt"));
        assert!(file.text.contains(summary) && sent.len() <= 10);
    }
}

#[test]
fn a_long_diff_or_one_with_tabs_comes_as_a_file() {
    for diff in ["+knot\n".repeat(1000), "+\tknot\n".to_owned()] {
        let [report, file] = &report_of("Done.", &diff)[..] else { panic!("not two messages") };
        assert!(!report.text.contains("+knot") && file.file.as_ref().unwrap().ends_with(".diff"));
        assert_eq!(file.text, diff);
    }
}

#[test]
fn a_flood_wait_is_obeyed() {
    let f = Fixture::new();
    f.telegram.fail("sendMessage", 1, Fault::Flood(1));
    let _bot = f.start();
    f.telegram.say(ANN, "tie");
    f.report(ANN, "Committed");
    assert_eq!(f.telegram.refusals(), [""; 0]);
}

#[test]
fn a_run_outlasts_an_outage_and_its_report_outlasts_a_crash() {
    let f = Fixture::new().one_run_at_a_time();
    f.puppet.hold("here");
    let bot = f.start();
    f.telegram.say(ANN, "wait here");
    f.telegram.say(BOB, "wait next");
    f.telegram.wait_for(BOB, "Queued");
    f.telegram.fail("*", u32::MAX, Fault::Outage);
    f.puppet.release("here");
    f.puppet.wait_at("next");
    drop(bot);
    assert!(!f.transcript(ANN).contains("c0ffee"));

    let _bot = f.start();
    f.telegram.wait_for_calls("getMe", 3);
    f.telegram.recover();
    f.report(ANN, "Committed");
    assert_eq!(f.puppet.visits("here"), 1);
}

#[test]
fn a_lasting_conflict_pauses_the_runs_and_ends_the_bot() {
    let f = Fixture::new();
    f.puppet.hold("here");
    let bot = f.start();
    f.telegram.say(ANN, "wait here");
    f.puppet.wait_at("here");
    f.telegram.fail("getUpdates", u32::MAX, Fault::Conflict);
    f.telegram.say(ANN, "/status");
    assert!(matches!(bot.error(), Error::Conflict(cause) if cause.contains("other getUpdates")));
    f.telegram.wait_for(ANN, "Paused until the bot is back");
}

#[test]
fn a_refused_letter_is_mended_or_skipped() {
    let refused = |code, why: &str| Fault::Refused(code, why.to_owned());
    let f = Fixture::new();
    f.puppet.result.lock().1 = "+\tknot".to_owned();
    f.puppet.hold("here");
    f.telegram.fail("sendMessage", 1, refused(403, "Forbidden: bot was blocked by the user"));
    f.telegram.fail("sendMessage", 1, refused(400, "Bad Request: can't parse entities"));
    f.telegram.fail("sendDocument", 1, refused(413, "Request Entity Too Large"));
    let _bot = f.start();
    f.telegram.say(ANN, "/nope");
    f.telegram.say(ANN, "wait here");
    f.telegram.delete(&f.telegram.wait_for(ANN, "Running: work"));
    f.puppet.release("here");
    f.telegram.wait_for(ANN, "Telegram refused the file");
    assert_eq!(f.transcript(ANN).matches("✅ Committed").count(), 2);
}

#[test]
fn a_report_follows_its_group_to_a_new_id() {
    let f = Fixture::new();
    f.puppet.hold("here");
    let _bot = f.start();
    f.telegram.say_with(GROUP, ANN, json!({"text": "/task wait here"}));
    f.telegram.wait_for(GROUP, "Running: work");
    f.telegram.migrate(GROUP, -200);
    f.puppet.release("here");
    f.report(-200, "Committed");
}

#[test]
fn an_unreadable_update_blocks_no_other() {
    let f = Fixture::new();
    f.telegram.say_with(ANN, ANN, json!({"text": 7}));
    f.telegram.say_with(ANN, ANN, json!({"text": "tie", "entities": null, "new_field": [1]}));
    let _bot = f.start();
    f.report(ANN, "Committed");
    assert_eq!(f.runs(), ["tie"]);
}
