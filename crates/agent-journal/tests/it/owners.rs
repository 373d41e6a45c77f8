//! Ownership between real processes. The other process is this test binary, running [`helper`].

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use agent_journal::{State, Store, StoreError};

use crate::support::{new_run, saying, store, two_questions};

fn start(role: &str, folder: &Path) -> Child {
    let mut command = Command::new(std::env::current_exe().expect("the test binary"));
    command.args(["--exact", "owners::helper", "--ignored", "--nocapture"]);
    command.env("HELPER_ROLE", role).env("HELPER_STORE", folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a helper")
}

fn wait_until_ready(child: &mut Child) {
    let mut lines = BufReader::new(child.stdout.as_mut().expect("a pipe")).lines();
    assert!(lines.any(|line| line.is_ok_and(|line| line.ends_with("ready"))), "the helper failed");
}

#[tokio::test]
#[ignore = "the other process of the tests in this module"]
async fn helper() {
    let (Ok(role), Some(folder)) = (std::env::var("HELPER_ROLE"), std::env::var_os("HELPER_STORE"))
    else {
        return;
    };
    let store = Store::open(&folder).unwrap();
    match role.as_str() {
        "own" => {
            let _run = new_run(&store);
            // Neither a look at its own runs nor a second store may cost it the lock.
            Store::open(&folder).unwrap().list().unwrap();
            #[expect(clippy::zombie_processes, reason = "it is meant to outlive this process")]
            let _survivor = Command::new("cat").spawn().unwrap();
            println!("ready");
            std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        }
        "watch" => {
            println!("ready");
            while store.list().unwrap().len() < 2 {}
        }
        _ => {
            for _ in 0..10 {
                let mut run = new_run(&store);
                let report = saying(["a", "b"]).run_journaled(two_questions(), (), &mut run).await;
                run.end("answered", &report.outcome.into_result().unwrap()).unwrap();
            }
        }
    }
}

#[test]
fn a_run_is_free_the_moment_its_owner_dies_even_if_a_child_lives_on() {
    let (folder, store) = store();
    let mut owner = start("own", folder.path());
    let _keeps_the_child_alive = owner.stdin.take();
    wait_until_ready(&mut owner);
    let id = store.find("last").unwrap();
    assert_eq!(store.info(&id).unwrap().state, State::Running);
    assert!(matches!(store.claim(&id), Err(StoreError::Owned(_))));

    owner.kill().unwrap();
    owner.wait().unwrap();
    assert_eq!(store.info(&id).unwrap().state, State::Crashed);
    let _mine = store.claim(&id).unwrap();
    assert!(matches!(Store::open(&folder).unwrap().claim(&id), Err(StoreError::Owned(_))));
}

#[test]
fn looking_at_a_run_never_makes_a_claim_fail() {
    let (folder, store) = store();
    let id = new_run(&store).id().clone();
    let mut watcher = start("watch", folder.path());
    wait_until_ready(&mut watcher);
    let refusals = (0..2000).filter(|_| store.claim(&id).is_err()).count();
    new_run(&store);
    assert!(watcher.wait_with_output().unwrap().status.success());
    assert_eq!(refusals, 0);
}

#[test]
fn many_processes_make_and_fill_one_store_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let writers: Vec<_> = (0..8).map(|_| start("write", folder.path())).collect();
    for writer in writers {
        assert!(writer.wait_with_output().unwrap().status.success());
    }
    let store = Store::open(&folder).unwrap();
    let runs = store.list().unwrap();
    assert_eq!(runs.len(), 80);
    for run in runs {
        let report = agent_interp::replay(two_questions(), (), store.records(&run.id).unwrap());
        assert!(report.unwrap().outcome.into_result().is_ok());
    }
}
