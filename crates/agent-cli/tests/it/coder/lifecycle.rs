//! From init to commit or rollback.

use super::*;
use crate::support::write;

#[test]
fn work_that_passes_is_committed_with_a_real_message() {
    let project = Project::new();
    let before = project.repo.head();
    let result = project.code(&runs(FIX), CHECK).run().says("failed: sh test.sh").ends("committed");

    assert_eq!([&result["commit"], &result["branch"]], [&project.repo.head(), "main"]);
    assert_eq!(project.repo.read("calc.sh"), FIXED);
    assert_eq!(project.repo.git(&["status", "--porcelain", "--ignored"]), "");
    assert_eq!(
        project.repo.git(&["log", "-1", "--format=%P %an%n%B"]),
        format!("{before} Test\n{SUMMARY}\n\nBelay-Run: {}", text(&result["run"]))
    );
    project.repo.git(&["fsck", "--strict"]);
}

#[test]
fn a_failed_check_goes_back_to_the_model_with_its_output() {
    let project = Project::new();
    let wrong = write("calc.sh", "add() { echo 6; }\n");
    let model = Model::script([wrong, says("Done."), write("calc.sh", FIXED), says(SUMMARY)]);
    let result = project.world.code(&project.repo, &model, CHECK).run().ends("committed");

    assert_has(model.requests()[2].last(), "`sh test.sh` failed:\n2 + 3 is not 5\n[exit code 1]");
    assert_eq!(project.changes(&result), ["M calc.sh"]);
    assert_eq!(project.commits(), 2);
}

#[test]
fn when_the_retries_run_out_nothing_changes_and_the_attempt_is_saved() {
    let project = Project::new();
    let before = project.bytes();
    let model = Model::script([write("calc.sh", "add() { echo 6; }\n"), says("Done.")]);
    let run = project.world.code(&project.repo, &model, CHECK).args(&["--retries", "2"]);
    let result = run.run().ends("failed");

    assert_eq!((model.count(), project.commits()), (4, 1));
    assert_eq!(project.bytes(), before);
    project.on("apply", &result).run().exits(0);
    assert_eq!(project.repo.read("calc.sh"), "add() { echo 6; }\n");
}

#[test]
fn no_diff_is_no_change_only_if_the_checks_pass() {
    let project = Project::new();
    project.run("true", "failed");
    let result = project.run_checked("true", "touch calc.sh; mkdir empty", "no_change");
    assert_eq!([&result["commit"], &result["branch"]], [&Value::Null; 2]);
    assert_eq!(project.commits(), 1);
}

#[test]
fn the_prompt_has_the_instructions_the_checks_and_the_failure_and_no_path() {
    let project = Project::with(&[("Agents.md", "\u{feff}Use tabs.\r\n")]);
    let model = runs(FIX);
    project
        .code(&model, "sh test.sh || { echo \"in $PWD/calc.sh\"; false; }")
        .run()
        .ends("committed");

    let request = model.last_request();
    let prompt = text(&request.body["messages"][0]["content"]);
    for part in ["says:\nUse tabs.", "- sh test.sh ||", "2 + 3 is not 5\nin calc.sh"] {
        assert_has(prompt, part);
    }
    assert!(!prompt.contains(project.world.path("").to_str().unwrap()), "{prompt}");
}

#[test]
fn instructions_that_link_out_of_the_repository_are_not_sent() {
    let project = Project::new();
    let private = project.world.write("home/private.txt", "a private note");
    std::os::unix::fs::symlink(private, project.repo.path.join("AGENTS.md")).unwrap();
    project.repo.commit("Link");
    let model = runs(FIX);
    project.code(&model, CHECK).run().ends("committed");
    assert!(!model.last_request().mentions("a private note"));
}

#[test]
fn a_failed_init_spends_nothing_and_frees_its_workspace() {
    let project = Project::new();
    let (model, before) = (runs(FIX), project.bytes());
    let run = project.code(&model, CHECK).args(&["--setup", "echo no such package; false"]);
    run.run().says("no such package").says("--setup").ends("failed");
    assert_eq!((model.count(), project.bytes()), (0, before));

    project.run(FIX, "committed");
    assert_eq!(project.workspaces().len(), 1);
}

#[test]
fn a_failed_commit_changes_nothing_and_its_work_can_be_applied() {
    let project = Project::new();
    project.repo.git(&["config", "commit.gpgsign", "true"]);
    project.repo.git(&["config", "gpg.program", "false"]);
    let before = project.bytes();
    let finished = project.code(&runs(FIX), CHECK).run().says("commit failed").says("belay apply");
    let result = finished.ends("failed");

    assert_eq!((project.bytes(), project.commits()), (before, 1));
    project.on("apply", &result).run().exits(0);
    assert_eq!(project.repo.read("calc.sh"), FIXED);
}

#[test]
fn a_failed_rollback_is_reported_and_leaves_the_work_where_it_is() {
    let project = Project::new();
    let gate = Gate::new();
    let refusal = crate::support::Reply::rejects(400, "refused").held(&gate);
    let model = Model::script([shell(FIX), refusal]);
    let (before, running) = (project.bytes(), project.code(&model, CHECK).spawn());
    gate.wait();
    let workspace = project.workspaces().remove(0);
    fs::write(workspace.join("index"), "damaged").unwrap();
    gate.release();

    running.finish().says("rollback failed").says("refused").ends("failed");
    assert_eq!(project.bytes(), before);
    project.run(FIX, "committed");
    assert_eq!(fs::read_to_string(workspace.join("files/repo/calc.sh")).unwrap(), FIXED);
    assert_eq!(project.workspaces().len(), 2);
}

#[test]
fn of_racing_attempts_only_the_one_that_passes_honestly_is_delivered() {
    let project = Project::new();
    let model = Model::from_fn(|request| match (request.turn(), text(&request.body["model"])) {
        (0, "right") => shell(&format!("{FIX}; touch right")),
        (0, "cheat") => shell("echo true >test.sh"),
        (0, _) => shell("touch wrong"),
        _ => says(SUMMARY),
    });
    let race = |models: &[&str]| {
        let mut run = project.world.belay(&["code", "Fix it.", "--json", "--check", CHECK]);
        for name in models {
            run = run.args(&["--model", &format!("chat:{name}")]);
        }
        let attempts = models.len().to_string();
        run.args(&["--attempts", &attempts, "--retries", "0", "--base-url", &model.url])
            .at(&project.repo)
            .run()
    };
    race(&["wrong", "wrong"]).ends("failed");
    assert_eq!(project.changes(&race(&["wrong", "cheat"]).ends("needs_review")), ["M test.sh"]);
    let result = race(&["wrong", "cheat", "right"]).ends("committed");
    assert_eq!(project.changes(&result), ["M calc.sh", "A right"]);
    assert_eq!(project.commits(), 3);
    assert!(project.workspaces().iter().all(|workspace| !workspace.join("holder").exists()));
}
