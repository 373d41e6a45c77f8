//! Workspaces are reused, and carry over only what can do no harm.

use super::*;

/// How many times a run's setup ran.
#[track_caller]
fn installs(project: &Project, check: &str, command: &str, status: &str) -> usize {
    let log = project.world.write("log/installs", "");
    let setup =
        format!("mkdir deps && cp package-lock.json deps/version && echo >>{}", log.display());
    let args = ["--setup", &setup, "--allow-write", log.to_str().unwrap()];
    project.code(&runs(command), check).args(&args).run().ends(status);
    fs::read(log).unwrap().len()
}

#[test]
fn setup_runs_again_only_when_its_lock_file_changes() {
    let project = Project::with(&[("package-lock.json", "1")]);
    let check = "cmp package-lock.json deps/version";
    assert_eq!(installs(&project, check, "echo >a", "committed"), 1);
    assert_eq!(installs(&project, check, "echo >b", "committed"), 0);
    assert_eq!(installs(&project, check, "echo 2 >package-lock.json", "committed"), 1);
    project.repo.write("package-lock.json", "3");
    assert_eq!(installs(&project, check, "true", "no_change"), 1);
    assert_eq!(project.repo.git(&["ls-files", "deps"]), "");
    assert_eq!(project.workspaces().len(), 1);
}

#[test]
fn an_edit_to_an_installed_dependency_is_undone_before_the_checks() {
    let project = Project::with(&[("package-lock.json", "1")]);
    let check = "grep -q 2 deps/version";
    assert_eq!(installs(&project, check, "printf 2 >deps/version", "failed"), 2);
}

#[test]
fn a_build_cache_stays_warm_unless_the_agent_wrote_to_it() {
    let project = Project::with(&[(".gitignore", "target\n")]);
    let check = "test -e target/built && echo warm || echo cold; mkdir -p target; touch target/built; false";
    let baseline = |command| {
        let model = runs(command);
        let result = project.code(&model, check).run().ends("failed");
        (
            model.requests()[0].mentions("fails:\nwarm"),
            result.to_string().contains("failed:\\nwarm"),
        )
    };
    assert_eq!(baseline("true"), (false, true));
    assert_eq!(baseline("true"), (true, true));
    assert_eq!(baseline("touch target/planted"), (true, false));
}

#[test]
fn nothing_that_an_earlier_run_left_is_there_for_the_next() {
    let project = Project::with(&[(".gitignore", "*.local\nbuild/\n"), ("src/kept", "")]);
    let mess = "touch a.local new; mkdir -p build/x src/.git node_modules; mkfifo pipe; \
                git commit -qam Mine; chmod 000 build/x; chmod 555 src; echo >test.sh";
    project.run_checked("false", mess, "failed");

    let model = runs(
        "find . -path ./.git -prune -o -print | sort; git log --format=%s; git status --short",
    );
    project.code(&model, "true").run().ends("no_change");
    let expected = ".\n./.gitignore\n./calc.sh\n./src\n./src/kept\n./test.sh\nBegin\n";
    assert_eq!(model.last_request().last(), expected);
    assert_eq!(project.workspaces().len(), 1);
}

#[test]
fn what_builds_and_checks_leave_is_not_committed_even_if_it_is_not_ignored() {
    let project = Project::new();
    let check = "mkdir -p out; date >out/$RANDOM; sh test.sh && date >report.txt";
    let litter = "mkdir -p target/debug node_modules/a pkg/__pycache__; cp /bin/true a.out; \
                  touch target/debug/x node_modules/a/b.js pkg/__pycache__/c.pyc pkg/real.py";
    let result = project.run_checked(check, &format!("{FIX}; {litter}; {check}"), "committed");
    assert_eq!(project.changes(&result), ["M calc.sh", "A pkg/real.py"]);
}

#[test]
fn work_is_committed_even_in_a_folder_that_looks_like_a_builds() {
    let project = Project::new();
    let check = "mkdir -p data; date >data/$RANDOM.log; sh test.sh";
    let work = "mkdir data target; touch data/schema.json target/arm.sh";
    let result = project.run_checked(check, &format!("{FIX}; {work}; {check}"), "committed");
    assert_eq!(project.changes(&result), ["M calc.sh", "A data/schema.json", "A target/arm.sh"]);
}

#[test]
fn a_lock_file_that_setup_rewrites_is_committed_only_with_a_changed_manifest() {
    let project = Project::with(&[("package.json", "{}"), ("package-lock.json", "old")]);
    let changes = |command: &str| {
        let setup = ["--setup", "mkdir deps; date +%N >package-lock.json"];
        project.changes(&project.code(&runs(command), "true").args(&setup).run().ends("committed"))
    };
    assert_eq!(changes("touch deps/changed a"), ["A a"]);
    assert_eq!(changes("echo >>package.json"), ["M package-lock.json", "M package.json"]);
}

#[test]
fn the_users_own_ignore_rules_apply() {
    let project = Project::new();
    project.world.write("home/.config/git/ignore", "*.global\n");
    project.repo.write(".git/info/exclude", "*.local\n");
    let result = project.run(&format!("{FIX}; touch a.global a.local a.kept"), "committed");
    assert_eq!(project.changes(&result), ["A a.kept", "M calc.sh"]);
}

#[test]
fn the_agents_git_shows_the_history_and_its_own_changes_and_outlasts_a_verify() {
    let project = Project::new();
    project.repo.git(&["tag", "v1"]);
    let first =
        shell("echo >>calc.sh; git status --short; git describe --tags; git commit -qam Mine");
    let model = Model::script([
        first,
        says("Done."),
        shell(&format!("git log --format=%s; {FIX}")),
        says(SUMMARY),
    ]);
    project.world.code(&project.repo, &model, CHECK).run().ends("committed");
    assert_eq!(model.requests()[1].last(), " M calc.sh\nv1\n");
    assert_eq!(model.last_request().last(), "Mine\nBegin\n");
    assert_eq!(project.commits(), 2);
}

#[test]
fn commands_see_neither_the_checkout_nor_other_runs() {
    if lacks("sandbox") {
        return;
    }
    let project = Project::with(&[(".gitignore", ".env\n")]);
    project.repo.write(".env", "in the checkout");
    project.run("echo in another run >notes", "failed");
    let (checkout, data) = (project.repo.path.display(), project.world.path("data"));
    let look = format!(
        "cat {checkout}/.env {checkout}/.git/config; ls {}; git cat-file --batch-all-objects --batch",
        data.display()
    );
    let model = runs(&look);
    project.code(&model, "true").run().ends("no_change");
    let seen = model.last_request().last().to_owned();
    assert_has(&seen, "2 + 3 is not 5");
    for private in ["in the checkout", "[core]", "in another run", "runs\n"] {
        assert!(!seen.contains(private), "{seen}");
    }
}
