//! The fake refuses what Telegram refuses. Otherwise the other tests would show nothing.

use std::time::Duration;

use agent_telegram::testing::FakeTelegram;
use serde_json::{Value, json};

async fn call(telegram: &FakeTelegram, method: &str, parameters: Value) -> Value {
    let client = reqwest::Client::builder().no_proxy().build().expect("a client");
    let url = format!("{}/bot{}/{method}", telegram.url(), FakeTelegram::TOKEN);
    client.post(url).json(&parameters).send().await.expect("an answer").json().await.expect("JSON")
}

#[tokio::test]
async fn updates_stay_until_acknowledged_and_only_one_poll_waits() {
    let telegram = FakeTelegram::start().unwrap();
    telegram.say(1, "one");
    telegram.say(1, "two");
    for (offset, left) in [(0, 2), (0, 2), (2, 1), (0, 1), (3, 0)] {
        let answer = call(&telegram, "getUpdates", json!({"offset": offset})).await;
        assert_eq!(answer["result"].as_array().unwrap().len(), left);
    }
    let poll = || call(&telegram, "getUpdates", json!({"timeout": 50}));
    let displaced = tokio::select! { answer = poll() => answer, answer = poll() => answer };
    assert_eq!(displaced["error_code"], 409);
}

#[tokio::test]
async fn bad_messages_are_refused() {
    let telegram = FakeTelegram::start().unwrap();
    telegram.say(1, "hello");
    let button = json!({"text": "Go", "callback_data": "é".repeat(33)});
    let half_an_emoji = json!([{"type": "bold", "offset": 0, "length": 1}]);
    for (mut message, why) in [
        (json!({"text": " \n"}), "empty"),
        (json!({"text": "😀".repeat(2049)}), "too long"),
        (json!({"text": "1 < 2", "parse_mode": "HTML"}), "can't parse entities"),
        (json!({"text": "Done.", "parse_mode": "MarkdownV2"}), "can't parse entities"),
        (json!({"text": "😀", "entities": half_an_emoji}), "can't parse entities"),
        (json!({"text": "a", "reply_markup": {"inline_keyboard": [[button]]}}), "BUTTON_DATA"),
    ] {
        message["chat_id"] = 1.into();
        let answer = call(&telegram, "sendMessage", message).await;
        assert!(answer["description"].as_str().unwrap().contains(why), "{answer}");
    }
    telegram.limit_pace(Duration::from_secs(3600));
    let send = || call(&telegram, "sendMessage", json!({"chat_id": 1, "text": " a\tb\r\n"}));
    assert_eq!(send().await["result"]["text"], "a b");
    assert_eq!(send().await["error_code"], 429);
}
