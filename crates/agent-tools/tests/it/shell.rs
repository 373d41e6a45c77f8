//! A command's input, output and status, with the sandbox and without.

use std::sync::Arc;

use agent_op::Sink;
use agent_tools::{Command, Secrets};
use parking_lot::Mutex;
use serde_json::json;

use crate::fixture::{Fixture, assert_has};

#[tokio::test]
async fn output_comes_in_order_with_how_it_ended() {
    for mut fixture in Fixture::both() {
        fixture.put("sub/f", "here\n");
        fixture.place.workdir = "sub".into();
        for (command, expected) in [
            ("cat f; echo two >&2; echo three >/dev/stdout", "here\ntwo\nthree\n"),
            ("true", "[no output]"),
            ("printf 'a\\xff'; exit 3", "a\u{fffd}\n[exit code 3]"),
            ("kill -TERM $$", "[exit code 143]"),
            ("yes | head -1", "y\n"),
        ] {
            assert_eq!(fixture.call("shell", json!({"command": command})).await.unwrap(), expected);
        }
    }
}

#[tokio::test]
async fn nothing_waits_for_a_person() {
    for fixture in Fixture::both() {
        assert!(fixture.sh("cat").await.success());
        assert_eq!(fixture.sh("read -r line </dev/tty").await.code, Some(1));
        let commit =
            "git init -q; git -c user.name=t -c user.email=t@example.com commit --allow-empty";
        assert_has(&fixture.sh(commit).await.text, "editor");
    }
}

#[tokio::test]
async fn ten_megabytes_keep_their_head_and_tail() {
    for fixture in Fixture::both() {
        let line = "echo first; yes filler | head -c 10000000; echo; echo last";
        let text = fixture.run(Command::new(line).limit(2000)).await.text;
        assert!(text.starts_with("first\nfiller\n") && text.ends_with("\nlast\n"), "{text}");
        assert!(text.len() < 2100);
        assert_has(&text, "filler\n[... 9998");
    }
}

#[tokio::test]
async fn data_goes_in_as_data_and_stdout_can_come_apart() {
    for fixture in Fixture::both() {
        let task = "$(touch oops) '\"\n";
        let command = Command::new(r#"printf %s "$TASK"; wc -c | tr -d ' ' >&2"#).env("TASK", task);
        let output = fixture.run(command.stdin(vec![b'x'; 1 << 20]).separate_stdout()).await;
        assert_eq!((&*output.stdout, &*output.text), (task, "1048576\n"));
        assert!(fixture.run(Command::new("true").stdin(vec![0; 1 << 20])).await.success());

        let too_long = fixture.place.run(Command::new("#".repeat(1 << 22)).approved()).await;
        assert_has(&too_long.unwrap_err().to_string(), "put long text in a file");
    }
}

#[tokio::test]
async fn live_output_is_redacted_too() {
    let mut fixture = Fixture::new();
    fixture.place.secrets = Secrets::default().with(["correct-horse"]);
    let live = Arc::new(Mutex::new(String::new()));
    let sink = Sink::new({
        let live = Arc::clone(&live);
        move |text| live.lock().push_str(text)
    });
    let output =
        fixture.run(Command::new("printf 'a correct'; /bin/echo -horse b").progress(sink)).await;
    assert_eq!(output.text, "a [redacted] b\n");
    assert_eq!(*live.lock(), output.text);
}
