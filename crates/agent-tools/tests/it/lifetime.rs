//! Nothing that a command starts outlives it, or its owner.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use agent_op::Sink;
use agent_tools::{Command, Place};
use serde_json::json;
use tokio::sync::Notify;

use crate::fixture::{Fixture, eventually, is_rerun, rerun};

/// Starts children that all hold the pipe `alive` open. On Linux, one leaves its session and parent.
const SPAWN: &str = r#"
    exec 3>alive
    sleep 300 &
    if command -v setsid >/dev/null; then
        (setsid sh -c 'trap "" TERM HUP; sleep 300 & touch left; wait' &)
        until [ -e left ]; do sleep 0.01; done
    fi
    echo so far; touch started
"#;

/// The reading end of `alive`, which tells whether any process still has it open.
struct Witness(File);

impl Witness {
    fn of(fixture: &Fixture) -> Self {
        fixture.fifo("alive");
        Self(
            File::options()
                .read(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(fixture.path("alive"))
                .unwrap(),
        )
    }

    fn sees_life(&mut self) -> bool {
        self.0.read(&mut [0]).is_err()
    }

    async fn sees_start(&mut self, fixture: &Fixture) {
        eventually("the command starts", || fixture.path("started").exists()).await;
        assert!(self.sees_life());
    }
}

#[tokio::test]
async fn a_command_returns_when_its_shell_exits_and_its_children_are_gone() {
    for fixture in Fixture::both() {
        let mut witness = Witness::of(&fixture);
        let output = fixture.sh(SPAWN).await;
        assert_eq!((output.code, &*output.text), (Some(0), "so far\n"));
        assert!(!witness.sees_life());
    }
}

#[tokio::test]
async fn a_timeout_kills_everything_and_keeps_the_output_so_far() {
    for fixture in Fixture::both() {
        let mut witness = Witness::of(&fixture);
        let (tools, args) =
            (fixture.place.tools(), json!({"command": format!("{SPAWN} sleep 300")}));
        // Output is read only once the timer is set.
        let heard = Arc::new(Notify::new());
        let sink = Sink::new({
            let heard = Arc::clone(&heard);
            move |_| heard.notify_one()
        });
        let call = tools.get("shell").unwrap().call(&args, &sink);
        let pass_time = async {
            heard.notified().await;
            witness.sees_start(&fixture).await;
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(121)).await;
            tokio::time::resume();
        };
        let (text, ()) = tokio::join!(call, pass_time);
        assert_eq!(
            text.unwrap(),
            "so far\n[timed out after 120 s and was killed; timeout_secs allows longer]"
        );
        assert!(!witness.sees_life());
    }
}

#[tokio::test]
async fn a_command_that_never_stops_printing_still_times_out() {
    let fixture = Fixture::new();
    let output = fixture.run(Command::new("yes").timeout(Duration::from_millis(200))).await;
    assert!(output.code.is_none() && output.text.len() < 24_100);
}

#[tokio::test]
async fn the_loser_of_a_race_is_dead_once_it_is_dropped() {
    for fixture in Fixture::both() {
        let mut witness = Witness::of(&fixture);
        let line = format!("{SPAWN} sleep 300");
        tokio::select! {
            output = fixture.sh(&line) => panic!("{output:?}"),
            () = witness.sees_start(&fixture) => {}
        }
        assert!(!witness.sees_life());
    }
}

#[tokio::test]
async fn no_command_survives_an_owner_that_is_killed() {
    if is_rerun() {
        let sandbox = std::env::var("SANDBOX").unwrap() == "true";
        let place = Place { writable: true, sandbox, ..Place::new(".") };
        place.run(Command::new(format!("{SPAWN} sleep 300")).approved()).await.unwrap();
        return;
    }
    for fixture in Fixture::both() {
        let mut witness = Witness::of(&fixture);
        let mut owner = rerun();
        owner.current_dir(&fixture.place.root).env("SANDBOX", fixture.place.sandbox.to_string());
        let mut owner = owner.stdout(Stdio::null()).spawn().unwrap();
        witness.sees_start(&fixture).await;
        owner.kill().unwrap();
        owner.wait().unwrap();
        eventually("its commands die", || !witness.sees_life()).await;
    }
}
