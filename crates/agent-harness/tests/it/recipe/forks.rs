//! A fork gets the work as it stood, and a backup of its own.

use agent_interp::History;
use agent_op::Response;

use super::phases::project;
use super::project::{Project, Run, assert_has, runs};

fn folder() -> Project {
    let project = project(
        r#"tools = ["shell"]
        init = 'cp -R target/. "$BELAY_WORK"; cp -R target "$BELAY_STATE"'
        verify = "true"
        commit = { run = 'rm -r target; cp -R "$BELAY_WORK" target', approval = true }
        rollback = 'echo "$BELAY_RUN" >>rolled-back'"#,
    );
    for name in ["edited", "removed/file", "untouched"] {
        project.write(format!("target/{name}"), "old");
    }
    project
}

async fn parent(project: &Project) -> Run {
    let mut parent = project.run([runs("echo -n new >edited; rm -r removed; mkdir a; echo >a/b")]);
    parent.answer(true).await;
    parent
}

fn fork(project: &Project, parent: &Run, checkpoint: &str) -> Run {
    let records = parent.journal.records();
    let (_, prefix) =
        History(&records).checkpoints().find(|(name, _)| *name == checkpoint).unwrap();
    let mut fork = project.run_of([Response::says("Nothing to do.")]);
    fork.job.run = "fork".into();
    fork.journal = prefix.to_vec().into();
    fork
}

#[tokio::test]
async fn a_fork_makes_its_parents_changes_on_the_target_as_it_is_now() {
    let project = folder();
    let parent = parent(&project).await;
    project.write("target/untouched", "newer");

    let mut fork = fork(&project, &parent, "verify-1");
    fork.answer(true).await;
    let changes = fork.succeeds().await.delivery.changes;
    assert_eq!(changes, "added a/b\nchanged edited\nremoved removed/file");
    assert_eq!([project.read("target/edited"), project.read("target/untouched")], ["new", "newer"]);
    assert!(project.home().join("run/0/work/a/b").exists());
}

#[tokio::test]
async fn a_fork_that_would_overwrite_a_newer_file_is_refused_but_one_from_init_is_not() {
    let project = folder();
    let mut parent = parent(&project).await;
    parent.succeeds().await;

    assert_has(&fork(&project, &parent, "verify-1").fails().await, "Fork at `init` instead");
    assert_eq!(project.read("rolled-back"), "fork\n");
    assert_has(&fork(&project, &parent, "init").answer(true).await, "No file has changed");
}
