//! Each phase may be called again, as it is after a crash.

use super::*;

/// Makes it as if the process had died before it could record the delivery.
fn forget_delivery(project: &Project) {
    let path = project.config.home.join("coder/runs/run/0.json");
    let record = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut record: serde_json::Value = record.expect("a record");
    assert!(record["delivery"].take().is_object());
    fs::write(path, record.to_string()).expect("a writable record");
}

#[tokio::test]
async fn a_repeated_commit_makes_no_second_one_even_if_the_user_has_built_on_it() {
    for is_dirty in [false, true] {
        let project = Project::passing();
        if is_dirty {
            project.write("untracked", "");
        }
        let attempt = project.attempt("run", "echo new >file").await;
        let work = attempt.verify().await;
        let delivery = attempt.commit(&work).await;
        assert_eq!(attempt.commit(&work).await, delivery);

        forget_delivery(&project);
        project.git("commit --allow-empty --message Later");
        let other_words = Verified { summary: "Say something else".into(), ..work };
        assert_eq!(attempt.commit(&other_words).await, delivery);
        assert_eq!(project.git("rev-list --all --count"), "3");
    }
}

#[tokio::test]
async fn a_commit_that_was_made_but_not_delivered_is_the_one_delivered() {
    let project = Project::passing();
    let attempt = project.attempt("run", "echo new >file").await;
    let work = attempt.verify().await;
    let delivery = attempt.commit(&work).await;
    forget_delivery(&project);
    project.git("reset --hard HEAD~");

    assert_eq!(attempt.commit(&Verified { summary: "Say another".into(), ..work }).await, delivery);
    assert_eq!(Some(project.git("rev-parse HEAD")), delivery.commit);
}

#[tokio::test]
async fn the_commit_is_of_the_tree_that_was_verified_and_no_later_one() {
    let project = Project::passing();
    let attempt = project.attempt("run", "echo verified >file").await;
    let work = attempt.verify().await;
    let late = json!({ "path": "file", "content": "later" });
    let tools = attempt.coder.tools(&attempt.context);
    tools.get("write_file").unwrap().call(&late, &Sink::default()).await.unwrap();
    attempt.commit(&work).await;
    assert_eq!(project.git("show HEAD:file"), "verified");
}

#[tokio::test]
async fn a_locked_index_sends_the_commit_to_a_branch() {
    let project = Project::passing();
    let attempt = project.attempt("run", "echo new >file").await;
    project.write(".git/index.lock", "");
    let delivery = attempt.commit(&attempt.verify().await).await;
    assert_eq!(delivery.branch.as_deref(), Some("belay/run"));
    assert!(delivery.note.contains("index.lock") && project.path(".git/index.lock").exists());
}

#[tokio::test]
async fn a_repeated_rollback_leaves_the_next_holder_of_the_workspace_alone() {
    let project = Project::passing();
    let first = project.attempt("first", "echo first >file").await;
    first.roll_back().await;
    let second = project.attempt("second", "echo second >file").await;
    first.roll_back().await;

    assert!(project.results().diff("first").await.unwrap().unwrap().patch.contains("+first"));
    second.commit(&second.verify().await).await;
    assert_eq!(project.git("show HEAD:file"), "second");
    assert_eq!(project.results().prune_workspaces().await.unwrap(), 1);
}

#[tokio::test]
async fn a_cancelled_init_frees_its_workspace() {
    let mut project = Project::passing();
    project.config.checks = vec!["sleep 300".into()];
    let (sender, mut lines) = tokio::sync::mpsc::unbounded_channel();
    let progress = Sink::new(move |line| _ = sender.send(line.to_owned()));
    let assignment = Assignment { run: "run".into(), progress, ..Assignment::default() };
    let coder = Coder::new(project.config.clone());
    tokio::select! {
        _ = coder.init(&assignment) => panic!("init ended"),
        line = lines.recv() => assert_eq!(line.unwrap(), "check: sleep 300\n"),
    }
    assert_eq!(project.results().prune_workspaces().await.unwrap(), 1);
}
