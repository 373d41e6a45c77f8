//! Diffs and pruning, by run id alone.

use agent_harness::coder::Error;

use super::*;

#[tokio::test]
async fn a_paused_run_shows_its_work_so_far_and_is_spared_by_pruning() {
    let project = Project::passing();
    let paused = project.attempt("paused", "echo new >file").await;
    project.attempt("idle", "true").await.roll_back().await;
    let results = project.results();

    let diff = results.diff("paused").await.unwrap().unwrap();
    assert!(diff.patch.ends_with("-old\n+new\n") && diff.stat.contains("1 file changed"));
    assert_eq!(results.diff("idle").await.unwrap(), None);
    assert_eq!(results.diff("unknown").await.unwrap(), None);
    assert_eq!(results.prune_workspaces().await.unwrap(), 1);
    paused.commit(&paused.verify().await).await;
    assert_eq!(project.git("show HEAD:file"), "new");
}

#[tokio::test]
async fn a_result_that_is_in_no_branch_is_undelivered_until_it_is_applied() {
    let project = Project::passing();
    project.write("file", "mine\n");
    let results = project.results();
    for (run, command, is_undelivered) in
        [("apart", "echo >other", false), ("on-top", "echo more >>file", true)]
    {
        let attempt = project.attempt(run, command).await;
        attempt.commit(&attempt.verify().await).await;
        assert_eq!(results.is_undelivered(run).await.unwrap(), is_undelivered);
    }
    assert!(!results.apply("on-top").await.unwrap().already);
    assert!(!results.is_undelivered("on-top").await.unwrap());
    assert!(results.apply("on-top").await.unwrap().already);
}

#[tokio::test]
async fn pruning_keeps_what_remaining_runs_need_and_then_nothing() {
    let project = Project::passing();
    for run in ["kept", "removed"] {
        project.attempt(run, &format!("echo {run} >file")).await.roll_back().await;
    }
    let results = project.results();
    results.remove("removed").await.unwrap();
    for _ in 0..2 {
        results.prune_workspaces().await.unwrap();
    }
    assert!(matches!(results.apply("removed").await, Err(Error::NothingToApply(_))));
    // The store needs nothing of the user's history.
    fs::remove_dir_all(project.path(".git")).unwrap();
    project.git("init --quiet");
    results.apply("kept").await.unwrap();
    assert_eq!(fs::read_to_string(project.path("file")).unwrap(), "kept\n");

    results.remove("kept").await.unwrap();
    results.prune_workspaces().await.unwrap();
    let mut left = fs::read_dir(project.config.home.join("coder/stores")).unwrap();
    assert!(left.all(|entry| entry.unwrap().path().is_file()));
}

#[tokio::test]
async fn a_run_id_cannot_name_another_folder() {
    let removed = Project::passing().results().remove("../../repo").await;
    assert!(matches!(removed, Err(Error::BadRunId(_))));
}
