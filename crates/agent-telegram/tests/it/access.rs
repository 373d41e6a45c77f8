//! Who is obeyed, and where.

use agent_telegram::testing::FakeTelegram;
use agent_telegram::{Error, Token};
use serde_json::json;

use crate::fixture::{ANN, BOB, Fixture, GROUP, STRANGER};

#[test]
fn a_bad_setup_is_refused() {
    let mut f = Fixture::new();
    let good = f.config.clone();
    f.config.allowed.clear();
    assert!(matches!(f.start().error(), Error::NobodyAllowed));
    f.config.allowed.extend([ANN, GROUP]);
    assert!(matches!(f.start().error(), Error::NotAUser(GROUP)));
    f.config = good.clone();
    f.config.api_url = "localhost:8081".to_owned();
    assert!(matches!(f.start().error(), Error::Address(_)));
    f.config = good;
    f.config.token = "4242:revoked".parse().unwrap();
    assert!(matches!(f.start().error(), Error::Unauthorized(_)));
}

#[test]
fn a_token_is_checked_and_never_shown() {
    for malformed in ["", "4242", "4242:", ":abc", "bot4242:abc", "4242:a/b", "4242:a b"] {
        assert!(malformed.parse::<Token>().is_err(), "{malformed}");
    }
    let token: Token = format!(" {}\r\n", FakeTelegram::TOKEN).parse().unwrap();
    assert_eq!(format!("{token:?}"), "Token(4242:[redacted])");

    let f = Fixture::new();
    let _bot = f.start();
    f.telegram.say(ANN, &format!("use {}", FakeTelegram::TOKEN));
    f.report(ANN, "Committed");
    assert_eq!(f.runs(), ["use 4242:[redacted]"]);
}

#[test]
fn strangers_start_steer_stop_and_approve_nothing() {
    let f = Fixture::new();
    let _bot = f.start();
    f.telegram.say(STRANGER, "a task");
    f.telegram.say_with(GROUP, ANN, json!({"text": "/task ask Cut?\nlisten"}));
    let question = f.report(GROUP, "Approval");
    for text in ["/task left", "/stop"] {
        f.telegram.say_with(GROUP, STRANGER, json!({"text": text}));
        f.telegram.say_with(GROUP, ANN, json!({"text": text, "sender_chat": {"id": GROUP}}));
    }
    assert_eq!(f.telegram.press(STRANGER, &question, "Approve"), "");
    assert_eq!(f.telegram.press(BOB, &question, "Deny"), "✗ Denied");
    assert!(f.report(GROUP, "Committed").text.contains("\nDone. Cut? false.\n"));
    assert_eq!(f.runs().len(), 1);
    assert_eq!(f.telegram.chat(STRANGER), []);
}

#[test]
fn in_a_group_only_what_is_addressed_to_the_bot_counts() {
    let f = Fixture::new();
    let _bot = f.start();
    for text in ["lunch?", "/task@other_bot theirs", "/roll", "@other_bot hello"] {
        f.telegram.say_with(GROUP, ANN, json!({"text": text}));
    }
    let reply = json!({"from": {"id": FakeTelegram::BOT}});
    let addressed = [
        json!({"text": "/task@fake_bot 1"}),
        json!({"text": "@fake_bot, 2"}),
        json!({"text": "3", "reply_to_message": reply}),
    ];
    for (topic, mut fields) in (1..).zip(addressed) {
        (fields["message_thread_id"], fields["is_topic_message"]) = (topic.into(), true.into());
        f.telegram.say_with(GROUP, ANN, fields);
        f.telegram.wait_for_message(GROUP, "a report", |sent| {
            sent.topic == Some(topic) && sent.text.contains("c0ffee")
        });
    }
    assert_eq!(f.runs(), ["1", "2", "3"]);
    assert!(f.telegram.chat(GROUP).iter().all(|sent| sent.topic.is_some()));
    assert_eq!(f.telegram.refusals(), [""; 0]);
}

#[test]
fn a_restart_does_not_resume_the_task_of_a_user_who_was_removed() {
    let mut f = Fixture::new().one_run_at_a_time();
    f.puppet.hold("here");
    let bot = f.start();
    f.telegram.say(BOB, "wait here");
    f.puppet.wait_at("here");
    drop(bot);

    f.config.allowed.remove(&BOB);
    let _bot = f.start();
    f.telegram.say(ANN, "next");
    f.report(ANN, "Committed");
    assert_eq!(f.puppet.visits("here"), 1);
}
