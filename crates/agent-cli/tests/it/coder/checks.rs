//! The baseline: which checks stop a run before it spends anything.

use super::*;

#[test]
fn a_check_that_cannot_run_at_all_stops_the_run() {
    let project = Project::new();
    for check in [
        "no-such-tool --all",
        "cd . && no-such-tool",
        "sh tset.sh",
        "bash tset.sh",
        "./tset.sh",
        "./test.sh",
        "if true",
    ] {
        let model = runs(FIX);
        project
            .code(&model, check)
            .run()
            .says(&format!("the check `{check}` can't run"))
            .ends("failed");
        assert_eq!(model.count(), 0);
    }
}

#[test]
fn a_check_of_what_the_task_is_to_make_is_an_ordinary_failure() {
    let make = "echo 'echo hello' >hello.sh; chmod +x hello.sh; echo 'greet() { :; }' >lib.sh";
    for (check, task) in [
        ("grep -q hello hello.sh", "Greet."),
        ("sh test.sh", "Greet."),
        ("test -e hello.sh || { echo 'a_test.go:3: test: not found'; false; }", "Greet."),
        ("bash tests/function", "Greet."),
        ("sh hello.sh | grep -q hello", "Greet."),
        ("./hello.sh", "Write hello.sh."),
    ] {
        let files = [
            ("test.sh", "./hello.sh\n"),
            ("lib.sh", ""),
            ("tests/function", ". ./lib.sh; greet\n"),
        ];
        let (project, model) = (Project::of(&files), runs(make));
        let run = project.world.belay(&["code", task, "--json", "--check", check]);
        run.at(&project.repo).model(&model).run().ends("committed");
    }
}

#[test]
fn a_hook_that_cannot_run_stops_the_run_unless_it_is_turned_off() {
    let project = Project::new();
    project.executable(".git/hooks/pre-commit", "no-such-linter");
    project.code(&runs(FIX), CHECK).run().says("hook = false").ends("failed");
    project.repo.write("belay.toml", "hook = false\n");
    project.run(FIX, "committed");
}

#[test]
fn a_check_that_hangs_is_killed_and_fails() {
    let project = Project::with(&[("belay.toml", "check_timeout = '1s'\n")]);
    project.code(&runs(FIX), "sleep 300").run().says("killed after 1 s").ends("failed");
}
