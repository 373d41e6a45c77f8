//! Where a result goes, and that the user's own work is safe.

use super::*;

#[track_caller]
fn assert_on_its_own_branch(project: &Project, result: &Value) {
    let branch = format!("belay/{}", text(&result["run"]));
    assert_eq!(result["branch"], branch);
    assert_eq!(result["commit"], project.repo.git(&["rev-parse", &branch]));
    assert_eq!(project.repo.read("calc.sh"), BROKEN);
}

#[test]
fn every_kind_of_uncommitted_work_survives_a_destructive_model() {
    let files =
        [(".gitignore", ".env\n"), ("staged", "old\n"), ("unstaged", "old\n"), ("gone", "old\n")];
    let project = Project::with(&files);
    let repo = &project.repo;
    repo.write("staged", "stashed\n");
    repo.git(&["stash"]);
    for name in ["staged", "unstaged", "untracked", ".env"] {
        repo.write(name, format!("my own {name}\n"));
    }
    repo.git(&["add", "staged"]);
    fs::remove_file(repo.path.join("gone")).unwrap();
    let before = project.bytes();

    let wreck = "cat staged unstaged untracked .env gone; git reset --hard; git clean -fdx; \
                 git stash clear; git branch -m other; git config user.name Model";
    let model = runs(&format!("{wreck}; {FIX}"));
    let result = project.code(&model, CHECK).run().ends("committed");

    assert_has(
        model.last_request().last(),
        "my own staged\nmy own unstaged\nmy own untracked\ncat: .env: No such",
    );
    assert_eq!(project.bytes(), before);
    assert_on_its_own_branch(&project, &result);
    assert_eq!(project.changes(&result), ["M calc.sh"]);
    let objects = repo.git(&["cat-file", "--batch-all-objects", "--batch"]);
    assert!(!objects.contains("my own unstaged") && !objects.contains("my own untracked"));
}

#[test]
fn a_file_that_the_user_staged_is_not_in_the_commit() {
    let project = Project::new();
    project.repo.write("a", "mine\n");
    project.repo.git(&["add", "a"]);
    assert_eq!(project.changes(&project.run(FIX, "committed")), ["M calc.sh"]);
    assert_eq!(project.repo.git(&["status", "--porcelain"]), "A  a");
}

#[test]
fn a_file_that_both_changed_is_committed_with_the_agents_lines_alone() {
    let spaced = format!("{BROKEN}\n\n\n# end\n");
    let project = Project::of(&[("calc.sh", &spaced), ("test.sh", TEST)]);
    project.repo.write("calc.sh", spaced.replace("end", "my own end"));
    let result = project.run(FIX, "committed");

    let committed = project.repo.git(&["show", &format!("{}:calc.sh", text(&result["commit"]))]);
    assert_eq!(committed, format!("{FIXED}\n\n\n# end"));
    assert!(!project.repo.git(&["cat-file", "--batch-all-objects", "--batch"]).contains("my own"));
    project.on("apply", &result).run().exits(0);
    assert_eq!(project.repo.read("calc.sh"), format!("{FIXED}\n\n\n# my own end\n"));
}

#[test]
fn a_change_that_builds_on_uncommitted_work_gets_no_branch() {
    let project = Project::of(&[("test.sh", TEST)]);
    project.repo.write("calc.sh", BROKEN);
    let before = project.bytes();
    let result = project.code(&runs(FIX), CHECK).run().says("belay apply").ends("needs_review");

    assert_eq!([&result["commit"], &result["branch"]], [&Value::Null; 2]);
    assert_eq!((project.bytes(), project.commits()), (before, 1));
    project.on("apply", &result).run().exits(0);
    assert_eq!(project.repo.read("calc.sh"), FIXED);
}

#[test]
fn a_checkout_that_moved_meanwhile_is_left_alone() {
    let moves: [fn(&Repo); 3] = [
        |repo| repo.commit("Meanwhile"),
        |repo| repo.write("test.sh", "exit 1\n"),
        |repo| _ = repo.git(&["switch", "--create", "other"]),
    ];
    for change in moves {
        let (project, mut before) = (Project::new(), BTreeMap::new());
        let result = project.run_while(FIX, "committed", || {
            change(&project.repo);
            before = project.bytes();
        });
        assert_on_its_own_branch(&project, &result);
        assert_eq!(project.bytes(), before);
    }
}

#[test]
fn two_tasks_at_once_have_their_own_workspaces_and_both_results_survive() {
    let (project, mut second) = (Project::new(), Value::Null);
    let first = project.run_while(&format!("{FIX}; touch first"), "committed", || {
        second = project.run(&format!("{FIX}; touch second"), "committed");
    });
    assert_eq!(project.changes(&first), ["M calc.sh", "A first"]);
    assert_eq!(project.changes(&second), ["M calc.sh", "A second"]);
    assert_eq!((project.commits(), project.workspaces().len()), (3, 2));
}

