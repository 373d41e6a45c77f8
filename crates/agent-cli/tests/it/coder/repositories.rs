//! Repositories as people really have them.

use super::*;

#[test]
fn a_start_in_a_subfolder_works_there_and_commits_from_the_root() {
    let files = [
        ("AGENTS.md", "From the root."),
        ("a/b/AGENTS.md", "From within."),
        ("a/b/calc.sh", BROKEN),
        ("a/b/test.sh", TEST),
    ];
    let project = Project::of(&files);
    let model = runs(&format!("{FIX}; touch ../../top"));
    let result = project.code(&model, CHECK).args(&["-C", "a/b"]).run().ends("committed");
    assert_eq!(project.changes(&result), ["M a/b/calc.sh", "A top"]);
    assert!(model.last_request().mentions("From the root.\n\nFrom within."));
}

#[test]
fn a_detached_head_stays_where_it_is() {
    let project = Project::new();
    project.repo.git(&["switch", "--detach"]);
    let before = project.bytes();
    assert_eq!(project.changes(&project.run(FIX, "committed")), ["M calc.sh"]);
    assert_eq!((project.bytes(), project.commits()), (before, 2));
}

#[test]
fn an_unborn_branch_gets_its_first_commit() {
    let project = Project::of(&[]);
    project.repo.git(&["update-ref", "-d", "HEAD"]);
    let result = project.run_checked("grep -q hello greeting", "echo hello >greeting", "committed");
    assert_eq!([&result["commit"], &result["branch"]], [&project.repo.head(), "main"]);
    assert_eq!((project.repo.read("greeting").as_str(), project.commits()), ("hello\n", 1));
}

#[test]
fn an_unborn_branch_with_files_keeps_them_to_itself() {
    let project = Project::new();
    project.repo.git(&["update-ref", "-d", "HEAD"]);
    let result = project.run(FIX, "needs_review");
    assert_eq!(project.commits(), 0);
    project.on("apply", &result).run().exits(0);
    assert_eq!(project.repo.read("calc.sh"), FIXED);
}

#[test]
fn a_merge_in_progress_is_left_for_the_user_to_finish() {
    let project = Project::with(&[("notes", "base\n")]);
    let repo = &project.repo;
    repo.git(&["branch", "other"]);
    for branch in ["other", "main"] {
        repo.git(&["switch", branch]);
        repo.write("notes", format!("{branch}\n"));
        repo.commit(branch);
    }
    repo.git(&["-c", "alias.try=!git merge other; true", "try"]);
    let before = project.bytes();

    assert_eq!(project.changes(&project.run(FIX, "committed")), ["M calc.sh"]);
    let resolved = project.run_checked("! grep '<<<' notes", "echo both >notes", "needs_review");
    assert_eq!(project.bytes(), before);
    project.on("apply", &resolved).run().exits(0);
    assert_eq!((repo.read("notes").as_str(), repo.has(".git/MERGE_HEAD")), ("both\n", true));
}

