//! The tools and the sandbox, on real files and processes that each test makes for itself.

#![allow(clippy::unwrap_used)]

mod bounds;
mod editing;
mod environment;
mod finding;
mod fixture;
mod lifetime;
mod reading;
#[cfg(target_os = "linux")]
mod sandbox;
mod shell;
#[cfg(target_os = "linux")]
mod sockets;

/// Root passes checks that others fail, and the other way round, so CI must be both.
#[test]
fn all_of_it_holds_for_an_ordinary_user_too() {
    use std::os::unix::process::CommandExt;

    const ORDINARY: u32 = 54321;
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    std::os::unix::fs::chown(home.path(), Some(ORDINARY), Some(ORDINARY)).unwrap();
    // The build folder may be closed to others. `cp` writes the copy, because a file that this
    // process had open for writing may still be open in a child of another test.
    let tests = home.path().join("tests");
    let mut copy = std::process::Command::new("cp");
    assert!(copy.arg(std::env::current_exe().unwrap()).arg(&tests).status().unwrap().success());
    let mut run = std::process::Command::new(tests);
    run.uid(ORDINARY).gid(ORDINARY).current_dir(home.path()).env("HOME", home.path());
    fixture::passes(run.env("PATH", "/usr/local/bin:/usr/bin:/bin"));
}