#[test]
fn an_ignored_file_is_not_overwritten_by_a_commit_that_begins_to_track_it() {
    let project = Project::with(&[(".gitignore", ".env\n")]);
    project.repo.write(".env", "mine\n");
    let before = project.bytes();
    let result = project.run(&format!("{FIX}; rm .gitignore; echo theirs >.env"), "committed");

    assert_on_its_own_branch(&project, &result);
    project.on("apply", &result).run().says(".env is in the way");
    assert_eq!(project.bytes(), before);
}

#[test]
fn a_folder_that_cannot_be_written_stops_the_fast_forward_before_it_begins() {
    if rustix::process::geteuid().is_root() {
        return;
    }
    let project = Project::with(&[("locked/file", "old\n")]);
    let set_mode = |mode| {
        fs::set_permissions(project.repo.path.join("locked"), fs::Permissions::from_mode(mode))
    };
    set_mode(0o555).unwrap();
    let before = project.bytes();
    let result = project.run(&format!("{FIX}; echo new >locked/file"), "committed");
    assert_on_its_own_branch(&project, &result);
    project.on("apply", &result).run().says("can't be written");
    assert_eq!(project.bytes(), before);
    set_mode(0o755).unwrap();
}

#[test]
fn a_branch_named_belay_leaves_room_for_the_result() {
    let project = Project::new();
    project.repo.git(&["branch", "belay"]);
    project.repo.write("untracked", "");
    let result = project.run(FIX, "committed");
    assert_eq!(result["branch"], format!("belay-{}", text(&result["run"])));
}

#[test]
fn modes_links_renames_and_odd_names_are_committed_as_they_are() {
    let project = Project::with(&[("was-file", "1\n"), ("was-folder/a", "2\n"), ("tool", "3\n")]);
    let command = "chmod +x tool; ln -s calc.sh link; rm -r was-*; mkdir was-file; \
                   touch -- was-file/b was-folder ':odd' '-x y' '*'; git init -q inner; touch inner/c";
    project.run(&format!("{FIX}; {command}"), "committed");
    let listed = project.repo.git(&["ls-files", "--format=%(objectmode) %(path)"]);
    let expected = "100644 *\n100644 -x y\n100644 :odd\n100644 calc.sh\n100644 inner/c\n120000 link\n\
                    100644 test.sh\n100755 tool\n100644 was-file/b\n100644 was-folder";
    assert_eq!(listed, expected);
    assert_eq!(project.repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn belays_own_git_runs_no_hook_and_no_setting_of_the_agents() {
    let project = Project::new();
    let ran = project.world.path("ran");
    let touch = format!("touch {}", ran.display());
    for hook in ["post-merge", "reference-transaction", "post-index-change", "commit-msg"] {
        project.executable(&format!(".git/hooks/{hook}"), &touch);
    }
    let command = format!(
        "{FIX}; echo '* filter=mine' >.gitattributes; git config core.fsmonitor '{touch}'; \
         git config filter.mine.clean '{touch}; cat'"
    );
    project.run(&command, "committed");
    assert!(!ran.exists());
}

#[test]
fn variables_that_point_git_elsewhere_are_not_obeyed() {
    let project = Project::new();
    let other = project.world.repo_at("other", &[("a", "a")]);
    let before = other.state();
    let model = runs(FIX);
    let run = project.code(&model, CHECK).env("GIT_DIR", other.path.join(".git"));
    let run =
        run.env("GIT_WORK_TREE", &other.path).env("GIT_INDEX_FILE", other.path.join(".git/index"));
    run.run().ends("committed");
    assert_eq!((project.repo.read("calc.sh"), other.state()), (FIXED.to_owned(), before));
}

#[test]
fn a_commit_is_signed_if_the_user_signs_theirs() {
    if lacks("ssh-keygen") {
        return;
    }
    let project = Project::new();
    let key = project.world.path("key");
    let mut keygen = std::process::Command::new("ssh-keygen");
    let made = keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key).output().unwrap();
    if String::from_utf8_lossy(&made.stderr).contains("No user exists") {
        return println!("skipped: ssh-keygen refuses a user who has no account");
    }
    let settings = [
        ("commit.gpgsign", "yes"),
        ("gpg.format", "ssh"),
        ("user.signingKey", key.to_str().unwrap()),
    ];
    for (name, value) in settings {
        project.repo.git(&["config", name, value]);
    }
    project.run(FIX, "committed");
    assert_has(&project.repo.git(&["cat-file", "commit", "HEAD"]), "BEGIN SSH SIGNATURE");
}
