//! What a model wrote reaches the target only through commit, and only as it was verified.

use std::fs;

use agent_harness::{Assignment, Harness};
use agent_interp::testing::calls;
use serde_json::json;

use super::phases::project;
use super::project::{assert_has, lacks, runs, writes};

#[tokio::test]
async fn neither_the_agent_nor_what_verify_runs_can_touch_the_target_or_the_backup() {
    if lacks("a sandbox") {
        return;
    }
    let project = project(
        r#"tools = ["shell", "write_file", "read_file"]
        init = 'cp target "$BELAY_STATE/backup"'
        verify = 'bash model.sh; cat "$BELAY_STATE/backup"'
        commit = 'cat "$BELAY_STATE/backup" "$BELAY_WORK/result"'"#,
    );
    project.write("target", "private\n");
    let (target, backup) = (project.path("target"), project.home().join("run/0/state/backup"));
    let meddle = format!(
        "cat {target:?}; for f in {target:?} {backup:?} result; do echo $0 >$f; done; true"
    );
    let mut run = project.run([calls([
        ("shell", json!({ "command": format!("cat {backup:?}; {meddle}; echo verified >result") })),
        ("write_file", json!({ "path": "model.sh", "content": meddle })),
        ("write_file", json!({ "path": "../state/backup", "content": "" })),
        ("read_file", json!({ "path": target })),
    ])]);
    let result = run.succeeds().await;
    assert!(result.delivery.note.starts_with("private\nverified\n"), "{result:?}");
    assert_eq!(project.read("target"), "private\n");
    assert!(!run.heard().contains("private"));
    assert_eq!(result.checks[0].output.matches("private").count(), 1, "only the backup is read");
}

#[tokio::test]
async fn a_sandboxed_command_reaches_what_it_is_granted_and_no_more() {
    if lacks("a sandbox") {
        return;
    }
    let project = project(
        r#"verify = { run = 'cat "$BELAY_DIR/rules"; ! cat "$BELAY_DIR/other"', read = ["rules"] }
        commit = { run = 'echo new >out/file; ! echo new >other', sandbox = true, write = ["out"] }"#,
    );
    ["rules", "other", "out/file"].into_iter().for_each(|path| project.write(path, "old\n"));
    project.run([writes("a", "")]).succeeds().await;
    assert_eq!([project.read("out/file"), project.read("other")], ["new\n", "old\n"]);
}

#[tokio::test]
async fn links_pipes_odd_names_and_huge_files_go_back_to_the_model() {
    let project = project(
        r#"tools = ["shell"]
        verify = "true"
        commit = 'cd "$BELAY_WORK"; ls -l tool | cut -c1-10'"#,
    );
    let odd = "ln -s \"$PWD/tool\" link; mkfifo pipe; touch $'a\\nb'; truncate -s 2G huge
        mkdir -p $(printf 'd/%.0s' {1..70})";
    let mut run = project.run([runs(odd), runs("rm -r ./*; touch tool; chmod 4777 tool")]);
    let result = run.succeeds().await;
    for words in ["symbolic link", "a pipe", "\"a\\nb\": its name", "past 1 GiB", "too deeply"] {
        assert_has(&run.heard(), words);
    }
    assert_eq!((result.retries, &*result.delivery.note), (1, "-rwxr-xr-x"));
}

#[tokio::test]
async fn work_that_changes_after_verify_is_not_what_commit_gets() {
    let file = "verify = 'true'\ncommit = { run = 'cp \"$BELAY_WORK/a\" .', approval = true }";
    let project = project(file);
    let mut run = project.run([writes("a", "verified")]);
    run.answer(true).await;
    fs::write(project.home().join("run/0/work/a"), "later").unwrap();
    run.succeeds().await;
    assert_eq!(project.read("a"), "verified");

    let mut run = project.run([writes("a", "second")]);
    run.answer(true).await;
    for saved in fs::read_dir(project.home().join("run/0/saved")).unwrap() {
        fs::write(saved.unwrap().path().join("a"), "later").unwrap();
    }
    assert_has(&run.fails().await, "not what was verified");
    assert_eq!(project.read("a"), "verified");
}

#[tokio::test]
async fn a_check_with_no_sandbox_that_changes_the_work_ends_the_run() {
    let project = project("verify = { run = 'echo >>a', sandbox = false }\ncommit = 'touch done'");
    assert_has(&project.run([writes("a", "")]).fails().await, "must leave $BELAY_WORK as it is");
    assert!(!project.path("done").exists());
}

#[tokio::test]
async fn a_run_id_cannot_lead_out_of_the_home_folder() {
    let project = project("verify = 'true'\ncommit = 'true'");
    project.write("0/file", "kept");
    for run in ["../project", "", ".."] {
        let assignment = Assignment { run: run.into(), ..Assignment::default() };
        assert!(project.harness().init(&assignment).await.is_err());
    }
    assert_eq!(project.read("0/file"), "kept");
}
