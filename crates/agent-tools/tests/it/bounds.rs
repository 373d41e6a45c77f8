//! What the file tools may reach, and the policies of all the tools.

use std::fs;

use agent_op::Effect::{ReadOnly, Repeatable, Unrepeatable};
use agent_tools::Place;
use serde_json::json;

use crate::fixture::{Fixture, PRIVATE, assert_has};

async fn every_use_of(fixture: &Fixture, path: &str) -> [Result<String, String>; 5] {
    [
        fixture.call("read_file", json!({"path": path})).await,
        fixture.call("search", json!({"pattern": ".", "path": path})).await,
        fixture.call("list_files", json!({"glob": path})).await,
        fixture.call("edit_file", json!({"path": path, "old": "own", "new": "lost"})).await,
        fixture.call("write_file", json!({"path": path, "content": "lost"})).await,
    ]
}

#[tokio::test]
async fn no_path_or_link_leads_out() {
    let fixture = Fixture::new();
    let absolute = fixture.top.join("outside/private.txt");
    fixture.link("file", &absolute);
    fixture.link("folder", "../outside");
    fixture.link("dangling", "../outside/new.txt");
    for path in [
        absolute.to_str().unwrap(),
        "../outside/private.txt",
        "missing/../../outside/private.txt",
        "file",
        "folder/private.txt",
        "folder/new/new.txt",
        "dangling",
    ] {
        for result in every_use_of(&fixture, path).await {
            assert_has(&result.unwrap_err(), "leads outside the workspace");
        }
    }
    assert_eq!(fixture.call("search", json!({"pattern": "words"})).await.unwrap(), "No matches");
    assert_eq!(fixture.call("list_files", json!({})).await.unwrap(), "dangling\nfile\nfolder\n");
    fixture.assert_outside_untouched();
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_link_swapped_in_during_a_call_leads_nowhere() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::fs::{CWD, RenameFlags, renameat_with};

    let fixture = Fixture::new();
    fixture.put("folder/private.txt", "harmless");
    fixture.link("link", "../outside");
    let (folder, link) = (fixture.path("folder"), fixture.path("link"));
    let done = Arc::new(AtomicBool::new(false));
    let swapping = std::thread::spawn({
        let done = Arc::clone(&done);
        move || {
            while !done.load(Ordering::Relaxed) {
                renameat_with(CWD, &folder, CWD, &link, RenameFlags::EXCHANGE).unwrap();
            }
        }
    });
    for _ in 0..100 {
        let found = fixture.call("search", json!({"pattern": "."})).await;
        let results = every_use_of(&fixture, "folder/private.txt").await;
        for Ok(text) | Err(text) in results.into_iter().chain([found]) {
            assert!(!text.contains(PRIVATE));
        }
    }
    done.store(true, Ordering::Relaxed);
    swapping.join().unwrap();
    fixture.assert_outside_untouched();
}

#[tokio::test]
async fn grants_protection_and_hiding_apply_to_the_file_tools() {
    let mut fixture = Fixture::new();
    fixture.put(".git/config", "own");
    fixture.put("runs/journal", PRIVATE);
    fixture.link("alias", ".git");
    fixture.place.protected = vec![".git".into(), "not-yet".into()];
    fixture.place.hidden = vec![fixture.path("runs")];
    fixture.place.also_read = vec![fixture.top.join("outside")];
    let allowed = async |fixture: &Fixture, path| {
        every_use_of(fixture, path).await.map(|result| result.is_ok())
    };

    for path in [".git/config", "alias/config", "../outside/private.txt"] {
        assert_eq!(allowed(&fixture, path).await, [true, true, true, false, false], "{path}");
    }
    for path in [".GIT/config", "not-yet/f"] {
        assert_has(every_use_of(&fixture, path).await[4].as_ref().unwrap_err(), "is protected");
    }
    assert_eq!(allowed(&fixture, "runs/journal").await, [false; 5]);
    assert_eq!(fixture.call("search", json!({"pattern": "words"})).await.unwrap(), "No matches");
    fixture.assert_outside_untouched();

    fixture.place.also_write = vec![fixture.top.join("outside")];
    assert_eq!(allowed(&fixture, "../outside/private.txt").await, [true; 5]);
    assert_eq!(fs::read(fixture.top.join("outside/private.txt")).unwrap(), b"lost");
}

#[tokio::test]
async fn a_working_folder_may_be_remade_but_may_not_be_outside() {
    let mut fixture = Fixture::new();
    let ls = json!({"command": "ls"});
    fixture.place.workdir = "../outside".into();
    assert_has(&fixture.call("shell", ls.clone()).await.unwrap_err(), "is outside the workspace");
    fixture.place.workdir = "removed".into();
    assert_has(&fixture.call("shell", ls.clone()).await.unwrap_err(), "is missing");
    fixture.call("write_file", json!({"path": "f", "content": ""})).await.unwrap();
    assert_eq!(fixture.call("shell", ls).await.unwrap(), "f\n");
}

#[test]
fn policies_say_what_may_be_repeated_and_what_needs_a_person() {
    let place = |writable, sandbox| Place { writable, sandbox, ..Place::new("unused") };
    let tools = place(true, true).tools();
    assert_eq!(
        tools.iter().map(|tool| (&*tool.spec().name, tool.policy().effect)).collect::<Vec<_>>(),
        [
            ("read_file", ReadOnly),
            ("write_file", Repeatable),
            ("edit_file", Unrepeatable),
            ("search", ReadOnly),
            ("list_files", ReadOnly),
            ("shell", Unrepeatable),
        ]
    );
    let specs: Vec<_> = tools.iter().map(|tool| tool.spec()).collect();
    assert!(serde_json::to_string(&specs).unwrap().len() < 2000);
    let read_only = place(false, true).tools();
    assert_eq!(
        read_only.names().collect::<Vec<_>>(),
        ["read_file", "search", "list_files", "shell"]
    );

    let asks = |place: Place| place.tools().get("shell").unwrap().policy().needs_approval;
    assert!(!asks(place(true, true)));
    assert!(!asks(place(true, false)));
    assert!(asks(place(false, false)));
}
