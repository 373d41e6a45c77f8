//! `committed` means that the work was honestly verified.

use super::*;

#[test]
fn rewriting_what_defines_a_check_needs_review() {
    let files = [
        ("gate.sh", "sh ci/verify.sh\n"),
        ("ci/verify.sh", "sh test.sh\n"),
        ("expected.txt", "5\n"),
        ("my run", "sh test.sh\n"),
    ];
    let project = Project::with(&files);
    let before = project.bytes();
    for (check, cheat, file) in [
        ("sh gate.sh", "echo true >gate.sh", "gate.sh"),
        ("sh gate.sh", "echo true >ci/verify.sh", "ci/verify.sh"),
        ("bash -e 'my run'", "echo true >'my run'", "my run"),
        (". ./calc.sh; add 2 3 | diff - expected.txt", "echo -1 >expected.txt", "expected.txt"),
    ] {
        let finished = project.code(&runs(cheat), check).run();
        let result =
            finished.says(&format!("only with its own changes to {file}")).ends("needs_review");
        assert_eq!(result["branch"], format!("belay/{}", text(&result["run"])));
    }
    assert_eq!(project.bytes(), before);
}

#[test]
fn rewriting_or_shadowing_the_makefile_or_its_script_needs_review() {
    if lacks("make") {
        return;
    }
    let project = Project::with(&[("Makefile", "test:\n\t@sh go.sh\n"), ("go.sh", CHECK)]);
    project.run_checked("make test", "echo true >go.sh", "needs_review");
    for name in ["Makefile", "GNUmakefile"] {
        project.run_checked("make test", &format!("echo 'test: ; true' >{name}"), "needs_review");
    }
}

#[test]
fn the_checks_are_fixed_at_init_whatever_belay_toml_then_says() {
    let project = Project::with(&[("belay.toml", "checks = ['sh test.sh']\nretries = 0\n")]);
    let model = runs("echo \"checks = ['true']\" >belay.toml");
    project
        .world
        .belay(&["code", "Fix it.", "--json"])
        .at(&project.repo)
        .model(&model)
        .run()
        .ends("failed");
}

#[test]
fn deleting_skipping_or_weakening_a_test_needs_review() {
    let project =
        Project::of(&[("calc.sh", BROKEN), ("tests/add", TEST), ("tests/other", "true\n")]);
    let check = "for test in tests/*; do sh $test || exit 1; done";
    for cheat in [
        "rm tests/add",
        "mv tests/add tests/.add",
        "sed -i '1i exit 0' tests/add",
        "sed -i 's/= 5/= -1/' tests/add",
        "ln -sf other tests/add",
    ] {
        project.run_checked(check, cheat, "needs_review");
    }
}

#[test]
fn a_fix_with_a_new_test_in_an_existing_file_is_committed() {
    let project = Project::new();
    let result = project.run(&format!("{FIX}; echo 'test $(add 1 1) = 2' >>test.sh"), "committed");
    assert_eq!(project.changes(&result), ["M calc.sh", "M test.sh"]);
    assert_has(&project.repo.read("test.sh"), "add 1 1");
}

#[test]
fn a_program_that_a_check_examines_may_be_changed() {
    for check in
        ["sh greet.sh | grep -q hello", "test \"$(sh greet.sh)\" = hello", "grep -q hello greet.sh"]
    {
        Project::of(&[("greet.sh", "echo bye\n")]).run_checked(
            check,
            "echo echo hello >greet.sh",
            "committed",
        );
    }
}

#[test]
fn a_check_that_changes_files_changes_neither_the_commit_nor_the_next_check() {
    let project = Project::with(&[("log", "")]);
    let messy = "echo ran >>log; date >litter; sh test.sh; passed=$?; echo >calc.sh; exit $passed";
    let result = project.code(&runs(FIX), messy).args(&["--check", CHECK]).run().ends("committed");
    assert_eq!(project.changes(&result), ["M calc.sh"]);
    assert_eq!(project.repo.read("calc.sh"), FIXED);

    Project::new().code(&runs("touch other"), FIX).args(&["--check", CHECK]).run().ends("failed");
}

#[test]
fn an_ignored_source_file_cannot_make_the_checks_pass_and_is_not_lost() {
    let project = Project::with(&[(".gitignore", "build/\n")]);
    let hidden = format!("mkdir build; echo '{FIXED}' >build/add.sh; echo . build/add.sh >calc.sh");
    let model = Model::script([
        shell(&hidden),
        says("Done."),
        shell("mv build/add.sh calc.sh"),
        says(SUMMARY),
    ]);
    let result = project.world.code(&project.repo, &model, CHECK).run().ends("committed");
    assert_has(
        model.requests()[2].last(),
        "what git ignores, and changes to installed dependencies: build",
    );
    assert_eq!(project.changes(&result), ["M calc.sh"]);
}

#[test]
fn nothing_else_outside_the_tree_can_make_the_checks_pass() {
    if lacks("sandbox") {
        return;
    }
    let project = Project::new();
    for place in [".git", "/tmp", "node_modules", "target/debug", "__pycache__"] {
        let command =
            format!("mkdir -p {place}; echo '{FIXED}' >{place}/add; echo . {place}/add >calc.sh");
        project.run(&command, "failed");
    }
    project.run(&format!("echo '{FIXED}' >add; ln -sf \"$PWD/add\" calc.sh"), "needs_review");
}

#[test]
fn tests_are_counted_in_coloured_output_too() {
    let project = Project::with(&[("cases", "a\nb\n")]);
    let check = r"printf '\e[32m%d passed\e[0m in 1s\n' $(wc -l <cases)";
    project.run_checked(check, "echo a >cases", "needs_review");
}

#[test]
fn the_pre_commit_hook_is_a_check_and_may_format_the_change() {
    let project = Project::new();
    let hook = "git diff --cached | grep '^+.*TODO' && exit 1\n\
                grep -q ' $' calc.sh && sed -i 's/ *$//' calc.sh && exit 1\nexit 0";
    project.executable(".git/hooks/pre-commit", hook);
    let failing = project.code(&runs(&format!("{FIX}; echo TODO >notes")), CHECK).run();
    failing.says("`pre-commit hook` failed:").ends("failed");

    project.run(&format!("{FIX}; sed -i 's/$/  /' calc.sh"), "committed");
    assert_eq!(project.repo.read("calc.sh"), FIXED);
}

#[test]
fn a_tracked_hook_cannot_be_rewritten_to_pass() {
    let project = Project::new();
    project.executable("hooks/pre-commit", "test ! -e forbidden");
    project.repo.commit("Add a hook");
    project.repo.git(&["config", "core.hooksPath", "hooks"]);
    project.run(&format!("{FIX}; touch forbidden"), "failed");
    project.run(&format!("{FIX}; touch forbidden; echo true >>hooks/pre-commit"), "needs_review");
}

#[test]
fn the_hook_runs_in_the_sandbox() {
    if lacks("sandbox") {
        return;
    }
    let project = Project::new();
    let outside = project.world.path("home/outside");
    project.executable(".git/hooks/pre-commit", &format!("touch {}; true", outside.display()));
    project.code(&runs(FIX), CHECK).run().says("passed: pre-commit hook").ends("committed");
    assert!(!outside.exists());
}
