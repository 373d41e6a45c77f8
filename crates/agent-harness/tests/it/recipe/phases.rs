//! What each command is told, and what becomes of its output.

use std::sync::Arc;

use agent_harness::recipe::{Recipe, RecipeHarness};
use agent_harness::{Assignment, Ruling};
use agent_op::Response;
use agent_tools::Place;

use super::project::{Project, assert_has, writes};

pub(super) fn project(rest: &str) -> Project {
    Project::new(&format!("name = 'test'\nsystem_prompt = 'Work.'\n{rest}"))
}

#[tokio::test]
async fn the_context_the_task_and_the_summary_arrive_as_data() {
    let project = Project::new(
        r#"
        name = "test"
        system_prompt = "Know that {{ context }}; keep {{ .Values }} and {{other}}."
        init = 'echo "it is $WHEN {{x}}"; echo aside >&2'
        verify = 'test "$BELAY_CONTEXT" = "it is noon {{x}}"'
        commit = 'printf "%s|%s|%s" "$BELAY_TASK" "$BELAY_SUMMARY" "$BELAY_RUN" >told'
        env.WHEN = "noon"
        "#,
    );
    let awkward = "$(touch made) `touch made` '\"; touch made\n-n";
    let mut run = project.run_of([Response::says(awkward)]);
    run.job.task = awkward.into();
    run.succeeds().await;
    assert_eq!(
        run.system_prompt(),
        "Know that it is noon {{x}}; keep {{ .Values }} and {{other}}."
    );
    assert_eq!(project.read("told"), format!("{awkward}|{awkward}|run"));
    assert!(!project.path("made").exists());
}

#[tokio::test]
async fn text_that_no_variable_can_hold_is_whole_in_a_file() {
    let project = project(
        r#"verify = "true"
        commit = 'cat "$BELAY_TASK_FILE" "$BELAY_SUMMARY_FILE" >whole; echo "${BELAY_TASK: -30}"'"#,
    );
    let mut run = project.run_of([Response::says("a\0b")]);
    run.job.task = "é".repeat(100_000).into();
    assert_has(&run.succeeds().await.delivery.note, "is in $BELAY_TASK_FILE]");
    assert!(project.read("whole") == format!("{}a\0b", run.job.task));
}

#[tokio::test]
async fn a_failure_in_the_middle_of_a_check_fails_it_and_ends_the_checks() {
    for check in ["'''false\ntrue'''", "'false | cat'", "'echo $MISSPELT'", "{ script = 'check' }"]
    {
        let project = project(&format!(
            "retries = 0\nverify = [{check}, {{ run = 'touch \"$BELAY_DIR/later\"', sandbox = false }}]
            commit = 'true'"
        ));
        project.write("check", "false\ntrue\n");
        assert_has(&project.run([writes("a", "")]).fails().await, "exited with 1");
        assert!(!project.path("later").exists());
    }
}

#[tokio::test]
async fn a_check_that_hangs_goes_back_to_the_model() {
    let check = "verify = { run = 'sleep 600', timeout_secs = 1 }";
    let project = project(&format!("retries = 0\n{check}\ncommit = 'true'"));
    assert_has(&project.run([writes("a", "")]).fails().await, "killed at its timeout of 1 s");
}

#[tokio::test]
async fn a_stored_recipe_needs_neither_its_file_nor_its_scripts() {
    let project = project("verify = 'true'\ncommit = { script = 'commit.awk', approval = true }");
    project.write("commit.awk", "\u{feff}#!/usr/bin/awk -f\r\nBEGIN { print \"from awk\" }\r\n");
    let stored = serde_json::to_string(&project.recipe()).unwrap();
    let mut run = project.run([writes("a", "")]);
    run.answer(true).await;

    for file in ["harness.toml", "commit.awk"] {
        std::fs::remove_file(project.path(file)).unwrap();
    }
    let recipe: Recipe = serde_json::from_str(&stored).unwrap();
    run.harness = Arc::new(RecipeHarness::new(recipe, project.home(), Place::new("")));
    assert_eq!(run.succeeds().await.delivery.note, "from awk");
}

#[tokio::test]
async fn the_model_gets_the_listed_tools_and_no_shell_unless_it_is_listed() {
    let by_default = "read_file write_file edit_file search list_files";
    for (line, expected) in [("", by_default), ("tools = ['shell']", "shell"), ("tools = []", "")] {
        let project = project(&format!("{line}\nverify = 'true'\ncommit = 'true'"));
        let mut run = project.run_of([Response::says("Done.")]);
        run.succeeds().await;
        let prompt = &run.model.requests()[0].prompt;
        let names: Vec<_> = prompt.tools().iter().map(|tool| &*tool.name).collect();
        assert_eq!(names.join(" "), expected);
    }
}

#[tokio::test]
async fn an_approval_says_when_it_shows_only_part_of_the_diff() {
    let project = project("verify = 'true'\ncommit = { run = 'true', approval = true }");
    let question = project.run([writes("long", &"line\n".repeat(1000))]).answer(true).await;
    assert_has(&question, "The diff is cut here");
    assert!(question.len() < 3000);
    let whole = RecipeHarness::diff(&project.home(), "run", 0).unwrap();
    assert_eq!(whole.matches("+line\n").count(), 1000);
}

#[tokio::test]
async fn a_rehearsal_verifies_given_files_and_leaves_nothing() {
    let project = project("verify = 'grep good answer'\ncommit = 'touch committed'");
    let assignment = Assignment { run: "trial".into(), ..Assignment::default() };
    for (answer, passes) in [("good", true), ("bad", false)] {
        project.write("mine/answer", answer);
        let (_, verdict) = project
            .harness()
            .rehearse(&project.path("mine"), &assignment, std::future::pending())
            .await
            .unwrap();
        assert_eq!(verdict.ruling == Ruling::Pass, passes);
        assert!(!project.path("committed").exists() && !project.home().join("trial").exists());
    }
}