#[test]
fn with_no_identity_the_commit_is_belays() {
    let project = Project::new();
    project.world.write("home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    project.run(FIX, "committed");
    assert_eq!(project.repo.git(&["log", "-1", "--format=%an %ce"]), "Belay belay@localhost");
}

#[test]
fn paths_may_have_spaces_accents_quotes_and_colons() {
    let world = World::new();
    let repo = world.repo_at(
        "l'été: \"à\" $deux",
        &[("calc.sh", BROKEN), ("test.sh", TEST), ("é t/ü.txt", "")],
    );
    let project = Project { world, repo };
    project.executable(".git/hooks/pre-commit", "git diff --cached --check");
    let model = runs(&format!("{FIX}; echo ß >'é t/ü.txt'"));
    let run = project.code(&model, CHECK);
    let result = run.env("BELAY_HOME", project.world.path("mes données")).run().ends("committed");
    assert_eq!(project.changes(&result), ["M calc.sh", "M é t/ü.txt"]);
}

#[test]
fn belays_home_may_be_inside_the_checkout() {
    let project = Project::new();
    let model = runs(FIX);
    let run = project.code(&model, CHECK).env("BELAY_HOME", project.repo.path.join("data"));
    let result = run.run().ends("committed");
    assert_eq!(
        (project.changes(&result), text(&result["branch"])),
        (vec!["M calc.sh".to_owned()], "main")
    );
}

#[test]
fn a_submodule_is_filled_in_and_a_change_to_it_is_only_applied() {
    let project = Project::of(&[("calc.sh", ". lib/calc.sh\n"), ("test.sh", TEST)]);
    let (repo, library) = (&project.repo, project.world.repo_at("library", &[("calc.sh", BROKEN)]));
    let library = library.path.to_str().unwrap();
    repo.git(&["-c", "protocol.file.allow=always", "submodule", "add", library, "lib"]);
    repo.commit("Add a submodule");

    let result = project.run_checked("test -s lib/calc.sh", "touch new", "committed");
    assert_eq!(
        (project.changes(&result), text(&result["branch"])),
        (vec!["A new".to_owned()], "main")
    );
    let finished = project.code(&runs(&format!("cd lib; {FIX}")), CHECK).run();
    let result = finished.says("lib is a repository of its own").ends("needs_review");
    project.on("apply", &result).run().exits(0);
    assert_eq!(repo.read("lib/calc.sh"), FIXED);

    repo.git(&["submodule", "deinit", "--force", "lib"]);
    assert_eq!(
        project.changes(&project.run_checked("test -d lib", "rm new", "committed")),
        ["D new"]
    );
}

#[test]
fn large_files_are_seen_whole_and_committed_as_pointers() {
    if lacks("git-lfs") {
        return;
    }
    let project = Project::with(&[(".gitattributes", "*.bin filter=lfs -text\n")]);
    project.repo.git(&["lfs", "install", "--local"]);
    project.repo.write("old.bin", "old data\n");
    project.repo.commit("Add data");
    let result = project.run_checked(
        "grep -q 'old data' old.bin",
        "echo more >>old.bin; echo new >new.bin",
        "committed",
    );

    assert_eq!(result["branch"], "main");
    assert_eq!(
        [project.repo.read("old.bin"), project.repo.read("new.bin")],
        ["old data\nmore\n", "new\n"]
    );
    assert_has(&project.repo.git(&["show", "HEAD:new.bin"]), "oid sha256:");
    assert_eq!(project.repo.git(&["status", "--porcelain"]), "");
    project.repo.git(&["lfs", "fsck"]);
}

#[test]
fn line_endings_are_the_users_on_disk_and_gits_in_the_commit() {
    let project = Project::of(&[("committed-crlf", "a\r\nb\r\n")]);
    let repo = &project.repo;
    repo.git(&["config", "core.autocrlf", "true"]);
    repo.write("converted", "a\r\nb\r\n");
    repo.commit("Add a file");
    let check = "grep -c $'c\\r' converted committed-crlf | grep -c :1 | grep -q 2";
    project.run_checked(check, "sed -i s/a/c/ *; printf 'd\\r\\n' >new", "committed");

    let endings = repo.git(&["ls-files", "--format=%(eolinfo:index) %(eolinfo:worktree) %(path)"]);
    assert_eq!(endings, "crlf crlf committed-crlf\nlf crlf converted\nlf crlf new");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn modes_that_git_is_told_to_ignore_stay_out_of_the_commit() {
    let project = Project::new();
    project.repo.git(&["config", "core.fileMode", "false"]);
    fs::set_permissions(project.repo.path.join("calc.sh"), fs::Permissions::from_mode(0o755))
        .unwrap();
    assert_eq!(project.run(FIX, "committed")["branch"], "main");
    assert_has(&project.repo.git(&["ls-tree", "HEAD", "calc.sh"]), "100644");
}

#[test]
fn worktrees_and_shallow_sparse_partial_and_shared_clones_all_work() {
    let ways: [&[&str]; 4] = [
        &["worktree", "add", "../copy"],
        &["clone", "--no-local", "--depth=1", ".", "../copy"],
        &["clone", "--no-local", "--sparse", "--filter=blob:none", ".", "../copy"],
        &["clone", "--shared", ".", "../copy"],
    ];
    for way in ways {
        let mut project = Project::with(&[("far/away", "far\n")]);
        project.repo.commit("Second");
        project.repo.git(&["config", "uploadpack.allowFilter", "true"]);
        project.repo.git(way);
        project.repo.path = project.world.path("copy");
        let result = project.run_checked("sh test.sh && git log", FIX, "committed");
        assert_eq!(project.changes(&result), ["M calc.sh"], "{way:?}");
        assert_eq!(project.repo.read("calc.sh"), FIXED, "{way:?}");
        project.repo.git(&["fsck"]);
    }
}

#[test]
fn a_repository_may_use_sha256() {
    let project = Project::new();
    fs::remove_dir_all(project.repo.path.join(".git")).unwrap();
    project.repo.git(&["init", "--object-format=sha256"]);
    project.repo.commit("Begin");
    assert_eq!(
        text(&project.run_checked("sh test.sh && git log", FIX, "committed")["commit"]).len(),
        64
    );
}
