//! What becomes of a run afterwards: resume, fork and apply.

use std::time::Duration;

use super::*;

#[test]
fn a_crashed_run_keeps_its_workspace_and_commits_once_when_resumed() {
    let (project, gate) = (Project::new(), Gate::new());
    let model =
        Model::script([shell(&format!("{FIX}; echo once >>log")), says(SUMMARY).held(&gate)]);
    let running = project.code(&model, CHECK).spawn();
    gate.wait();
    running.crash();
    gate.release();
    let run = project.world.runs().remove(0);

    project.run("touch other", "failed");
    let result = project.world.belay(&["resume", &run, "--json"]).run().ends("committed");
    assert_eq!(project.changes(&result), ["M calc.sh", "A log"]);
    assert_eq!((project.repo.read("log").as_str(), project.commits()), ("once\n", 2));
}

#[test]
fn a_crash_while_the_original_tests_are_in_place_loses_none_of_the_agents() {
    let project = Project::new();
    let waiting = project.world.write("flags/waiting", "");
    let flags = project.world.path("flags").display().to_string();
    // The first time that it passes with the original test, it hangs.
    let hang = format!("test -s {flags}/waiting || {{ echo >{flags}/waiting; sleep 300; }}");
    let check = format!("sh test.sh && {{ grep -q mine test.sh || {hang}; }}");
    let model = runs(&format!("{FIX}; echo '# mine' >>test.sh"));
    let running = project.code(&model, &check).args(&["--allow-write", &flags]).spawn();
    let mut polls = (0..6000).map(|_| std::thread::sleep(Duration::from_millis(20)));
    assert!(polls.any(|()| !fs::read(&waiting).unwrap().is_empty()), "the check never hung");
    running.crash();

    project.world.belay(&["resume", "last", "--json"]).run().ends("committed");
    assert_has(&project.repo.read("test.sh"), "# mine");
}

#[test]
fn a_fork_has_the_files_of_its_checkpoint_in_a_workspace_of_its_own() {
    let project = Project::new();
    let parent = project.run("touch from-parent", "failed");
    let fork = |checkpoint| {
        let model = Model::from_fn(|request| match request.mentions("forked") {
            true => says(SUMMARY),
            false => shell(&format!("{FIX}; echo forked")),
        });
        let fork = project.on("fork", &parent).args(&["--json", "--at", checkpoint, "Go on."]);
        project.changes(&fork.model(&model).run().ends("committed"))
    };
    assert_eq!(fork("verify-1"), ["M calc.sh", "A from-parent"]);
    assert_eq!(fork("init"), ["M calc.sh"]);
}

#[test]
fn apply_brings_all_of_a_diff_or_none_and_leaves_the_index_alone() {
    let project = Project::with(&[("gone", "1\n"), ("last", "1\n")]);
    let result = project.run_checked(
        "false",
        &format!("{FIX}; rm gone; printf '\\0' >binary; echo 2 >last"),
        "failed",
    );
    project.repo.write("last", "mine\n");
    let before = project.bytes();
    let refused = project.on("apply", &result).run().says("last has changed in the same place");
    assert_ne!(refused.code, Some(0));
    assert_eq!(project.bytes(), before);

    project.repo.write("last", "1\n");
    for _ in 0..2 {
        project.on("apply", &result).run().exits(0);
        let status = project.repo.git(&["status", "--porcelain"]);
        assert_eq!(status, " M calc.sh\n D gone\n M last\n?? binary");
    }
}
