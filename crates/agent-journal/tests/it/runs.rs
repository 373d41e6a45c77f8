//! Making, finding, resuming, forking and deleting runs.

use std::os::unix::fs::PermissionsExt;

use agent_interp::{History, Outcome};
use agent_journal::{NewRun, RunId, State, Store, StoreError};
use agent_op::{Budget, Effect, effect};
use serde_json::{Value, json};

use crate::support::{Dying, new_run, saying, store, two_questions};

#[tokio::test]
async fn a_listing_follows_a_run_through_its_life() {
    let (_folder, store) = store();
    let new = NewRun { setup: json!({ "model": "scripted" }), ..NewRun::new("quiz", "Knots") };
    let mut run = store.create(new).unwrap();
    let id = run.id().clone();
    let stands = || store.info(&id).map(|i| (i.state, i.status, i.result)).unwrap();
    assert_eq!(stands(), (State::Running, "running".into(), Value::Null));
    assert_eq!(store.setup(&id).unwrap()["model"], "scripted");
    run.set_setup(&json!("changed")).unwrap();
    assert_eq!(store.setup(&id).unwrap(), "changed");

    let poor = saying([]).with_budget(Budget::tokens(1));
    let report = poor.run_journaled(two_questions(), (), &mut run).await;
    assert!(matches!(report.outcome, Outcome::Suspended(_)));
    run.pause("exhausted", &"so far").unwrap();
    drop(store.claim(&id).unwrap());
    assert_eq!(stands(), (State::Paused, "exhausted".into(), json!("so far")));

    let mut dying = Dying { run: store.claim(&id).unwrap(), appends: 2 };
    assert_eq!(dying.run.found().state, State::Paused);
    let report = saying(["Bowline."]).run_journaled(two_questions(), (), &mut dying).await;
    assert_eq!(stands(), (State::Running, "running".into(), Value::Null));
    drop(dying);
    assert_eq!(stands(), (State::Crashed, "interrupted".into(), Value::Null));
    assert!(report.spend.tokens() > 0);
    assert_eq!(store.info(&id).unwrap().spend, report.spend);

    let mut run = store.claim(&id).unwrap();
    let report = saying(["Prusik."]).run_journaled(two_questions(), (), &mut run).await;
    run.end("answered", &report.outcome.into_result().unwrap()).unwrap();
    assert_eq!(stands(), (State::Ended, "answered".into(), json!(["Bowline.", "Prusik."])));
    assert_eq!(store.info(&id).unwrap().spend, report.spend);
    assert_eq!(History(&store.records(&id).unwrap()).trace(), report.trace);
}

#[test]
fn a_run_is_named_by_a_unique_prefix_or_as_the_last() {
    let (_folder, store) = store();
    assert!(matches!(store.find("last"), Err(StoreError::NoRuns)));
    // Two of seventeen ids must share their first digit.
    let ids: Vec<_> = (0..17).map(|_| new_run(&store).id().clone()).collect();
    let listed: Vec<_> = store.list().unwrap().into_iter().rev().map(|run| run.id).collect();
    assert_eq!(listed, ids);
    assert_eq!(store.newest(2).unwrap().len(), 2);
    assert_eq!(store.find("Last").unwrap(), ids[16]);
    assert_eq!(
        store.find(&format!(" {}\r\n", &ids[3].as_str()[..10].to_uppercase())).unwrap(),
        ids[3]
    );
    let ambiguous = |name| matches!(store.find(name), Err(StoreError::Ambiguous { .. }));
    assert!(ids.iter().any(|id| ambiguous(&id.as_str()[..1])));
    for name in ["", "%", "_", "../runs.db", "' OR 1=1 --", &format!("{}0", ids[0])] {
        assert!(matches!(store.find(name), Err(StoreError::NoSuchRun(_))), "{name}");
    }
}

#[tokio::test]
async fn a_fork_shares_the_past_and_outlives_its_parent() {
    let (_folder, store) = store();
    let mut parent = new_run(&store);
    let _ = saying(["Bowline.", "Prusik."]).run_journaled(two_questions(), (), &mut parent).await;

    let missing = store.fork(parent.id(), "end", NewRun::new("test", "")).unwrap_err();
    assert!(missing.to_string().ends_with("has no checkpoint \"end\"; it has half"), "{missing}");
    let mut fork = store.fork(parent.id(), "half", NewRun::new("test", "again")).unwrap();
    assert_eq!(fork.found().parent.as_ref(), Some(parent.id()));
    let parent_id = parent.id().clone();
    parent.delete().unwrap();
    assert!(matches!(store.claim(&parent_id), Err(StoreError::NoSuchRun(_))));

    let report = saying(["Munter."]).run_journaled(two_questions(), (), &mut fork).await;
    assert_eq!(report.outcome, Outcome::Done(["Bowline.".into(), "Munter.".into()]));
    assert_eq!(
        store.list().unwrap().iter().map(|run| run.spend).collect::<Vec<_>>(),
        [report.spend]
    );
}

#[tokio::test]
async fn a_deep_value_is_read_back_and_a_deeper_one_is_never_written() {
    let nested = |depth| (0..depth).fold(Value::Null, |inner, _| json!({ "in": inner }));
    let giving =
        |depth| effect("deep", Effect::ReadOnly, move |_| async move { Ok(nested(depth)) });
    let (_folder, store) = store();
    for depth in [127, 390] {
        let mut run = store.create(NewRun { setup: nested(depth), ..NewRun::new("", "") }).unwrap();
        let _ = saying([]).run_journaled(giving(depth), (), &mut run).await;
        let id = run.id().clone();
        run.end("answered", &nested(depth)).unwrap();
        assert_eq!(History(&store.records(&id).unwrap()).results_of("deep"), [&nested(depth)]);
        assert_eq!(
            [store.setup(&id).unwrap(), store.info(&id).unwrap().result],
            [0; 2].map(|_| nested(depth))
        );
    }
    let mut run = new_run(&store);
    let report = saying([]).run_journaled(giving(401), (), &mut run).await;
    assert!(report.outcome.into_result().unwrap_err().to_string().contains("too deep"));
    assert_eq!(store.records(run.id()).unwrap().len(), 2);
}

#[test]
fn only_its_owner_can_read_a_store() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("runs");
    let store = Store::open(&folder).unwrap();
    let _run = new_run(&store);
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = entries.chain([folder]).collect();
    assert_eq!(paths.len(), 5, "the folder, the database with its two helpers, and the locks");
    for path in paths {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn an_id_that_was_noted_beforehand_makes_one_run() {
    let (_folder, store) = store();
    let noted = serde_json::to_value(RunId::random()).unwrap();
    let id: RunId = serde_json::from_value(noted).unwrap();
    drop(store.create_as(&id, NewRun::new("test", "first")).unwrap());
    assert!(matches!(store.create_as(&id, NewRun::new("test", "")), Err(StoreError::Exists(_))));
    assert_eq!(store.info(&id).unwrap().task, "first");
    assert!(serde_json::from_value::<RunId>(json!("../runs.db")).is_err());
}
