//! Which commands run when something goes wrong, and what rollback is told.

use std::time::Duration;

use agent_interp::Outcome;

use super::phases::project;
use super::project::{Project, assert_has, writes};

/// Commit and rollback leave a line each in `log`.
fn logging(rest: &str, commit: &str) -> Project {
    project(&format!(
        r#"{rest}
        verify = "test -e good"
        rollback = 'echo "rollback $BELAY_COMMIT [$(ls "$BELAY_WORK")]" >>log'
        [commit]
        {commit}"#
    ))
}

#[tokio::test]
async fn rollback_is_never_given_work_that_was_not_verified() {
    let project = logging("retries = 0", "run = 'echo commit >>log'");
    project.run([writes("bad", "text\n")]).fails().await;
    assert_eq!(project.read("log"), "rollback not_started []\n");
    let diff = agent_harness::recipe::RecipeHarness::diff(&project.home(), "run", 0).unwrap();
    assert_eq!(diff, "diff --git a/bad b/bad\n--- /dev/null\n+++ b/bad\n@@ -0,0 +1 @@\n+text\n");
}

#[tokio::test]
async fn a_denied_commit_never_starts() {
    let project = logging("", "run = 'echo commit >>log'\napproval = true");
    let mut run = project.run([writes("good", "")]);
    run.answer(false).await;
    assert_has(&run.fails().await, "denied");
    assert_eq!(project.read("log"), "rollback not_started []\n");
}

#[tokio::test]
async fn a_commit_that_fails_is_rolled_back() {
    let project = logging("", "run = 'echo commit >>log; echo no room; exit 3'");
    assert_has(&project.run([writes("good", "")]).fails().await, "exited with 3:\nno room");
    assert_eq!(project.read("log"), "commit\nrollback failed [good]\n");
}

#[tokio::test]
async fn a_commit_that_is_killed_or_times_out_is_rolled_back_only_on_request() {
    let killed = ("run = 'kill -9 $$'", true, "rollback unknown [good]\n");
    let hung = ("run = 'sleep 600'\ntimeout_secs = 1", false, "");
    for (commit, approved, log) in [killed, hung] {
        let project = logging("", commit);
        project.write("log", "");
        let mut run = project.run([writes("good", "")]);
        assert_has(&run.answer(approved).await, "outcome is unknown");
        assert_eq!(project.read("log"), "");
        assert_has(&run.fails().await, "outcome is unknown");
        assert_eq!(project.read("log"), log);
    }
}

#[tokio::test]
async fn a_crash_during_commit_is_neither_repeated_nor_rolled_back_unasked() {
    let project = logging("", "run = 'echo commit >>log; touch begun; sleep 600'");
    let mut run = project.run([writes("good", "")]);
    let begun = async {
        while !project.path("begun").exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        outcome = run.go() => panic!("{outcome:?}"),
        () = begun => {}
    }
    assert!(matches!(run.go().await, Outcome::Suspended(_)));
    assert_has(&run.answer(true).await, "outcome is unknown");
    assert_eq!(project.read("log"), "commit\n");
    run.fails().await;
    assert_eq!(project.read("log"), "commit\nrollback unknown [good]\n");
}

#[tokio::test]
async fn an_init_that_fails_ends_the_run_before_any_model_call() {
    let project = logging("init = 'echo out; echo err >&2; false'", "run = 'true'");
    let mut run = project.run([]);
    assert_has(&run.fails().await, "exited with 1:\nout\nerr");
    assert!(run.model.requests().is_empty() && !project.path("log").exists());
}

#[tokio::test]
async fn an_init_whose_result_is_refused_is_undone() {
    let too_long = ("init = 'seq 1000000'", "more than 100000 bytes");
    let linked = (r#"init = 'ln -s "$PWD" "$BELAY_WORK/target"'"#, "symbolic link");
    for (init, words) in [too_long, linked] {
        let project = logging(init, "run = 'true'");
        assert_has(&project.run([]).fails().await, words);
        assert_eq!(project.read("log"), "rollback not_started []\n");
    }
}
