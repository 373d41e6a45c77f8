//! How much of the disk a store takes.

use std::path::Path;

use crate::support::{new_run, store};

#[path = "../../benches/echo/mod.rs"]
mod echo;

fn bytes_in(folder: &Path) -> u64 {
    let entries = folder.read_dir().expect("the store's folder").flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}

#[tokio::test]
async fn two_hundred_turns_of_random_text_take_little_more_than_the_text() {
    let (folder, store) = store();
    let mut run = new_run(&store);
    let report = echo::interpreter().run_journaled(echo::turns(200), (), &mut run).await;
    let id = run.id().clone();
    run.end("answered", &report.outcome.into_result().unwrap()).unwrap();
    let bytes = bytes_in(folder.path());
    println!("{bytes} bytes");
    assert!((330_000..650_000).contains(&bytes), "{bytes}");

    store.claim(&id).unwrap().delete().unwrap();
    drop(store);
    assert!(bytes_in(folder.path()) < 50_000, "deleting gives the room back");
}
